//! What a test or a hook is given.

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio_util::sync::CancellationToken;
use ztrial_schema::{
    BoxFuture, Cleanup, CleanupStack, Deadline, EarlyEnd, Scope, ScopeClosed, Skip,
};

use crate::execution::{self, panics};
use crate::fixture::{Fixture, FixtureId};
use crate::{Returned, lock};

type Value = dyn Any + Send + Sync;

/// The argument of every test and hook. It is also that call's [`TestScope`].
pub struct Context {
    name: Arc<str>,
    attempt: u32,
    own: TestScope,
    lasting: TestScope,
    fixtures: Vec<Visible>,
    /// Something went wrong before this call, which explains a fixture that is missing.
    after_error: bool,
}

/// Only a call that uses a fixture keeps it alive, so that an abandoned thread does not keep every
/// fixture from being dropped.
struct Visible {
    id: FixtureId,
    value: Weak<Value>,
    in_use: OnceLock<Option<Arc<Value>>>,
}

/// One call of a test's body or of a hook.
pub(crate) struct Call {
    pub(crate) name: Arc<str>,
    pub(crate) attempt: u32,
    pub(crate) after_error: bool,
    /// It is a hook that builds something for later calls.
    pub(crate) sets_up: bool,
    pub(crate) deadline: Deadline,
}

impl Context {
    /// `around` are the scopes of the suites and of the attempt, outermost first.
    pub(crate) fn new(call: Call, around: &[TestScope]) -> Self {
        let Call { name, attempt, after_error, sets_up, deadline } = call;
        let mut fixtures = Vec::new();
        for scope in around {
            fixtures.extend(lock(&scope.0.fixtures).iter().map(|(id, value)| Visible {
                id: *id,
                value: value.clone(),
                in_use: OnceLock::new(),
            }));
        }
        let own = TestScope(Arc::new(State {
            deadline: Some(deadline),
            sets_up_for: around.last().filter(|_| sets_up).cloned(),
            ..State::default()
        }));
        let lasting = around.last().unwrap_or(&own).clone();
        Self { name, attempt, own, lasting, fixtures, after_error }
    }

    /// The full name of the test that this call is for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Which attempt this is, from 1. It is 0 in `before_all` and `after_all`. The process that
    /// follows a crash counts from 1 again.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The value that a hook built: `&T` from `before_all`, a guard from `before_each`.
    ///
    /// A later hook whose fixture is missing because of an earlier error ends here, and adds no
    /// error of its own.
    ///
    /// # Panics
    /// The hook is not one of this test's, or the guard from an earlier call is still held.
    #[track_caller]
    pub fn get<F: Fixture>(&self, fixture: F) -> F::Access<'_> {
        let value = self.value(fixture.id());
        match value.and_then(F::access) {
            Some(access) => access,
            None if self.after_error => panics::end_quietly(),
            None if value.is_some() => {
                panic!("this fixture is already borrowed; call `get` once and keep the guard")
            }
            None => {
                panic!("this fixture has not been built: its hook does not run before this call")
            }
        }
    }

    /// As [`Self::get`], or `None` where that would not return.
    pub fn try_get<F: Fixture>(&self, fixture: F) -> Option<F::Access<'_>> {
        self.value(fixture.id()).and_then(F::access)
    }

    fn value(&self, id: FixtureId) -> Option<&Value> {
        let visible = self.fixtures.iter().find(|visible| visible.id == id)?;
        visible.in_use.get_or_init(|| visible.value.upgrade()).as_deref()
    }

    /// The scope that ends when this call does. A spawned task can own it.
    pub fn scope(&self) -> TestScope {
        self.own.clone()
    }

    /// The scope that lasts as long as a fixture does: from `before_all` until `after_all` has
    /// run, and from `before_each` or a test until `after_each` has.
    pub fn lasting(&self) -> &TestScope {
        &self.lasting
    }

    /// This call's scope with its test's name, for a library that is not handed the context.
    pub(crate) fn shared_scope(&self) -> Arc<dyn Scope> {
        Arc::new(Self {
            name: Arc::clone(&self.name),
            own: self.own.clone(),
            lasting: self.lasting.clone(),
            fixtures: Vec::new(),
            ..*self
        })
    }

    /// Ends the test as skipped. It unwinds, so it works whatever the callback returns.
    pub fn skip(&self, reason: impl Into<String>) -> ! {
        panics::end_early(EarlyEnd::Skip(Skip::new(reason)))
    }
}

impl Deref for Context {
    type Target = TestScope;

    fn deref(&self) -> &TestScope {
        &self.own
    }
}

impl Scope for Context {
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.own.register(cleanup)
    }

    fn register_fixture(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.own.register_fixture(cleanup)
    }

    fn cancelled(&self) -> BoxFuture<()> {
        self.own.cancelled()
    }

    fn test_name(&self) -> Option<String> {
        Some(self.name().into())
    }

    fn deadline(&self) -> Option<Deadline> {
        self.own.deadline()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A stretch of a run that has cleanups. Clones stand for the same scope.
///
/// Cleanups run once, last first, each under its own deadline, however the scope ended. One that
/// fails makes the test fail, and the rest still run.
#[derive(Clone, Debug)]
pub struct TestScope(Arc<State>);

#[derive(Debug, Default)]
struct State {
    cleanups: CleanupStack,
    cancellation: CancellationToken,
    /// Only the scope of one call has one.
    deadline: Option<Deadline>,
    /// In a hook that builds fixtures, the scope of those who use them.
    sets_up_for: Option<TestScope>,
    fixtures: Mutex<Vec<(FixtureId, Weak<Value>)>>,
}

impl TestScope {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Has `release` called when the scope ends. If it has ended, the call happens now.
    pub fn on_cleanup<R: Returned<Value = ()>>(
        &self,
        release: impl FnOnce() -> R + Send + 'static,
    ) {
        self.on_cleanup_async(async { release() });
    }

    /// Has `release` awaited when the scope ends. If it has ended, the work starts now.
    pub fn on_cleanup_async<R: Returned<Value = ()>>(
        &self,
        release: impl Future<Output = R> + Send + 'static,
    ) {
        let cleanup = Cleanup::new(|| async { Ok(release.await.into_result()?) });
        if let Err(closed) = self.register(cleanup) {
            execution::run_late(closed.into_cleanup());
        }
    }

    /// Resolves once the scope has timed out or ended.
    pub fn cancelled(&self) -> BoxFuture<()> {
        Box::pin(self.0.cancellation.clone().cancelled_owned())
    }

    /// Whether the scope has timed out or ended. Code that blocks should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.is_cancelled()
    }

    /// Makes `value` visible to later calls, and drops it as a cleanup.
    pub(crate) fn keep(&self, id: FixtureId, value: Arc<Value>) {
        lock(&self.0.fixtures).push((id, Arc::downgrade(&value)));
        self.on_cleanup(|| drop(value));
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.0.cancellation
    }

    pub(crate) fn next_cleanup(&self) -> Option<Cleanup> {
        self.0.cleanups.pop_or_close()
    }
}

impl Scope for TestScope {
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.0.cleanups.push(cleanup)
    }

    fn register_fixture(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.0.sets_up_for.as_ref().unwrap_or(self).register(cleanup)
    }

    fn cancelled(&self) -> BoxFuture<()> {
        self.cancelled()
    }

    fn deadline(&self) -> Option<Deadline> {
        self.0.deadline.clone()
    }
}
