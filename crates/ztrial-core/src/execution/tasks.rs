//! Hears of panics in spawned tasks, which tokio tells only to those who await the task.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

use crate::{Error, lock};

thread_local! {
    static OF_THIS_THREAD: RefCell<Option<TaskPanics>> = const { RefCell::new(None) };
}

type Heard = Mutex<Vec<Error>>;

/// The panics of one runtime's tasks. Each goes to every attempt that is watching at the time.
#[derive(Clone, Default)]
pub(super) struct TaskPanics(Arc<Mutex<Vec<Weak<Heard>>>>);

pub(super) struct Watch(Arc<Heard>);

impl TaskPanics {
    /// Says that the tasks on this thread are this runtime's.
    pub(super) fn claim_thread(&self) {
        OF_THIS_THREAD.set(Some(self.clone()));
    }

    pub(super) fn watch(&self) -> Watch {
        let heard = Arc::default();
        let mut watchers = lock(&self.0);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(&heard));
        Watch(heard)
    }
}

impl Watch {
    /// Ends the watch, and adds what it has heard to `error`.
    pub(super) fn add_to(self, error: Option<Error>) -> Option<Error> {
        let heard = std::mem::take(&mut *lock(&self.0));
        heard.into_iter().fold(error, |error, panic| Some(panic.in_task_after(error)))
    }
}

/// Tells those who watch this thread's runtime.
pub(super) fn report(panic: &Error) {
    const MOST_KEPT: usize = 8;
    // It fails only while the thread is ending.
    let Ok(Some(panics)) = OF_THIS_THREAD.try_with(|panics| panics.borrow().clone()) else {
        return;
    };
    for watcher in lock(&panics.0).iter().filter_map(Weak::upgrade) {
        let mut heard = lock(&watcher);
        if heard.len() < MOST_KEPT {
            heard.push(panic.clone());
        }
    }
}
