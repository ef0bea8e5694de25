//! Values that are a number or else a word, in a flag and in the configuration alike.

use std::borrow::Cow;
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::values::PositiveMillis;

/// The number of cores, in nextest's word for it.
const CORES: &str = "num-cpus";
/// Stands for no limit. A longer one could overflow a clock.
const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// Reads a type from a file as its `FromStr` does from a flag. `$numbers` is their JSON Schema.
macro_rules! number_or_word {
    ($name:ident, $words:expr, $numbers:tt) => {
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = as_in_a_flag(&Value::deserialize(deserializer)?, &$words);
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"anyOf": [$numbers, {"enum": $words}]})
            }
        }
    };
}

number_or_word!(Jobs, ["auto", CORES], {"type": "integer", "not": {"const": 0}});
number_or_word!(Count, [CORES], {"type": "integer", "minimum": 1});
number_or_word!(Threads, ["all", CORES], {"type": "integer", "minimum": 1});
number_or_word!(MaxFail, ["all"], {"type": "integer", "minimum": 1, "maximum": u32::MAX});
number_or_word!(Timeout, ["none"], {"type": "integer", "minimum": 1, "maximum": u32::MAX});

/// How many processes run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jobs {
    Count(NonZeroUsize),
    Auto,
}

/// A whole number above 0, or the number of cores.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count(pub(crate) NonZeroUsize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Threads(pub(crate) ztrial_engine::Threads);

/// The number of failures after which no test starts. `None` runs them all.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MaxFail(pub(crate) Option<NonZeroU32>);

/// A time limit, or with `None` none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeout(Option<PositiveMillis>);

impl FromStr for Jobs {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let count = match text.strip_prefix('-') {
            _ if text == "auto" => return Ok(Self::Auto),
            None => text.parse().ok().map(|Count(count)| count),
            Some(spared) => spared.parse().ok().map(|spared: NonZeroUsize| {
                NonZeroUsize::new(cores().get().saturating_sub(spared.get()))
                    .unwrap_or(NonZeroUsize::MIN)
            }),
        };
        count
            .map(Self::Count)
            .ok_or("expected a whole number above 0, auto, num-cpus, or -N for N fewer than that")
    }
}

impl FromStr for Count {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let count = if text == CORES { Ok(cores()) } else { text.parse() };
        count.map(Self).map_err(|_| "expected a whole number above 0, or num-cpus")
    }
}

impl FromStr for Threads {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            _ if text == "all" => Ok(Self(ztrial_engine::Threads::All)),
            Ok(Count(count)) => Ok(Self(ztrial_engine::Threads::Count(count))),
            Err(_) => Err("expected a whole number above 0, all or num-cpus"),
        }
    }
}

impl FromStr for MaxFail {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_suffix(":wait").unwrap_or(text) {
            "all" => Ok(Self(None)),
            count => count.parse().map(|count| Self(Some(count))).map_err(
                |_| "expected a whole number above 0, or all; running tests always come to their end",
            ),
        }
    }
}

impl FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self(None));
        }
        text.parse().map(|limit| Self(Some(limit))).map_err(|error| format!("{error}, or none"))
    }
}

impl Timeout {
    pub(crate) fn duration(self) -> Duration {
        self.0.map_or(TEN_YEARS, PositiveMillis::millis)
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(limit) => limit.get().fmt(f),
            None => f.write_str("none"),
        }
    }
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Any other value gives an empty text, so that every mistake gets the same plain message.
fn as_in_a_flag(value: &Value, words: &[&str]) -> String {
    match value {
        Value::String(word) if words.contains(&word.as_str()) => word.clone(),
        // As in JSON Schema, `1.0` is whole.
        _ => value.as_f64().map(|number| number.to_string()).unwrap_or_default(),
    }
}
