//! The configuration's values that are more than a number or a word.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use ztrial_engine::{Expression, ExpressionError, PlatformCondition, PlatformError};

use super::amounts::{Count, Timeout};
use super::values::Millis;

/// A filter expression, as `-E` takes it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Filter(#[schemars(with = "String")] pub(crate) Expression);

/// A triple or a `cfg(...)` for the platform that tests are built for, or a table with either.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "PlatformText")]
pub(crate) struct Platform(#[schemars(with = "PlatformText")] pub(crate) PlatformCondition);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a triple, a `cfg(...)`, or a table with `host` and `target`")]
enum PlatformText {
    Target(String),
    Both { host: Option<String>, target: Option<String> },
}

/// A program and its arguments, as a list or as one line that is split as a shell would.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "CommandText")]
pub(crate) struct CommandLine(#[schemars(with = "CommandText")] pub(crate) Vec<String>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a command, or a list of its words")]
enum CommandText {
    Line(String),
    Words(Vec<String>),
}

/// From -100 to 100. Tests with a higher one start first.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(extend("minimum" = -100, "maximum" = 100))]
pub(crate) struct Priority(pub(crate) i8);

/// The wait before each retry.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a table, such as { ms = 1000 }"
)]
pub(crate) struct RetryDelay {
    pub(crate) ms: Millis,
    #[serde(default)]
    pub(crate) backoff: Backoff,
    /// The longest wait.
    pub(crate) max_ms: Option<Millis>,
    /// Shorten each wait at random, by up to a half.
    #[serde(default)]
    pub(crate) jitter: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Backoff {
    #[default]
    Fixed,
    /// Each wait is twice the one before.
    Exponential,
}

/// Tests that share a resource.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a group")]
pub(crate) struct Group {
    pub(crate) max_concurrent: Count,
}

/// A command that runs once, before the tests that need it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a set-up script")]
pub(crate) struct Setup {
    pub(crate) name: String,
    /// The tests that need it. With none, all do.
    pub(crate) filter: Option<Filter>,
    pub(crate) platform: Option<Platform>,
    /// Further tests that need it, for platforms of their own.
    #[serde(default)]
    pub(crate) also_for: Vec<Need>,
    pub(crate) command: CommandLine,
    /// What the paths of its programs start from.
    #[serde(default)]
    pub(crate) relative_to: ProgramBase,
    /// It runs after the tests, also after a failure or Ctrl-C.
    pub(crate) teardown: Option<CommandLine>,
    /// The time limit of each of the two.
    pub(crate) timeout_ms: Option<Timeout>,
    /// Variables for both.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `filter` or `platform`")]
pub(crate) struct Need {
    pub(crate) filter: Option<Filter>,
    pub(crate) platform: Option<Platform>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProgramBase {
    #[default]
    Workspace,
    /// Cargo's target directory.
    Target,
}

impl TryFrom<String> for Filter {
    type Error = ExpressionError;

    fn try_from(text: String) -> Result<Self, ExpressionError> {
        text.parse().map(Self)
    }
}

impl TryFrom<PlatformText> for Platform {
    type Error = PlatformError;

    fn try_from(text: PlatformText) -> Result<Self, PlatformError> {
        let (host, target) = match text {
            PlatformText::Target(target) => (None, Some(target)),
            PlatformText::Both { host, target } => (host, target),
        };
        let mut condition = PlatformCondition::default();
        if let Some(host) = host {
            condition = condition.host(&host)?;
        }
        if let Some(target) = target {
            condition = condition.target(&target)?;
        }
        Ok(Self(condition))
    }
}

impl TryFrom<CommandText> for CommandLine {
    type Error = &'static str;

    fn try_from(text: CommandText) -> Result<Self, Self::Error> {
        let words = match text {
            CommandText::Line(line) => shlex::split(&line).ok_or("a quote is not closed")?,
            CommandText::Words(words) => words,
        };
        if words.first().is_none_or(String::is_empty) {
            return Err("the command is empty");
        }
        Ok(Self(words))
    }
}

impl std::str::FromStr for CommandLine {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        CommandText::Line(line.to_owned()).try_into()
    }
}

impl TryFrom<i64> for Priority {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        let within = i8::try_from(number).ok().filter(|number| (-100..=100).contains(number));
        within.map(Self).ok_or("expected a whole number from -100 to 100")
    }
}
