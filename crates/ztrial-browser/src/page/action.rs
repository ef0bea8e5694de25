//! One step on a page, and its deadline.

use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ztrial_schema::{BoxFuture, Deadline};

use super::handle::{Owner, Page};
use super::wait::Wait;
use crate::error::{Error, ErrorKind, Result};
use crate::io::{self, lock};
use crate::record::trace::Call;

/// How long a step waits before it says so, where a runner may kill the process at any time.
const QUIET_TIME: Duration = Duration::from_secs(1);

type Work<T> = Box<dyn FnOnce(Attempt) -> BoxFuture<Result<T>> + Send>;

/// A step that happens when it is awaited. It waits until it can succeed or its time is up.
#[must_use = "an action does nothing until it is awaited"]
pub struct Action<T = ()> {
    attempt: Attempt,
    /// Playwright's name for it, which the trace viewer knows.
    method: &'static str,
    limit: Option<Duration>,
    work: Work<T>,
}

/// What an action's work is given.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) page: Page,
    pub(super) allows_moving: bool,
    pub(super) wait: Arc<Wait>,
    started: Instant,
}

/// Counts a step as under way until it is dropped.
struct UnderWay(Attempt);

impl<T> Action<T> {
    /// `goal` completes "waiting ...".
    #[track_caller]
    pub(super) fn new<F>(
        page: &Page,
        method: &'static str,
        goal: String,
        work: impl FnOnce(Attempt) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let wait = Arc::new(Wait::new(goal, Arc::clone(&page.tab)));
        let page = page.clone();
        Self {
            attempt: Attempt { page, allows_moving: false, wait, started: Instant::now() },
            method,
            limit: None,
            work: Box::new(|attempt| Box::pin(work(attempt))),
        }
    }

    /// Gives this step a limit of its own. The case's still applies.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Does not wait for the element to stop moving. The other checks stay.
    pub fn allow_moving(mut self) -> Self {
        self.attempt.allows_moving = true;
        self
    }

    /// The same step, with `more` work around its own.
    pub(super) fn around<U, F>(
        self,
        more: impl FnOnce(Attempt, BoxFuture<Result<T>>) -> F + Send + 'static,
    ) -> Action<U>
    where
        T: 'static,
        F: Future<Output = Result<U>> + Send + 'static,
    {
        let Self { attempt, method, limit, work } = self;
        let work: Work<U> = Box::new(|attempt| Box::pin(more(attempt.clone(), work(attempt))));
        Action { attempt, method, limit, work }
    }
}

impl<T: Send + 'static> Action<T> {
    async fn perform(self, limit: Option<Duration>) -> Result<T> {
        let Self { attempt, method, work, .. } = self;
        let Attempt { page, wait, .. } = attempt.clone();
        let journal = &page.shared.journal;
        let title = wait.goal.split_once(' ').map_or("", |(_, rest)| rest);
        let call = Call { method, title, tab: page.tab.id(), location: wait.location };
        let traced = journal.trace.as_ref().map(|trace| (trace, trace.begin(&call)));
        if let Some((trace, id)) = &traced {
            page.add_snapshot(trace, id, "before").await;
        }

        let work = work(Attempt { started: Instant::now(), ..attempt });
        let result = io::within_any(limit, work).await.unwrap_or_else(|| {
            let (millis, waiting) = (limit.unwrap_or_default().as_millis(), wait.describe());
            if ["goto", "reload"].contains(&method) {
                page.tab.stop_loading();
            }
            Err(ErrorKind::Timeout.because(format!("timed out after {millis} ms {waiting}")))
        });

        if let Some((trace, id)) = &traced {
            trace.end(id, result.as_ref().err().map(Error::message));
            page.add_snapshot(trace, id, "after").await;
        }
        result.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::Unsupported => error.at(wait.location),
            _ => error.at(wait.location).with_troubles(journal.troubles()),
        })
    }
}

impl<T: Send + 'static> IntoFuture for Action<T> {
    type Output = std::result::Result<T, Error>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let attempt = self.attempt.clone();
            let shared = &attempt.page.shared;
            // In a case, the case's limit ends the step. Outside one, each step gets that limit.
            let is_outside_case = matches!(shared.owner, Owner::Caller(_));
            let default = shared.options.case_limit().filter(|_| is_outside_case);
            let limit = self.limit.or(shared.options.action_timeout).or(default);

            let _under_way = UnderWay::new(attempt.clone());
            let deadline = shared.options.deadline();
            let _note = deadline.as_ref().map(|deadline| {
                let attempt = attempt.clone();
                deadline.note(move || attempt.report())
            });
            let may_be_killed =
                deadline.is_some_and(|it| it.ends_process() && !Deadline::is_lifted());
            let reporter = attempt.clone();
            io::run(async move {
                tokio::select! {
                    result = self.perform(limit) => result,
                    never = reporter.keep_reporting(), if may_be_killed => match never {},
                }
            })
            .await
        })
    }
}

impl UnderWay {
    fn new(attempt: Attempt) -> Self {
        lock(&attempt.page.shared.waits).push(Arc::clone(&attempt.wait));
        Self(attempt)
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        lock(&self.0.page.shared.waits).retain(|wait| !Arc::ptr_eq(wait, &self.0.wait));
    }
}

impl Attempt {
    /// Notes why the action cannot go on yet, and waits: briefly at first, and longer later.
    pub(super) async fn pause(&self, seen: &str) {
        self.wait.note(seen);
        let (least, most) = (Duration::from_millis(5), Duration::from_millis(100));
        tokio::time::sleep((self.started.elapsed() / 4).clamp(least, most)).await;
    }

    /// What the step is waiting for, where it was called, and what has gone wrong on the page.
    fn report(&self) -> String {
        let own = format!("{} (at {})", self.wait.describe(), self.wait.location);
        [vec![own], self.page.shared.journal.troubles()].concat().join("\n")
    }

    /// Leaves the report in the test's output, and again whenever it has changed.
    async fn keep_reporting(&self) -> std::convert::Infallible {
        let mut last = String::new();
        loop {
            tokio::time::sleep(QUIET_TIME).await;
            let report = self.report();
            if report != last {
                // Not `eprintln`, which libtest would keep for the test that started this thread.
                let _ = writeln!(std::io::stderr(), "{report}");
            }
            last = report;
        }
    }
}

impl<T> fmt::Debug for Action<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Action").field(&self.attempt.wait.goal).finish()
    }
}
