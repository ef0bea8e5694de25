//! An evaluator's settings.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::durable::Durable;
use super::recording::{OnFailure, Recordings};
use super::{Core, Evaluator};
use crate::error::{BoxError, Error, ErrorCode, within};
use crate::keys::Keys;
use crate::store::{Recorder, Store};
use crate::{Allocator, Catalog, Context, Override, Secret, Token};

/// Settings for an [`Evaluator`] or an [`Allocator`]. Building checks their ranges.
#[must_use]
pub struct Builder {
    catalog: Catalog,
    keys: Keys,
    overrides: Vec<Override>,
    store: Option<Arc<dyn Store>>,
    recorder: Option<(Box<dyn Recorder>, OnFailure)>,
    max_concurrent: usize,
    timeout: Duration,
    max_records: u32,
    max_record_pending: usize,
}

impl Evaluator {
    /// Starts the settings of an evaluator for one tenant.
    pub fn builder(catalog: Catalog, tenant: Token, secret: Secret) -> Builder {
        Builder {
            catalog,
            keys: Keys::new(tenant, secret),
            overrides: Vec::new(),
            store: None,
            recorder: None,
            max_concurrent: 32,
            timeout: Duration::from_secs(3),
            max_records: 100_000,
            max_record_pending: 8,
        }
    }
}

impl Builder {
    /// Adds overrides, up to 1,024 in all.
    pub fn overrides(mut self, overrides: impl IntoIterator<Item = Override>) -> Self {
        self.overrides.extend(overrides);
        self
    }

    /// Keeps assignments in `store`.
    pub fn store(mut self, store: impl Store + 'static) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Records an exposure after each assignment.
    pub fn recorder(mut self, recorder: impl Recorder + 'static, on_failure: OnFailure) -> Self {
        self.recorder = Some((Box::new(recorder), on_failure));
        self
    }

    /// How many evaluations may be under way: 1 to 128, by default 32. One more is `OVERLOAD`.
    pub fn max_concurrent(self, max_concurrent: usize) -> Self {
        Self { max_concurrent, ..self }
    }

    /// How long an evaluation may take: 1 ms to 60 s, by default 3 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How many exposures a version may have: 1 to 10,000,000, by default 100,000.
    pub fn max_records(self, max_records: u32) -> Self {
        Self { max_records, ..self }
    }

    /// How many exposures may be on their way to the recorder: 1 to 16, by default 8.
    pub fn max_record_pending(self, max_record_pending: usize) -> Self {
        Self { max_record_pending, ..self }
    }

    /// Builds the synchronous form. Fails if a store or a recorder is set, since it can use neither.
    pub fn build_stateless(self) -> Result<Allocator, Error> {
        if self.store.is_some() || self.recorder.is_some() {
            let detail = "a store or a recorder needs `build`, not `build_stateless`";
            return Err(ErrorCode::InvalidConfiguration.because(detail));
        }
        let allocator = Allocator::new(self.catalog, self.keys, &self.overrides)?;
        allocator.refuse_preserve().map(|()| allocator)
    }

    /// Builds an evaluator for callers that have already authenticated, and pass a [`Context`].
    pub fn build(self) -> Result<Evaluator, Error> {
        self.build_with(|context| std::future::ready(Ok(Some(context))))
    }

    /// Builds an evaluator that authenticates each principal, such as a session, with `resolver`.
    /// `None` means that nobody is signed in. The resolver runs within the deadline.
    pub fn build_with<P, F>(
        self,
        resolver: impl Fn(P) -> F + Send + Sync + 'static,
    ) -> Result<Evaluator<P>, Error>
    where
        F: Future<Output = Result<Option<Context>, BoxError>> + Send + 'static,
    {
        let timeout = self.timeout.as_millis().try_into().unwrap_or(u64::MAX);
        for (what, value, most) in [
            ("max_concurrent", self.max_concurrent as u64, 128),
            ("timeout, in milliseconds,", timeout, 60_000),
            ("max_records", self.max_records.into(), 10_000_000),
            ("max_record_pending", self.max_record_pending as u64, 16),
        ] {
            within(value, 1..=most, ErrorCode::InvalidLimit, what)?;
        }
        let allocator = Allocator::new(self.catalog.clone(), self.keys, &self.overrides)?;
        if self.store.is_none() {
            allocator.refuse_preserve()?;
        }
        let core = Core {
            allocator,
            resolver: Box::new(move |principal| Box::pin(resolver(principal))),
            durable: self.store.clone().map(|store| Durable::new(store, &self.catalog)),
        };
        Ok(Evaluator {
            catalog: self.catalog,
            store: Mutex::new(self.store),
            core: Mutex::new(Some(Arc::new(core))),
            recordings: self.recorder.map(|(recorder, on_failure)| {
                Recordings::new(recorder, on_failure, self.max_records, self.max_record_pending)
            }),
            pending: TaskTracker::new(),
            closing: CancellationToken::new(),
            max_concurrent: self.max_concurrent,
            timeout: self.timeout,
        })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let catalog = self.catalog.fingerprint();
        f.debug_struct("Builder").field("catalog", &catalog).finish_non_exhaustive()
    }
}
