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
use crate::{Allocator, Catalog, Context, Decision, Denial, Name};

/// Decides for one tenant. Share one among all requests. `P` is what its resolver takes.
pub struct Evaluator<P = Context> {
    catalog: Catalog,
    /// `None` once closed. The secret goes with the last evaluation that holds it.
    core: Mutex<Option<Arc<Core<P>>>>,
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
        let decided = self.decide(&slot.core, experiment, principal);
        tokio::time::timeout(self.timeout, decided).await.unwrap_or_else(|_| {
            let detail = format!("experiment `{experiment}`: no answer in {:?}", self.timeout);
            Err(ErrorCode::Deadline.because(detail))
        })
    }

    /// Refuses new evaluations, cancels those under way, and waits for them. A write that has begun
    /// gets the rest of its deadline. The secret is zeroed by the time this returns.
    pub async fn close(&self) {
        self.core().take();
        self.closing.cancel();
        self.pending.close();
        self.pending.wait().await;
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
