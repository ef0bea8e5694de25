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

/// A fake's tasks on the thread. Unlike a runtime's own, they can be dropped from any other thread
/// at once, so closing frees every socket without waiting for that thread.
#[derive(Clone, Default)]
pub(crate) struct Tasks(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    running: Slab<(Slot, AbortHandle)>,
    ended: bool,
}

type Slot = Arc<Mutex<Option<BoxFuture<()>>>>;

impl Tasks {
    /// After [`Tasks::end_all`], this drops `work`.
    pub(crate) fn spawn(&self, runtime: &Handle, work: impl Future<Output = ()> + Send + 'static) {
        let slot: Slot = Arc::new(Mutex::new(Some(Box::pin(work))));
        let mut table = lock(&self.0);
        if table.ended {
            return;
        }
        let entry = table.running.vacant_entry();
        let (tasks, key, own) = (self.clone(), entry.key(), slot.clone());
        let task = runtime.spawn(async move {
            poll_fn(|cx| lock(&own).as_mut().map_or(Poll::Ready(()), |it| it.as_mut().poll(cx)))
                .await;
            lock(&own).take();
            lock(&tasks.0).running.try_remove(key);
        });
        entry.insert((slot, task.abort_handle()));
    }

    pub(crate) fn end_all(&self) {
        let running: Vec<(Slot, AbortHandle)> = {
            let mut table = lock(&self.0);
            table.ended = true;
            table.running.iter().map(|(_, task)| task.clone()).collect()
        };
        for (slot, task) in running {
            // A task may be closing its own fake. The abort drops that one when it next waits.
            let held =
                if IS_IO_THREAD.get() { slot.try_lock().ok() } else { Some(lock_soon(&slot)) };
            if let Some(mut work) = held {
                *work = None;
            }
            task.abort();
        }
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
