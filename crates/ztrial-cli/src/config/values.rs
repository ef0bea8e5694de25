//! Values that are checked the same way in a flag and in the configuration.

use std::borrow::Cow;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

pub(crate) type Millis = Bounded<0, { u32::MAX }>;
pub(crate) type PositiveMillis = Bounded<1, { u32::MAX }>;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunIgnored {
    /// They are skipped
    Default,
    /// Only they run
    #[value(alias = "ignored-only")]
    Only,
    /// They run with the others
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NoTests {
    /// Exit with status 2
    #[value(alias = "auto")]
    Fail,
    /// Warn, and exit with status 0
    Warn,
    /// Exit with status 0
    Pass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum When {
    Immediate,
    Final,
    ImmediateFinal,
    Never,
}

/// The tests that get a line while the run goes on. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StatusLevel {
    None,
    Fail,
    Retry,
    Slow,
    Leak,
    Pass,
    Skip,
    All,
}

/// The tests that get a line when the run ends. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FinalStatusLevel {
    None,
    Fail,
    #[default]
    #[value(alias = "retry")]
    Flaky,
    Slow,
    Skip,
    Leak,
    Pass,
    All,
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
