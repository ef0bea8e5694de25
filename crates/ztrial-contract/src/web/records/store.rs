//! The values that were learnt, and which of them are gone.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::document::text_of;
use crate::web::endpoint::Place;

/// What a value was learnt for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::web) enum Key {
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
pub(in crate::web) enum Standing {
    /// An answer listed it. It is not the sweep's own, so it is only read.
    Seen,
    /// The sweep made something, and a field of the answer looks like its key.
    Guessed,
    /// The sweep made it, or a link names it.
    Certain,
}

#[derive(Clone, Debug)]
pub(in crate::web) struct Record {
    pub(in crate::web) value: Value,
    pub(in crate::web) standing: Standing,
    /// The number of the endpoint whose answer had it.
    pub(in crate::web) source: usize,
    /// The path of the thing, as far as that is known.
    pub(super) path: String,
    pub(super) is_deleted: bool,
}

#[derive(Default)]
pub(in crate::web) struct Records(Mutex<BTreeMap<Key, Record>>);

impl Record {
    pub(in crate::web) fn with_value(self, value: Value) -> Self {
        Self { value, ..self }
    }
}

impl Records {
    /// What is known for `key`, unless it has been deleted since.
    pub(in crate::web) fn live(&self, key: &Key) -> Option<Record> {
        self.all().get(key).filter(|record| !record.is_deleted).cloned()
    }

    /// The endpoint that gave a value for `key` before, and so may give another.
    pub(in crate::web) fn source(&self, key: &Key) -> Option<usize> {
        Some(self.all().get(key)?.source)
    }

    /// Forgets a thing that the service no longer has.
    pub(in crate::web) fn forget(&self, record: &Record) {
        self.note_deletion(&record.path);
    }

    /// Forgets what was at `path` or below it.
    pub(in crate::web) fn note_deletion(&self, path: &str) {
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
    pub(super) fn keep(&self, key: Key, new: Record) {
        let mut all = self.all();
        if all.get(&key).is_none_or(|old| old.is_deleted || new.standing > old.standing) {
            all.insert(key, new);
        }
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<Key, Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
