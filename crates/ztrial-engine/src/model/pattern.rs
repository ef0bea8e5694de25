//! Patterns in which only `*` is special, since test names are full of brackets.

use std::fmt;

use regex::bytes::{Regex, RegexBuilder};

/// A pattern for names or paths.
///
/// ```
/// use ztrial_engine::Pattern;
///
/// assert!(Pattern::whole("db::*")?.matches("db::migrates"));
/// assert!(!Pattern::whole("db::*")?.matches("my_db::migrates"));
/// assert!(Pattern::part("db::*")?.matches("my_db::migrates"));
/// # Ok::<(), ztrial_engine::PatternError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    regex: Regex,
}

/// A pattern is empty, or longer than [`Pattern::MAX_LENGTH`].
#[derive(Debug, thiserror::Error)]
#[error("a pattern must have 1 to {} characters", Pattern::MAX_LENGTH)]
#[non_exhaustive]
pub struct PatternError;

impl Pattern {
    /// The most characters that a pattern may have, counted as JavaScript counts them.
    pub const MAX_LENGTH: usize = 256;

    /// Fits a whole name. `*` is any text.
    ///
    /// # Errors
    /// The text is empty or too long.
    pub fn whole(text: &str) -> Result<Self, PatternError> {
        Self::compile(text, |text| format!("^{}$", with_any_text(text)))
    }

    /// Fits anywhere in a name. `*` is any text.
    ///
    /// # Errors
    /// The text is empty or too long.
    pub fn part(text: &str) -> Result<Self, PatternError> {
        Self::compile(text, with_any_text)
    }

    /// Fits a whole path. `**/` is any directories, another `**` any text, and `*` any text
    /// without a slash.
    ///
    /// # Errors
    /// The text is empty or too long.
    pub fn path(text: &str) -> Result<Self, PatternError> {
        let within_a_name = |text: &str| translate(text, "*", "[^/]*", regex::escape);
        let across_names = |text: &str| translate(text, "**", ".*", within_a_name);
        Self::compile(text, |text| {
            let relative = text.trim_start_matches("./");
            format!("^{}$", translate(relative, "**/", "(?:.*/)?", across_names))
        })
    }

    /// Whether `text` fits.
    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text.as_bytes())
    }

    pub(crate) fn as_regex(&self) -> &str {
        self.regex.as_str()
    }

    fn compile(text: &str, to_regex: impl Fn(&str) -> String) -> Result<Self, PatternError> {
        if !(1..=Self::MAX_LENGTH).contains(&text.encode_utf16().count()) {
            return Err(PatternError);
        }
        // Any text is any bytes, which are far quicker to compile than any characters.
        let compiled = RegexBuilder::new(&to_regex(text)).unicode(false).build();
        // All else is escaped, so only its size could make the expression wrong.
        Ok(Self { text: text.to_owned(), regex: compiled.map_err(|_| PatternError)? })
    }
}

/// It displays as it was written.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn with_any_text(text: &str) -> String {
    translate(text, "*", ".*", regex::escape)
}

/// Replaces each `wildcard` with `regex`, and the text between them with what `rest` makes of it.
fn translate(text: &str, wildcard: &str, regex: &str, rest: impl Fn(&str) -> String) -> String {
    text.split(wildcard).map(rest).collect::<Vec<_>>().join(regex)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_patterns_follow_the_javascript_rules() {
        for (pattern, path, fits) in [
            ("**/*.rs", "lib.rs", true),
            ("**/*.rs", "a/.b/lib.rs", true),
            ("tests/*.rs", "tests/a/main.rs", false),
            ("tests/**", "tests/a/main.rs", true),
            ("a.rs", "tests/a.rs", false),
            ("./tests/a.rs", "tests/a.rs", true),
            ("?.rs", "a.rs", false),
            ("[a].rs", "[a].rs", true),
        ] {
            assert_eq!(Pattern::path(pattern).unwrap().matches(path), fits, "{pattern} on {path}");
        }
    }

    #[test]
    fn only_whole_patterns_are_anchored() {
        assert!(Pattern::part("db::*(x)").unwrap().matches("my_db::a (x) b"));
        let whole = Pattern::whole("db::*").unwrap();
        assert!(whole.matches("db::a") && !whole.matches("my_db::a"));
    }
}
