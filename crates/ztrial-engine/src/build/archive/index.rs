//! The first file of an archive, which describes its tests. This is a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::ArchiveError;
use crate::model::{BuildId, Built, TargetKind};

pub(super) const FILE_NAME: &str = "ztrial-archive.json";
pub(super) const SCHEMA: &str = "ztrial-archive";
pub(super) const VERSION: u64 = 1;

/// Paths of files in the archive are relative. All others are absolute, as they were on the builder.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Index {
    pub(super) schema: String,
    pub(super) version: u64,
    pub(super) workspace_root: PathBuf,
    /// For each of the archive's folders, the directory that it comes from.
    pub(super) folders: BTreeMap<PathBuf, PathBuf>,
    pub(super) attachment: Option<PathBuf>,
    /// The host comes first.
    pub(super) platforms: Vec<Platform>,
    pub(super) members: Vec<Member>,
    pub(super) suites: Vec<Suite>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Platform {
    pub(super) triple: String,
    pub(super) cfgs: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) manifest_path: PathBuf,
    /// Itself, and the members that it depends on.
    pub(super) reach: BTreeSet<String>,
    pub(super) targets: Vec<MemberTarget>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MemberTarget {
    pub(super) name: String,
    pub(super) kind: TargetKind,
    pub(super) tested: bool,
    pub(super) proc_macro: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Suite {
    pub(super) suite: String,
    pub(super) package: String,
    pub(super) name: String,
    pub(super) kind: TargetKind,
    pub(super) proc_macro: bool,
    pub(super) platform: Option<String>,
    pub(super) build: BuildId,
    pub(super) source: PathBuf,
    pub(super) libtest: bool,
    pub(super) static_locks: bool,
    pub(super) directory: PathBuf,
    pub(super) environment: Environment,
    /// `None` for doctests.
    pub(super) executable: Option<PathBuf>,
    pub(super) doctests: Vec<Doctest>,
    /// How many tests it listed on the builder.
    #[serde(default)]
    pub(super) listed: usize,
    /// It had a target runner there.
    #[serde(default)]
    pub(super) runner: bool,
    /// The tests that were selected, if not all.
    pub(super) only: Option<BTreeSet<String>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Environment {
    pub(super) variables: BTreeMap<String, String>,
    /// These give way to variables that are set where the tests run.
    pub(super) defaults: BTreeMap<String, String>,
    /// Where shared libraries are looked for.
    pub(super) libraries: Vec<PathBuf>,
    pub(super) insta: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Doctest {
    pub(super) name: String,
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) source: String,
    pub(super) line_shift: i64,
    pub(super) should_panic: bool,
    pub(super) ignored: bool,
    /// `None` if it was not selected, or is ignored.
    pub(super) built: Option<Built>,
}

impl Index {
    pub(super) fn from_json(json: &[u8]) -> Result<Self, ArchiveError> {
        #[derive(Deserialize)]
        struct Header {
            schema: String,
            version: u64,
        }

        let damaged = |error: serde_json::Error| ArchiveError::Damaged(error.to_string());
        match serde_json::from_slice(json).map_err(damaged)? {
            Header { schema, .. } if schema != SCHEMA => Err(ArchiveError::Foreign),
            Header { version: VERSION, .. } => serde_json::from_slice(json).map_err(damaged),
            Header { version, .. } => Err(ArchiveError::Version(version)),
        }
    }
}
