//! Paths with parameters, such as `/users/{id}` and `/files/{*rest}`.

use percent_encoding::percent_decode_str;

use super::{Ceilings, MASK};

/// Literal text and parameters in turn, with text first and last.
#[derive(Clone)]
pub(super) struct PathPattern {
    start: String,
    parameters: Vec<Parameter>,
}

#[derive(Clone)]
struct Parameter {
    /// Empty for a credential that a recording has masked.
    name: String,
    takes_the_rest: bool,
    followed_by: String,
}

/// The decoded values of a pattern's parameters, by name.
#[derive(Clone)]
pub(crate) struct PathParameters(pub(crate) Vec<(String, String)>);

const MAX_PARAMETERS: usize = 32;

impl PathPattern {
    /// `None` for a path that is all literal.
    pub(super) fn parse(path: &str) -> Result<Option<Self>, String> {
        // One that is too long is refused for that.
        let is_too_long = path.len() > Ceilings::ROOMY.path_bytes;
        if is_too_long || !(path.contains('{') || path.contains(MASK)) {
            return Ok(None);
        }
        if path.contains("{}") {
            return Err(not_a_parameter());
        }
        let path = path.replace(MASK, "{}");
        let mut pieces = path.split('{');
        let start = pieces.next().unwrap_or_default().into();
        let mut parameters: Vec<Parameter> = Vec::new();
        for piece in pieces {
            let parameter = Parameter::parse(piece)?;
            let name = &parameter.name;
            if !name.is_empty() && parameters.iter().any(|earlier| earlier.name == *name) {
                return Err(format!("the path has two parameters named `{name}`"));
            }
            if parameters.len() == MAX_PARAMETERS {
                return Err(format!("a path has at most {MAX_PARAMETERS} parameters"));
            }
            parameters.push(parameter);
        }
        let is_last = |at, parameter: &Parameter| {
            at + 1 == parameters.len() && parameter.followed_by.is_empty()
        };
        if parameters.iter().enumerate().any(|(at, it)| it.takes_the_rest && !is_last(at, it)) {
            return Err("`{*rest}` takes the rest of the path, so it comes last".into());
        }
        Ok(Some(Self { start, parameters }))
    }

    /// A path that fits, to check the spelling of the literal text by.
    pub(super) fn example(&self) -> String {
        let later = self.parameters.iter().flat_map(|parameter| ["x", &parameter.followed_by]);
        [self.start.as_str()].into_iter().chain(later).collect()
    }

    pub(super) fn takes_the_rest(&self) -> bool {
        self.parameters.last().is_some_and(|last| last.takes_the_rest)
    }

    pub(super) fn accepts(&self, path: &str) -> bool {
        self.values(path).is_some()
    }

    pub(super) fn parameters(&self, path: &str) -> Option<PathParameters> {
        let names = self.parameters.iter().map(|parameter| parameter.name.clone());
        let decoded = |value| percent_decode_str(value).decode_utf8_lossy().into_owned();
        Some(PathParameters(names.zip(self.values(path)?.into_iter().map(decoded)).collect()))
    }

    /// Each parameter takes as little as it can, and at least one character.
    fn values<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        let mut rest = path.strip_prefix(&self.start)?;
        let mut values = Vec::new();
        for (at, Parameter { takes_the_rest, followed_by, .. }) in
            self.parameters.iter().enumerate()
        {
            let length = if at + 1 == self.parameters.len() {
                rest.strip_suffix(followed_by)?.len()
            } else {
                let first = rest.chars().next()?.len_utf8();
                first + rest[first..].find(followed_by)?
            };
            let value = &rest[..length];
            if !takes_the_rest && (value.is_empty() || value.contains('/')) {
                return None;
            }
            values.push(value);
            rest = &rest[length + followed_by.len()..];
        }
        Some(values)
    }
}

impl Parameter {
    /// `piece` is what follows a `{`, up to the next.
    fn parse(piece: &str) -> Result<Self, String> {
        let (inside, followed_by) = piece.split_once('}').ok_or_else(not_a_parameter)?;
        let name = inside.strip_prefix('*').unwrap_or(inside);
        if inside == "*" || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(not_a_parameter());
        }
        Ok(Self {
            name: name.into(),
            takes_the_rest: name != inside,
            followed_by: followed_by.into(),
        })
    }
}

fn not_a_parameter() -> String {
    "a parameter looks like `{id}` or `{*rest}`; write any other `{` as %7B".into()
}
