//! Many cases, side by side, with hooks.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};
use ztrial_schema::{BoxError, Millis, RunSummary, Scope, Status, TestResult, current_scope};

use crate::case::{Case, Company};
use crate::error::{Error, ErrorKind};
use crate::launch::Pool;
use crate::options::Options;
use crate::outcome::{Evidence, Failure, announce, announce_skip};
use crate::session::Session;

type Callback<'a> = Box<dyn Fn(Session) -> LocalBoxFuture<'a, Result<(), BoxError>> + 'a>;

/// Runs cases, each in a context of its own, and gives a row for each in the order of
/// registration. They are polled by the caller's task, so one that blocks its thread stalls all.
#[must_use = "a runner does nothing until `run` is awaited"]
pub struct Runner<'a> {
    options: Options,
    workers: usize,
    shares_browser: bool,
    scope: Option<&'a dyn Scope>,
    before_each: Vec<Callback<'a>>,
    after_each: Vec<Callback<'a>>,
    cases: Vec<(String, Plan<'a>)>,
}

enum Plan<'a> {
    Run(Callback<'a>),
    Skip(String),
}

impl<'a> Runner<'a> {
    /// A runner with one worker, whose cases share a browser process.
    pub fn new(options: Options) -> Self {
        let (before_each, after_each, cases) = Default::default();
        Self {
            options,
            workers: 1,
            shares_browser: true,
            scope: None,
            before_each,
            after_each,
            cases,
        }
    }

    /// Sets how many cases run at once, which is at least 1.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Gives each case a browser process of its own.
    pub fn browser_per_case(self) -> Self {
        Self { shares_browser: false, ..self }
    }

    /// Ends the cases when `scope` is cancelled, and makes `scope` wait for their teardown. In a
    /// ztrial suite, the default is the test's scope.
    pub fn within(self, scope: &'a dyn Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Runs `hook` before each case. After one that fails, later ones and the case do not run.
    pub fn before_each(
        mut self,
        hook: impl AsyncFn(&Session) -> Result<(), BoxError> + 'a,
    ) -> Self {
        self.before_each.push(erase(hook));
        self
    }

    /// Runs `hook` after each case that got a session, however it ended.
    pub fn after_each(mut self, hook: impl AsyncFn(&Session) -> Result<(), BoxError> + 'a) -> Self {
        self.after_each.push(erase(hook));
        self
    }

    /// Adds a case.
    pub fn test(
        mut self,
        name: impl Into<String>,
        body: impl AsyncFn(&Session) -> Result<(), BoxError> + 'a,
    ) -> Self {
        self.cases.push((name.into(), Plan::Run(erase(body))));
        self
    }

    /// Adds a skipped row, which needs no browser.
    pub fn skip(mut self, name: impl Into<String>, reason: impl Into<String>) -> Self {
        self.cases.push((name.into(), Plan::Skip(reason.into())));
        self
    }

    /// Runs the cases.
    ///
    /// # Errors
    /// A setting is invalid, or there are no cases, or over 1,000, or over 128 hooks. A case that fails is a
    /// row; see [`RunSummary::into_result`].
    pub async fn run(&self) -> Result<RunSummary, Error> {
        self.options.validate()?;
        let hooks = self.before_each.len() + self.after_each.len();
        if self.workers == 0 || !(1..=1000).contains(&self.cases.len()) || hooks > 128 {
            return Err(ErrorKind::InvalidInput
                .because("a runner has at least 1 worker, 1 to 1000 cases, and up to 128 hooks"));
        }
        let current = current_scope();
        let scope = self.scope.or(current.as_deref());
        let (started, pools) = (Instant::now(), self.pools());
        let idle = RefCell::new(pools.clone());
        let cases = self.cases.iter().enumerate().map(async |(at, (name, plan))| {
            let row = match plan {
                Plan::Run(body) => {
                    let pool = idle.borrow_mut().pop();
                    let row = self.run_case(name, body, pool.clone(), scope).await;
                    idle.borrow_mut().extend(pool);
                    row
                }
                Plan::Skip(reason) => {
                    Evidence::default().row(name, Status::Skipped).with_reason(reason.clone())
                }
            };
            (at, row)
        });
        let mut rows: Vec<_> = stream::iter(cases).buffer_unordered(self.workers).collect().await;
        rows.sort_by_key(|&(at, _)| at);
        let mut rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        for pool in pools {
            if let Err(error) = pool.close().await {
                rows.push(Failure::new(vec![error.into()], Evidence::default()).row("(browser)"));
            }
        }
        let test = scope.and_then(Scope::test_name);
        announce(&rows, test.clone())?;
        if rows.iter().all(|row| row.status() == Status::Skipped) {
            announce_skip("every browser case was skipped", test)?;
        }
        Ok(RunSummary::new(rows, Millis::rounded(started.elapsed())))
    }

    /// One for each worker, or none if each case has its own browser.
    fn pools(&self) -> Vec<Arc<Pool>> {
        let workers = if self.shares_browser { self.workers.min(self.cases.len()) } else { 0 };
        match self.options.engine.has_one_focus() {
            true => (0..workers).map(|_| Arc::default()).collect(),
            false => vec![Arc::default(); workers],
        }
    }

    async fn run_case(
        &self,
        name: &str,
        body: &Callback<'a>,
        pool: Option<Arc<Pool>>,
        scope: Option<&dyn Scope>,
    ) -> TestResult {
        let started = Instant::now();
        let (mut case, mut value) =
            (Case::new(self.options.clone(), Some(Company { pool }), scope), None);
        if let Some(session) = case.open().await {
            let steps = async {
                for step in self.before_each.iter().chain([body]) {
                    step(session.clone()).await?;
                }
                Ok(())
            };
            value = case.run(&session, steps).await;
            for hook in &self.after_each {
                case.run_after(&session, hook(session.clone())).await;
            }
        }
        let row = match case.close(value).await {
            Ok(finished) => finished.evidence.row(name, Status::Passed),
            Err(failure) => failure.row(name),
        };
        row.with_duration(Millis::rounded(started.elapsed()))
    }
}

fn erase<'a>(call: impl AsyncFn(&Session) -> Result<(), BoxError> + 'a) -> Callback<'a> {
    let call = Rc::new(call);
    Box::new(move |session| {
        let call = Rc::clone(&call);
        Box::pin(async move { call(&session).await })
    })
}

impl fmt::Debug for Runner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("cases", &self.cases.len()).finish_non_exhaustive()
    }
}
