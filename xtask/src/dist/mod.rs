//! The release archive: the command, built for one platform, with its completions and man pages.

mod licences;
mod pack;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cargo_metadata::Metadata;
use clap::Args;

use crate::shell::{command, metadata, output, root, run};
use crate::{installation, programs};

/// Where each shell looks for completions, below a prefix such as `/usr/local`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/ztrial"),
    ("fish", "share/fish/vendor_completions.d/ztrial.fish"),
    ("zsh", "share/zsh/site-functions/_ztrial"),
];

#[derive(Args)]
pub(crate) struct Dist {
    /// A target whose programs this machine can run [default: on Linux musl, which is installed
    /// if it is missing; on macOS the machine's own]
    #[arg(long)]
    target: Option<String>,
}

impl Dist {
    pub(crate) fn run(self) -> Result<()> {
        if self.target.is_none() {
            programs::install_missing(programs::FOR_DIST)?;
        }
        let target = self.target.as_deref().unwrap_or(programs::DIST_TARGET);
        let workspace = metadata()?;
        let directory = workspace.target_directory.join("archives").into_std_path_buf();
        fs::create_dir_all(&directory)?;
        let archive = make(&workspace, target, "dist", &directory)?;
        installation::from_archive(&archive, tempfile::tempdir()?.path())?;
        println!("{}", archive.display());
        Ok(())
    }
}

/// Writes the archive and its checksum into `directory`, and returns the archive's path.
pub(crate) fn make(
    workspace: &Metadata,
    target: &str,
    profile: &str,
    directory: &Path,
) -> Result<PathBuf> {
    run(&mut command(&format!(
        "cargo build --locked -p ztrial-cli --profile {profile} --target {target}"
    )))?;
    let built = workspace.target_directory.join(target).join(profile);
    let contents = tempfile::tempdir()?;
    lay_out(built.as_std_path(), contents.path())?;
    let notices = licences::of_dependencies(target)?;
    fs::write(contents.path().join("share/doc/ztrial/NOTICES"), notices)?;
    pack::with_checksum(contents.path(), &format!("ztrial-{target}"), directory)
}

/// Puts the files into `prefix` as they would lie in `/usr/local`.
fn lay_out(built: &Path, prefix: &Path) -> Result<()> {
    let place = |path: &str| -> Result<PathBuf> {
        let path = prefix.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(path)
    };
    for program in installation::PROGRAMS {
        fs::copy(built.join(program), place(&format!("bin/{program}"))?)?;
    }
    for file in ["LICENSE", "README.md"] {
        fs::copy(root().join(file), place(&format!("share/doc/ztrial/{file}"))?)?;
    }
    let ztrial = || Command::new(built.join("ztrial"));
    for (shell, path) in COMPLETIONS {
        fs::write(place(path)?, output(ztrial().args(["completions", shell]))?)?;
    }
    output(ztrial().args(["man", "--dir"]).arg(prefix.join("share/man/man1")))?;
    Ok(())
}
