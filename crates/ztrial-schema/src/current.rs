//! The test that a library is called from, for when it is not handed the test's scope.

use std::cell::RefCell;
use std::sync::Arc;

use crate::{Deadline, Scope};

thread_local! {
    static CURRENT: RefCell<Option<Arc<dyn Scope>>> = const { RefCell::new(None) };
}

/// The scope of the suite's test or hook that runs on this thread.
pub fn current_scope() -> Option<Arc<dyn Scope>> {
    CURRENT.with_borrow(Clone::clone)
}

/// Makes `scope` the [current](current_scope) one of this thread. It is for those who run tests.
pub fn set_current_scope(scope: Option<Arc<dyn Scope>>) {
    CURRENT.set(scope);
}

impl Deadline {
    /// That of the [current scope](current_scope), or else the one that the user gave to
    /// `ztrial run`.
    pub fn current() -> Option<Self> {
        current_scope().and_then(|scope| scope.deadline()).or_else(Self::from_env)
    }
}
