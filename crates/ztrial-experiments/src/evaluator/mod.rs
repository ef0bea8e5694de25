//! Runs an evaluation's stages in order, within its slot and its deadline.

mod builder;
mod durable;
mod recording;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub use self::builder::Builder;
use self::durable::Durable;
pub use self::recording::OnFailure;
use self::recording::Recordings;
use crate::error::{BoxError, Error, ErrorCode};
use crate::store::Store;
use crate::{Allocator, Catalog, Context, Decision, Denial, Name, SampleRatio};

/// Decides for one tenant. Share one among all requests. `P` is what its resolver takes.
pub struct Evaluator<P = Context> {
    catalog: Catalog,
    /// `None` once closed. The secret goes with the last evaluation that holds it.
    core: Mutex<Option<Arc<Core<P>>>>,
    /// Kept until closing has waited for its writes.
    store: Mutex<Option<Arc<dyn Store>>>,
    recordings: Option<Recordings>,
    pending: TaskTracker,
    closing: CancellationToken,
    max_concurrent: usize,
    timeout: Duration,
}

type Resolving = BoxFuture<'static, Result<Option<Context>, BoxError>>;

struct Core<P> {
    allocator: Allocator,
    resolver: Box<dyn Fn(P) -> Resolving + Send + Sync>,
    durable: Option<Durable>,
}

/// Fields drop in order, so the secret is released before `close` learns that the slot is free.
struct Slot<P> {
    core: Arc<Core<P>>,
    _token: TaskTrackerToken,
}

/// An evaluator's load at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Whether [`Evaluator::close`] was called.
    pub closed: bool,
    /// Evaluations under way.
    pub pending: usize,
    /// Those among them that wait for the recorder.
    pub record_pending: usize,
}

impl<P> Evaluator<P> {
    /// Resolves the principal, and then denies it or gives it a variant. It needs a tokio runtime
    /// with timers.
    ///
    /// Dropping the future cancels it. A write that was already sent may still commit, and the next
    /// evaluation then finds it. If the store fails, so does this: it never guesses a variant.
    pub async fn evaluate(&self, experiment: &str, principal: P) -> Result<Decision, Error> {
        Name::check(experiment).map_err(|error| error.at("experiment"))?;
        let slot = self.enter()?;
        self.in_time(experiment, self.decide(&slot.core, experiment, principal)).await
    }

    /// Compares the recorded exposures of a version, by default the current one, with its weights. It
    /// needs a recorder that can count, as both built-in ones can, and has the same deadline as
    /// [`evaluate`](Self::evaluate).
    pub async fn sample_ratio(
        &self,
        experiment: &str,
        version: Option<u32>,
    ) -> Result<SampleRatio, Error> {
        let slot = self.enter()?;
        let history = slot.core.allocator.experiment(experiment)?.history;
        let version = version.unwrap_or(history.current().version().get());
        let definition = history.version(version).ok_or_else(|| {
            ErrorCode::RollbackOrUnknownVersion
                .because(format!("experiment `{experiment}` has no version {version}"))
        })?;
        let no_recorder =
            || ErrorCode::InvalidConfiguration.because("the evaluator has no recorder");
        let recorder = &self.recordings.as_ref().ok_or_else(no_recorder)?.recorder;
        let scope = slot.core.allocator.keys().recording_scope(definition);
        let counting = Stages(&self.closing).read(recorder.count_by_variant(&scope));
        let counts = self.in_time(experiment, counting).await?.map_err(|cause| {
            ErrorCode::DependencyUnavailable.because("the recorder failed").caused_by(cause)
        })?;
        // Edited weights could hide a mismatch. A version without exposures may not be in use yet.
        if let Some(durable) = slot.core.durable.as_ref().filter(|_| !counts.is_empty()) {
            let registered =
                durable.register_version(&slot.core.allocator, definition, Stages(&self.closing));
            self.in_time(experiment, registered).await?;
        }
        Ok(SampleRatio::new(history, definition, counts))
    }

    /// Refuses new evaluations, cancels those under way, and waits for them. A write that has begun
    /// gets the rest of its deadline. A SQLite write cannot be given up, so this waits for its end even
    /// if its evaluation has timed out. The secret is zeroed by the time this returns.
    pub async fn close(&self) {
        self.core().take();
        self.closing.cancel();
        self.pending.close();
        self.pending.wait().await;
        let store = || self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let in_use = store().clone();
        if let Some(in_use) = in_use {
            in_use.finish_writes().await;
        }
        if let Some(recordings) = &self.recordings {
            recordings.recorder.finish_recordings().await;
        }
        store().take();
    }

    /// The catalog that it was built with.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Its load now.
    pub fn diagnostics(&self) -> Diagnostics {
        Diagnostics {
            closed: self.core().is_none(),
            pending: self.pending.len(),
            record_pending: self.recordings.as_ref().map_or(0, Recordings::pending),
        }
    }

    fn core(&self) -> MutexGuard<'_, Option<Arc<Core<P>>>> {
        self.core.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn in_time<T>(
        &self,
        experiment: &str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::time::timeout(self.timeout, work).await.unwrap_or_else(|_| {
            let detail = format!("experiment `{experiment}`: no answer in {:?}", self.timeout);
            Err(ErrorCode::Deadline.because(detail))
        })
    }

    fn enter(&self) -> Result<Slot<P>, Error> {
        let open = self.core();
        let core =
            open.clone().ok_or_else(|| ErrorCode::Closed.because("the evaluator is closed"))?;
        if self.pending.len() >= self.max_concurrent {
            let detail = format!("all {} slots of max_concurrent are taken", self.max_concurrent);
            return Err(ErrorCode::Overload.because(detail));
        }
        Ok(Slot { core, _token: self.pending.token() })
    }

    async fn decide(&self, core: &Core<P>, name: &str, principal: P) -> Result<Decision, Error> {
        let (allocator, stages) = (&core.allocator, Stages(&self.closing));
        let experiment = allocator.experiment(name)?;
        let resolved = stages.read((core.resolver)(principal)).await?;
        let Some(context) = resolved.map_err(Error::of_resolver)? else {
            return Ok(Decision::Denied { reason: Denial::Identity });
        };
        if let Some(reason) = allocator.denial(experiment, &context)? {
            return Ok(Decision::Denied { reason });
        }
        let subject = &context.subject;
        let mut assignment = match &core.durable {
            Some(durable) => durable.assign(allocator, experiment, subject, stages).await?,
            None => allocator.compute(experiment, subject),
        };
        if let Some(recordings) = &self.recordings {
            let recorded = recordings.record(allocator.keys(), &assignment, subject);
            assignment.recording = stages.write(recorded).await??;
        }
        Ok(Decision::Assigned(assignment))
    }
}

/// Keeps any stage from starting once the evaluator closes.
#[derive(Clone, Copy)]
struct Stages<'a>(&'a CancellationToken);

impl Stages<'_> {
    /// A stage with no effect, which closing cuts short.
    async fn read<T>(self, stage: impl Future<Output = T>) -> Result<T, Error> {
        self.0.run_until_cancelled(stage).await.ok_or_else(cancelled)
    }

    /// A stage with an effect, which closing waits for.
    async fn write<T>(self, stage: impl Future<Output = T>) -> Result<T, Error> {
        if self.0.is_cancelled() { Err(cancelled()) } else { Ok(stage.await) }
    }
}

fn cancelled() -> Error {
    ErrorCode::Cancelled.because("the evaluator was closed during the evaluation")
}

impl<P> fmt::Debug for Evaluator<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Evaluator");
        fields.field("catalog", &self.catalog.fingerprint());
        fields.field("diagnostics", &self.diagnostics()).finish_non_exhaustive()
    }
}
