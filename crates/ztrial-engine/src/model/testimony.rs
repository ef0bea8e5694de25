//! What is known of the inputs of one attempt.

use std::sync::{Arc, OnceLock};

use super::evidence::{Basis, Evidence, Obstacle, Stretch, WHOLE_PROCESS};

#[derive(Clone, Debug)]
pub(crate) struct Testimony {
    /// That of its process, if it had one. It comes when the process has ended, which may be
    /// long after the test.
    pub(crate) evidence: Option<Arc<OnceLock<Evidence>>>,
    pub(crate) stretch: Stretch,
    /// Inputs that are known in another way.
    pub(crate) further: Basis,
    /// One that the evidence does not show.
    pub(crate) obstacle: Option<Obstacle>,
}

impl Testimony {
    /// Of an attempt that needed no process.
    pub(crate) fn resting_on(further: Basis) -> Self {
        Self { evidence: None, stretch: WHOLE_PROCESS, further, obstacle: None }
    }

    /// `None` if the evidence has not come.
    pub(crate) fn basis(&self) -> Option<Basis> {
        let mut basis = self.further.clone();
        if let Some(evidence) = &self.evidence {
            basis.0.push(evidence.get()?.span(&self.stretch));
        }
        Some(basis)
    }

    /// One that arose during this test, or else during an earlier one of its process.
    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        let inherited = || self.evidence.as_ref()?.get()?.obstacle_by(&self.stretch);
        self.own_obstacle().or_else(inherited).or(self.obstacle.as_ref())
    }

    pub(crate) fn own_obstacle(&self) -> Option<&Obstacle> {
        self.evidence.as_ref()?.get()?.obstacle_in(&self.stretch)
    }
}
