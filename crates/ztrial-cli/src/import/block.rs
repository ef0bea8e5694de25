//! One table of the file that is written, with its keys in the order in which they were set.

use std::fmt::Write as _;
use std::time::Duration;

use toml::Value;

#[derive(Clone, Default)]
pub(super) struct Block(Vec<Line>);

#[derive(Clone)]
struct Line {
    key: &'static str,
    value: Value,
    comment: Option<&'static str>,
}

impl Block {
    /// A key that is set again keeps its place, and loses its comment.
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        let line = Line { key, value: value.into(), comment: None };
        match self.0.iter_mut().find(|earlier| earlier.key == key) {
            Some(earlier) => *earlier = line,
            None => self.0.push(line),
        }
    }

    pub(super) fn set_some(&mut self, key: &'static str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    /// For a key that it does not have yet.
    pub(super) fn explain(
        &mut self,
        comment: &'static str,
        key: &'static str,
        value: impl Into<Value>,
    ) {
        self.0.push(Line { key, value: value.into(), comment: Some(comment) });
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|line| line.key == key)
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        self.0.iter().any(|line| line.key == key && line.value.as_bool() == Some(true))
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.retain(|line| line.key != key);
    }

    /// Sets each key of `later`.
    pub(super) fn absorb(&mut self, later: Self) {
        if later.has("bail") || later.has("maxFail") {
            self.0.retain(|line| !matches!(line.key, "bail" | "maxFail"));
        }
        for line in later.0 {
            self.set(line.key, line.value);
        }
    }

    /// Writes it below `heading`, if that is not empty.
    pub(super) fn write(&self, heading: &str, text: &mut String) {
        if !heading.is_empty() {
            let _ = writeln!(text, "\n{heading}");
        }
        for Line { key, value, comment } in &self.0 {
            for line in comment.iter().flat_map(|comment| comment.lines()) {
                let _ = writeln!(text, "# {line}");
            }
            let _ = writeln!(text, "{key} = {value}");
        }
    }
}

/// A time in milliseconds, as large as a key can hold.
pub(super) fn millis(time: Duration) -> i64 {
    u32::try_from(time.as_nanos().div_ceil(1_000_000)).unwrap_or(u32::MAX).into()
}

/// A name as a key of a heading.
pub(super) fn quoted(name: &str) -> String {
    let is_bare = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}
