//! Typed handles to the values that hooks build.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Mutex, MutexGuard};

use crate::Context;

pub(crate) use sealed::FixtureId;

mod sealed {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FixtureId(pub(super) u64);
}

/// A handle that [`Context::get`] takes: [`Shared`] or [`Fresh`].
pub trait Fixture: Copy {
    /// How a test holds the value.
    type Access<'a>;

    #[doc(hidden)]
    fn id(self) -> FixtureId;

    #[doc(hidden)]
    fn access<'a>(value: &'a (dyn Any + Send + Sync + 'static)) -> Option<Self::Access<'a>>;
}

/// Stands for what a `before_all` hook builds. All tests of the suite share the value, which is
/// dropped after `after_all`.
pub struct Shared<T>(FixtureId, PhantomData<fn() -> T>);

/// Stands for what a `before_each` hook builds. Each attempt has a value of its own and may change
/// it. The value is dropped after `after_each`.
pub struct Fresh<T>(FixtureId, PhantomData<fn() -> T>);

/// A test's hold on a [`Fresh`] value. It may be kept across an `await`.
#[derive(Debug)]
pub struct FreshGuard<'a, T>(MutexGuard<'a, T>);

macro_rules! handles {
    ($($handle:ident),*) => {$(
        impl<T> $handle<T> {
            pub(crate) fn new() -> Self {
                Self(next_id(), PhantomData)
            }
        }

        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $handle<T> {}

        impl<T> fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(std::any::type_name::<Self>())
            }
        }
    )*};
}

handles!(Shared, Fresh);

/// Unique in the process, so that a handle from one runner finds nothing in another.
fn next_id() -> FixtureId {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    FixtureId(NEXT.fetch_add(1, Ordering::Relaxed))
}

impl<T: Send + Sync + 'static> Shared<T> {
    pub(crate) fn provide(self, context: &Context, value: T) {
        context.lasting().keep(self.0, Arc::new(value));
    }
}

impl<T: Send + 'static> Fresh<T> {
    pub(crate) fn provide(self, context: &Context, value: T) {
        context.lasting().keep(self.0, Arc::new(Mutex::new(value)));
    }
}

impl<T: 'static> Fixture for Shared<T> {
    type Access<'a> = &'a T;

    fn id(self) -> FixtureId {
        self.0
    }

    fn access<'a>(value: &'a (dyn Any + Send + Sync + 'static)) -> Option<&'a T> {
        value.downcast_ref()
    }
}

impl<T: 'static> Fixture for Fresh<T> {
    type Access<'a> = FreshGuard<'a, T>;

    fn id(self) -> FixtureId {
        self.0
    }

    fn access<'a>(value: &'a (dyn Any + Send + Sync + 'static)) -> Option<FreshGuard<'a, T>> {
        value.downcast_ref::<Mutex<T>>()?.try_lock().ok().map(FreshGuard)
    }
}

impl<T> Deref for FreshGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for FreshGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
