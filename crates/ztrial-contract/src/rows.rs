//! Runs checks one at a time, and turns their verdicts into rows.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use ztrial_schema::{Millis, RunSummary, Status, TestError, TestResult};

use crate::verdict::{Passed, Proof, Unmet, Verdict};

/// What a sweep or a matrix tells while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// There will be this many rows in all.
    Planned(usize),
    /// A check has ended.
    Result(&'a TestResult),
    /// Something is worth knowing, and changes no verdict.
    Warning(&'a str),
}

type Observer = Box<dyn FnMut(Progress<'_>) + Send>;

pub(crate) struct Rows {
    proof: Proof,
    observers: Vec<Observer>,
    /// Hides credentials in a failure.
    mask: Box<dyn Fn(&str) -> String + Send>,
    /// `None` once it has resolved.
    interrupt: Option<BoxFuture<'static, ()>>,
    results: Vec<TestResult>,
}

impl Rows {
    pub(crate) fn new(proof: Proof) -> Self {
        let interrupt = Some(std::future::pending().boxed());
        Self {
            proof,
            observers: Vec::new(),
            mask: Box::new(str::to_owned),
            interrupt,
            results: Vec::new(),
        }
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn mask_with(&mut self, mask: impl Fn(&str) -> String + Send + 'static) {
        self.mask = Box::new(mask);
    }

    pub(crate) fn observe(&mut self, observer: impl FnMut(Progress<'_>) + Send + 'static) {
        self.observers.push(Box::new(observer));
    }

    pub(crate) fn on_result(&mut self, mut callback: impl FnMut(&TestResult) + Send + 'static) {
        self.observe(move |progress| {
            if let Progress::Result(row) = progress {
                callback(row);
            }
        });
    }

    pub(crate) fn interrupt_on(&mut self, signal: impl Future<Output = ()> + Send + 'static) {
        self.interrupt = Some(signal.boxed());
    }

    /// An observer that panics changes no verdict, and stops no sweep.
    pub(crate) fn tell(&mut self, progress: Progress<'_>) {
        for observer in &mut self.observers {
            let _ = catch_unwind(AssertUnwindSafe(|| observer(progress)));
        }
    }

    #[cfg(feature = "mcp")]
    pub(crate) async fn check(&mut self, name: String, check: impl Future<Output = Verdict>) {
        self.check_and_amend(name, check, |row| row).await;
    }

    /// The same, where `amend` adds to the row what the check has found out.
    pub(crate) async fn check_and_amend(
        &mut self,
        name: String,
        check: impl Future<Output = Verdict>,
        amend: impl FnOnce(TestResult) -> TestResult,
    ) {
        let started = Instant::now();
        let verdict = match self.unless_interrupted(AssertUnwindSafe(check).catch_unwind()).await {
            None => Err(Unmet::Unavailable("cancelled".into())),
            Some(Err(panic)) => {
                Err(Unmet::Failed(format!("the check panicked: {}", message(&*panic))))
            }
            Some(Ok(verdict)) => verdict,
        };
        let row = amend(self.row(name, verdict)).with_duration(Millis::rounded(started.elapsed()));
        self.tell(Progress::Result(&row));
        self.results.push(row);
    }

    pub(crate) async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let interrupt = self.interrupt.as_mut()?;
        let done = tokio::select!(biased; () = interrupt => None, done = work => Some(done));
        self.interrupt.take_if(|_| done.is_none());
        done
    }

    pub(crate) fn finish(&mut self, started: Instant) -> RunSummary {
        RunSummary::new(std::mem::take(&mut self.results), Millis::rounded(started.elapsed()))
    }

    fn row(&self, name: String, verdict: Verdict) -> TestResult {
        let proof = self.proof;
        let error = |name, text: &str| {
            Some(TestError::new(name, format!("{}\nproof: {proof}", (self.mask)(text))))
        };
        let (status, reason, error) = match verdict {
            Ok(Passed(note)) => (Status::Passed, note, None),
            Err(Unmet::Skipped(reason)) => (Status::Skipped, Some(reason), None),
            Err(Unmet::Failed(text)) => (Status::Failed, None, error("ContractViolation", &text)),
            // Only the first line is the reason, since a reason is always disclosed.
            Err(Unmet::Unavailable(text)) => match text.split_once('\n') {
                Some((reason, _)) => {
                    (Status::Unavailable, Some(reason.into()), error("Unavailable", &text))
                }
                None => (Status::Unavailable, Some(text), None),
            },
        };
        TestResult::new(name, status)
            .with_reason(reason)
            .with_error(error)
            .with_proof(proof.to_string())
    }
}

pub(crate) fn message(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("with no message")
}
