//! The order of hooks, bodies and cleanups, and what each error does to it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use ztrial_schema::{Deadline, Millis, Status, TestResult};

use super::ledger::{Ledger, Turn};
use super::runtime::Clock;
use super::worker::{Task, Worker};
use super::{Callback, Position, Settings, Watcher};
use crate::registry::Registry;
use crate::{Context, Error, Result, TestScope};

pub(super) struct Lane<'a> {
    registry: &'a Registry,
    settings: &'a Settings,
    watcher: &'a dyn Watcher,
    ledger: &'a Ledger<'a>,
    worker: Worker,
    position: Position,
    clock: Clock,
}

impl<'a> Lane<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        settings: &'a Settings,
        watcher: &'a dyn Watcher,
        ledger: &'a Ledger<'a>,
    ) -> Self {
        let (worker, clock) = (Worker::new(settings.silence_panics), Clock::Real);
        let position = Position { name: "".into(), attempt: 0, retries_left: 0 };
        Self { registry, settings, watcher, ledger, worker, position, clock }
    }

    /// Takes tests until none is left, and reports each row with its turn.
    pub(super) fn run(mut self, mut report: impl FnMut(usize, TestResult)) {
        while let Some(turn) = self.ledger.take_turn(self.watcher) {
            self.begin(Arc::clone(&turn.choice.test.name));
            let row = match turn.skip {
                None => self.run_test(&turn),
                Some(reason) => {
                    let row = TestResult::new(&*self.position.name, Status::Skipped);
                    let row = row.with_attempts(0).with_reason(reason.to_owned());
                    self.watcher.ended(&row, false);
                    row
                }
            };
            report(turn.number, row);
        }
    }

    /// Leaves the suites whose last test never ran, deepest first. Each error gets a row.
    pub(super) fn leave_open_suites(mut self, mut report: impl FnMut(TestResult)) {
        for (suite, state) in self.ledger.suites.iter().enumerate().rev() {
            if state.entered.get().is_none() || state.left.load(Ordering::Relaxed) {
                continue;
            }
            self.begin(format!("afterAll: {}", self.registry.suites[suite].name).into());
            let mut rows = Vec::new();
            for error in self.leave(suite) {
                let row = Error::row(&self.position.name, Some(&error));
                rows.push(row.with_status(Status::Failed).with_attempts(0));
            }
            // The watcher hears of one end, as it heard of one beginning.
            let passed = Error::row(&self.position.name, None);
            self.watcher.ended(rows.first().unwrap_or(&passed), false);
            rows.into_iter().for_each(&mut report);
        }
    }

    fn begin(&mut self, name: Arc<str>) {
        self.watcher.began(&name);
        self.position = Position { name, attempt: 0, retries_left: 0 };
    }

    fn run_test(&mut self, turn: &Turn<'_>) -> TestResult {
        let (test, started) = (turn.choice.test, Instant::now());
        let row_since = |start: Instant, error: Option<&Error>| {
            Error::row(&test.name, error).with_duration(Millis::rounded(start.elapsed()))
        };
        for &suite in test.path.iter() {
            self.ledger.suites[suite].entered.get_or_init(|| self.enter(suite).err());
        }
        let mut error = self.ledger.set_up_error(&test.path).cloned();
        let (mut attempts, mut attempt_started) = (0_u32, started);
        if error.is_none() {
            for retries_left in (0..=turn.choice.retries.unwrap_or(self.settings.retries)).rev() {
                attempts = attempts.saturating_add(1);
                (self.position.attempt, self.position.retries_left) = (attempts, retries_left);
                let latest = self.attempt(turn);
                let status = latest.as_ref().map_or(Status::Passed, Error::status);
                // A retry that does not run to its end does not undo the failure before it.
                if error.is_none() || matches!(status, Status::Passed | Status::Failed) {
                    error = latest;
                }
                if retries_left == 0 || status != Status::Failed {
                    break;
                }
                self.watcher.ended(&row_since(attempt_started, error.as_ref()), true);
                self.watcher.began(&test.name);
                attempt_started = Instant::now();
            }
        }
        (self.position.attempt, self.position.retries_left) = (0, 0);
        for &suite in test.path.iter().rev() {
            if self.ledger.suites[suite].last == Some(turn.number) {
                for later in self.leave(suite) {
                    error = Some(later.after(error));
                }
            }
            self.ledger.release(suite);
        }
        let row = row_since(attempt_started, error.as_ref());
        if self.settings.bail && !row.status().is_green() {
            self.ledger.bail();
        }
        self.watcher.ended(&row, false);
        let flaky = attempts > 1 && row.status().is_green();
        row.with_attempts(attempts)
            .with_flaky(flaky)
            .with_duration(Millis::rounded(started.elapsed()))
    }

    fn enter(&mut self, suite: usize) -> Result {
        let entry = &self.registry.suites[suite];
        let after_error = self.ledger.set_up_error(&entry.path).is_some();
        let (around, limit) = (self.scopes(&entry.path), self.hook_limit(suite));
        let mut hooks = entry.hooks.before_all.iter();
        hooks.try_for_each(|hook| self.call(hook, "beforeAll", limit, &around, after_error))
    }

    fn leave(&mut self, suite: usize) -> Vec<Error> {
        let (entry, state) = (&self.registry.suites[suite], &self.ledger.suites[suite]);
        state.left.store(true, Ordering::Relaxed);
        if entry.hooks.before_all.is_empty() && entry.hooks.after_all.is_empty() {
            return Vec::new();
        }
        self.ledger.await_sole_hold(suite);
        let after_error = self.ledger.set_up_error(&entry.path).is_some();
        let (around, limit) = (self.scopes(&entry.path), self.hook_limit(suite));
        let hooks = entry.hooks.after_all.iter();
        let mut errors: Vec<Error> = hooks
            .filter_map(|hook| self.call(hook, "afterAll", limit, &around, after_error).err())
            .collect();
        errors.extend(self.close(&state.scope, limit, None));
        errors
    }

    fn attempt(&mut self, turn: &Turn<'_>) -> Option<Error> {
        let (test, suites) = (turn.choice.test, &self.registry.suites);
        if test.options.paused_time {
            match Clock::paused() {
                Ok(clock) => self.clock = clock,
                Err(error) => return Some(error),
            }
        }
        let (scope, mut around) = (TestScope::new(), self.scopes(&test.path));
        around.push(scope.clone());
        let mut entered = 0;
        let set_up = test.path.iter().try_for_each(|&suite| {
            entered += 1;
            let (limit, mut hooks) =
                (self.hook_limit(suite), suites[suite].hooks.before_each.iter());
            hooks.try_for_each(|hook| self.call(hook, "beforeEach", limit, &around, false))
        });
        let limit = turn.choice.timeout.unwrap_or(self.settings.timeout);
        let mut error =
            set_up.and_then(|()| self.call(&test.body, &test.name, limit, &around, false)).err();
        for &suite in test.path[..entered].iter().rev() {
            for hook in &suites[suite].hooks.after_each {
                let limit = self.hook_limit(suite);
                if let Err(later) = self.call(hook, "afterEach", limit, &around, error.is_some()) {
                    error = Some(later.after(error));
                }
            }
        }
        let error = self.close(&scope, test.options.hook_timeout.unwrap_or(limit), error);
        self.clock = Clock::Real;
        error
    }

    /// Runs one callback and then its cleanups.
    fn call(
        &mut self,
        callback: &Callback,
        what: &str,
        limit: Duration,
        around: &[TestScope],
        after_error: bool,
    ) -> Result {
        let Position { name, attempt, .. } = &self.position;
        let deadline = Deadline::new(limit);
        let context = Context::new(Arc::clone(name), *attempt, around, after_error, deadline);
        let scope = context.scope();
        let error = self.perform(Task::Call(callback.clone(), context), what, limit).err();
        self.close(&scope, limit, error).map_or(Ok(()), Err)
    }

    /// Ends `scope`, and adds the errors of its cleanups to `error`.
    fn close(
        &mut self,
        scope: &TestScope,
        limit: Duration,
        mut error: Option<Error>,
    ) -> Option<Error> {
        scope.cancellation().cancel();
        // A short limit on a test says nothing of how long its resources take to close.
        let limit = limit.max(self.settings.timeout);
        while let Some(cleanup) = scope.next_cleanup() {
            if let Err(later) = self.perform(Task::Clean(cleanup), "cleanup", limit) {
                error = Some(later.in_cleanup_after(error));
            }
        }
        error
    }

    fn perform(&mut self, task: Task, what: &str, limit: Duration) -> Result {
        self.watcher.calling(&self.position, limit);
        let performed = self.worker.perform(task, self.clock.clone(), what, limit);
        if performed.abandoned {
            self.ledger.note_abandoned_thread();
            // The thread may be the one that drives the paused runtime.
            self.clock = Clock::Real;
        }
        performed.result
    }

    fn scopes(&self, path: &[usize]) -> Vec<TestScope> {
        path.iter().map(|&suite| self.ledger.suites[suite].scope.clone()).collect()
    }

    fn hook_limit(&self, suite: usize) -> Duration {
        self.registry.suites[suite].hook_timeout.unwrap_or(self.settings.timeout)
    }
}
