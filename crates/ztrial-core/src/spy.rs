//! Functions that record their calls.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use ztrial_schema::BoxFuture;

use crate::lock;

/// A function that records its calls. Clones share the records and the behaviour.
///
/// `A` is the argument: a tuple for several, `()` for none.
///
/// ```
/// use ztrial_core::{Spy, expect};
///
/// let price = Spy::new(|(item, count): (&str, u32)| item.len() as u32 * count);
/// price.returns_once(0);
/// assert_eq!([price.call(("tea", 2)), price.call(("tea", 2))], [0, 6]);
/// expect(&price).to_have_been_called_with(("tea", 2));
/// ```
pub struct Spy<A, R>(Arc<Spied<A, R, R>>);

/// A [`Spy`] for an async function. A call is recorded when it is made, and its result when the
/// future ends.
pub struct AsyncSpy<A, R>(Arc<Spied<A, R, BoxFuture<R>>>);

struct Spied<A, R, Output> {
    calls: Calls<A, R>,
    behaviour: Mutex<Arc<dyn Fn(A) -> Output + Send + Sync>>,
}

/// The records of a [`Spy`] or an [`AsyncSpy`], which dereference to this.
pub struct Calls<A, R> {
    state: Mutex<State<A, R>>,
    keep: fn(&R) -> CallResult<R>,
}

struct State<A, R> {
    records: Vec<(A, CallResult<R>)>,
    /// How many records were cleared, so that a call in progress does not end in another's record.
    cleared: usize,
    once: VecDeque<R>,
}

/// How one call of a spy ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallResult<R> {
    /// It returned this.
    Returned(R),
    /// It returned, from a spy that keeps no results.
    NotKept,
    /// It panicked.
    Panicked,
    /// It is still running, or its future was dropped.
    Unfinished,
}

impl<A, R> Calls<A, R> {
    /// The arguments of each call, in order.
    pub fn calls(&self) -> Vec<A>
    where
        A: Clone,
    {
        lock(&self.state).records.iter().map(|(arguments, _)| arguments.clone()).collect()
    }

    /// How each call ended, in the order in which they began.
    pub fn results(&self) -> Vec<CallResult<R>>
    where
        R: Clone,
    {
        lock(&self.state).records.iter().map(|(_, result)| result.clone()).collect()
    }

    /// How many calls there were.
    pub fn call_count(&self) -> usize {
        lock(&self.state).records.len()
    }

    /// Forgets the calls, and keeps the behaviour.
    pub fn clear(&self) {
        let mut state = lock(&self.state);
        state.cleared += state.records.len();
        state.records.clear();
    }

    /// Has one call return `value` in place of the behaviour. Such values are used in order.
    pub fn returns_once(&self, value: R) -> &Self {
        lock(&self.state).once.push_back(value);
        self
    }
}

/// A call that has begun. If a panic drops it, that is recorded.
struct InProgress<A, R, Output> {
    spied: Arc<Spied<A, R, Output>>,
    number: usize,
    result: CallResult<R>,
}

impl<A, R, Output> Spied<A, R, Output> {
    fn new(
        keep: fn(&R) -> CallResult<R>,
        behaviour: impl Fn(A) -> Output + Send + Sync + 'static,
    ) -> Arc<Self> {
        let state = Mutex::new(State { records: Vec::new(), cleared: 0, once: VecDeque::new() });
        Arc::new(Self { calls: Calls { state, keep }, behaviour: Mutex::new(Arc::new(behaviour)) })
    }

    /// No lock is held while the behaviour runs, so it may call the spy.
    fn begin(
        self: &Arc<Self>,
        arguments: A,
        ready: impl FnOnce(R) -> Output,
    ) -> (InProgress<A, R, Output>, Output)
    where
        A: Clone,
    {
        let mut state = lock(&self.calls.state);
        let (number, once) = (state.cleared + state.records.len(), state.once.pop_front());
        state.records.push((arguments.clone(), CallResult::Unfinished));
        drop(state);
        let call = InProgress { spied: Arc::clone(self), number, result: CallResult::Unfinished };
        let behaviour = Arc::clone(&lock(&self.behaviour));
        (call, once.map_or_else(|| behaviour(arguments), ready))
    }
}

impl<A, R, Output> InProgress<A, R, Output> {
    fn finish(mut self, value: R) -> R {
        self.result = (self.spied.calls.keep)(&value);
        value
    }
}

impl<A, R, Output> Drop for InProgress<A, R, Output> {
    fn drop(&mut self) {
        let result = match std::mem::replace(&mut self.result, CallResult::Unfinished) {
            CallResult::Unfinished if std::thread::panicking() => CallResult::Panicked,
            result => result,
        };
        let state = &mut *lock(&self.spied.calls.state);
        if let Some(at) = self.number.checked_sub(state.cleared) {
            state.records[at].1 = result;
        }
    }
}

impl<A: Clone, R> Spy<A, R> {
    /// A spy that calls `behaviour`.
    pub fn new(behaviour: impl Fn(A) -> R + Send + Sync + 'static) -> Self
    where
        R: Clone,
    {
        Self(Spied::new(|value| CallResult::Returned(value.clone()), behaviour))
    }

    /// As [`Self::new`], for results that cannot be cloned.
    pub fn without_results(behaviour: impl Fn(A) -> R + Send + Sync + 'static) -> Self {
        Self(Spied::new(|_| CallResult::NotKept, behaviour))
    }

    /// Calls the spy.
    pub fn call(&self, arguments: A) -> R {
        let (call, value) = self.0.begin(arguments, |value| value);
        call.finish(value)
    }

    /// The spy as a closure, for code that takes one.
    pub fn function(&self) -> impl Fn(A) -> R + Clone + use<A, R> {
        let spy = self.clone();
        move |arguments| spy.call(arguments)
    }

    /// Replaces the behaviour.
    pub fn behaves(&self, behaviour: impl Fn(A) -> R + Send + Sync + 'static) -> &Self {
        *lock(&self.0.behaviour) = Arc::new(behaviour);
        self
    }

    /// Replaces the behaviour with returning `value`.
    pub fn returns(&self, value: R) -> &Self
    where
        R: Clone + Send + Sync + 'static,
    {
        self.behaves(move |_| value.clone())
    }
}

impl<A: Clone + Send + 'static, R: Send + 'static> AsyncSpy<A, R> {
    /// A spy that awaits what `behaviour` returns.
    pub fn new<F>(behaviour: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send + 'static,
        R: Clone,
    {
        Self(Spied::new(|value| CallResult::Returned(value.clone()), boxed(behaviour)))
    }

    /// As [`Self::new`], for results that cannot be cloned.
    pub fn without_results<F>(behaviour: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send + 'static,
    {
        Self(Spied::new(|_| CallResult::NotKept, boxed(behaviour)))
    }

    /// Calls the spy.
    pub fn call(&self, arguments: A) -> BoxFuture<R> {
        let (call, future) = self.0.begin(arguments, |value| Box::pin(async { value }));
        Box::pin(async move { call.finish(future.await) })
    }

    /// The spy as a closure, for code that takes one.
    pub fn function(&self) -> impl Fn(A) -> BoxFuture<R> + Clone + use<A, R> {
        let spy = self.clone();
        move |arguments| spy.call(arguments)
    }

    /// Replaces the behaviour.
    pub fn behaves<F>(&self, behaviour: impl Fn(A) -> F + Send + Sync + 'static) -> &Self
    where
        F: Future<Output = R> + Send + 'static,
    {
        *lock(&self.0.behaviour) = Arc::new(boxed(behaviour));
        self
    }

    /// Replaces the behaviour with returning `value`.
    pub fn returns(&self, value: R) -> &Self
    where
        R: Clone + Sync,
    {
        self.behaves(move |_| std::future::ready(value.clone()))
    }
}

fn boxed<A, F: Future + Send + 'static>(
    call: impl Fn(A) -> F,
) -> impl Fn(A) -> BoxFuture<F::Output> {
    move |arguments| Box::pin(call(arguments))
}

macro_rules! handles {
    ($($spy:ident),*) => {$(
        impl<A, R> Clone for $spy<A, R> {
            fn clone(&self) -> Self {
                Self(Arc::clone(&self.0))
            }
        }

        impl<A, R> Deref for $spy<A, R> {
            type Target = Calls<A, R>;

            fn deref(&self) -> &Calls<A, R> {
                &self.0.calls
            }
        }

        impl<A, R> fmt::Debug for $spy<A, R> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($spy)).field(&self.0.calls).finish()
            }
        }
    )*};
}

handles!(Spy, AsyncSpy);

impl<A, R> fmt::Debug for Calls<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Calls").field("count", &self.call_count()).finish_non_exhaustive()
    }
}
