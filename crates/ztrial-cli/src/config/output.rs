//! Values that say how reports are written and judged, the same in a flag and in the configuration.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// A number from 0 to 100.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = 100))]
pub(crate) struct Percentage(f64);

/// A file's permissions in octal digits, such as "644".
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^0?[0-7]{3}$"))]
pub(crate) struct FileMode(#[schemars(with = "String")] u32);

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum JunitFormat {
    /// One `testsuite`, as the JavaScript package writes it.
    #[default]
    Junit,
    /// A `testsuite` for each suite, with failed attempts.
    JunitSuites,
}

impl Percentage {
    const MISTAKE: &str = "expected a percentage from 0 to 100";

    pub(crate) fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Percentage {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (0.0..=100.0).contains(&number).then_some(Self(number)).ok_or(Self::MISTAKE)
    }
}

impl FromStr for Percentage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>();
        number.map_err(|_| Self::MISTAKE)?.try_into()
    }
}

impl FileMode {
    pub(crate) fn of_files(self) -> u32 {
        self.0
    }

    /// Whoever may read the files may enter their directory, and the owner may still write there.
    pub(crate) fn of_directories(self) -> u32 {
        let may_read = self.0 & 0o444;
        let may_enter = may_read >> 2;
        self.0 | may_enter | 0o700
    }
}

impl FromStr for FileMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix('0').filter(|rest| rest.len() == 3).unwrap_or(text);
        let is_plain = digits.len() == 3 && !digits.starts_with('+');
        let mode = u32::from_str_radix(digits, 8).ok().filter(|_| is_plain);
        mode.map(Self).ok_or("expected three octal digits, such as 644")
    }
}

impl TryFrom<String> for FileMode {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl JunitFormat {
    /// The export format of that name.
    pub(crate) fn format(self) -> &'static str {
        match self {
            Self::Junit => "junit",
            Self::JunitSuites => "junit-suites",
        }
    }
}
