//! Joins what Cargo built with how it would run it.

use std::ffi::OsString;
use std::path::PathBuf;

use cargo_metadata::{Artifact, Package};
use ztrial_schema::EventWriter;

use super::invocation::Invocation;
use super::recorder::Recorded;
use super::{Harness, Project, harness};
use crate::config::Config;
use crate::error::{Doing, Fault};

/// A test executable, or a package's doctests.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) package: String,
    pub(crate) name: String,
    /// `PACKAGE`, `PACKAGE::TARGET` or `PACKAGE::doc`.
    pub(crate) suite: String,
    kind: TargetKind,
    pub(crate) source: PathBuf,
    pub(crate) harness: Harness,
    pub(crate) invocation: Invocation,
    /// It runs through the user's target runner, which may not see this machine's files.
    pub(crate) has_runner: bool,
    /// Its package depends on `serial_test`, whose locks hold only within a process.
    pub(crate) has_static_locks: bool,
}

impl Target {
    /// A suite's name without the ` (TRIPLE)` that it has in a run for several platforms.
    pub(crate) fn without_platform(suite: &str) -> &str {
        suite.split_once(" (").map_or(suite, |(name, _)| name)
    }

    /// The flags that select this target in its package.
    pub(crate) fn selection_args(&self) -> Vec<OsString> {
        let flag = format!("--{}", self.kind.word()).into();
        match self.kind {
            TargetKind::Lib | TargetKind::Doc => vec![flag],
            _ => vec![flag, self.name.clone().into()],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TargetKind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
    Doc,
}

impl TargetKind {
    fn of(target: &cargo_metadata::Target) -> Self {
        let kinds = [
            (target.is_bin(), Self::Bin),
            (target.is_test(), Self::Test),
            (target.is_example(), Self::Example),
            (target.is_bench(), Self::Bench),
        ];
        kinds.into_iter().find_map(|(is, kind)| is.then_some(kind)).unwrap_or(Self::Lib)
    }

    /// As in Cargo's flags and manifest tables.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Example => "example",
            Self::Bench => "bench",
            Self::Doc => "doc",
        }
    }
}

pub(super) fn assemble(
    project: &Project,
    config: &Config,
    artifacts: &[Artifact],
    recorded: Vec<Recorded<'_>>,
) -> Result<Vec<Target>, Fault> {
    let executable_of = |artifact: &Artifact| artifact.executable.clone().map(PathBuf::from);
    for executable in artifacts.iter().filter(|a| a.profile.test).filter_map(executable_of) {
        if !recorded.iter().any(|record| record.executable.as_ref() == Some(&executable)) {
            return Err(Fault::Unrecorded(executable));
        }
    }
    // insta keeps the pending inline snapshots of one run only, and by default takes each process
    // for a run. This is the one variable through which it accepts another ID.
    let insta_run = artifacts.iter().any(|artifact| artifact.target.name == "insta").then(|| {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        OsString::from(format!("{}-{}", now.as_secs(), now.subsec_nanos()))
    });
    let cross_built = recorded.iter().any(|one| one.platform.triple != recorded[0].platform.triple);

    let mut targets = Vec::new();
    for Recorded { mut invocation, platform, executable } in recorded {
        let text =
            |name| invocation.variable(name).unwrap_or_default().to_string_lossy().into_owned();
        let (package, manifest) = (text("CARGO_PKG_NAME"), text("CARGO_MANIFEST_PATH"));
        let artifact = artifacts.iter().find(|artifact| match &executable {
            Some(_) => executable_of(artifact) == executable,
            None => {
                artifact.manifest_path == manifest
                    && !artifact.target.is_custom_build()
                    && TargetKind::of(&artifact.target) == TargetKind::Lib
            }
        });
        let unknown =
            || Fault::Project(format!("it runs a target of {package} that it did not build"));
        let built = &artifact.ok_or_else(unknown)?.target;
        let kind = if executable.is_some() { TargetKind::of(built) } else { TargetKind::Doc };
        let member =
            project.metadata.packages.iter().find(|member| member.manifest_path == manifest);
        let mut suite = suite_name(&package, kind, &built.name, member);
        let harness = match (&executable, config.harnesses.get(&suite)) {
            (None, _) => Harness::Doctests,
            (_, Some(&configured)) => configured,
            (Some(executable), None) => {
                let standard = harness::uses_libtest(manifest.as_ref(), kind, &built.name);
                if standard.doing(format!("read {manifest}"))? {
                    Harness::Libtest
                } else {
                    harness::detect(executable).doing(format!("read {}", executable.display()))?
                }
            }
        };
        if cross_built {
            suite = format!("{suite} ({})", platform.name());
        }

        // When this run is itself a test of an outer one, that run's files are not for its tests.
        for name in [EventWriter::EVENTS_VARIABLE, EventWriter::LOG_VARIABLE] {
            invocation.environment.remove(&OsString::from(name));
        }
        if let Some(id) = &insta_run {
            invocation.environment.entry("NEXTEST_RUN_ID".into()).or_insert_with(|| id.clone());
        }
        let dependencies = member.map_or(&[][..], |member| &member.dependencies);
        targets.push(Target {
            package,
            name: built.name.clone(),
            suite,
            kind,
            source: built.src_path.clone().into(),
            harness,
            invocation,
            has_runner: !platform.runner.is_empty(),
            has_static_locks: dependencies
                .iter()
                .any(|dependency| dependency.name == "serial_test"),
        });
    }
    Ok(targets)
}

/// Cargo lets targets of different kinds share a name. Then all but the test also give their kind.
fn suite_name(package: &str, kind: TargetKind, name: &str, member: Option<&Package>) -> String {
    let siblings = member.map_or(&[][..], |member| &member.targets);
    let shared = siblings.iter().any(|other| {
        other.name == name && ![kind, TargetKind::Lib].contains(&TargetKind::of(other))
    });
    match kind {
        TargetKind::Lib => package.to_owned(),
        TargetKind::Doc => format!("{package}::doc"),
        _ if name == "doc" || (shared && kind != TargetKind::Test) => {
            format!("{package}::{}/{name}", kind.word())
        }
        _ => format!("{package}::{name}"),
    }
}
