//! The programs that the checks need, and how to get each.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::shell::{command, run, succeeds};

pub(crate) struct Program {
    /// A command that succeeds only if the program is there.
    probe: &'static str,
    source: Source,
}

enum Source {
    Rustup(&'static str),
    Debian(&'static str),
    CratesIo(&'static str),
    /// Those of the compiler's own LLVM version: rustup's, or else Debian's.
    LlvmTools,
}

pub(crate) const PYTHON: Program =
    Program { probe: "python3 --version", source: Source::Debian("python3") };
pub(crate) const NEXTEST: Program =
    Program { probe: "cargo nextest --version", source: Source::CratesIo("cargo-nextest") };

pub(crate) const CARGO_LLVM_COV: Program =
    Program { probe: "cargo llvm-cov --version", source: Source::CratesIo("cargo-llvm-cov") };

pub(crate) const FOR_VERIFY: &[Program] = &[
    Program { probe: "cargo fmt --version", source: Source::Rustup("rustfmt") },
    Program { probe: "cargo clippy --version", source: Source::Rustup("clippy") },
    Program { probe: "ps --version", source: Source::Debian("procps") },
    Program { probe: "script --version", source: Source::Debian("bsdutils") },
    Program { probe: "setpriv --version", source: Source::Debian("util-linux") },
    Program { probe: "curl --version", source: Source::Debian("curl") },
    Program { probe: "git --version", source: Source::Debian("git") },
    Program { probe: "node --version", source: Source::Debian("nodejs") },
    Program { probe: "pdftotext -v", source: Source::Debian("poppler-utils") },
    Program { probe: "xmllint --version", source: Source::Debian("libxml2-utils") },
    Program { probe: "perl -MTAP::Parser -e1", source: Source::Debian("perl") },
    Program { probe: "llvm-cov --version", source: Source::LlvmTools },
    Program {
        probe: "chromium-headless-shell --version",
        source: Source::Debian("chromium-headless-shell"),
    },
    Program { probe: "chromedriver --version", source: Source::Debian("chromium-driver") },
    Program { probe: "firefox-esr --version", source: Source::Debian("firefox-esr") },
    Program { probe: "which WebKitWebDriver", source: Source::Debian("webkit2gtk-driver") },
    Program { probe: "which Xvfb", source: Source::Debian("xvfb") },
    Program { probe: "ffprobe -version", source: Source::Debian("ffmpeg") },
    Program { probe: "openssl version", source: Source::Debian("openssl") },
    Program { probe: "pg_lsclusters", source: Source::Debian("postgresql") },
    PYTHON,
    NEXTEST,
];

pub(crate) const FOR_TARGETS: &[Program] = &[
    Program { probe: "npm --version", source: Source::Debian("npm") },
    Program { probe: "python3 -m ensurepip --version", source: Source::Debian("python3-venv") },
];

impl Program {
    fn is_missing(&self) -> bool {
        if !matches!(self.source, Source::LlvmTools) {
            return !succeeds(self.probe);
        }
        let in_toolchain =
            Path::new(rustc("--print target-libdir").trim()).with_file_name("bin/llvm-cov");
        let on_path = |name: &str| succeeds(&self.probe.replace("llvm-cov", name));
        !(std::env::var_os("LLVM_COV").is_some()
            || in_toolchain.exists()
            || on_path(&format!("llvm-cov-{}", llvm_version())))
    }

    fn install_line(&self) -> String {
        match self.source {
            Source::Rustup(component) => format!("rustup component add {component}"),
            Source::LlvmTools => "rustup component add llvm-tools".into(),
            Source::Debian(package) => apt_line(package),
            Source::CratesIo(package) => format!("cargo install --locked {package}"),
        }
    }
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
        bail!("programs are missing. `cargo xtask verify --setup` runs:\n  {}", lines.join("\n  "));
    }
    Ok(())
}

pub(crate) fn install_missing(programs: &[Program]) -> Result<()> {
    let mut packages = Vec::new();
    for program in programs.iter().filter(|program| program.is_missing()) {
        let install = || run(&mut command(&program.install_line()));
        match program.source {
            Source::Debian(package) => packages.push(package.to_owned()),
            Source::LlvmTools => {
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
