//! What a Cargo workspace holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cargo_platform::Platform;

use super::platform::Platforms;
use super::run_options::RunOptions;
use super::target::{TargetKind, without_platform};

/// A Cargo workspace, as [`Engine::locate`](crate::Engine::locate) found it.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    /// Where Cargo is run.
    pub(crate) directory: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) target_directory: PathBuf,
    /// Where an archive's part of that directory is, if the tests come from one.
    pub(crate) unpacked_directory: Option<PathBuf>,
    pub(crate) members: Vec<Member>,
    pub(crate) facts: Arc<Facts>,
}

/// What takes time to learn, and so is learnt only once a filter or a condition asks for it.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    /// For each member, itself and the members that it depends on, however indirectly.
    pub(crate) reach: OnceLock<BTreeMap<String, BTreeSet<String>>>,
    pub(crate) platforms: OnceLock<Platforms>,
}

/// A package of the workspace.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) manifest_path: PathBuf,
    pub(crate) targets: Vec<MemberTarget>,
    pub(crate) dependencies: Vec<Dependency>,
    /// The directories of the packages that it depends on by path.
    pub(crate) dependency_paths: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct MemberTarget {
    pub(crate) name: String,
    pub(crate) kind: TargetKind,
    /// A plain `cargo test` runs it.
    pub(crate) is_tested: bool,
    pub(crate) is_proc_macro: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) package: String,
    /// The platforms for which it is declared, if not all.
    pub(crate) platform: Option<Platform>,
}

impl Workspace {
    /// Whether a package of this name is one of its members.
    pub fn has_member(&self, package: &str) -> bool {
        self.members.iter().any(|member| member.name == package)
    }

    /// The name of the package at its root, or else of its root directory.
    pub fn name(&self) -> Option<&str> {
        match self.member(&self.root.join("Cargo.toml")) {
            Some(package) => Some(&package.name),
            None => self.root.file_name()?.to_str(),
        }
    }

    /// The directory in which Cargo is run.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The directory of the workspace's own manifest.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where Cargo builds.
    pub fn target_directory(&self) -> &Path {
        &self.target_directory
    }

    /// Where ztrial keeps files from one run to the next.
    pub fn state_directory(&self) -> PathBuf {
        self.target_directory.join("ztrial")
    }

    /// The manifest of each of its packages.
    pub fn manifest_paths(&self) -> impl Iterator<Item = &Path> {
        self.members.iter().map(|member| member.manifest_path.as_path())
    }

    /// All that is known of them so far.
    pub(crate) fn platforms(&self) -> &Platforms {
        self.facts.platforms.get().unwrap_or_else(|| Platforms::of_this_system())
    }

    /// Where compiled doctests are kept.
    pub(crate) fn doctests_directory(&self) -> PathBuf {
        self.state_directory().join("doctests")
    }

    /// Where tests leave screenshots and their like.
    pub(crate) fn artifacts_directory(&self, options: &RunOptions) -> PathBuf {
        options.artifacts.clone().unwrap_or_else(|| self.state_directory().join("artifacts"))
    }

    pub(crate) fn member(&self, manifest_path: &Path) -> Option<&Member> {
        self.members.iter().find(|member| member.manifest_path == manifest_path)
    }

    /// Whether a suite's name, `PACKAGE` or `PACKAGE::TARGET`, still leads to a target.
    pub(crate) fn has_suite(&self, suite: &str) -> bool {
        let suite = without_platform(suite);
        let (package, target) = suite.split_once("::").unwrap_or((suite, "doc"));
        let target_name = target.rsplit('/').next().unwrap_or(target);
        let Some(member) = self.members.iter().find(|member| member.name == package) else {
            return false;
        };
        target_name == "doc" || member.targets.iter().any(|target| target.name == target_name)
    }
}

/// Cargo lets targets of different kinds share a name. Then all but the test also give their kind.
pub(crate) fn suite_name(
    package: &str,
    kind: TargetKind,
    name: &str,
    member: Option<&Member>,
) -> String {
    let siblings = member.map_or(&[][..], |member| &member.targets);
    let is_namesake = |other: &MemberTarget| {
        let has_own_name = !matches!(other.kind, TargetKind::Lib | TargetKind::Doc);
        has_own_name && other.name == name && other.kind != kind
    };
    let needs_kind =
        name == "doc" || (siblings.iter().any(is_namesake) && kind != TargetKind::Test);
    match kind {
        TargetKind::Lib => package.to_owned(),
        TargetKind::Doc => format!("{package}::doc"),
        _ if needs_kind => format!("{package}::{}/{name}", kind.as_str()),
        _ => format!("{package}::{name}"),
    }
}
