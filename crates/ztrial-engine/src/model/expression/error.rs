//! A mistake in a filter expression, shown in its place.

use std::fmt;
use std::ops::Range;

/// How many characters of the line are shown on each side of where the mistake begins.
const CONTEXT: usize = 60;

/// A mistake in an [`Expression`](crate::Expression). It displays as the cause, and below that the
/// expression's line with the place marked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpressionError {
    cause: String,
    text: String,
    span: Range<usize>,
}

impl ExpressionError {
    pub(super) fn new(cause: impl Into<String>, text: &str, span: Range<usize>) -> Self {
        Self { cause: cause.into(), text: text.to_owned(), span }
    }

    /// The bytes of the expression that are wrong. It is empty where something is missing.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, from_there) = self.text.split_at(self.span.start);
        let before = before.rsplit('\n').next().unwrap_or_default();
        let column = before.chars().count();
        let left: String = before.chars().skip(column.saturating_sub(CONTEXT)).collect();
        let right: String =
            from_there.lines().next().unwrap_or_default().chars().take(CONTEXT).collect();

        let marked = self.text[self.span.clone()].chars().count().min(right.chars().count());
        let indent = " ".repeat(left.chars().count());
        let line = format!("{left}{right}").replace('\t', " ");
        writeln!(f, "{}, at column {}", self.cause, column + 1)?;
        write!(f, "    {line}\n    {indent}{}", "^".repeat(marked.max(1)))
    }
}

impl std::error::Error for ExpressionError {}
