//! Paths with parameters, such as `/users/{id}` and `/files/{*rest}`.

use std::fmt::Write;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

use super::{Ceilings, MASK};

#[derive(Clone)]
pub(super) struct PathPattern {
    /// It has a group for each name.
    regex: Regex,
    names: Vec<String>,
    /// A path that fits, to check the spelling of the literal parts by.
    pub(super) example: String,
    pub(super) takes_the_rest: bool,
}

/// The decoded values of a pattern's parameters, by name.
#[derive(Clone)]
pub(crate) struct PathParameters(pub(crate) Vec<(String, String)>);

impl PathPattern {
    /// `None` for a path that is all literal.
    pub(super) fn parse(path: &str) -> Result<Option<Self>, String> {
        // One that is too long is refused for that, and is not worth compiling.
        let is_too_long = path.len() > Ceilings::ROOMY.path_bytes;
        if is_too_long || !(path.contains('{') || path.contains(MASK)) {
            return Ok(None);
        }
        let literal = |text: &str| regex_lite::escape(text).replace(MASK, ".+");
        let (mut source, mut example) = (String::from("^"), String::new());
        let mut names: Vec<String> = Vec::new();
        let (mut rest, mut takes_the_rest) = (path, false);
        while let Some((before, opened)) = rest.split_once('{') {
            let (inside, after) = opened.split_once('}').ok_or_else(not_a_parameter)?;
            takes_the_rest = inside.starts_with('*');
            let name = inside.strip_prefix('*').unwrap_or(inside);
            if name.is_empty()
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            {
                return Err(not_a_parameter());
            }
            if takes_the_rest && !after.is_empty() {
                return Err(format!("`{{{inside}}}` takes the rest of the path, so it comes last"));
            }
            if names.iter().any(|earlier| earlier == name) {
                return Err(format!("the path has two parameters named `{name}`"));
            }
            let group = if takes_the_rest { "(.*)" } else { "([^/]+)" };
            source += &(literal(before) + group);
            let _ = write!(example, "{before}x");
            names.push(name.into());
            rest = after;
        }
        let regex = Regex::new(&format!("{source}{}$", literal(rest)));
        let regex = regex.map_err(|error| format!("the path is too complex: {error}"))?;
        Ok(Some(Self { regex, names, example: example + rest, takes_the_rest }))
    }

    pub(super) fn accepts(&self, path: &str) -> bool {
        self.regex.is_match(path)
    }

    pub(super) fn parameters(&self, path: &str) -> Option<PathParameters> {
        let groups = self.regex.captures(path)?;
        let values = groups.iter().skip(1).flatten();
        let decoded = values.map(|it| percent_decode_str(it.as_str()).decode_utf8_lossy().into());
        Some(PathParameters(self.names.iter().cloned().zip(decoded).collect()))
    }
}

fn not_a_parameter() -> String {
    "a parameter looks like `{id}` or `{*rest}`; write any other `{` as %7B".into()
}
