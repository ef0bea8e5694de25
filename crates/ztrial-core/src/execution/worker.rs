//! The thread that runs the user's code, and the deadline on it.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use ztrial_schema::{Cleanup, Scope, set_current_scope};

use super::callback::Started;
use super::runtime::Clock;
use super::{Callback, panics};
use crate::{Context, Error, Result};

/// How long a task has to end once it is cancelled, before its thread is left behind.
const GRACE: Duration = Duration::from_millis(250);

/// How long a thread looks for a message before it sleeps. Waking one costs more than a quick test.
const EAGERNESS: Duration = Duration::from_micros(100);

pub(super) enum Task {
    Call(Callback, Context),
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
    silence_panics: bool,
}

struct Thread {
    tasks: Sender<(Task, Clock, CancellationToken)>,
    results: Receiver<Result>,
}

impl Worker {
    pub(super) fn new(silence_panics: bool) -> Self {
        Self { thread: None, silence_panics }
    }

    /// `what` names the task in a timeout's message.
    pub(super) fn perform(
        &mut self,
        task: Task,
        clock: Clock,
        what: &str,
        limit: Duration,
    ) -> Performed {
        let thread = match self.thread.take().map_or_else(|| self.spawn(), Ok) {
            Ok(thread) => thread,
            Err(error) => return Performed { result: Err(error), abandoned: false },
        };
        let (cancellation, declared, deadline) = match &task {
            Task::Call(callback, t) => {
                (t.cancellation().clone(), Some(callback.declared()), t.deadline())
            }
            Task::Clean(_) => (CancellationToken::new(), None, None),
        };
        // If the thread is gone, the wait below says so.
        let _ = thread.tasks.send((task, clock, cancellation.clone()));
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
                    Ok(Err(late)) if late.is_panic() => (Err(late.after(Some(timeout))), true),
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
            while let Some((task, clock, cancellation)) =
                eagerly(&inbox).or_else(|| inbox.recv().ok())
            {
                let result = panics::catch(silence, move || perform(task, &clock, &cancellation));
                if outbox.send(result).is_err() {
                    break;
                }
            }
        };
        match std::thread::Builder::new().name("ztrial".into()).spawn(work) {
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
fn perform(task: Task, clock: &Clock, cancellation: &CancellationToken) -> Result {
    let runtime = clock.runtime()?;
    let _entered = runtime.enter();
    set_current_scope(if let Task::Call(_, t) = &task { Some(t.shared_scope()) } else { None });
    match task {
        Task::Call(callback, context) => match callback.start(&context) {
            Started::Done(result) => result,
            Started::Pending(future) => {
                runtime.block_on(cancellation.run_until_cancelled(future)).unwrap_or(Ok(()))
            }
        },
        Task::Clean(cleanup) => {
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
