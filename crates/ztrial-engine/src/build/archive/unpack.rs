//! Opens an archive, and gives the manifest of its build as it is on this machine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::contents::TARGET_FOLDER;
use super::index::{self, Environment};
use super::relocate::{Relocation, find_checkout};
use super::tarball;
use crate::build::targets::{INSTA_RUN_VARIABLE, insta_run_id};
use crate::error::{ArchiveError, Doing, Error};
use crate::model::{
    Archived, BuildFiles, Built, Doctest, Expectation, Extracted, Facts, Invocation, Manifest,
    Member, MemberTarget, PlatformFacts, Platforms, Recipe, Stamp, Support, Target, TargetKind,
    UnpackOptions, Warning, Workspace, relative_to,
};
use crate::process::{LIBRARY_PATH_VARIABLE, Scratch};

/// Without this, insta asks Cargo.
const INSTA_ROOT_VARIABLE: &str = "INSTA_WORKSPACE_ROOT";

pub(crate) fn unpack(
    file: &Path,
    options: &UnpackOptions,
    scratch: &Scratch,
    warn: &mut dyn FnMut(Warning),
) -> Result<Manifest, Error> {
    let here = std::env::current_dir().doing("find the working directory")?;
    let open_root = |root: &PathBuf| root.canonicalize().doing(format!("open {}", root.display()));
    let given_root = options.workspace_root.as_ref().map(open_root).transpose()?;
    let directory = options.directory.as_ref().map_or(scratch.name("archive"), |it| here.join(it));

    let mut open = || {
        let index = tarball::unpack(file, &directory, options.overwrite)?;
        for folder in index.folders.keys() {
            tarball::inside(&directory, folder)?;
        }
        // Cargo makes this for `CARGO_TARGET_TMPDIR`.
        fs::create_dir_all(directory.join(TARGET_FOLDER).join("tmp"))?;

        let root = given_root.clone().or_else(|| find_checkout(&index, &here));
        let root = root.as_deref().unwrap_or(&here);
        let mut opening = Opening {
            places: Relocation { index: &index, directory: &directory, root },
            stand_in: scratch.name("package"),
            lacks_checkout: !root.join("Cargo.toml").is_file(),
            insta_run: insta_run_id(SystemTime::now()),
        };
        let manifest = opening.manifest(&here)?;
        if opening.lacks_checkout {
            warn(Warning::NoCheckout(index.workspace_root.clone()));
        }
        Ok(manifest)
    };
    open().map_err(|source| Error::Archive { path: file.to_owned(), source })
}

struct Opening<'a> {
    places: Relocation<'a>,
    /// Tests run here if their own directory is missing.
    stand_in: PathBuf,
    lacks_checkout: bool,
    insta_run: String,
}

impl Opening<'_> {
    fn manifest(&mut self, here: &Path) -> Result<Manifest, ArchiveError> {
        let index = self.places.index;
        let mut targets = Vec::new();
        for suite in &index.suites {
            targets.push(Arc::new(self.target_of(suite)?));
        }
        let executables = targets.iter().filter_map(|target| target.files.executable.as_ref());
        Ok(Manifest {
            workspace: Arc::new(self.workspace(here)?),
            executables: executables.map(|file| file.path.clone()).collect(),
            targets,
            support: Support::default(),
            attachment: index
                .attachment
                .as_ref()
                .map(|place| self.places.file(place))
                .transpose()?,
            instrumented: None,
        })
    }

    fn workspace(&self, here: &Path) -> Result<Workspace, ArchiveError> {
        let Relocation { index, root, .. } = self.places;
        let facts_of = |platform: &index::Platform| PlatformFacts {
            triple: platform.triple.clone(),
            cfgs: platform.cfgs.iter().filter_map(|cfg| cfg.parse().ok()).collect(),
        };
        let mut platforms = index.platforms.iter().map(facts_of);
        let host = platforms.next().ok_or(ArchiveError::Damaged("it names no platform".into()))?;
        let reach = index.members.iter().map(|member| (member.name.clone(), member.reach.clone()));
        Ok(Workspace {
            directory: here.to_owned(),
            root: root.to_owned(),
            // The history and the reports outlast the unpacked files.
            target_directory: root.join(TARGET_FOLDER),
            unpacked_directory: Some(self.places.directory.join(TARGET_FOLDER)),
            members: index.members.iter().map(|member| self.member_of(member)).collect(),
            facts: Arc::new(Facts {
                reach: OnceLock::from(reach.collect::<BTreeMap<_, _>>()),
                platforms: OnceLock::from(Platforms { host, others: platforms.collect() }),
            }),
        })
    }

    fn member_of(&self, member: &index::Member) -> Member {
        let target_of = |target: &index::MemberTarget| MemberTarget {
            name: target.name.clone(),
            kind: target.kind,
            is_tested: target.tested,
            is_proc_macro: target.proc_macro,
        };
        Member {
            name: member.name.clone(),
            manifest_path: self.places.path(&member.manifest_path),
            targets: member.targets.iter().map(target_of).collect(),
            dependencies: Vec::new(),
            dependency_paths: Vec::new(),
        }
    }

    fn target_of(&mut self, suite: &index::Suite) -> Result<Target, ArchiveError> {
        if suite.executable.is_none() != (suite.kind == TargetKind::Doc) {
            return Err(ArchiveError::Damaged(format!("{} has the wrong kind", suite.suite)));
        }
        let executable =
            suite.executable.as_ref().map(|place| self.places.file(place)).transpose()?;
        let mut directory = self.places.path(&suite.directory);
        if !directory.is_dir() {
            self.lacks_checkout = true;
            directory = self.stand_in.clone();
            fs::create_dir_all(&directory)?;
        }

        let mut invocation = Invocation { directory: directory.clone(), ..Invocation::default() };
        self.set_variables(&mut invocation, &suite.environment)?;
        let mut doctests = None;
        match &executable {
            Some(executable) => invocation.program = executable.into(),
            None => {
                // The files of doctests are named from there.
                invocation.directory = self.places.root.to_owned();
                let all = suite.doctests.iter().map(|doctest| self.doctest_of(doctest));
                let recipe = Recipe { run_directory: directory, ..Recipe::default() };
                doctests =
                    Some(Arc::new(Extracted { recipe, doctests: all.collect::<Result<_, _>>()? }));
            }
        }
        let source = self.places.path(&suite.source);
        Ok(Target {
            package: suite.package.clone(),
            name: suite.name.clone(),
            suite: suite.suite.clone(),
            kind: suite.kind,
            file: relative_to(self.places.root, &source),
            source,
            is_proc_macro: suite.proc_macro,
            platform: suite.platform.clone(),
            build: suite.build,
            uses_libtest: suite.libtest,
            invocation,
            files: BuildFiles {
                executable: executable.as_deref().map(Stamp::take),
                ..BuildFiles::default()
            },
            counting: None,
            has_runner: false,
            has_static_locks: suite.static_locks,
            archived: Some(Archived {
                only: suite.only.clone(),
                listed: suite.listed,
                had_runner: suite.runner,
                doctests,
            }),
        })
    }

    fn set_variables(
        &self,
        invocation: &mut Invocation,
        environment: &Environment,
    ) -> Result<(), ArchiveError> {
        let is_unset = |name: &str| std::env::var_os(name).is_none();
        if environment.insta {
            invocation.set(INSTA_RUN_VARIABLE, &self.insta_run);
        }
        if environment.insta && is_unset(INSTA_ROOT_VARIABLE) {
            invocation.set(INSTA_ROOT_VARIABLE, self.places.root);
        }
        let defaults = environment.defaults.iter().filter(|(name, _)| is_unset(name));
        for (name, value) in defaults.chain(&environment.variables) {
            invocation.set(name, self.places.text(value));
        }

        let inherited = std::env::var_os(LIBRARY_PATH_VARIABLE).filter(|value| !value.is_empty());
        let own = environment.libraries.iter().map(|directory| self.places.path(directory));
        let libraries =
            std::env::join_paths(own.chain(inherited.iter().flat_map(std::env::split_paths)));
        invocation.set(LIBRARY_PATH_VARIABLE, libraries.map_err(std::io::Error::other)?);
        Ok(())
    }

    /// It has only what a run needs, and nothing that says how to compile it.
    fn doctest_of(&self, doctest: &index::Doctest) -> Result<Doctest, ArchiveError> {
        let mut built = doctest.built.clone();
        if let Some(Built::Program { path, .. }) = &mut built {
            *path = self.places.file(path)?;
        }
        Ok(Doctest {
            name: doctest.name.as_str().into(),
            file: doctest.file.clone(),
            line: doctest.line,
            source: doctest.source.clone(),
            line_shift: doctest.line_shift,
            edition: 0,
            expectation: if doctest.should_panic {
                Expectation::Fails
            } else {
                Expectation::Succeeds
            },
            is_ignored: doctest.ignored,
            uses_libtest: false,
            is_standalone: false,
            built,
        })
    }
}
