//! Why a run could not take place.

use std::io;

use ztrial_engine::{ArchiveError, Error as EngineError, OptionsError};

use crate::config::ConfigError;

/// Of many tests that a message is about, it names this many.
const MOST_NAMED: usize = 10;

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
    #[error("the coverage is empty: {0}")]
    EmptyCoverage(String),
    #[cfg(feature = "contract")]
    #[error(transparent)]
    Contract(#[from] ztrial_contract::Error),
    #[cfg(feature = "experiment")]
    #[error(transparent)]
    Experiment(#[from] ztrial_experiments::Error),
    #[error("cannot {action}")]
    Io { action: String, source: io::Error },
    #[error(transparent)]
    Engine(EngineError),
    #[error("interrupted")]
    Interrupted,
}

/// The engine knows no flags, so where one would help, the message gets it here.
impl From<EngineError> for Fault {
    fn from(error: EngineError) -> Self {
        let with_advice = |advice: &str| Self::Usage(format!("{}; {advice}", with_causes(&error)));
        match &error {
            EngineError::Cancelled => Self::Interrupted,
            EngineError::OnlyIgnored => with_advice("add --include-ignored to run them"),
            EngineError::Refused { messages } if lacks_a_profile(messages) => Self::Usage(
                "Cargo has no such profile; --profile chooses one of Cargo's, and -P one of ztrial's"
                    .into(),
            ),
            EngineError::Archive { source: ArchiveError::InTheWay(_), .. } => {
                with_advice("--extract-overwrite replaces it")
            }
            EngineError::DoctestsNotArchived { .. } => with_advice("--no-doc leaves them out"),
            EngineError::Options(OptionsError::SeveralToDebug(titles)) => with_advice(&format!(
                "choose with --exact NAME, or -E\n    {}",
                titles[..titles.len().min(MOST_NAMED)].join("\n    ")
            )),
            EngineError::TemporaryDirectory { .. } => {
                with_advice("make room there, or name another directory in TMPDIR")
            }
            EngineError::Options(OptionsError::ArgumentBreaksBatches(_)) => {
                with_advice("`--isolate none --no-doc` passes it on")
            }
            EngineError::Options(OptionsError::ArgumentBreaksVerdicts(_)) => {
                with_advice("choose such a target with --test or --bench")
            }
            EngineError::Options(OptionsError::UnknownNames(names)) => {
                let first = names.first().map_or("", String::as_str);
                let more = match names.len() {
                    0 | 1 => String::new(),
                    count => format!(" and {} more", count - 1),
                };
                Self::Usage(format!(
                    "--names-from has `{first}`{more}, but the selected targets have no such test"
                ))
            }
            _ => Self::Engine(error),
        }
    }
}

fn lacks_a_profile(cargos_messages: &str) -> bool {
    let says_so =
        |line: &str| line.starts_with("error: profile `") && line.ends_with("is not defined");
    cargos_messages.lines().any(says_so)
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
