//! Matchers for spies.

use std::fmt::Debug;
use std::ops::Deref;

use super::diff::brief;
use super::{Expectation, Mode};
use crate::Calls;

const MAX_CALLS_SHOWN: usize = 20;

impl<A: Clone + Debug, R, S: Deref<Target = Calls<A, R>>, M: Mode> Expectation<&S, M> {
    /// Holds if the spy was called at all.
    #[track_caller]
    pub fn to_have_been_called(self) -> M::Output {
        self.was_called(|calls| !calls.is_empty(), String::new)
    }

    /// Holds if the spy was called exactly `count` times.
    #[track_caller]
    pub fn to_have_been_called_times(self, count: usize) -> M::Output {
        let how = || format!(" {count} time{}", if count == 1 { "" } else { "s" });
        self.was_called(|calls| calls.len() == count, how)
    }

    /// Holds if some call had these arguments.
    #[track_caller]
    pub fn to_have_been_called_with<U: Debug>(self, arguments: U) -> M::Output
    where
        A: PartialEq<U>,
    {
        let how = || format!(" with {}", brief(&arguments));
        self.was_called(|calls| calls.iter().any(|call| *call == arguments), how)
    }

    /// Holds if the latest call had these arguments.
    #[track_caller]
    pub fn to_have_been_last_called_with<U: Debug>(self, arguments: U) -> M::Output
    where
        A: PartialEq<U>,
    {
        let how = || format!(" last with {}", brief(&arguments));
        self.was_called(|calls| calls.last().is_some_and(|call| *call == arguments), how)
    }

    #[track_caller]
    fn was_called(
        self,
        test: impl FnOnce(&[A]) -> bool,
        how: impl FnOnce() -> String,
    ) -> M::Output {
        let calls = self.actual.calls();
        self.judge.conclude(test(&calls), || {
            let latest = calls.iter().enumerate().skip(calls.len().saturating_sub(MAX_CALLS_SHOWN));
            let lines: Vec<_> =
                latest.map(|(at, call)| format!("call {}: {}", at + 1, brief(call))).collect();
            let seen =
                if lines.is_empty() { "it was never called".into() } else { lines.join("\n") };
            ("the spy".into(), format!("to have been called{}", how()), Some(seen))
        })
    }
}
