//! Assertions for any test.
//!
//! [`expect`] panics at the caller's line, and [`check`] returns the [`Miss`]. Both have every
//! matcher, and `not()` before any of them.
//!
//! ```
//! use ztrial_core::{check, expect};
//!
//! expect(vec!["tea", "milk"]).to_contain("tea");
//! expect(0.1 + 0.2).to_be_close_to(0.3, 1e-9);
//!
//! let miss = check(3).not().to_be_less_than(5).unwrap_err();
//! assert_eq!(miss.to_string(), "Expected 3 not to be less than 5");
//! ```

mod calls;
mod contents;
mod diff;
mod failures;
mod json;
mod values;

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::panic::Location;

pub use contents::{Contains, Length};
pub use failures::Settling;
pub use values::{InstanceOf, Same};

use self::diff::brief;

/// Starts an assertion that panics if it does not hold.
pub fn expect<T>(actual: T) -> Expectation<T, Panicking> {
    Expectation { actual, judge: Judge { negated: false, mode: PhantomData } }
}

/// Starts an assertion that returns a `Result`.
pub fn check<T>(actual: T) -> Expectation<T, Checking> {
    Expectation { actual, judge: Judge { negated: false, mode: PhantomData } }
}

/// A value that awaits a matcher.
#[derive(Debug)]
#[must_use = "nothing is asserted until a matcher is called"]
pub struct Expectation<T, M> {
    actual: T,
    judge: Judge<M>,
}

impl<T, M: Mode> Expectation<T, M> {
    /// Turns the matcher that follows round.
    #[expect(clippy::should_implement_trait, reason = "callers would have to import `Not`")]
    pub fn not(mut self) -> Self {
        self.judge.negated = !self.judge.negated;
        self
    }

    /// Holds if `matcher` accepts the value.
    #[track_caller]
    pub fn to_satisfy(self, matcher: impl Matcher<T>) -> M::Output
    where
        T: Debug,
    {
        let Self { actual, judge } = self;
        let sentence = || (brief(&actual), matcher.phrase(), matcher.explain(&actual));
        judge.conclude(matcher.matches(&actual), sentence)
    }

    #[track_caller]
    fn holds(self, test: impl FnOnce(&T) -> bool, phrase: impl FnOnce() -> String) -> M::Output
    where
        T: Debug,
    {
        self.judge.conclude(test(&self.actual), || (brief(&self.actual), phrase(), None))
    }
}

/// A matcher of your own, for [`Expectation::to_satisfy`]. [`matcher`] makes one from a closure.
pub trait Matcher<T> {
    /// Whether `actual` is accepted.
    fn matches(&self, actual: &T) -> bool;

    /// Completes "Expected 3 ...", as `to be even` does.
    fn phrase(&self) -> String;

    /// More lines for the message of a miss.
    fn explain(&self, _actual: &T) -> Option<String> {
        None
    }
}

/// A matcher that accepts what `accepts` does.
///
/// ```
/// use ztrial_core::expect::{check, matcher};
///
/// let miss = check(3).to_satisfy(matcher("to be even", |n| n % 2 == 0)).unwrap_err();
/// assert_eq!(miss.to_string(), "Expected 3 to be even");
/// ```
pub fn matcher<T>(phrase: impl Into<String>, accepts: impl Fn(&T) -> bool) -> impl Matcher<T> {
    struct Predicate<F>(String, F);

    impl<T, F: Fn(&T) -> bool> Matcher<T> for Predicate<F> {
        fn matches(&self, actual: &T) -> bool {
            self.1(actual)
        }

        fn phrase(&self) -> String {
            self.0.clone()
        }
    }

    Predicate(phrase.into(), accepts)
}

/// An assertion that did not hold.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Miss {
    message: String,
    location: &'static Location<'static>,
}

impl Miss {
    /// Where the assertion is.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

/// libtest prints this form when a test returns the error.
impl Debug for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (at {})", self.message, self.location)
    }
}

/// What an assertion does with a miss: [`Panicking`] or [`Checking`].
pub trait Mode: sealed::Sealed + Unpin {
    /// What a matcher returns.
    type Output;

    #[doc(hidden)]
    #[track_caller]
    fn deliver(verdict: Result<(), Miss>) -> Self::Output;
}

/// The mode of [`expect`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Panicking;

/// The mode of [`check`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Checking;

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Panicking {}
    impl Sealed for super::Checking {}
}

impl Mode for Panicking {
    type Output = ();

    fn deliver(verdict: Result<(), Miss>) {
        if let Err(miss) = verdict {
            panic!("{miss}");
        }
    }
}

impl Mode for Checking {
    type Output = Result<(), Miss>;

    fn deliver(verdict: Result<(), Miss>) -> Self::Output {
        verdict
    }
}

#[derive(Debug)]
struct Judge<M> {
    negated: bool,
    mode: PhantomData<M>,
}

impl<M: Mode> Judge<M> {
    /// `sentence` gives the subject, the phrase, and lines to put below them.
    #[track_caller]
    fn conclude(
        &self,
        matched: bool,
        sentence: impl FnOnce() -> (String, String, Option<String>),
    ) -> M::Output {
        if matched != self.negated {
            return M::deliver(Ok(()));
        }
        let (subject, phrase, details) = sentence();
        let not = if self.negated { "not " } else { "" };
        let details = details.map_or(String::new(), |details| format!("\n{details}"));
        let message = format!("Expected {subject} {not}{phrase}{details}");
        M::deliver(Err(Miss { message, location: Location::caller() }))
    }
}
