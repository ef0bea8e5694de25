//! A value that a test can swap for a while.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ztrial_schema::{Cleanup, Scope, ScopeClosed};

use crate::lock;

/// Holds a dependency that a test can replace, such as a clock or a function. Clones share it.
///
/// The newest replacement that is still in force is the value, in whatever order they end.
///
/// ```
/// use ztrial_core::Slot;
///
/// let region = Slot::new("eu");
/// let guard = region.replace("us");
/// assert_eq!(region.get(), "us");
/// drop(guard);
/// assert_eq!(region.get(), "eu");
/// ```
#[derive(Debug)]
pub struct Slot<T>(Arc<Mutex<State<T>>>);

#[derive(Debug)]
struct State<T> {
    original: T,
    replacements: BTreeMap<u64, T>,
}

/// Keeps a replacement in force until it is dropped.
#[derive(Debug)]
#[must_use = "the replacement ends when this is dropped"]
pub struct SlotGuard<T> {
    slot: Slot<T>,
    number: u64,
}

impl<T> Slot<T> {
    /// A slot that holds `original`.
    pub fn new(original: T) -> Self {
        Self(Arc::new(Mutex::new(State { original, replacements: BTreeMap::new() })))
    }

    /// The value now.
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        let state = lock(&self.0);
        state.replacements.values().next_back().unwrap_or(&state.original).clone()
    }

    /// Replaces the value until the guard is dropped.
    pub fn replace(&self, value: T) -> SlotGuard<T> {
        let replacements = &mut lock(&self.0).replacements;
        let number = replacements.keys().next_back().map_or(0, |newest| newest + 1);
        replacements.insert(number, value);
        SlotGuard { slot: self.clone(), number }
    }

    /// Replaces the value until `scope` ends.
    ///
    /// # Errors
    /// The scope has ended. The slot keeps its value once the error is dropped.
    pub fn replace_in(&self, scope: &(impl Scope + ?Sized), value: T) -> Result<(), ScopeClosed>
    where
        T: Send + 'static,
    {
        let guard = self.replace(value);
        scope.register(Cleanup::sync(|| {
            drop(guard);
            Ok(())
        }))
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for SlotGuard<T> {
    fn drop(&mut self) {
        let replacement = lock(&self.slot.0).replacements.remove(&self.number);
        // After the lock is released, since the value's own drop may read the slot.
        drop(replacement);
    }
}
