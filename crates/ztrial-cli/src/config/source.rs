//! Reads a configuration file, and says where in it a mistake is.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::nearest::nearest;

const MAX_BYTES: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", .path.display(), .position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
pub(crate) struct ConfigError {
    path: PathBuf,
    position: Option<(usize, usize)>,
    message: String,
}

impl ConfigError {
    /// What is wrong, without the place.
    pub(crate) fn cause(&self) -> &str {
        &self.message
    }
}

pub(crate) struct Source<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> Source<'a> {
    /// `text` stands for what the file holds.
    pub(crate) fn new(path: &'a Path, text: String) -> Self {
        Self { path, text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    pub(super) fn read(path: &'a Path) -> Result<Self, ConfigError> {
        let read = || {
            // A pipe or a device could block for ever.
            if !fs::symlink_metadata(path)?.is_file() {
                return Err(io::Error::other("it must be a regular file, and not a symlink"));
            }
            let mut bytes = Vec::new();
            if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
                return Err(io::Error::other("it is larger than 256 KiB"));
            }
            String::from_utf8(bytes).map_err(|_| io::Error::other("it must be saved as UTF-8"))
        };
        match read() {
            Ok(text) => Ok(Self::new(path, text)),
            Err(error) => {
                Err(Self::new(path, String::new()).fault(format!("cannot be read: {error}")))
            }
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("toml") => self.parse_toml(),
            Some("json") => serde_json::from_str(&self.text).map_err(|error| {
                let (position, message) = self.place_json_error(&error);
                ConfigError { position, ..self.fault(explain(&message)) }
            }),
            _ => Err(self.fault("a configuration file's name must end in .toml or .json")),
        }
    }

    pub(crate) fn parse_toml<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text).map_err(|error| {
            let position = error.span().map(|span| self.position(span.start));
            ConfigError { position, ..self.fault(explain(error.message())) }
        })
    }

    /// serde_json points at the last byte that it read, and puts that place in its message.
    fn place_json_error(&self, error: &serde_json::Error) -> (Option<(usize, usize)>, String) {
        let text = error.to_string();
        let message = text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message);
        let earlier_lines = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let end = earlier_lines.map(str::len).sum::<usize>() + error.column();
        let back = unknown_key(message).map_or(1, |(key, _)| key.len() + 2);
        (Some(self.position(end.saturating_sub(back))), message.to_owned())
    }

    fn position(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, last_line.chars().count() + 1)
    }

    pub(crate) fn fault(&self, message: impl Into<String>) -> ConfigError {
        ConfigError { path: self.path.to_owned(), position: None, message: message.into() }
    }
}

/// Splits serde's "unknown field `a`, expected one of `b`, `c`" into the key and the rest.
fn unknown_key(message: &str) -> Option<(&str, &str)> {
    message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")
}

fn explain(message: &str) -> String {
    let suggestion = unknown_key(message)
        .and_then(|(key, known)| Some((key, nearest(key, known.split('`').skip(1).step_by(2))?)));
    match suggestion {
        Some((key, nearest)) => {
            format!("unknown key `{key}`; the nearest known key is `{nearest}`")
        }
        None => message.to_owned(),
    }
}
