//! Finds a browser's programs.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

const PATH_VARIABLE: &str = "ZTRIAL_BROWSER_PATH";

/// How to start a browser.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) executable: Option<PathBuf>,
    pub(crate) args: Vec<String>,
    pub(crate) headless: bool,
    /// For each program that is tried.
    pub(crate) limit: Duration,
}

/// A program, and how a person gets it.
pub(super) struct Program {
    pub(super) title: &'static str,
    pub(super) names: &'static [&'static str],
    pub(super) debian_package: &'static str,
}

impl Program {
    /// Starts the one that the user chose, or else the first on the path that will start.
    pub(super) async fn start<T, F: Future<Output = Result<T>>>(
        &self,
        launch: &Launch,
        start: impl Fn(PathBuf) -> F,
    ) -> Result<T> {
        let mut refusals = Vec::new();
        for path in self.candidates(launch)? {
            match start(path).await {
                Ok(started) => return Ok(started),
                Err(error) => refusals.push(error.message().to_owned()),
            }
        }
        Err(ErrorKind::Unavailable.because(refusals.join("\nand ")))
    }

    /// There is at least one.
    pub(super) fn candidates(&self, launch: &Launch) -> Result<Vec<PathBuf>> {
        let variable = std::env::var_os(PATH_VARIABLE).filter(|value| !value.is_empty());
        let (chosen, by) = match (&launch.executable, &variable) {
            (Some(path), _) => (path.as_os_str(), "the options name"),
            (None, Some(path)) => (path.as_os_str(), "ZTRIAL_BROWSER_PATH names"),
            (None, None) => return self.on_path(),
        };
        let found = which::which(chosen).map(|path| vec![path]);
        found.map_err(|_| self.missing(&format!("{by} {chosen:?}, which is not a program")))
    }

    /// There is at least one.
    pub(super) fn on_path(&self) -> Result<Vec<PathBuf>> {
        let mut files = HashSet::new();
        let all = self.names.iter().filter_map(|name| which::which_all(name).ok()).flatten();
        // Links often give one program several names.
        let found: Vec<PathBuf> =
            all.filter(|path| files.insert(path.canonicalize().ok())).collect();
        if found.is_empty() {
            return Err(self.missing(&format!("none of {} is on the path", self.names.join(", "))));
        }
        Ok(found)
    }

    fn missing(&self, why: &str) -> Error {
        let Self { title, debian_package, .. } = self;
        ErrorKind::Unavailable.because(format!(
            "{title}: {why}. Install it; on Debian: apt-get install {debian_package}"
        ))
    }
}
