name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: read
jobs:
  # cargo-binstall finds a release by the version and the repository in the manifest.
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Compare the manifest with the tag and the repository
        run: |
          cli=$(cargo metadata --no-deps --format-version 1 | jq '.packages[] | select(.name == "ztrial-cli")')
          if [ "v$(jq -r .version <<< "$cli")" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The version in Cargo.toml is not that of the tag $GITHUB_REF_NAME"
            exit 1
          fi
          if [ "$(jq -r .repository <<< "$cli")" != "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ]; then
            echo "::warning::cargo-binstall will not find this release until ztrial-cli's manifest has this repository's URL"
          fi
  build:
    needs: check
    strategy:
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update --no-self-update stable && rustup default stable
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.machine }}
          path: target/archives
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" archives/* install.sh
        env:
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
          GH_TOKEN: ${{ github.token }}
