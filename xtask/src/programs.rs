//! The programs that the checks need, and how to get each.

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
}

pub(crate) const PYTHON: Program =
    Program { probe: "python3 --version", source: Source::Debian("python3") };
pub(crate) const NEXTEST: Program =
    Program { probe: "cargo nextest --version", source: Source::CratesIo("cargo-nextest") };

pub(crate) const FOR_VERIFY: &[Program] = &[
    Program { probe: "cargo fmt --version", source: Source::Rustup("rustfmt") },
    Program { probe: "cargo clippy --version", source: Source::Rustup("clippy") },
    Program { probe: "ps --version", source: Source::Debian("procps") },
    Program { probe: "script --version", source: Source::Debian("bsdutils") },
    Program { probe: "curl --version", source: Source::Debian("curl") },
    Program { probe: "node --version", source: Source::Debian("nodejs") },
    PYTHON,
    NEXTEST,
];

impl Program {
    fn install_line(&self) -> String {
        match self.source {
            Source::Rustup(component) => format!("rustup component add {component}"),
            Source::Debian(package) => {
                format!("apt-get install --yes --no-install-recommends {package}")
            }
            Source::CratesIo(package) => format!("cargo install --locked {package}"),
        }
    }
}

/// Fails with the commands that would install what is missing.
pub(crate) fn require(programs: &[Program]) -> Result<()> {
    let missing = programs.iter().filter(|program| !succeeds(program.probe));
    let lines: Vec<String> = missing.map(Program::install_line).collect();
    if !lines.is_empty() {
        bail!("programs are missing. `cargo xtask verify --setup` runs:\n  {}", lines.join("\n  "));
    }
    Ok(())
}

pub(crate) fn install_missing(programs: &[Program]) -> Result<()> {
    let mut index_is_fresh = false;
    for program in programs.iter().filter(|program| !succeeds(program.probe)) {
        let line = program.install_line();
        if let Source::Debian(package) = program.source {
            ensure!(
                succeeds("apt-get --version"),
                "install your system's counterpart of Debian's {package}"
            );
            let is_root = command("id -u").output()?.stdout == b"0\n";
            let sudo = if is_root { "" } else { "sudo" };
            let apt = |line: &str| {
                run(&mut command(&format!("{sudo} env DEBIAN_FRONTEND=noninteractive {line}")))
            };
            if !std::mem::replace(&mut index_is_fresh, true) {
                apt("apt-get update")?;
            }
            apt(&line)?;
        } else {
            run(&mut command(&line))?;
        }
    }
    Ok(())
}
