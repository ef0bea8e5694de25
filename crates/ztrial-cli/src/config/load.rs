//! Finds and reads the configuration file, and says where in it a mistake is.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::keys::Config;

const VERSION: u64 = 1;
const MAX_BYTES: u64 = 256 << 10;
const FILE_NAMES: [&str; 2] = ["ztrial.toml", "ztrial.config.json"];

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", .path.display(), .position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
pub(crate) struct ConfigError {
    path: PathBuf,
    position: Option<(usize, usize)>,
    message: String,
}

impl Config {
    /// Reads the file in `directory`, if there is one.
    pub(crate) fn find(directory: &Path) -> Result<Option<Self>, ConfigError> {
        let present = |name| Some(directory.join(name)).filter(|p| p.symlink_metadata().is_ok());
        match FILE_NAMES.map(present) {
            [None, None] => Ok(None),
            [Some(path), None] | [None, Some(path)] => Self::load(&path).map(Some),
            [Some(path), Some(_)] => Err(Source::new(&path)
                .fault("ztrial.config.json is here too; keep one, or choose with --config")),
        }
    }

    pub(crate) fn load(path: &Path) -> Result<Self, ConfigError> {
        #[derive(Deserialize)]
        #[serde(expecting = "a table of settings")]
        struct Versioned {
            version: Option<u64>,
        }

        let source = Source::read(path)?;
        if let Some(found) = source.parse::<Versioned>()?.version.filter(|&v| v != VERSION) {
            return Err(source.fault(format!(
                "format version {found} is not supported; this ztrial reads version {VERSION}"
            )));
        }
        let mut config: Self = source.parse()?;
        config.check().map_err(|message| source.fault(message))?;
        config.root = config.root.map(|root| path.parent().unwrap_or(path).join(root));
        Ok(config)
    }

    fn check(&self) -> Result<(), String> {
        if self.root.as_ref().is_some_and(|root| root.as_os_str().is_empty()) {
            return Err("`root` is empty".into());
        }
        for (entry, number) in self.overrides.iter().zip(1..) {
            if !entry.has_pattern() {
                return Err(format!("override {number} needs `match`, `name` or `suite`"));
            }
            if let Some(group) = entry.group.as_ref().filter(|&g| !self.groups.contains_key(g)) {
                let hint = nearest(group, self.groups.keys().map(String::as_str))
                    .map_or(String::new(), |name| format!("; the nearest is `{name}`"));
                return Err(format!(
                    "override {number} names `{group}`, which is not in `groups`{hint}"
                ));
            }
        }
        Ok(())
    }
}

struct Source<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> Source<'a> {
    fn new(path: &'a Path) -> Self {
        Self { path, text: String::new() }
    }

    fn read(path: &'a Path) -> Result<Self, ConfigError> {
        let mut source = Self::new(path);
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
        let text = read().map_err(|error| source.fault(format!("cannot be read: {error}")))?;
        text.trim_start_matches('\u{feff}').clone_into(&mut source.text);
        Ok(source)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        let (position, message) = match extension.to_str() {
            Some("toml") => match toml::from_str(&self.text) {
                Ok(value) => return Ok(value),
                Err(error) => {
                    (error.span().map(|span| self.position(span.start)), error.message().to_owned())
                }
            },
            Some("json") => match serde_json::from_str(&self.text) {
                Ok(value) => return Ok(value),
                Err(error) => self.place_json_error(&error),
            },
            _ => return Err(self.fault("a configuration file's name must end in .toml or .json")),
        };
        Err(ConfigError { position, ..self.fault(explain(&message)) })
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

    fn fault(&self, message: impl Into<String>) -> ConfigError {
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
        None => message.replace("a nonzero usize", "a whole number above 0"),
    }
}

fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
