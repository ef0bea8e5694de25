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
    /// One that ranks above those of the evidence.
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
        let inherited = || self.evidence()?.obstacle_by(&self.stretch);
        self.obstacle.as_ref().or_else(|| self.own_obstacle()).or_else(inherited)
    }

    /// Whether the obstacle is not just that of an earlier test.
    pub(crate) fn is_itself_hindered(&self) -> bool {
        let is_inherited = self.evidence().and_then(|it| it.obstacle_by(&self.stretch)).is_some();
        self.own_obstacle().is_some() || !is_inherited
    }

    fn own_obstacle(&self) -> Option<&Obstacle> {
        self.evidence()?.obstacle_in(&self.stretch)
    }

    fn evidence(&self) -> Option<&Evidence> {
        self.evidence.as_ref()?.get()
    }
}
