//! Why a test would run again.

use std::fmt;
use std::path::PathBuf;

use super::evidence::Obstacle;
use super::input::{Aspect, Input, State, kind_of};

/// What the result cache would do with one test, and why.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(crate) suite: String,
    pub(crate) name: String,
    pub(crate) reasons: Vec<Reason>,
    pub(crate) inputs: Vec<Input>,
}

/// Its text is a whole sentence.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reason {
    /// With the cause.
    NoTracing(String),
    TargetRunner,
    OptedOut,
    HasSetup,
    OutputIsWanted,
    Rebuilt,
    NothingKept,
    BinaryChanged(PathBuf),
    Variable(String, Change),
    CommandChanged,
    SettingsChanged,
    /// With the state that it has now.
    Input(Input, State),
    WasRed,
    NotPassed,
    Hindered(Obstacle),
    /// It is the doing of an earlier test of its process.
    HinderedByAnother(Obstacle),
    ArtifactLost(String),
    RunsWithItsBinary,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Change {
    Added,
    Removed,
    Altered,
}

impl Explanation {
    /// The test's suite.
    pub fn suite(&self) -> &str {
        &self.suite
    }

    /// The test's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it would run, in sentences for a person. There are none if it would be reused.
    pub fn reasons(&self) -> impl ExactSizeIterator<Item = impl fmt::Display> {
        self.reasons.iter()
    }

    /// What it looked at in its last traced run, sorted by path. The directories on the way to
    /// each of these count too.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTracing(why) => write!(f, "nothing is kept, because {why}"),
            Self::TargetRunner => {
                write!(f, "it is never kept, because a target runner starts it, or a wrapper")
            }
            Self::OptedOut => {
                write!(f, "it is never kept, because an override says `cache = false`")
            }
            Self::HasSetup => write!(f, "it is never kept, because it has a set-up script"),
            Self::OutputIsWanted => write!(f, "it is never kept, because its output is wanted"),
            Self::Rebuilt => write!(f, "another build has replaced its files"),
            Self::NothingKept => write!(f, "no result of it is kept"),
            Self::BinaryChanged(path) => write!(f, "the binary {} has changed", path.display()),
            Self::Variable(name, Change::Added) => write!(f, "the variable {name} is now set"),
            Self::Variable(name, Change::Removed) => {
                write!(f, "the variable {name} is no longer set")
            }
            Self::Variable(name, Change::Altered) => write!(f, "the variable {name} has changed"),
            Self::CommandChanged => {
                write!(f, "its command, its user, its limits or the version of ztrial has changed")
            }
            Self::SettingsChanged => {
                write!(f, "its arguments, its settings or its own source have changed")
            }
            Self::Input(input, now) => {
                write!(f, "{} {}", input.path.display(), change_of(input, *now))
            }
            Self::WasRed => write!(f, "it, or its binary, was red when it last ran"),
            Self::NotPassed => write!(f, "it did not pass at its first try"),
            Self::Hindered(obstacle) => write!(f, "it is not kept, because it {obstacle}"),
            Self::HinderedByAnother(obstacle) => {
                write!(f, "it is not kept, because an earlier test of its process {obstacle}")
            }
            Self::ArtifactLost(path) => write!(f, "its artifact {path} is gone"),
            Self::RunsWithItsBinary => {
                write!(f, "its binary runs whole, and another of its tests must run")
            }
        }
    }
}

/// Completes a sentence that begins with the input's path.
fn change_of(input: &Input, now: State) -> String {
    let text = match (input.state, now) {
        _ if matches!(input.aspect, Aspect::Room(_)) => "is in the way of the file that it writes",
        _ if input.aspect == Aspect::Vacancy => "is there already, and it had made that itself",
        (_, State::Unknown) => "cannot be read",
        (State::Missing, _) => "now exists",
        (_, State::Missing) => "is gone",
        (State::Found { mode: then, .. }, State::Found { mode: now, .. }) if then != now => {
            if kind_of(then) == kind_of(now) {
                return format!("has the mode {:o}, and had {:o}", now & 0o7777, then & 0o7777);
            }
            "is now another kind of file"
        }
        _ if input.aspect == Aspect::Listing => "has other entries",
        _ => "has changed",
    };
    text.to_owned()
}
