//! The revisions of the protocol.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// A revision of MCP. It parses from, and prints as, its date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ProtocolVersion {
    /// `2024-11-05`.
    V2024_11_05,
    /// `2025-03-26`.
    V2025_03_26,
    /// `2025-06-18`.
    V2025_06_18,
    /// `2025-11-25`, the last that starts with `initialize`.
    V2025_11_25,
    /// `2026-07-28`, which starts with `server/discover` and names itself in every request.
    V2026_07_28,
}

const DATES: [(ProtocolVersion, &str); 5] = [
    (ProtocolVersion::V2024_11_05, "2024-11-05"),
    (ProtocolVersion::V2025_03_26, "2025-03-26"),
    (ProtocolVersion::V2025_06_18, "2025-06-18"),
    (ProtocolVersion::V2025_11_25, "2025-11-25"),
    (ProtocolVersion::V2026_07_28, "2026-07-28"),
];

impl ProtocolVersion {
    /// Whether it has no session, and so no `initialize`.
    pub(super) fn is_stateless(self) -> bool {
        self >= Self::V2026_07_28
    }

    pub(super) fn as_str(self) -> &'static str {
        DATES[self as usize].1
    }
}

impl FromStr for ProtocolVersion {
    type Err = Error;

    fn from_str(date: &str) -> Result<Self, Error> {
        let found = DATES.iter().find(|(_, known)| *known == date.trim());
        let known = DATES.map(|(_, date)| date).join(", ");
        found
            .map(|(version, _)| *version)
            .ok_or(Error::Setting(format!("the protocol versions are {known}")))
    }
}

impl fmt::Display for ProtocolVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
