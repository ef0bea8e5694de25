//! Carries out one job on a thread of its own, and tells the dispatcher what it sees.

use std::ops::ControlFlow;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use ztrial_schema::TestResult;

use super::queue::{Job, JobId};
use super::supervise::Watch;
use super::transcript::LOG_WARNING;
use super::{Context, Ending, batch, doctest, single, suite, verdict};
use crate::plan::{Plan, Protocol, Suite, TestId};

pub(super) enum Message {
    /// The attempts that follow are those of a new process.
    ProcessStarts,
    /// That process was killed, and so ran no exit handler.
    ProcessKilled,
    Running(TestId),
    Output(Vec<u8>),
    /// One attempt at a test is over. `company` is all that its process was given, if not it alone.
    Attempted {
        test: TestId,
        result: Box<TestResult>,
        company: Option<Arc<[TestId]>>,
        next: Next,
    },
    ProcessFault(Box<TestResult>),
    Done,
}

/// What follows an attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    /// A retry in a new job, if the attempt failed and the test's settings allow one.
    ByPolicy,
    /// A retry by the same worker.
    Retry,
    Settle,
}

pub(super) struct Worker<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) plan: &'a Plan,
    pub(super) suite: &'a Suite,
    pub(super) id: JobId,
    pub(super) messages: SyncSender<(JobId, Message)>,
}

impl Worker<'_> {
    pub(super) fn work(self, job: &Job) {
        match self.suite.protocol {
            Protocol::Batch => batch::run(&self, &job.tests),
            Protocol::Suite => suite::run(&self, &job.tests),
            Protocol::Doctests => doctest::run(&self, &job.tests, job.threads),
            Protocol::Single | Protocol::ExitStatus => {
                job.tests.iter().for_each(|&test| single::run(&self, test));
            }
        }
    }

    pub(super) fn command(&self) -> Command {
        self.context.command(&self.suite.target)
    }

    /// As [`Context::supervise`], and passes the output on under `--no-capture`.
    pub(super) fn supervise(
        &self,
        command: Command,
        limit: Duration,
        mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> Ending {
        self.send(Message::ProcessStarts);
        let ending = self.context.supervise(&self.suite.target, command, limit, |output, watch| {
            if self.context.policy.flags.harness.no_capture && !output.is_empty() {
                let shown = output.strip_prefix(LOG_WARNING.as_bytes()).unwrap_or(output);
                self.send(Message::Output(shown.to_vec()));
            }
            watcher(output, watch)
        });
        if !matches!(ending, Ending::Exited(status) if status.code().is_some()) {
            self.send(Message::ProcessKilled);
        }
        ending
    }

    /// The process whose events count. Behind a target runner its ID is not known.
    pub(super) fn event_source(&self, watch: &Watch) -> Option<u32> {
        (!self.suite.target.has_runner).then_some(watch.pid)
    }

    pub(super) fn running(&self, test: TestId) {
        self.send(Message::Running(test));
    }

    pub(super) fn attempted(
        &self,
        test: TestId,
        result: TestResult,
        company: Option<Arc<[TestId]>>,
    ) {
        self.send(Message::Attempted {
            test,
            result: Box::new(result),
            company,
            next: Next::ByPolicy,
        });
    }

    /// Reports an attempt of a harness that decides on retries itself.
    pub(super) fn decided(&self, test: TestId, result: TestResult, next: Next) {
        self.send(Message::Attempted { test, result: Box::new(result), company: None, next });
    }

    pub(super) fn process_fault(&self, row: TestResult) {
        self.send(Message::ProcessFault(Box::new(row)));
    }

    /// Reports a fault of the process, and that `tests` could not run because of it.
    pub(super) fn give_up(&self, fault: TestResult, tests: &[TestId]) {
        self.process_fault(fault);
        for &test in tests {
            let row = verdict::not_run(&self.plan[test].name, "its process failed first");
            self.attempted(test, row, None);
        }
    }

    fn send(&self, message: Message) {
        // The dispatcher outlives its workers, unless it is unwinding.
        let _ = self.messages.send((self.id, message));
    }
}

impl Drop for Worker<'_> {
    /// Sent on drop, so that even a worker that panics does not leave the run waiting.
    fn drop(&mut self) {
        self.send(Message::Done);
    }
}
