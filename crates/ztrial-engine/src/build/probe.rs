//! Learns from Cargo which compiler, rustdoc and flags it uses.
//!
//! Cargo tells those to a build script and to nobody else. So it is given a tiny package, under
//! the project's own configuration, whose build script writes them down and stops the build.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::arguments::add_values;
use super::cargo::{CargoCall, Site, cargo_command};
use super::workspace::locate;
use crate::error::{Doing, Error};
use crate::model::BuildOptions;

const ANSWER_VARIABLE: &str = "ZTRIAL_PROBE_ANSWER";

/// The lints are silenced since the user's flags may deny them.
const FILES: [(&str, &str); 3] = [
    (
        "Cargo.toml",
        "[package]\nname = 'ztrial-probe'\nversion = '0.0.0'\nedition = '2021'\n\
         [lib]\npath = 'lib.rs'\n[workspace]\n",
    ),
    ("lib.rs", "//! Never compiled.\n#![no_std]\n"),
    (
        "build.rs",
        r#"//! Writes down what Cargo tells it.
#![allow(warnings)]
fn main() {
    let names = ["RUSTC", "RUSTDOC", "CARGO_ENCODED_RUSTFLAGS"];
    let mut values = names.map(|name| std::env::var(name).unwrap_or_default()).to_vec();
    let takes_scope = values[2].contains("--remap-path") && {
        let mut rustc = std::process::Command::new(&values[0]);
        let answer = rustc.args(["--remap-path-scope=macro", "--print=sysroot"]).output();
        answer.map_or(false, |answer| answer.status.success())
    };
    values.push(takes_scope.to_string());
    std::fs::write(std::env::var_os("ZTRIAL_PROBE_ANSWER").unwrap(), values.join("\0")).unwrap();
    std::process::exit(1);
}
"#,
    ),
];

pub(crate) struct Tools {
    pub(crate) rustc: PathBuf,
    pub(super) rustdoc: PathBuf,
    /// For the first platform that is built for.
    pub(super) rustflags: Vec<String>,
    /// Those remap paths, and rustc takes `--remap-path-scope`.
    pub(super) takes_remap_scope: bool,
}

pub(crate) fn probe(site: Site<'_>, options: &BuildOptions) -> Result<Tools, Error> {
    // Here its build script is kept for the next run, and may be executed, unlike in some `/tmp`.
    let package = locate(options)?.state_directory().join("probe");
    write_package(&package).doing(format!("write {}", package.display()))?;
    let answer = site.scratch.reserve("answer");

    let mut cargo = cargo_command(options);
    cargo.args(["check", "--color", "never", "--manifest-path"]).arg(package.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(package.join("target"));
    add_values(&mut cargo, "--target", options.platforms.first());
    add_values(&mut cargo, "--config", &options.config);
    add_values(&mut cargo, "-Z", &options.unstable);
    cargo.args((options.offline || options.frozen).then_some("--offline"));
    cargo.env("CARGO_BUILD_BUILD_DIR", package.join("target")).env(ANSWER_VARIABLE, answer.path());
    let finished = CargoCall::ask(cargo, "learn which rustdoc and rustflags Cargo uses", site)?;

    let text = fs::read_to_string(answer.path()).unwrap_or_default();
    let [rustc, rustdoc, flags, takes_scope] = text.split('\0').collect::<Vec<_>>()[..] else {
        return Err(finished.unusable());
    };
    let rustflags = flags.split('\x1f').filter(|flag| !flag.is_empty()).map(str::to_owned);
    Ok(Tools {
        rustc: rustc.into(),
        rustdoc: rustdoc.into(),
        rustflags: rustflags.collect(),
        takes_remap_scope: takes_scope == "true",
    })
}

/// Another run may be reading the files, so each is left alone or replaced whole.
fn write_package(directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    for (name, text) in FILES {
        let path = directory.join(name);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            let mut file = NamedTempFile::new_in(directory)?;
            file.write_all(text.as_bytes())?;
            file.persist(path)?;
        }
    }
    Ok(())
}
