//! Locates the workspace.

use cargo_metadata::{Metadata, Package};

use super::arguments::{add_project, add_values};
use super::cargo::{cargo_command, working_directory};
use crate::error::{Doing, Error};
use crate::model::{BuildOptions, Dependency, Member, MemberTarget, TargetKind, Workspace};
use crate::process::output_of;

pub(crate) fn locate(options: &BuildOptions) -> Result<Workspace, Error> {
    let directory = working_directory(options)?;
    let mut cargo = cargo_command(options);
    cargo.args(["metadata", "--no-deps", "--format-version", "1", "--color", "never"]);
    add_project(&mut cargo, options);
    add_values(&mut cargo, "--config", &options.config);
    let output = output_of(&mut cargo, "locate the workspace").doing("run cargo")?;
    if !output.status.success() {
        return Err(Error::Project(String::from_utf8_lossy(&output.stderr).trim_end().to_owned()));
    }
    let metadata: Metadata = serde_json::from_slice(&output.stdout)
        .map_err(|error| Error::Project(error.to_string()))?;
    let given_target_directory = options.target_dir.as_ref().map(|path| directory.join(path));
    Ok(Workspace {
        unpacked_directory: None,
        root: metadata.workspace_root.into(),
        target_directory: given_target_directory.unwrap_or(metadata.target_directory.into()),
        members: metadata.packages.into_iter().map(member).collect(),
        directory,
        facts: Default::default(),
    })
}

fn member(package: Package) -> Member {
    let mut targets = Vec::new();
    for target in package.targets.iter().filter(|target| !target.is_custom_build()) {
        let itself = MemberTarget {
            name: target.name.clone(),
            kind: kind_of(target),
            is_tested: target.test && target.required_features.is_empty(),
            is_proc_macro: target.is_proc_macro(),
        };
        let doctests =
            MemberTarget { kind: TargetKind::Doc, is_tested: target.doctest, ..itself.clone() };
        let is_library = itself.kind == TargetKind::Lib;
        targets.push(itself);
        targets.extend(is_library.then_some(doctests));
    }
    let declared = |dependency: &cargo_metadata::Dependency| Dependency {
        package: dependency.name.clone(),
        platform: dependency.target.clone(),
    };
    let dependencies = || package.dependencies.iter();
    Member {
        name: package.name.to_string(),
        manifest_path: package.manifest_path.clone().into(),
        targets,
        dependencies: dependencies().map(declared).collect(),
        dependency_paths: dependencies()
            .filter_map(|dependency| Some(dependency.path.clone()?.into()))
            .collect(),
    }
}

pub(super) fn kind_of(target: &cargo_metadata::Target) -> TargetKind {
    if target.is_bin() {
        TargetKind::Bin
    } else if target.is_test() {
        TargetKind::Test
    } else if target.is_example() {
        TargetKind::Example
    } else if target.is_bench() {
        TargetKind::Bench
    } else {
        TargetKind::Lib
    }
}
