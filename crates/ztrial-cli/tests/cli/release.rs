//! A release's files, as a server would have them, for the ways to install that download them.

use std::env::consts::ARCH;
use std::fs;
use std::path::PathBuf;

use crate::project::{Project, ZTRIAL, fixture};

pub(crate) struct Release(Project);

impl Release {
    /// Its archive has a link to the program under test, which is too large to pack quickly.
    pub(crate) fn new() -> Self {
        let script = fs::read(fixture("../install.sh")).unwrap();
        let release = Self(Project::empty().file("install.sh", script));
        let archive = release.archive_name();
        release.0.shell(&format!(
            "mkdir -p top/bin; ln -s '{ZTRIAL}' top/bin/ztrial; tar -czf {archive} top/bin/ztrial
             shasum -a 256 {archive} > {archive}.sha256"
        ));
        release
    }

    pub(crate) fn url(&self) -> String {
        format!("file://{}", self.0.path("").display())
    }

    pub(crate) fn archive(&self) -> PathBuf {
        self.0.path(&self.archive_name())
    }

    fn archive_name(&self) -> String {
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
        format!("ztrial-{ARCH}-{system}.tar.gz")
    }
}
