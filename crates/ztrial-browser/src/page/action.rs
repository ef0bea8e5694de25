//! One step on a page, and its deadline.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use ztrial_schema::BoxFuture;

use super::Page;
use crate::capture::Call;
use crate::{Error, ErrorKind, Result, io};

/// A step that happens when it is awaited. It waits until it can succeed or its time is up.
#[must_use = "an action does nothing until it is awaited"]
pub struct Action<T = ()> {
    attempt: Attempt,
    method: &'static str,
    limit: Duration,
    work: Box<dyn FnOnce(Attempt) -> BoxFuture<Result<T>> + Send>,
}

/// What an action's work is given.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) page: Page,
    pub(super) allows_moving: bool,
    pub(super) wait: Arc<Wait>,
    started: Instant,
}

/// What an action waits for, and what it saw last.
pub(super) struct Wait {
    /// Completes "waiting ...".
    goal: String,
    seen: Mutex<Option<String>>,
    location: &'static Location<'static>,
}

impl<T> Action<T> {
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
        let wait = Arc::new(Wait { goal, seen: Mutex::default(), location: Location::caller() });
        Self {
            attempt: Attempt {
                page: page.clone(),
                allows_moving: false,
                wait,
                started: Instant::now(),
            },
            method,
            limit: page.options.action_timeout.unwrap_or(page.options.timeout),
            work: Box::new(|attempt| Box::pin(work(attempt))),
        }
    }

    /// Gives this step a limit of its own. The case's still applies.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Does not wait for the element to stop moving. The other checks stay.
    pub fn allow_moving(mut self) -> Self {
        self.attempt.allows_moving = true;
        self
    }
}

impl<T: Send + 'static> IntoFuture for Action<T> {
    type Output = std::result::Result<T, Error>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { attempt, method, limit, work } = self;
        let (page, wait) = (attempt.page.clone(), Arc::clone(&attempt.wait));
        Box::pin(io::run(async move {
            page.log.begin(&wait);
            let title = wait.goal.split_once(' ').map_or("", |(_, rest)| rest).to_owned();
            let traced = match &page.log.trace {
                Some(trace) => Some((trace, trace.before(&page, &Call { method, title }).await)),
                None => None,
            };
            let result =
                match io::within(limit, work(Attempt { started: Instant::now(), ..attempt })).await
                {
                    Some(result) => result.map_err(|error| error.at(wait.location)),
                    None => {
                        if ["goto", "reload"].contains(&method) {
                            page.tab.stop_loading();
                        }
                        Err(wait.timeout("", limit))
                    }
                };
            if let Some((trace, id)) = traced {
                trace.after(&page, &id, result.as_ref().err().map(Error::message)).await;
            }
            // A step with the case's own limit ends in the same instant, and the case must name it.
            let is_late = result.as_ref().is_err_and(|it| it.kind() == ErrorKind::Timeout);
            if !(is_late && limit >= page.options.timeout) {
                page.log.end(&wait);
            }
            result
        }))
    }
}

impl Wait {
    /// `subject` is empty, or ends in a space.
    pub(super) fn timeout(&self, subject: &str, limit: Duration) -> Error {
        let seen = io::lock(&self.seen).as_ref().map(|seen| format!("; last seen: {seen}"));
        let (limit, seen) =
            (limit.as_millis(), seen.unwrap_or_else(|| "; the page did not answer".into()));
        let message = format!("{subject}timed out after {limit} ms waiting {}{seen}", self.goal);
        ErrorKind::Timeout.because(message).at(self.location)
    }
}

impl Attempt {
    /// Notes why the action cannot go on yet, and waits: briefly at first, and longer later.
    pub(super) async fn pause(&self, seen: &str) {
        *io::lock(&self.wait.seen) = Some(seen.into());
        let (least, most) = (Duration::from_millis(5), Duration::from_millis(100));
        tokio::time::sleep((self.started.elapsed() / 4).clamp(least, most)).await;
    }

    /// Runs a script that may be run again. A navigation ends a script, with an error that each
    /// engine words in its own way.
    pub(super) async fn read<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        loop {
            let error = match self.page.run(expression).await {
                Err(error) if error.kind() == ErrorKind::Protocol => error,
                other => return other,
            };
            self.pause(error.message()).await;
        }
    }
}

impl<T> fmt::Debug for Action<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Action").field(&self.attempt.wait.goal).finish()
    }
}
