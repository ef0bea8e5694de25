//! Values that are checked the same way in a flag and in the configuration.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// The time limit of a whole run's tests: up to ten minutes each.
pub(crate) type RunTimeout = Bounded<1, 600_000>;
/// The time limit of named tests: up to a day.
pub(crate) type TestTimeout = Bounded<1, 86_400_000>;
pub(crate) type Retries = Bounded<0, 100>;
pub(crate) type Repeats = Bounded<1, 1_000_000>;

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounded<const MIN: u32, const MAX: u32>(u32);

impl<const MIN: u32, const MAX: u32> Bounded<MIN, MAX> {
    pub(crate) fn get(self) -> u32 {
        self.0
    }

    pub(crate) fn millis(self) -> Duration {
        Duration::from_millis(self.0.into())
    }

    fn checked(value: Option<u32>) -> Result<Self, String> {
        let value = value.filter(|value| (MIN..=MAX).contains(value));
        value.map(Self).ok_or_else(|| format!("expected a whole number from {MIN} to {MAX}"))
    }
}

impl<const MIN: u32, const MAX: u32> FromStr for Bounded<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::checked(text.parse().ok().filter(|_| !text.starts_with('+')))
    }
}

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Any value is read first, so that every mistake gets the same plain message.
        let number = serde_json::Value::deserialize(deserializer)?.as_f64();
        // As in JSON Schema, `1.0` is whole.
        let whole = number.filter(|n| n.fract() == 0.0).and_then(|n| (n as i64).try_into().ok());
        Self::checked(whole).map_err(serde::de::Error::custom)
    }
}

impl<const MIN: u32, const MAX: u32> JsonSchema for Bounded<MIN, MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": MIN, "maximum": MAX})
    }
}

/// How many processes run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jobs {
    Count(NonZeroUsize),
    Auto,
}

impl Jobs {
    const EXPECTED: &str = "expected a whole number above 0, or auto";
}

impl FromStr for Jobs {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "auto" {
            Ok(Self::Auto)
        } else {
            text.parse().map(Self::Count).map_err(|_| Self::EXPECTED)
        }
    }
}

impl<'de> Deserialize<'de> for Jobs {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            word if word == "auto" => Ok(Self::Auto),
            number => number.to_string().parse().map_err(serde::de::Error::custom),
        }
    }
}

impl JsonSchema for Jobs {
    fn schema_name() -> Cow<'static, str> {
        "Jobs".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer", "minimum": 1}, {"const": "auto"}]})
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Isolation {
    /// Many tests in each process, and several processes at once
    Batch,
    /// A process for each test
    Test,
    /// One process of a package at a time, for tests that share a static lock
    Binary,
    /// One process for each binary, on its own threads and with no arguments of ztrial's, as Cargo runs it
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Doctests {
    /// ztrial compiles them together, and gives each a process
    Bundle,
    /// rustdoc compiles and runs them, as under Cargo
    Rustdoc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Harness {
    Libtest,
    /// Lists, selects and sums up as libtest does.
    LibtestMimic,
    /// A suite of `ztrial-core`.
    Ztrial,
    /// One test, judged by its exit status.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reporter {
    /// A line for each test
    Pretty,
    /// The results document
    Json,
    /// TAP version 13
    Tap,
}

impl Reporter {
    /// The export format that has the same text.
    pub(crate) fn format(self) -> &'static str {
        match self {
            Self::Pretty => "pretty",
            Self::Json => "json",
            Self::Tap => "tap",
        }
    }
}
