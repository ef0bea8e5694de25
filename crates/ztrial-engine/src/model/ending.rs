//! Why a process, and why a test, ended as it did.

use std::time::Duration;

/// How a process came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(i32),
    /// With the signal's name, such as `SIGSEGV`.
    Signalled(String),
    TimedOut(Duration),
    /// The run was cancelled, or has bailed.
    Stopped,
    /// Its watcher had seen enough.
    Abandoned,
    /// The system refused the program, with this message.
    Unrunnable(String),
    /// The machine lacked something that any test would need, as this message says.
    MachineTrouble(String),
    /// Its files are no longer those of the run's build.
    Rebuilt,
}

impl Ending {
    pub(crate) const SUCCESS: Self = Self::Exited(0);
    /// The exit of a panic in `main`, and of libtest when it has a failure to report.
    pub(crate) const PANIC: Self = Self::Exited(101);

    pub(crate) fn is_success(&self) -> bool {
        *self == Self::SUCCESS
    }

    /// Whether the process ended by itself, and so ran its exit handlers.
    pub(crate) fn is_exit(&self) -> bool {
        matches!(self, Self::Exited(_))
    }

    pub(crate) fn cause(&self) -> Cause {
        match self {
            Self::Exited(_) => Cause::Exited,
            Self::Signalled(_) => Cause::Signalled,
            Self::TimedOut(_) => Cause::TimedOut,
            Self::Stopped => Cause::Cancelled,
            Self::Abandoned => Cause::Protocol,
            Self::Unrunnable(_) => Cause::Unrunnable,
            Self::MachineTrouble(_) => Cause::MachineTrouble,
            Self::Rebuilt => Cause::Rebuilt,
        }
    }
}

/// Why a row has its status. Decide by this, and never by the text of a row's reason, which a test
/// can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The test ran to its end, and its harness gave the verdict.
    Verdict,
    /// The test is marked as ignored, with no reason.
    Ignored,
    /// The test is marked as ignored, and its row has the reason.
    IgnoredWithReason,
    /// A ztrial suite left the test out, for the sake of `only` or `matching`.
    OutOfFocus,
    /// The process exited when it should not have, or with the wrong code.
    Exited,
    /// A signal killed the process.
    Signalled,
    /// The time limit was reached.
    TimedOut,
    /// The program could not be started.
    Unrunnable,
    /// The process did not keep to its harness's protocol.
    Protocol,
    /// The test did not run, because its process had failed.
    ProcessFailed,
    /// The machine ran out of something, such as disk space or processes.
    MachineTrouble,
    /// Another build replaced the test's files during the run.
    Rebuilt,
    /// An earlier failure ended the run.
    Bail,
    /// The run was cancelled.
    Cancelled,
    /// A set-up script that the test needs has failed, or the row is that of a teardown.
    Script,
    /// A process was left running, and the settings make that a failure.
    Leaked,
}

impl Cause {
    /// Whether it says something of the run's surroundings, and nothing of the test.
    pub(crate) fn is_outside_the_test(self) -> bool {
        matches!(self, Self::MachineTrouble | Self::Rebuilt | Self::Cancelled)
    }
}
