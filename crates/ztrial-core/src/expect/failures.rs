//! Matchers for code that is meant to fail: by a panic, an error, or a future's error.

use std::fmt::{self, Debug, Display};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::diff::{brief, clip};
use super::{Expectation, Judge, Mode};
use crate::Pattern;
use crate::execution::panics;

impl<T, M: Mode> Expectation<T, M> {
    /// Holds if calling the closure panics.
    #[track_caller]
    pub fn to_panic<R>(self) -> M::Output
    where
        T: FnOnce() -> R,
    {
        self.panics(None)
    }

    /// Holds if calling the closure panics with a message that matches.
    #[track_caller]
    pub fn to_panic_with<R>(self, pattern: impl Into<Pattern>) -> M::Output
    where
        T: FnOnce() -> R,
    {
        self.panics(Some(pattern.into()))
    }

    #[track_caller]
    fn panics<R>(self, pattern: Option<Pattern>) -> M::Output
    where
        T: FnOnce() -> R,
    {
        let message = panics::expected(self.actual);
        let matched = is_wanted(message.as_deref(), pattern.as_ref());
        self.judge.conclude(matched, || {
            let seen =
                message.map_or("it returned".into(), |it| format!("it panicked: {}", clip(&it)));
            ("the closure".into(), phrase("to panic", pattern.as_ref()), Some(seen))
        })
    }
}

impl<V: Debug, E: Display + Debug, M: Mode> Expectation<Result<V, E>, M> {
    /// Holds for an `Err` whose text matches.
    #[track_caller]
    pub fn to_fail_with(self, pattern: impl Into<Pattern>) -> M::Output {
        let pattern = Some(pattern.into());
        let text = error_text(&self.actual);
        self.judge.conclude(is_wanted(text.as_deref(), pattern.as_ref()), || {
            let seen = text.map(|text| format!("its text is {}", brief(&text)));
            (brief(&self.actual), phrase("to fail", pattern.as_ref()), seen)
        })
    }
}

impl<V, E, F: Future<Output = Result<V, E>>, M: Mode> Expectation<F, M> {
    /// Once awaited, holds if the future gave `Ok`.
    pub fn to_resolve(self) -> Settling<F, M> {
        self.settling(Wanted::Value)
    }

    /// Once awaited, holds if the future gave `Err`.
    pub fn to_reject(self) -> Settling<F, M> {
        self.settling(Wanted::Error(None))
    }

    /// Once awaited, holds if the future gave an `Err` whose text matches.
    pub fn to_reject_with(self, pattern: impl Into<Pattern>) -> Settling<F, M> {
        self.settling(Wanted::Error(Some(pattern.into())))
    }

    fn settling(self, wanted: Wanted) -> Settling<F, M> {
        Settling { future: Box::pin(self.actual), wanted, judge: self.judge }
    }
}

/// An assertion on a future, which is made when this is awaited.
#[must_use = "nothing is asserted until this is awaited"]
pub struct Settling<F, M> {
    future: Pin<Box<F>>,
    wanted: Wanted,
    judge: Judge<M>,
}

#[derive(Debug)]
enum Wanted {
    Value,
    Error(Option<Pattern>),
}

impl<V, E, F, M> Future for Settling<F, M>
where
    V: Debug,
    E: Display + Debug,
    F: Future<Output = Result<V, E>>,
    M: Mode,
{
    type Output = M::Output;

    /// The caller of `poll` is the `await`, so a miss points there.
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<M::Output> {
        let result = ready!(self.future.as_mut().poll(context));
        let (matched, phrase) = match &self.wanted {
            Wanted::Value => (result.is_ok(), "to resolve".into()),
            Wanted::Error(pattern) => (
                is_wanted(error_text(&result).as_deref(), pattern.as_ref()),
                phrase("to reject", pattern.as_ref()),
            ),
        };
        let sentence =
            || ("the future".into(), phrase, Some(format!("it gave {}", brief(&result))));
        Poll::Ready(self.judge.conclude(matched, sentence))
    }
}

impl<F, M> Debug for Settling<F, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settling").field("wanted", &self.wanted).finish_non_exhaustive()
    }
}

/// The alternate form has the causes of an `anyhow` error.
fn error_text<V, E: Display>(result: &Result<V, E>) -> Option<String> {
    result.as_ref().err().map(|error| format!("{error:#}"))
}

fn is_wanted(failure: Option<&str>, pattern: Option<&Pattern>) -> bool {
    failure.is_some_and(|text| pattern.is_none_or(|pattern| pattern.matches(text)))
}

fn phrase(verb: &str, pattern: Option<&Pattern>) -> String {
    pattern.map_or(verb.into(), |pattern| format!("{verb} with {pattern:?}"))
}
