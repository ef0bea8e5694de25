//! The thread that runs the user's code, and the deadline on it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use ztrial_schema::{Cleanup, Scope, set_current_scope};

use super::callback::Started;
use super::runtime::Executor;
use super::{Callback, Host, Settings, panics};
use crate::{Context, Error, Result};

/// How long a task has to end once it is cancelled, before its thread is left behind.
const GRACE: Duration = Duration::from_millis(250);

/// How long a thread looks for a message before it sleeps. Waking one costs more than a quick test.
const EAGERNESS: Duration = Duration::from_micros(100);

pub(super) enum Task {
    Call {
        callback: Callback,
        context: Context,
        /// What sets its snapshots apart from those of other tests in the same function.
        #[cfg_attr(not(feature = "insta"), expect(dead_code))]
        snapshot_name: Option<Arc<str>>,
    },
    Clean(Cleanup),
}

pub(super) struct Performed {
    pub(super) result: Result,
    /// The task is still running, on a thread that will get no more work.
    pub(super) abandoned: bool,
}

/// Starts its thread at first use, and another whenever one was abandoned.
pub(super) struct Worker {
    thread: Option<Thread>,
    thread_name: String,
    silence_panics: bool,
}

struct Thread {
    tasks: Sender<(Task, Executor, CancellationToken)>,
    results: Receiver<Result>,
}

impl Worker {
    pub(super) fn new(settings: &Settings) -> Self {
        let caller = std::thread::current();
        let thread_name = match settings.host {
            // libtest names a test's thread after the test, and other tools rely on that.
            Host::Libtest { .. } => caller.name(),
            Host::Suite => None,
        };
        let thread_name = thread_name.unwrap_or("ztrial").into();
        Self { thread: None, thread_name, silence_panics: settings.silence_panics }
    }

    /// `what` names the task in a timeout's message.
    pub(super) fn perform(
        &mut self,
        task: Task,
        executor: Executor,
        what: &str,
        limit: Duration,
    ) -> Performed {
        let thread = match self.thread.take().map_or_else(|| self.spawn(), Ok) {
            Ok(thread) => thread,
            Err(error) => return Performed { result: Err(error), abandoned: false },
        };
        let (cancellation, declared, deadline) = match &task {
            Task::Call { callback, context: t, .. } => {
                (t.cancellation().clone(), Some(callback.declared()), t.deadline())
            }
            Task::Clean(_) => (CancellationToken::new(), None, None),
        };
        // If the thread is gone, the wait below says so.
        let _ = thread.tasks.send((task, executor, cancellation.clone()));
        let answer =
            eagerly(&thread.results).map_or_else(|| thread.results.recv_timeout(limit), Ok);
        let (result, reusable) = match answer {
            Ok(result) => (result, true),
            Err(RecvTimeoutError::Disconnected) => {
                (Err(Error::from("the test's thread ended without a result").unplaced()), false)
            }
            Err(RecvTimeoutError::Timeout) => {
                // First, since the notes are withdrawn as the task ends.
                let notes = deadline.map(|deadline| deadline.notes()).unwrap_or_default();
                cancellation.cancel();
                let timeout = Error::timeout(what, limit, notes, declared.map(Into::into));
                match thread.results.recv_timeout(GRACE) {
                    Ok(Err(late)) if late.panic_message().is_some() => {
                        (Err(late.after(Some(timeout))), true)
                    }
                    late => (Err(timeout), late.is_ok()),
                }
            }
        };
        self.thread = reusable.then_some(thread);
        Performed { result, abandoned: !reusable }
    }

    fn spawn(&self) -> Result<Thread> {
        let ((tasks, inbox), (outbox, results)) = (mpsc::channel(), mpsc::channel());
        let silence = self.silence_panics;
        let work = move || {
            while let Some((task, executor, cancellation)) =
                eagerly(&inbox).or_else(|| inbox.recv().ok())
            {
                let result =
                    panics::catch(silence, move || perform(task, &executor, &cancellation));
                if outbox.send(result).is_err() {
                    break;
                }
            }
        };
        match std::thread::Builder::new().name(self.thread_name.clone()).spawn(work) {
            Ok(_) => Ok(Thread { tasks, results }),
            Err(error) => Err(Error::from(format!("cannot start a thread: {error}")).unplaced()),
        }
    }
}

fn eagerly<T>(messages: &Receiver<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < EAGERNESS {
        if let Ok(message) = messages.try_recv() {
            return Some(message);
        }
        std::thread::yield_now();
    }
    None
}

/// A future that is cancelled gives `Ok`, which the lane has already replaced with a timeout.
fn perform(task: Task, executor: &Executor, cancellation: &CancellationToken) -> Result {
    let runtime = executor.runtime()?;
    let _entered = runtime.enter();
    executor.task_panics().claim_thread();
    #[cfg(feature = "insta")]
    let _named = match &task {
        Task::Call { snapshot_name, .. } => {
            snapshot_name.as_deref().map(crate::snapshots::name_after)
        }
        Task::Clean(_) => None,
    };
    match task {
        Task::Call { callback, context, .. } => {
            set_current_scope(Some(context.shared_scope()));
            match callback.start(&context) {
                Started::Done(result) => result,
                Started::Pending(future) => {
                    runtime.block_on(cancellation.run_until_cancelled(future)).unwrap_or(Ok(()))
                }
            }
        }
        Task::Clean(cleanup) => {
            set_current_scope(None);
            // A blocking cleanup ends in its first poll. Outside `block_on`, it may block on a
            // runtime of its own or drop one.
            let mut future = Box::pin(cleanup.run());
            let result =
                match future.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())) {
                    Poll::Ready(result) => result,
                    Poll::Pending => {
                        runtime.block_on(cancellation.run_until_cancelled(future)).unwrap_or(Ok(()))
                    }
                };
            result.map_err(|error| Error::from(format!("{error:#}")).unplaced())
        }
    }
}
