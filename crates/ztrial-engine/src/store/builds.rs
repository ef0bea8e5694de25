//! The builds in which something failed. A pass in a build with other features says nothing of those.

use serde::{Deserialize, Serialize};

use crate::model::BuildId;

/// Only so many passes are remembered. One that is forgotten costs a rerun.
const MOST_PASSES: usize = 8;

/// With no failed build it is not known where the failure was, and any pass clears it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Builds {
    failed: Vec<BuildId>,
    /// The other builds, in which it has passed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed: Vec<BuildId>,
}

impl Builds {
    pub(super) fn is_empty(&self) -> bool {
        self.failed.is_empty()
    }

    /// Whether it has passed in such a build since it failed.
    pub(super) fn excuses(&self, build: BuildId) -> bool {
        self.passed.iter().any(|other| other.stands_for(build))
            && !self.failed.iter().any(|other| other.stands_for(build))
    }

    pub(super) fn add_failure(&mut self, build: BuildId) {
        self.doubt_passes();
        self.failed.retain(|other| other.options != build.options);
        self.failed.push(build);
    }

    /// Returns whether no failure is left.
    pub(super) fn add_pass(&mut self, build: BuildId) -> bool {
        self.failed.retain(|other| !other.stands_for(build));
        if self.failed.is_empty() {
            self.passed.clear();
        } else if !self.passed.contains(&build) {
            self.passed.insert(0, build);
            self.passed.truncate(MOST_PASSES);
        }
        self.failed.is_empty()
    }

    pub(super) fn doubt_passes(&mut self) {
        self.passed.clear();
    }

    /// For two tests that share an entry.
    pub(super) fn joined_with(mut self, other: Self) -> Self {
        self.passed.retain(|build| other.passed.contains(build));
        for build in other.failed {
            if !self.failed.contains(&build) {
                self.failed.push(build);
            }
        }
        self
    }
}
