//! Which run some rows come from.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Shard, Span};

/// The last second that has a year of four digits.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

/// What was tested, when and with what, and how the time was spent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct RunInfo {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    uncommitted_changes: bool,
    #[serde(serialize_with = "write_date", deserialize_with = "read_date")]
    #[cfg_attr(feature = "json-schema", schemars(with = "String"))]
    started_at: SystemTime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    toolchain: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<crate::read::LooseShard>"))]
    shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    timeline: Vec<Span>,
}

impl RunInfo {
    /// A run that began at `started_at`, which is kept to the millisecond, within the years from
    /// 1970 to 9999.
    pub fn new(started_at: SystemTime) -> Self {
        let since_1970 = started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let millis = since_1970.min(LATEST).as_millis() as u64;
        Self {
            project: None,
            commit: None,
            uncommitted_changes: false,
            started_at: SystemTime::UNIX_EPOCH + Duration::from_millis(millis),
            toolchain: None,
            shard: None,
            timeline: Vec::new(),
        }
    }

    /// Sets or clears the project's name.
    #[must_use]
    pub fn with_project(self, project: impl Into<Option<String>>) -> Self {
        Self { project: project.into(), ..self }
    }

    /// Sets or clears the commit that was checked out.
    #[must_use]
    pub fn with_commit(self, commit: impl Into<Option<String>>) -> Self {
        Self { commit: commit.into(), ..self }
    }

    /// Says whether the files differed from that commit's.
    #[must_use]
    pub fn with_uncommitted_changes(self, uncommitted_changes: bool) -> Self {
        Self { uncommitted_changes, ..self }
    }

    /// Sets or clears what compiled the tests.
    #[must_use]
    pub fn with_toolchain(self, toolchain: impl Into<Option<String>>) -> Self {
        Self { toolchain: toolchain.into(), ..self }
    }

    /// Says which part of a split run this is.
    #[must_use]
    pub fn with_shard(self, shard: impl Into<Option<Shard>>) -> Self {
        Self { shard: shard.into(), ..self }
    }

    /// Replaces the timeline.
    #[must_use]
    pub fn with_timeline(self, timeline: Vec<Span>) -> Self {
        Self { timeline, ..self }
    }

    /// The project's name.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The commit that was checked out.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// Whether the files differed from that commit's.
    pub fn has_uncommitted_changes(&self) -> bool {
        self.uncommitted_changes
    }

    /// When the run began, after its build.
    pub fn started_at(&self) -> SystemTime {
        self.started_at
    }

    /// What compiled the tests, such as `rustc 1.95.0 (59807616e 2026-04-14)`.
    pub fn toolchain(&self) -> Option<&str> {
        self.toolchain.as_deref()
    }

    /// Which part of a split run this is.
    pub fn shard(&self) -> Option<Shard> {
        self.shard
    }

    /// What its workers did.
    pub fn timeline(&self) -> &[Span] {
        &self.timeline
    }
}

fn write_date<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn read_date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SystemTime, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_rfc3339(&text).map_err(|error| {
        serde::de::Error::custom(format!("{text:?} is no date in UTC by RFC 3339: {error}"))
    })
}
