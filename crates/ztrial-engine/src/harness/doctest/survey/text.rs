//! A doctest's program, ready to be searched.

use std::ops::Range;

use super::tokens::Token;

/// Only these attributes mean the same on a module as on a crate.
const LINTS_AND_DOCS: [&str; 6] = ["allow", "expect", "warn", "deny", "forbid", "doc"];

pub(super) struct Text<'a> {
    pub(super) source: &'a str,
    pub(super) tokens: &'a [Token],
    /// The text of each token, for patterns to match.
    pub(super) words: Vec<&'a str>,
}

/// `#[...]` or `#![...]`
pub(super) struct Attribute<'a> {
    pub(super) is_inner: bool,
    /// Between the brackets.
    pub(super) words: &'a [&'a str],
    pub(super) places: Range<usize>,
    pub(super) bytes: Range<usize>,
}

impl<'a> Text<'a> {
    pub(super) fn new(source: &'a str, tokens: &'a [Token]) -> Self {
        Self { source, tokens, words: tokens.iter().map(|token| token.text.as_str()).collect() }
    }

    pub(super) fn places(&self) -> Range<usize> {
        0..self.words.len()
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = Attribute<'_>> {
        self.places().filter_map(|at| {
            let (is_inner, opening) = match self.words[at..] {
                ["#", "[", ..] => (false, at + 1),
                ["#", "!", "[", ..] => (true, at + 2),
                _ => return None,
            };
            let closing = self.tokens[opening].partner;
            let words = &self.words[opening + 1..closing];
            let bytes = self.tokens[at].bytes.start..self.tokens[closing].bytes.end;
            Some(Attribute { is_inner, words, places: at..closing + 1, bytes })
        })
    }
}

impl Attribute<'_> {
    pub(super) fn name(&self) -> &str {
        self.words.first().copied().unwrap_or_default()
    }

    pub(super) fn is_lint_or_doc(&self) -> bool {
        LINTS_AND_DOCS.contains(&self.name())
    }
}
