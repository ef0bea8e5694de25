//! The order of hooks, bodies and cleanups, and what each error does to it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use ztrial_schema::{Deadline, Millis, Status, TestResult};

use super::ledger::{Ledger, Turn};
use super::runtime::Executor;
use super::worker::{Task, Worker};
use super::{Callback, Choice, Host, Position, Settings, Watcher};
use crate::context::Call;
use crate::registry::Registry;
use crate::{Context, Error, Result, TestScope};

pub(super) struct Lane<'a> {
    registry: &'a Registry,
    settings: &'a Settings,
    watcher: &'a dyn Watcher,
    ledger: &'a Ledger<'a>,
    worker: Worker,
    position: Position,
    executor: Executor,
}

/// What a callback is to its test.
#[derive(Clone, Copy)]
enum Role {
    BeforeAll,
    BeforeEach,
    Body,
    AfterEach,
    AfterAll,
}

impl Role {
    fn hook_name(self) -> Option<&'static str> {
        match self {
            Self::BeforeAll => Some("beforeAll"),
            Self::BeforeEach => Some("beforeEach"),
            Self::Body => None,
            Self::AfterEach => Some("afterEach"),
            Self::AfterAll => Some("afterAll"),
        }
    }
}

impl<'a> Lane<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        settings: &'a Settings,
        watcher: &'a dyn Watcher,
        ledger: &'a Ledger<'a>,
    ) -> Self {
        let (worker, executor) = (Worker::new(settings), Executor::Shared);
        let position = Position { name: "".into(), attempt: 0, retries_left: 0 };
        Self { registry, settings, watcher, ledger, worker, position, executor }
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

    #[cfg(feature = "macros")]
    pub(super) fn attempt_alone(mut self, choice: &Choice<'_>) -> Result {
        let name = Arc::clone(&choice.test.name);
        self.position = Position { name, attempt: 1, retries_left: 0 };
        self.attempt(choice).map_or(Ok(()), Err)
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
        let mut failed_attempts = Vec::new();
        if error.is_none() {
            for retries_left in (0..=turn.choice.retries.unwrap_or(self.settings.retries)).rev() {
                attempts = attempts.saturating_add(1);
                (self.position.attempt, self.position.retries_left) = (attempts, retries_left);
                let latest = self.attempt(turn.choice);
                let status = latest.as_ref().map_or(Status::Passed, Error::status);
                // A retry that does not run to its end does not undo the failure before it.
                if error.is_none() || matches!(status, Status::Passed | Status::Failed) {
                    error = latest;
                } else {
                    // That failure is the row's own again, and so no earlier attempt.
                    failed_attempts.pop();
                }
                if retries_left == 0 || status != Status::Failed {
                    break;
                }
                let failure = row_since(attempt_started, error.as_ref());
                self.watcher.ended(&failure, true);
                failed_attempts.push(failure);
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
            .with_failed_attempts(failed_attempts)
            .with_duration(Millis::rounded(started.elapsed()))
    }

    fn enter(&mut self, suite: usize) -> Result {
        let entry = &self.registry.suites[suite];
        let after_error = self.ledger.set_up_error(&entry.path).is_some();
        let (around, limit) = (self.scopes(&entry.path), self.hook_limit(suite));
        let mut hooks = entry.hooks.before_all.iter();
        hooks.try_for_each(|hook| self.call(hook, Role::BeforeAll, limit, &around, after_error))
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
            .filter_map(|hook| self.call(hook, Role::AfterAll, limit, &around, after_error).err())
            .collect();
        errors.extend(self.close(&state.scope, limit, None));
        errors
    }

    fn attempt(&mut self, choice: &Choice<'_>) -> Option<Error> {
        let options = &choice.test.options;
        let executor = match self.settings.host {
            _ if options.paused_time => Executor::paused(),
            Host::Libtest { .. } => Executor::private(),
            Host::Suite => Ok(Executor::Shared),
        };
        self.executor = match executor {
            Ok(executor) => executor,
            Err(error) => return Some(error),
        };
        let fails = options.fail_on_task_panic == Some(true);
        let task_panics = fails.then(|| self.executor.task_panics().watch());
        let mut error = self.run_hooks_and_body(choice);
        if let Some(watch) = task_panics {
            error = watch.add_to(error);
        }
        self.executor = Executor::Shared;
        error
    }

    fn run_hooks_and_body(&mut self, choice: &Choice<'_>) -> Option<Error> {
        let (test, suites) = (choice.test, &self.registry.suites);
        let (scope, mut around) = (TestScope::new(), self.scopes(&test.path));
        around.push(scope.clone());
        let mut entered = 0;
        let set_up = test.path.iter().try_for_each(|&suite| {
            entered += 1;
            let (limit, mut hooks) =
                (self.hook_limit(suite), suites[suite].hooks.before_each.iter());
            hooks.try_for_each(|hook| self.call(hook, Role::BeforeEach, limit, &around, false))
        });
        let limit = choice.timeout.unwrap_or(self.settings.timeout);
        let mut error =
            set_up.and_then(|()| self.call(&test.body, Role::Body, limit, &around, false)).err();
        for &suite in test.path[..entered].iter().rev() {
            for hook in &suites[suite].hooks.after_each {
                let limit = self.hook_limit(suite);
                if let Err(later) =
                    self.call(hook, Role::AfterEach, limit, &around, error.is_some())
                {
                    error = Some(later.after(error));
                }
            }
        }
        self.close(&scope, test.options.hook_timeout.unwrap_or(limit), error)
    }

    /// Runs one callback and then its cleanups.
    fn call(
        &mut self,
        callback: &Callback,
        role: Role,
        limit: Duration,
        around: &[TestScope],
        after_error: bool,
    ) -> Result {
        let name = Arc::clone(&self.position.name);
        let call = Call {
            name: Arc::clone(&name),
            attempt: self.position.attempt,
            after_error,
            sets_up: matches!(role, Role::BeforeAll | Role::BeforeEach),
            deadline: Deadline::new(limit),
        };
        let context = Context::new(call, around);
        let scope = context.scope();
        let snapshot_name = match (&self.settings.host, role) {
            (Host::Libtest { case }, _) => case.as_deref().map(Arc::from),
            // Which test these run for depends on the filter.
            (Host::Suite, Role::BeforeAll | Role::AfterAll) => None,
            (Host::Suite, _) => Some(Arc::clone(&name)),
        };
        let task = Task::Call { callback: callback.clone(), context, snapshot_name };
        let error = self.perform(task, role.hook_name().unwrap_or(&name), limit).err();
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
        let performed = self.worker.perform(task, self.executor.clone(), what, limit);
        if performed.abandoned {
            self.ledger.note_abandoned_thread();
            // The thread may be the one that drives the paused runtime.
            self.executor = Executor::Shared;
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
