//! Patterns in which only `*` is special, since test names are full of brackets.

use regex_lite::Regex;
use serde::Deserialize;

const MAX_LENGTH: usize = 256;

/// Declares a pattern type. `$translate` turns the pattern's text into a regular expression.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident, $translate:expr) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(extend("minLength" = 1, "maxLength" = MAX_LENGTH))]
        pub(crate) struct $name(#[schemars(with = "String")] Regex);

        impl $name {
            pub(crate) fn matches(&self, text: &str) -> bool {
                self.0.is_match(text)
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                compile(&text, $translate).map(Self)
            }
        }
    };
}

pattern!(
    /// Fits anywhere in a name. `*` is any text.
    PartPattern,
    any_text
);
pattern!(
    /// Fits a whole name. `*` is any text.
    WholePattern,
    |text| format!("^{}$", any_text(text))
);
pattern!(
    /// Fits a whole path. `**/` is any directories, another `**` any text, and `*` any text
    /// without a slash.
    FilePattern,
    |text| {
        let segment = |text: &str| split_map(text, "*", "[^/]*", regex_lite::escape);
        let deep = |text: &str| split_map(text, "**", ".*", segment);
        format!("^{}$", split_map(text.trim_start_matches("./"), "**/", "(?:.*/)?", deep))
    }
);

fn compile(text: &str, translate: fn(&str) -> String) -> Result<Regex, String> {
    if !(1..=MAX_LENGTH).contains(&text.encode_utf16().count()) {
        return Err(format!("a pattern must have 1 to {MAX_LENGTH} characters"));
    }
    Regex::new(&translate(text)).map_err(|error| error.to_string())
}

fn any_text(text: &str) -> String {
    split_map(text, "*", ".*", regex_lite::escape)
}

/// Replaces each `wildcard` with `regex`, and translates the text between them with `rest`.
fn split_map(text: &str, wildcard: &str, regex: &str, rest: impl Fn(&str) -> String) -> String {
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
            let compiled = FilePattern::try_from(pattern.to_owned()).unwrap();
            assert_eq!(compiled.matches(path), fits, "{pattern} on {path}");
        }
    }

    #[test]
    fn only_whole_patterns_are_anchored() {
        assert!(PartPattern::try_from("db::*(x)".to_owned()).unwrap().matches("my_db::a (x) b"));
        let whole = WholePattern::try_from("db::*".to_owned()).unwrap();
        assert!(whole.matches("db::a") && !whole.matches("my_db::a"));
    }
}
