//! Hands exposures to the recorder, a bounded number at a time.

use tokio::sync::Semaphore;

use crate::error::{Error, ErrorCode};
use crate::keys::Keys;
use crate::store::{Exposure, Receipt, Recorder};
use crate::{Assignment, Recording};

/// What an evaluation does when its exposure cannot be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnFailure {
    /// It fails.
    Error,
    /// It gives the variant, with [`Recording::Failed`].
    Ignore,
}

pub(super) struct Recordings {
    pub(super) recorder: Box<dyn Recorder>,
    on_failure: OnFailure,
    max_records: u32,
    max_pending: usize,
    slots: Semaphore,
}

impl Recordings {
    pub(super) fn new(
        recorder: Box<dyn Recorder>,
        on_failure: OnFailure,
        max_records: u32,
        max_pending: usize,
    ) -> Self {
        Self { recorder, on_failure, max_records, max_pending, slots: Semaphore::new(max_pending) }
    }

    pub(super) fn pending(&self) -> usize {
        self.max_pending - self.slots.available_permits()
    }

    pub(super) async fn record(
        &self,
        keys: &Keys,
        assignment: &Assignment,
        subject: &str,
    ) -> Result<Recording, Error> {
        match (self.attempt(keys, assignment, subject).await, self.on_failure) {
            (Err(_), OnFailure::Ignore) => Ok(Recording::Failed),
            (outcome, _) => outcome.map_err(|error| error.at(&assignment.definition)),
        }
    }

    async fn attempt(
        &self,
        keys: &Keys,
        assignment: &Assignment,
        subject: &str,
    ) -> Result<Recording, Error> {
        let _slot = self.slots.try_acquire().map_err(|_| {
            let detail = format!("all {} slots of max_record_pending are taken", self.max_pending);
            ErrorCode::RecordingOverload.because(detail)
        })?;
        let definition = &assignment.definition;
        let exposure = Exposure {
            id: keys.exposure(definition, &keys.assignment(definition, subject)),
            experiment: assignment.experiment().into(),
            version: assignment.version().get(),
            variant: assignment.variant().into(),
        };
        let scope = keys.recording_scope(definition);
        match self.recorder.record_once(&exposure, &scope, self.max_records).await {
            Ok(Receipt::Recorded) => Ok(Recording::Recorded),
            Ok(Receipt::Duplicate) => Ok(Recording::Duplicate),
            Ok(Receipt::Capacity) => Err(ErrorCode::RecordingCapacity
                .because(format!("it has the {} exposures of max_records", self.max_records))),
            Err(cause) => {
                Err(ErrorCode::RecordingUncertain.because("the recorder failed").caused_by(cause))
            }
        }
    }
}
