//! What a filter expression says, once it is parsed.

use std::ops::Range;

use regex::bytes::Regex;

#[derive(Debug)]
pub(crate) enum Node {
    /// With the place of its text in the expression.
    Predicate(Predicate, Range<usize>),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

#[derive(Debug)]
pub(crate) enum Predicate {
    /// `all()` and `none()`.
    Fixed(bool),
    Default,
    /// `platform(host)` and `platform(target)`.
    IsForHost(bool),
    Named(Subject, Matcher),
}

/// What a predicate compares with its matcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Test,
    Group,
    Package,
    Deps,
    Rdeps,
    Kind,
    Binary,
    BinaryId,
}

#[derive(Debug)]
pub(crate) enum Matcher {
    Equal(String),
    Contains(String),
    /// A glob becomes one too.
    Regex(Regex),
}

impl Node {
    /// Its predicates, from left to right.
    pub(crate) fn predicates(&self) -> Vec<(&Predicate, Range<usize>)> {
        match self {
            Self::Predicate(predicate, place) => vec![(predicate, place.clone())],
            Self::Not(inner) => inner.predicates(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::predicates).collect()
            }
        }
    }
}

impl Matcher {
    pub(crate) fn matches(&self, name: &str) -> bool {
        match self {
            Self::Equal(text) => name == text,
            Self::Contains(text) => name.contains(text),
            Self::Regex(regex) => regex.is_match(name.as_bytes()),
        }
    }
}
