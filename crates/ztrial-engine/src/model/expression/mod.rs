//! Filter expressions, which choose tests by name, package, binary and more.

mod error;
mod parse;
mod tree;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

pub use self::error::ExpressionError;
pub(crate) use self::tree::{Matcher, Node, Predicate, Subject};

/// A set of tests, in the language of cargo-nextest's filtersets. It displays as it was written.
///
/// ```
/// use ztrial_engine::Expression;
///
/// assert!("package(db) & not test(/^slow::/)".parse::<Expression>().is_ok());
/// assert_eq!("test(a) && test(b)".parse::<Expression>().unwrap_err().span(), 8..10);
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    text: Arc<str>,
    root: Arc<Node>,
}

impl Expression {
    pub(crate) fn root(&self) -> &Node {
        &self.root
    }

    /// Whether it asks what packages depend on.
    pub(crate) fn follows_dependencies(&self) -> bool {
        self.root.predicates().iter().any(|(predicate, _)| {
            matches!(predicate, Predicate::Named(Subject::Deps | Subject::Rdeps, _))
        })
    }

    /// A mistake that shows only beside a workspace, or in the expression's place.
    pub(crate) fn error(&self, cause: &str, place: Range<usize>) -> ExpressionError {
        ExpressionError::new(cause, &self.text, place)
    }
}

impl FromStr for Expression {
    type Err = ExpressionError;

    fn from_str(text: &str) -> Result<Self, ExpressionError> {
        Ok(Self { root: Arc::new(parse::parse(text)?), text: text.into() })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(text: &str) -> String {
        text.parse::<Expression>().unwrap_err().to_string()
    }

    #[test]
    fn a_mistake_is_marked_in_its_line() {
        assert_eq!(
            error_of("test(é) |\n  tset(b)\n"),
            "`tset` is not a predicate; those are test, package, deps, rdeps, binary, binary_id, \
             kind, group, platform, default, all and none, at column 3\n      tset(b)\n      ^^^^"
        );
        assert_eq!(error_of("(test(é)"), "expected `)`, at column 9\n    (test(é)\n            ^");
    }

    #[test]
    fn each_kind_of_mistake_has_its_cause_and_place() {
        for (text, cause, span) in [
            ("", "expected a predicate", 0..0),
            ("all() &", "expected a predicate", 7..7),
            ("all() none()", "expected `&`, `|`, `-` or the end", 6..12),
            ("all() || none()", "`||` is written `|`", 6..8),
            ("NOT all()", "`NOT` is written `not`", 0..3),
            ("notall()", "`notall` is not a predicate", 0..6),
            ("all(x)", "expected `)`", 4..4),
            ("test", "expected `(`", 4..4),
            ("test()", "expected a name", 5..5),
            ("test(a,b)", "takes one name", 6..7),
            (r"test(a\qb)", "unknown escape", 6..8),
            (r"test(\u{d800})", "unknown escape", 5..13),
            ("test(/a)", "no closing one", 5..6),
            ("test(/a(/)", "unclosed group", 6..8),
            ("package([a)", "the glob is wrong", 8..10),
            ("platform(linux)", "expected `host` or `target`", 9..14),
        ] {
            let error = text.parse::<Expression>().unwrap_err();
            assert!(error.to_string().contains(cause), "{text}: {error}");
            assert_eq!(error.span(), span, "{text}");
        }
    }

    #[test]
    fn depth_is_limited_and_length_is_not() {
        assert!(error_of(&"(".repeat(100_000)).contains("nested over 100 deep"));
        assert!(error_of(&"!".repeat(100_000)).len() < 400);
        assert!(vec!["test(a)"; 100_000].join(" - ").parse::<Expression>().is_ok());
    }

    #[test]
    fn no_text_makes_the_parser_panic() {
        let pieces =
            ["test", "(", ")", "/", "\\", "u{", "}", "é", "\r\n", "#", "[", "not", " ", "&"];
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..20_000 {
            let piece = |_| pieces[random.usize(..pieces.len())];
            let text: String = ["test("].into_iter().chain((0..6).map(piece)).collect();
            match text.parse::<Expression>() {
                Ok(expression) => assert_eq!(expression.to_string(), text),
                Err(error) => assert!(error.to_string().ends_with('^'), "{text:?}"),
            }
        }
    }
}
