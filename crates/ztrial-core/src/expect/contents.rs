//! Matchers that look inside text and collections.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;

use super::diff::brief;
use super::{Expectation, Mode};
use crate::Pattern;

impl<T: Debug, M: Mode> Expectation<T, M> {
    /// Holds if text has `part` in it, or a collection has an element equal to it.
    #[track_caller]
    pub fn to_contain<U: Debug>(self, part: U) -> M::Output
    where
        T: Contains<U>,
    {
        self.holds(|it| it.has(&part), || format!("to contain {}", brief(&part)))
    }

    /// Holds if the text or the regular expression is found in the value.
    #[track_caller]
    pub fn to_match(self, pattern: impl Into<Pattern>) -> M::Output
    where
        T: AsRef<str>,
    {
        let pattern = pattern.into();
        self.holds(|it| pattern.matches(it.as_ref()), || format!("to match {}", brief(&pattern)))
    }

    /// Holds if `len()` is `expected`. For text, that counts bytes.
    #[track_caller]
    pub fn to_have_length(self, expected: usize) -> M::Output
    where
        T: Length,
    {
        let length = self.actual.length();
        self.judge.conclude(length == expected, || {
            let found = (length != expected).then(|| format!("its length is {length}"));
            (brief(&self.actual), format!("to have length {expected}"), found)
        })
    }

    /// Holds if `len()` is 0.
    #[track_caller]
    pub fn to_be_empty(self) -> M::Output
    where
        T: Length,
    {
        self.holds(|it| it.length() == 0, || "to be empty".into())
    }
}

/// Something with parts, for [`Expectation::to_contain`].
pub trait Contains<Part> {
    /// Whether `part` is one of them.
    fn has(&self, part: &Part) -> bool;
}

/// Something with a length, for [`Expectation::to_have_length`].
pub trait Length {
    /// The length.
    fn length(&self) -> usize;
}

impl<Part, T: Contains<Part> + ?Sized> Contains<Part> for &T {
    fn has(&self, part: &Part) -> bool {
        T::has(self, part)
    }
}

impl<T: Length + ?Sized> Length for &T {
    fn length(&self) -> usize {
        T::length(self)
    }
}

macro_rules! sized {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Length for $type {
            fn length(&self) -> usize {
                self.len()
            }
        }
    )*};
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        sized!([] $type);

        impl<Part: AsRef<str>> Contains<Part> for $type {
            fn has(&self, part: &Part) -> bool {
                self.contains(part.as_ref())
            }
        }
    )*};
}

macro_rules! collections {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        sized!([T, $($generics)*] $type);

        impl<Part, T: PartialEq<Part>, $($generics)*> Contains<Part> for $type {
            fn has(&self, part: &Part) -> bool {
                self.iter().any(|element| element == part)
            }
        }
    )*};
}

texts!(str, String);
collections!([] [T], [const N: usize] [T; N], [] Vec<T>, [] VecDeque<T>);
collections!([] BTreeSet<T>, [S] HashSet<T, S>);
sized!([K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>);
