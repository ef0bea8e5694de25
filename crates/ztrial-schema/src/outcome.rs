//! Errors that end a test with a status other than "failed".

use std::cell::RefCell;
use std::error::Error;
use std::fmt;

/// Ends a test as skipped on purpose.
///
/// ```
/// use ztrial_schema::{BoxError, Skip};
///
/// let error: BoxError = Skip::new("needs a database").into();
/// assert_eq!(Skip::find(&*error).unwrap().reason(), "needs a database");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Skip(SkipMarker);

/// Ends a test as unable to run, for want of something outside it. A run with such a test is
/// not green.
#[derive(Clone, PartialEq, Eq)]
pub struct Unavailable(UnavailableMarker);

// Boxing an `anyhow::Error` hides the type of the error inside from a downcast, but forwards
// `source()`. So each outcome keeps its text in a marker that it gives as its source.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("skipped on purpose")]
struct SkipMarker(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the test could not run")]
struct UnavailableMarker(String);

fn find_in_chain<M: Error + Clone + 'static>(error: &(dyn Error + 'static)) -> Option<M> {
    std::iter::successors(Some(error), |&error| error.source())
        .find_map(|error| error.downcast_ref::<M>().cloned())
}

impl Skip {
    /// A skip for the given reason, which reports do not hold back.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(SkipMarker(reason.into()))
    }

    /// The skip that `error` is or was caused by, however it was wrapped.
    pub fn find(error: &(dyn Error + 'static)) -> Option<Self> {
        find_in_chain(error).map(Self)
    }

    /// Why the test was skipped.
    pub fn reason(&self) -> &str {
        &self.0.0
    }
}

impl Unavailable {
    /// Says what is missing and, ideally, how to get it. Every report shows this text.
    pub fn new(what: impl Into<String>) -> Self {
        Self(UnavailableMarker(what.into()))
    }

    /// The unavailability that `error` is or was caused by, however it was wrapped.
    pub fn find(error: &(dyn Error + 'static)) -> Option<Self> {
        find_in_chain(error).map(Self)
    }

    /// What is missing.
    pub fn what(&self) -> &str {
        &self.0.0
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_shown(|| EarlyEnd::Skip(self.clone()));
        f.write_str(self.reason())
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_shown(|| EarlyEnd::Unavailable(self.clone()));
        write!(f, "Test environment unavailable: {}", self.what())
    }
}

impl Error for Skip {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl Error for Unavailable {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Debug for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_shown(|| EarlyEnd::Skip(self.clone()));
        f.debug_tuple("Skip").field(&self.reason()).finish()
    }
}

impl fmt::Debug for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_shown(|| EarlyEnd::Unavailable(self.clone()));
        f.debug_tuple("Unavailable").field(&self.what()).finish()
    }
}

/// Either way to end a test early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EarlyEnd {
    /// It is skipped.
    #[error(transparent)]
    Skip(Skip),
    /// It cannot run.
    #[error(transparent)]
    Unavailable(Unavailable),
}

thread_local! {
    /// The outer option says whether anyone is looking.
    static SHOWN: RefCell<Option<Option<EarlyEnd>>> = const { RefCell::new(None) };
}

impl EarlyEnd {
    /// Calls `format`, and also returns the early end that it formatted, if any. Of both kinds,
    /// that is the unavailability.
    ///
    /// This finds one in a wrapper that is known only to have `Display` and `Debug`, which is all
    /// that `std` errors, boxed errors and `anyhow`'s have in common.
    pub fn shown_by<T>(format: impl FnOnce() -> T) -> (T, Option<Self>) {
        let outer = SHOWN.replace(Some(None));
        let formatted = format();
        (formatted, SHOWN.replace(outer).flatten())
    }
}

fn note_shown(end: impl FnOnce() -> EarlyEnd) {
    // It fails only while the thread is ending, when nobody is looking.
    let _ = SHOWN.try_with(|shown| {
        if let Some(seen @ (None | Some(EarlyEnd::Skip(_)))) = &mut *shown.borrow_mut() {
            *seen = Some(end());
        }
    });
}
