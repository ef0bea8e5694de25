//! Brings a subject's stored assignment up to the current version.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Stages;
use crate::allocator::Experiment;
use crate::error::{BoxError, Error, ErrorCode, within};
use crate::store::{Record, Registered, Registration, Store};
use crate::{
    Allocator, Assignment, Catalog, Definition, Migration, Persistence, Reason, Recording,
};

const ATTEMPTS: usize = 3;
/// A JavaScript service must be able to count one further.
const MAX_REVISION: u64 = (1 << 53) - 2;

pub(super) struct Durable {
    store: Arc<dyn Store>,
    /// For each experiment, set once the store has accepted all its versions.
    registered: Vec<OnceCell<()>>,
}

impl Durable {
    pub(super) fn new(store: Arc<dyn Store>, catalog: &Catalog) -> Self {
        Self { store, registered: catalog.histories().iter().map(|_| OnceCell::new()).collect() }
    }

    pub(super) async fn assign(
        &self,
        allocator: &Allocator,
        experiment: Experiment<'_>,
        subject: &str,
        stages: Stages<'_>,
    ) -> Result<Assignment, Error> {
        let register = || self.register(allocator, experiment, stages);
        self.registered[experiment.position].get_or_try_init(register).await?;
        let (keys, current) = (allocator.keys(), experiment.history.current());
        let key = keys.assignment(current, subject);
        let failed = |cause| unavailable(cause).at(current);
        for _ in 0..ATTEMPTS {
            let stored = stages.read(self.store.get(&key)).await?.map_err(failed)?;
            let (position, reason) = match &stored {
                None => allocator.choose(experiment, current.version(), subject),
                Some(record) => migrate(allocator, experiment, subject, &key, record)
                    .map_err(|error| error.at(format_args!("experiment `{}`", current.id())))?,
            };
            let (persistence, recording) = (Persistence::Durable, Recording::Disabled);
            let assignment = Assignment {
                definition: current.clone(),
                position,
                reason,
                persistence,
                recording,
            };
            if reason == Reason::Stored {
                return Ok(assignment);
            }
            let expected = stored.map(|record| record.revision);
            let next = Record {
                key: key.clone(),
                scope: keys.scope().into(),
                experiment: current.id().to_string(),
                version: current.version().get(),
                allocation_hash: current.allocation_hash().into(),
                variant: assignment.variant().into(),
                revision: expected.unwrap_or(0) + 1,
            };
            let swap = async { self.store.compare_and_swap(expected, &next).await };
            if stages.write(swap).await?.map_err(failed)? {
                return Ok(assignment);
            }
        }
        Err(ErrorCode::AssignmentConflict.because("three writes lost to others").at(current))
    }

    async fn register(
        &self,
        allocator: &Allocator,
        experiment: Experiment<'_>,
        stages: Stages<'_>,
    ) -> Result<(), Error> {
        for definition in experiment.history.versions() {
            self.register_version(allocator, definition, stages).await?;
        }
        Ok(())
    }

    /// Fails if the store knows this version as another.
    pub(super) async fn register_version(
        &self,
        allocator: &Allocator,
        definition: &Definition,
        stages: Stages<'_>,
    ) -> Result<(), Error> {
        let registration = Registration {
            scope: allocator.keys().scope().into(),
            experiment: definition.id().to_string(),
            version: definition.version().get(),
            fingerprint: allocator.keys().registration(definition),
        };
        let answer = stages.write(async { self.store.register(&registration).await }).await?;
        if answer.map_err(|cause| unavailable(cause).at(definition))? == Registered::Conflict {
            let detail = "the store knows it with another definition or another secret";
            return Err(ErrorCode::VersionConflict.because(detail).at(definition));
        }
        Ok(())
    }
}

/// The position in the current version of the variant that `record` leads to.
fn migrate(
    allocator: &Allocator,
    experiment: Experiment,
    subject: &str,
    key: &str,
    record: &Record,
) -> Result<(usize, Reason), Error> {
    let history = experiment.history;
    let then = history.version(record.version).ok_or_else(|| {
        let detail = format!("the store has version {}, which the catalog lacks", record.version);
        ErrorCode::RollbackOrUnknownVersion.because(detail)
    })?;
    let corrupt = |field: &str| {
        ErrorCode::CorruptAssignment.because(format!("a stored `{field}` does not fit its version"))
    };
    let fits = [
        ("key", record.key == key),
        ("scope", record.scope == allocator.keys().scope()),
        ("experiment", record.experiment == then.id().as_str()),
        ("allocationHash", record.allocation_hash == then.allocation_hash()),
        ("variant", then.position_of(&record.variant).is_some()),
    ];
    if let Some((field, _)) = fits.iter().find(|(_, fits)| !fits) {
        return Err(corrupt(field));
    }
    within(record.revision, 1..=MAX_REVISION, ErrorCode::InvalidLimit, "a stored `revision`")?;

    let later = &history.versions()[record.version as usize..];
    let (variant, reason) = match later.iter().rfind(|it| it.migration() == Migration::Rebucket) {
        Some(last) => {
            let (position, _) = allocator.choose(experiment, last.version(), subject);
            (last.variants()[position].name().as_str(), Reason::Rebucketed)
        }
        None if later.is_empty() => (record.variant.as_str(), Reason::Stored),
        None => (record.variant.as_str(), Reason::Preserved),
    };
    // Only `preserve` versions follow, and they keep every name.
    Ok((history.current().position_of(variant).ok_or_else(|| corrupt("variant"))?, reason))
}

/// A store that decodes with `Record::from_json` keeps that error's code.
fn unavailable(cause: BoxError) -> Error {
    match cause.downcast::<Error>() {
        Ok(own) => *own,
        Err(cause) => ErrorCode::DependencyUnavailable.because("the store failed").caused_by(cause),
    }
}
