//! What tracing showed of a process, and the part of it that concerns one test.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::Input;

/// How far a process has come: the length of libtest's log, which grows as each test ends.
/// Without a log it stays at 0.
pub(crate) type Mark = u64;

/// The marks at which one test ran.
pub(crate) type Stretch = RangeInclusive<Mark>;

pub(crate) const WHOLE_PROCESS: Stretch = 0..=Mark::MAX;

/// All that a process and its descendants looked at.
#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// In the order in which they were first looked at.
    pub(crate) inputs: Arc<[Input]>,
    /// For each mark that has inputs, how many there were by its end.
    pub(crate) counts: Vec<(Mark, usize)>,
    pub(crate) obstacles: Vec<(Mark, Obstacle)>,
}

/// The first `count` inputs of a list, which many tests share.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) list: Arc<[Input]>,
    pub(crate) count: usize,
}

/// All the inputs that a result rests on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Basis(pub(crate) Vec<Span>);

/// Why a result says nothing of a later run. Its text completes "it ...".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Obstacle {
    /// With the server's address.
    ReachedServer(String),
    UsedDevice(PathBuf),
    ChangedOwnInput(PathBuf),
    InputChanged(PathBuf),
    InputUnreadable(PathBuf),
    TooManyInputs,
    /// With the name of what was used.
    Untraceable(String),
    Disturbed(Disturbance),
    CompiledFromUnknown,
    ArtifactUnkept,
}

/// A way in which tracing can change what a test does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Disturbance {
    /// A program such as `sudo` does not get its rights.
    Privileges,
    /// A process can have only one tracer of this kind.
    SecondTracer,
    /// A call fails with `EINTR` if a signal comes while it waits for the tracer.
    Interruption,
}

impl Evidence {
    /// What had been looked at by the end of `stretch`, by whichever test.
    pub(crate) fn span(&self, stretch: &Stretch) -> Span {
        let reached = self.counts.iter().rev().find(|(mark, _)| mark <= stretch.end());
        Span { list: Arc::clone(&self.inputs), count: reached.map_or(0, |&(_, count)| count) }
    }

    /// One that arose during `stretch`.
    pub(crate) fn obstacle_in(&self, stretch: &Stretch) -> Option<&Obstacle> {
        let found = self.obstacles.iter().find(|(mark, _)| stretch.contains(mark));
        found.map(|(_, obstacle)| obstacle)
    }

    /// One that had arisen by the end of `stretch`.
    pub(crate) fn obstacle_by(&self, stretch: &Stretch) -> Option<&Obstacle> {
        self.obstacle_in(&(0..=*stretch.end()))
    }
}

impl Span {
    pub(crate) fn whole(list: Arc<[Input]>) -> Self {
        Self { count: list.len(), list }
    }

    pub(crate) fn inputs(&self) -> &[Input] {
        &self.list[..self.count]
    }

    /// The same for all spans of one list.
    pub(crate) fn list_id(&self) -> usize {
        self.list.as_ptr().addr()
    }
}

impl Basis {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().flat_map(Span::inputs)
    }
}

impl Obstacle {
    /// Whether the cause lies in tracing, and not in what the test depends on.
    pub(crate) fn is_a_limit_of_tracing(&self) -> bool {
        matches!(self, Self::Untraceable(_) | Self::Disturbed(_) | Self::TooManyInputs)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReachedServer(address) => {
                write!(f, "tried to reach {address}, where it had started no server")
            }
            Self::UsedDevice(path) => write!(f, "used the device or pipe {}", path.display()),
            Self::ChangedOwnInput(path) => {
                write!(f, "changed {}, which is one of its own inputs", path.display())
            }
            Self::InputChanged(path) => {
                write!(f, "looked at {}, which changed during the run", path.display())
            }
            Self::InputUnreadable(path) => {
                write!(f, "looked at {}, which is too large or cannot be read", path.display())
            }
            Self::TooManyInputs => write!(f, "looked at over 250,000 paths or 4 GiB"),
            Self::Untraceable(what) => write!(f, "used {what}, which tracing cannot follow"),
            Self::Disturbed(Disturbance::Privileges) => {
                write!(f, "started a set-uid program, which gets no rights under tracing")
            }
            Self::Disturbed(Disturbance::SecondTracer) => {
                write!(f, "set up seccomp in a way that tracing rules out")
            }
            Self::Disturbed(Disturbance::Interruption) => {
                write!(f, "failed on an interrupted call, which tracing can cause")
            }
            Self::ArtifactUnkept => {
                write!(f, "left an artifact that is over 128 MiB or cannot be read")
            }
            Self::CompiledFromUnknown => write!(f, "was compiled from files that are not known"),
        }
    }
}
