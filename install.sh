#!/bin/sh
# Installs ztrial from a release's archive, once its checksum is right.
#
#     sh install.sh RELEASE_URL [PREFIX]
#
# RELEASE_URL is where the release's files are. The programs go into PREFIX/bin, and the man pages
# and completions into PREFIX/share. PREFIX is Cargo's home unless it is given.
# ZTRIAL_ARCHIVE names another archive than the one for this machine.
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
}

archive_for_this_machine() {
    case $(uname -m) in
        x86_64 | amd64) processor=x86_64 ;;
        aarch64 | arm64) processor=aarch64 ;;
        *) fail "there is no archive for $(uname -m); use cargo install" ;;
    esac
    case $(uname -s) in
        Linux) system=unknown-linux-musl ;;
        Darwin) system=apple-darwin ;;
        *) fail "there is no archive for $(uname -s)" ;;
    esac
    echo "ztrial-$processor-$system.tar.gz"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi
}

# It is all in a function, so that a download of this script that is cut short does nothing.
main() {
    [ -n "${1:-}" ] || fail "usage: sh install.sh RELEASE_URL [PREFIX]"
    release=${1%/}
    prefix=${2:-${CARGO_HOME:-$HOME/.cargo}}
    archive=${ZTRIAL_ARCHIVE:-$(archive_for_this_machine)}

    downloads=$(mktemp -d)
    trap 'rm -rf "$downloads"' EXIT
    for file in "$archive" "$archive.sha256"; do
        curl --fail --silent --show-error --location --retry 3 \
            --output "$downloads/$file" --url "$release/$file" || fail "cannot download $release/$file"
    done
    [ "$(cd "$downloads" && sha256 "$archive")" = "$(cat "$downloads/$archive.sha256")" ] ||
        fail "$archive does not have the checksum in $archive.sha256, so nothing was installed"

    mkdir -p "$prefix"
    tar -xzf "$downloads/$archive" --strip-components 1 --no-same-owner -C "$prefix"
    version=$("$prefix/bin/ztrial" --version)
    echo "Installed $version in $prefix/bin" >&2
}

main "$@"
