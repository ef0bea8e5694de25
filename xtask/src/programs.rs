//! The programs that the checks need, and how to get each.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::shell::{command, run, succeeds};

/// A program, by where it comes from. A `probe` is a command that succeeds only if it is there.
pub(crate) enum Program {
    Rustup {
        package: &'static str,
        probe: &'static str,
    },
    Debian {
        package: &'static str,
        probe: &'static str,
    },
    CratesIo {
        package: &'static str,
        probe: &'static str,
    },
    /// The standard library for another target.
    Target(&'static str),
    /// Those of the compiler's own LLVM version: rustup's, or else Debian's.
    LlvmTools,
}

pub(crate) const PYTHON: Program =
    Program::Debian { package: "python3", probe: "python3 --version" };
pub(crate) const NEXTEST: Program =
    Program::CratesIo { package: "cargo-nextest", probe: "cargo nextest --version" };

pub(crate) const CARGO_LLVM_COV: Program =
    Program::CratesIo { package: "cargo-llvm-cov", probe: "cargo llvm-cov --version" };

/// The target of this machine's release archive. A program for musl is linked statically, so it
/// does not depend on the C library of the machine that runs it.
pub(crate) const DIST_TARGET: &str = cfg_select! {
    all(target_os = "macos", target_arch = "aarch64") => "aarch64-apple-darwin",
    target_os = "macos" => "x86_64-apple-darwin",
    target_arch = "aarch64" => "aarch64-unknown-linux-musl",
    _ => "x86_64-unknown-linux-musl",
};
/// Targets of a release whose code differs from that for x86-64 Linux.
pub(crate) const OTHER_TARGETS: [&str; 2] = ["aarch64-apple-darwin", "aarch64-unknown-linux-musl"];

pub(crate) const FOR_LINTS: &[Program] = &[
    Program::Rustup { package: "rustfmt", probe: "cargo fmt --version" },
    Program::Rustup { package: "clippy", probe: "cargo clippy --version" },
];

pub(crate) const FOR_TESTS: &[Program] = &[
    Program::Debian { package: "procps", probe: "ps --version" },
    Program::Debian { package: "bsdutils", probe: "script --version" },
    Program::Debian { package: "util-linux", probe: "setpriv --version" },
    Program::Debian { package: "curl", probe: "curl --version" },
    Program::Debian { package: "git", probe: "git --version" },
    Program::Debian { package: "nodejs", probe: "node --version" },
    Program::Debian { package: "poppler-utils", probe: "pdftotext -v" },
    Program::Debian { package: "libxml2-utils", probe: "xmllint --version" },
    Program::Debian { package: "perl", probe: "perl -MTAP::Parser -e1" },
    Program::LlvmTools,
    Program::Debian {
        package: "chromium-headless-shell",
        probe: "chromium-headless-shell --version",
    },
    Program::Debian { package: "chromium-driver", probe: "chromedriver --version" },
    Program::Debian { package: "firefox-esr", probe: "firefox-esr --version" },
    Program::Debian { package: "webkit2gtk-driver", probe: "which WebKitWebDriver" },
    Program::Debian { package: "xvfb", probe: "which Xvfb" },
    Program::Debian { package: "ffmpeg", probe: "ffprobe -version" },
    Program::Debian { package: "openssl", probe: "openssl version" },
    Program::Debian { package: "postgresql", probe: "pg_lsclusters" },
    PYTHON,
    NEXTEST,
];

pub(crate) const FOR_FULL: &[Program] = &[
    Program::Target(OTHER_TARGETS[0]),
    Program::Target(OTHER_TARGETS[1]),
    Program::CratesIo { package: "cargo-semver-checks", probe: "cargo semver-checks --version" },
];

pub(crate) const FOR_DIST: &[Program] = &[
    Program::Target(DIST_TARGET),
    #[cfg(target_os = "linux")]
    Program::Debian { package: "musl-tools", probe: "musl-gcc --version" },
];

pub(crate) const FOR_TARGETS: &[Program] = &[
    Program::Debian { package: "npm", probe: "npm --version" },
    Program::Debian { package: "python3-venv", probe: "python3 -m ensurepip --version" },
];

impl Program {
    fn is_missing(&self) -> bool {
        match self {
            Self::Rustup { probe, .. }
            | Self::Debian { probe, .. }
            | Self::CratesIo { probe, .. } => !succeeds(probe),
            Self::Target(target) => !library_directory(&format!("--target {target}")).exists(),
            Self::LlvmTools => !has_llvm_tools(),
        }
    }

    fn install_line(&self) -> String {
        match self {
            Self::Rustup { package, .. } => format!("rustup component add {package}"),
            Self::Debian { package, .. } => apt_line(package),
            Self::CratesIo { package, .. } => format!("cargo install --locked {package}"),
            Self::Target(target) => format!("rustup target add {target}"),
            Self::LlvmTools => "rustup component add llvm-tools".into(),
        }
    }
}

fn has_llvm_tools() -> bool {
    std::env::var_os("LLVM_COV").is_some()
        || library_directory("").with_file_name("bin/llvm-cov").exists()
        || succeeds(&format!("llvm-cov-{} --version", llvm_version()))
}

fn library_directory(flags: &str) -> PathBuf {
    rustc(&format!("--print target-libdir {flags}")).trim().into()
}

fn rustc(flags: &str) -> String {
    let output = command(&format!("rustc {flags}")).output();
    output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}

fn llvm_version() -> String {
    let about = rustc("-vV");
    let version = about.split_once("LLVM version: ").and_then(|(_, it)| it.split('.').next());
    version.unwrap_or_default().into()
}

fn apt_line(package: &str) -> String {
    format!("apt-get install --yes --no-install-recommends {package}")
}

/// Fails with the commands that would install what is missing.
pub(crate) fn require(programs: &[Program]) -> Result<()> {
    let missing = programs.iter().filter(|program| program.is_missing());
    let lines: Vec<String> = missing.map(Program::install_line).collect();
    if !lines.is_empty() {
        bail!(
            "programs are missing. `cargo xtask verify` with `--setup` installs them, or run:\n  {}",
            lines.join("\n  ")
        );
    }
    Ok(())
}

pub(crate) fn install_missing(programs: &[Program]) -> Result<()> {
    let mut packages = Vec::new();
    for program in programs.iter().filter(|program| program.is_missing()) {
        let install = || run(&mut command(&program.install_line()));
        match *program {
            Program::Debian { package, .. } => packages.push(package.to_owned()),
            Program::LlvmTools => {
                packages.extend(install().err().map(|_| format!("llvm-{}", llvm_version())))
            }
            _ => install()?,
        }
    }
    if packages.is_empty() {
        return Ok(());
    }
    let packages = packages.join(" ");
    ensure!(
        succeeds("apt-get --version"),
        "install your system's counterparts of Debian's {packages}"
    );
    let sudo = if command("id -u").output()?.stdout == b"0\n" { "" } else { "sudo" };
    let apt = |line: &str| {
        run(&mut command(&format!("{sudo} env DEBIAN_FRONTEND=noninteractive {line}")))
    };
    apt("apt-get update")?;
    apt(&apt_line(&packages))
}
