//! What earlier answers have said about the things that exist, so that later requests can name them.

mod expression;
mod learn;
mod names;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

pub(super) use self::expression::Exchange;
pub(super) use self::names::{collection_of, is_same_template, name_of};
use super::endpoint::Place;
use crate::document::text_of;

/// What a value was learnt for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    /// A parameter of the endpoint with this number, as a link says.
    Linked(usize, Place, String),
    /// The body of the endpoint with this number, as a link says.
    LinkedBody(usize),
    /// What follows this start of a path, such as `/orders/7/lines/`.
    Under(String),
    /// Any parameter of this name, as `name_of` spells it.
    Named(String),
}

/// How the sweep came to know of a thing, the least certain first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// An answer listed it. It is not the sweep's own, so it is only read.
    Seen,
    /// The sweep made something, and a field of the answer looks like its key.
    Guessed,
    /// The sweep made it, or a link names it.
    Certain,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) value: Value,
    pub(super) standing: Standing,
    /// The number of the endpoint whose answer had it.
    pub(super) source: usize,
    /// The path of the thing, as far as that is known.
    path: String,
    is_deleted: bool,
}

#[derive(Default)]
pub(super) struct Records(Mutex<BTreeMap<Key, Record>>);

impl Record {
    pub(super) fn with_value(self, value: Value) -> Self {
        Self { value, ..self }
    }
}

impl Records {
    /// What is known for `key`, unless it has been deleted since.
    pub(super) fn live(&self, key: &Key) -> Option<Record> {
        self.all().get(key).filter(|record| !record.is_deleted).cloned()
    }

    /// The endpoint that gave a value for `key` before, and so may give another.
    pub(super) fn source(&self, key: &Key) -> Option<usize> {
        Some(self.all().get(key)?.source)
    }

    /// Forgets a thing that the service no longer has.
    pub(super) fn forget(&self, record: &Record) {
        self.note_deletion(&record.path);
    }

    /// Forgets what was at `path` or below it.
    pub(super) fn note_deletion(&self, path: &str) {
        let path = path.trim_end_matches('/');
        let last = path.rsplit('/').next().unwrap_or_default();
        for (key, record) in self.all().iter_mut() {
            let rest = record.path.strip_prefix(path);
            let is_within = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            // Only a value under a path says exactly where its thing is.
            let is_named = !matches!(key, Key::Under(_)) && text_of(&record.value) == last;
            record.is_deleted |= is_within || is_named;
        }
    }

    /// A live record stays unless the new one is more certain, so that what was made under it can
    /// still be found.
    fn keep(&self, key: Key, new: Record) {
        let mut all = self.all();
        if all.get(&key).is_none_or(|old| old.is_deleted || new.standing > old.standing) {
            all.insert(key, new);
        }
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<Key, Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
