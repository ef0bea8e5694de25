//! Why a run could not take place.

use std::io;
use std::path::PathBuf;

use crate::config::ConfigError;

/// The tests could not be run. A test that fails is a row, not an error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] Fault);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Report(#[from] ztrial_reports::ReportError),
    #[error(transparent)]
    Coverage(#[from] ztrial_coverage::Error),
    #[cfg(feature = "contract")]
    #[error(transparent)]
    Contract(#[from] ztrial_contract::Error),
    #[cfg(feature = "experiment")]
    #[error(transparent)]
    Experiment(#[from] ztrial_experiments::Error),
    #[error("cannot {action}")]
    Io { action: String, source: io::Error },
    #[error("Cargo cannot use the project:\n{0}")]
    Project(String),
    #[error("cannot read Cargo's configuration")]
    CargoConfig(#[from] cargo_config2::Error),
    #[error("the build failed")]
    Build { messages: String },
    #[error("Cargo built {} but did not say how to run it", .0.display())]
    Unrecorded(PathBuf),
    #[error("no tests were found")]
    NoTests,
    #[error("no test matches the filter")]
    NothingSelected,
    #[error("every test that matches the filter is ignored; add --include-ignored to run them")]
    OnlyIgnored,
    #[error("interrupted")]
    Interrupted,
}

/// Names what was being done when an I/O call failed.
pub(crate) trait Doing<T> {
    /// `action` completes "cannot ...".
    fn doing(self, action: impl Into<String>) -> Result<T, Fault>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: impl Into<String>) -> Result<T, Fault> {
        self.map_err(|source| Fault::Io { action: action.into(), source })
    }
}

/// An error and its causes on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
