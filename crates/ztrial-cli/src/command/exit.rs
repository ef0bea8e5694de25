//! How a command ends.

use ztrial_schema::Counts;

use crate::error::{Fault, with_causes};
use crate::{flags, terminal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Green = 0,
    Failed = 1,
    /// Something kept the tests from giving an answer.
    Trouble = 2,
    Interrupted = 130,
}

impl From<Counts> for Exit {
    fn from(counts: Counts) -> Self {
        match counts {
            Counts { failed: 1.., .. } => Self::Failed,
            Counts { unavailable: 1.., .. } => Self::Trouble,
            _ => Self::Green,
        }
    }
}

/// Why a command did not do its job.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) enum Refusal {
    Flags(#[from] clap::Error),
    Fault(#[from] Fault),
}

impl Refusal {
    pub(super) fn explain(self) -> Exit {
        match self {
            Self::Flags(error) if let Some(answer) = flags::answer_to(&error) => {
                terminal::error(&answer);
                Exit::Trouble
            }
            Self::Flags(error) => {
                let _ = error.print();
                if error.use_stderr() { Exit::Trouble } else { Exit::Green }
            }
            Self::Fault(fault) => {
                terminal::error(&with_causes(&fault));
                if matches!(fault, Fault::Interrupted) { Exit::Interrupted } else { Exit::Trouble }
            }
        }
    }
}
