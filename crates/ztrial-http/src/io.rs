//! The one thread that serves every fake's sockets and real-time deadlines.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::io;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Instant;

use slab::Slab;
use tokio::runtime::{Builder, Handle};
use tokio::task::AbortHandle;
use ztrial_schema::BoxFuture;

use crate::lock;

thread_local! {
    static IS_IO_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Starts the thread on first use.
pub(crate) fn runtime() -> io::Result<&'static Handle> {
    static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new().name("ztrial-http".into()).spawn(move || {
            IS_IO_THREAD.set(true);
            runtime.block_on(pending::<()>());
        })?;
        Ok(handle)
    });
    RUNTIME.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

/// Waits in real time, under any executor and whether or not its clock is paused. Without a
/// deadline that is for ever. Without the thread it is no wait, so that nothing hangs.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    let Some(deadline) = deadline else { return pending().await };
    let Ok(runtime) = runtime() else { return };
    let timer = {
        let _inside = runtime.enter();
        tokio::time::sleep_until(deadline.into())
    };
    timer.await;
}

/// Returns once the thread has read what has reached its sockets. False if it cannot be waited for.
#[cfg(feature = "websocket")]
pub(crate) fn catch_up() -> bool {
    let Some(runtime) = runtime().ok().filter(|_| !IS_IO_THREAD.get()) else { return false };
    let (done, is_done) = std::sync::mpsc::channel();
    runtime.spawn(async move {
        // A timer fires after a look at the sockets. By the second, what that woke has had its turn.
        for _ in 0..2 {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
        done.send(())
    });
    is_done.recv().is_ok()
}

/// Work on the thread. Unlike a runtime's own task, it can be dropped from any other thread at
/// once, so closing frees a socket without waiting for that thread.
#[derive(Clone)]
pub(crate) struct Task {
    work: Arc<Mutex<Option<BoxFuture<()>>>>,
    handle: AbortHandle,
}

impl Task {
    /// The thread calls `afterwards` once the work is done or dropped.
    pub(crate) fn spawn(
        runtime: &Handle,
        work: impl Future<Output = ()> + Send + 'static,
        afterwards: impl FnOnce() + Send + 'static,
    ) -> Self {
        let work: Arc<Mutex<Option<BoxFuture<()>>>> = Arc::new(Mutex::new(Some(Box::pin(work))));
        let (own, afterwards) = (work.clone(), OnDrop(Some(afterwards)));
        let task = runtime.spawn(async move {
            let _afterwards = afterwards;
            poll_fn(|cx| lock(&own).as_mut().map_or(Poll::Ready(()), |it| it.as_mut().poll(cx)))
                .await;
            lock(&own).take();
        });
        Self { work, handle: task.abort_handle() }
    }

    fn end(&self) {
        // A task may be closing its own fake. The abort drops that one when it next waits.
        let held = if IS_IO_THREAD.get() {
            self.work.try_lock().ok()
        } else {
            Some(lock_soon(&self.work))
        };
        if let Some(mut work) = held {
            *work = None;
        }
        self.handle.abort();
    }
}

struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|call| call());
    }
}

/// The tasks of one fake.
#[derive(Clone, Default)]
pub(crate) struct Tasks(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    running: Slab<Task>,
    ended: bool,
}

impl Tasks {
    /// After [`Tasks::end_all`], this drops `work`.
    pub(crate) fn spawn(&self, runtime: &Handle, work: impl Future<Output = ()> + Send + 'static) {
        let mut table = lock(&self.0);
        if table.ended {
            return;
        }
        let entry = table.running.vacant_entry();
        let (tasks, key) = (self.clone(), entry.key());
        let forget = move || drop(lock(&tasks.0).running.try_remove(key));
        entry.insert(Task::spawn(runtime, work, forget));
    }

    /// Takes on a task that runs until it is ended.
    pub(crate) fn adopt(&self, task: Task) {
        let mut table = lock(&self.0);
        if table.ended {
            drop(table);
            return task.end();
        }
        table.running.insert(task);
    }

    pub(crate) fn end_all(&self) {
        let running: Vec<Task> = {
            let mut table = lock(&self.0);
            table.ended = true;
            table.running.iter().map(|(_, task)| task.clone()).collect()
        };
        running.iter().for_each(Task::end);
        // Only now, so that a second closer also waits until every socket is gone.
        let _finished = std::mem::take(&mut lock(&self.0).running);
    }
}

/// The thread is often just closing the same connection. That takes less time than a sleep.
fn lock_soon<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let attempt = |_| mutex.try_lock().inspect_err(|_| std::thread::yield_now()).ok();
    (0..200).find_map(attempt).unwrap_or_else(|| lock(mutex))
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, work: F) {
        self.spawn(&Handle::current(), work);
    }
}
