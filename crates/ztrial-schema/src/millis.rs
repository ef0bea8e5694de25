//! Durations as documents hold them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::InvalidValue;

/// A finite, non-negative number of milliseconds, which may be fractional.
///
/// It is not a [`Duration`], because a document that is read and written again must keep every
/// digit. It displays as JavaScript displays a number: `12`, `0.5`, `1e-7`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Millis(f64);

impl Millis {
    /// `duration`, rounded to the nearest whole millisecond.
    pub fn rounded(duration: Duration) -> Self {
        Self(Self::from(duration).0.round())
    }

    /// The number of milliseconds.
    pub fn get(self) -> f64 {
        self.0
    }

    /// The same time in seconds, written as JavaScript writes a number.
    pub fn seconds_text(self) -> String {
        ryu_js::Buffer::new().format_finite(self.0 / 1000.0).to_owned()
    }

    /// The nearest [`Duration`], or the longest one if this is longer still.
    pub fn to_duration(self) -> Duration {
        Duration::try_from_secs_f64(self.0 / 1000.0).unwrap_or(Duration::MAX)
    }
}

impl From<Duration> for Millis {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos() as f64 / 1e6)
    }
}

impl TryFrom<f64> for Millis {
    type Error = InvalidValue;

    fn try_from(millis: f64) -> Result<Self, InvalidValue> {
        if millis.is_finite() && millis >= 0.0 {
            Ok(Self(millis))
        } else {
            Err(InvalidValue::Duration(millis))
        }
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ryu_js::Buffer::new().format_finite(self.0))
    }
}
