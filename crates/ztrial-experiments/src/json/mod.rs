//! Reads JSON by hand, since the format fixes the order of checks and the code of each.

mod unique;

use std::str::FromStr;

use serde_json::{Map, Value};

use self::unique::UniqueKeys;
use crate::error::{Error, ErrorCode};

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    let (text, code) = (text.trim_start_matches('\u{feff}'), ErrorCode::InvalidOptions);
    let value =
        serde_json::from_str(text).map_err(|error| code.because(format!("not JSON: {error}")))?;
    // Of two equal keys the last would win, and the first may be the one that was reviewed.
    serde_json::from_str::<UniqueKeys>(text).map_err(|error| code.because(error.to_string()))?;
    Ok(value)
}

/// An object that has only known keys.
pub(crate) struct Fields<'a>(&'a Map<String, Value>);

impl<'a> Fields<'a> {
    pub(crate) fn of(value: &'a Value, known: &[&str]) -> Result<Self, Error> {
        let refuse = |problem: &str| {
            ErrorCode::InvalidOptions
                .because(format!("{problem}; the keys are {}", known.join(", ")))
        };
        let object = value.as_object().ok_or_else(|| refuse("must be an object"))?;
        match object.keys().find(|key| !known.contains(&key.as_str())) {
            // A key as long as a token could be somebody's identity.
            Some(key) if key.len() < 16 => Err(refuse(&format!("unknown key {key:?}"))),
            Some(_) => Err(refuse("a key is unknown")),
            None => Ok(Self(object)),
        }
    }

    /// Anything but text reads as empty, which no field accepts.
    pub(crate) fn text(&self, key: &str) -> &'a str {
        self.0.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn parsed<T: FromStr<Err = Error>>(&self, key: &str) -> Result<T, Error> {
        self.text(key).parse().map_err(|error| self.blame(key, error))
    }

    /// JavaScript does not tell `5000.0` from `5000`, so neither does this.
    pub(crate) fn whole<T: TryFrom<u64>>(&self, key: &str) -> Result<T, Error> {
        let number = self.0.get(key).and_then(Value::as_f64);
        let whole = number.filter(|it| it.fract() == 0.0 && *it >= 0.0);
        whole.and_then(|it| T::try_from(it as u64).ok()).ok_or_else(|| {
            self.blame(key, ErrorCode::InvalidLimit.because("must be a whole number in range"))
        })
    }

    pub(crate) fn list(&self, key: &str, code: ErrorCode) -> Result<&'a [Value], Error> {
        let list = self.0.get(key).and_then(Value::as_array);
        list.map(Vec::as_slice).ok_or_else(|| self.blame(key, code.because("must be a list")))
    }

    fn blame(&self, key: &str, error: Error) -> Error {
        match self.0.contains_key(key) {
            true => error.at(format_args!("`{key}`")),
            false => error.code().because(format!("`{key}` is missing")),
        }
    }
}
