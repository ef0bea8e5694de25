//! Puts the selected targets of a build into an archive.

use std::collections::{BTreeSet, HashMap};
use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use super::contents::{Contents, OTHERS_FOLDER};
use super::index::{self, Environment, Index};
use super::tarball;
use super::variables::Sieve;
use crate::build::facts::{learn_platforms, learn_reach};
use crate::error::Error;
use crate::model::{
    ArchiveOptions, Built, Expectation, Manifest, Member, MemberTarget, Plan, PlatformFacts, Suite,
    Support, TestId, Warning,
};
use crate::process::Cancellation;

/// What an archive is made from.
pub(crate) struct Packing<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) plan: &'a Plan,
    pub(crate) doctests: HashMap<TestId, Built>,
    pub(crate) options: &'a ArchiveOptions,
}

impl Packing<'_> {
    /// Returns how many suites the archive holds.
    pub(crate) fn write(
        &self,
        file: &Path,
        cancellation: &Cancellation,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<usize, Error> {
        let Manifest { workspace, targets, support, .. } = self.manifest;
        // There may be no rustc to ask where the tests run.
        let platforms = learn_platforms(workspace, targets)?;
        learn_reach(workspace, targets)?;

        let mut contents = Contents::new(workspace);
        for directory in &support.output_directories {
            contents.add_tree(directory);
        }
        for path in &self.options.include {
            contents.add_tree(&workspace.target_directory.join(path));
        }
        for file in &support.files {
            contents.add_file(file);
        }
        let attachment = self.options.attachment.as_ref().map(|file| {
            let place = Path::new(OTHERS_FOLDER).join(file.file_name().unwrap_or_default());
            contents.entries.insert(place.clone(), file.clone());
            place
        });

        let mut sieve = Sieve::new(workspace, support);
        // One that listed nothing here, or could not be started, may do so where it runs.
        let is_wanted = |suite: &&Suite| !suite.selected.is_empty() || suite.listed.is_empty();
        let wanted = || self.plan.suites.iter().filter(is_wanted);
        let describe = |suite: &Suite| {
            self.suite_of(suite, sieve.environment_of(&suite.target.invocation), &mut contents)
        };
        let mut suites: Vec<index::Suite> = wanted().map(describe).collect();
        add_libraries(&mut suites, support, &mut contents);

        if wanted().any(has_runner) {
            warn(Warning::RunnerNotArchived);
        }
        if !sieve.withheld.is_empty() {
            warn(Warning::VariablesNotArchived(sieve.withheld.into_iter().collect()));
        }
        contents.left_out.into_iter().map(Warning::PathNotArchived).for_each(warn);

        let index = Index {
            schema: index::SCHEMA.into(),
            version: index::VERSION,
            workspace_root: workspace.root.clone(),
            folders: contents.folders,
            attachment,
            platforms: [&platforms.host]
                .into_iter()
                .chain(&platforms.others)
                .map(platform_of)
                .collect(),
            members: workspace.members.iter().map(|member| self.member_of(member)).collect(),
            suites,
        };
        tarball::write(file, &index, &contents.entries, cancellation)?;
        Ok(index.suites.len())
    }

    fn suite_of(
        &self,
        suite: &Suite,
        environment: Environment,
        contents: &mut Contents<'_>,
    ) -> index::Suite {
        let target = &suite.target;
        let of_doctests = suite.extracted.as_ref().map(|it| &it.recipe.run_directory);
        let selected_names = suite.selected.iter().map(|&test| self.plan[test].name.to_string());
        index::Suite {
            suite: target.suite.clone(),
            package: target.package.clone(),
            name: target.name.clone(),
            kind: target.kind,
            proc_macro: target.is_proc_macro,
            platform: target.platform.clone(),
            build: target.build,
            source: target.source.clone(),
            libtest: target.uses_libtest,
            static_locks: target.has_static_locks,
            directory: of_doctests.unwrap_or(&target.invocation.directory).clone(),
            environment,
            executable: target.files.executable.as_ref().map(|file| contents.add_file(&file.path)),
            doctests: self.doctests_of(suite, contents),
            listed: suite.listed.len(),
            runner: has_runner(suite),
            only: (!suite.is_wholly_selected()).then(|| selected_names.collect()),
        }
    }

    fn doctests_of(&self, suite: &Suite, contents: &mut Contents<'_>) -> Vec<index::Doctest> {
        let doctests = suite.extracted.iter().flat_map(|extracted| &extracted.doctests);
        let mut described = Vec::new();
        for (doctest, at) in doctests.zip(suite.listed.clone()) {
            let mut built = self.doctests.get(&TestId(at)).cloned();
            if let Some(Built::Program { path, .. }) = &mut built {
                *path = contents.add_file(path);
            }
            described.push(index::Doctest {
                name: doctest.name.to_string(),
                file: doctest.file.clone(),
                line: doctest.line,
                source: doctest.source.clone(),
                line_shift: doctest.line_shift,
                should_panic: doctest.expectation == Expectation::Fails,
                ignored: doctest.is_ignored,
                built,
            });
        }
        described
    }

    fn member_of(&self, member: &Member) -> index::Member {
        let reach = self.manifest.workspace.facts.reach.get().and_then(|all| all.get(&member.name));
        let target_of = |target: &MemberTarget| index::MemberTarget {
            name: target.name.clone(),
            kind: target.kind,
            tested: target.is_tested,
            proc_macro: target.is_proc_macro,
        };
        index::Member {
            name: member.name.clone(),
            manifest_path: member.manifest_path.clone(),
            reach: reach.cloned().unwrap_or_default(),
            targets: member.targets.iter().map(target_of).collect(),
        }
    }
}

/// Adds the shared libraries that build scripts have made, and the standard library, which the
/// tests of a procedural macro load. Other directories are the builder's own, and are forgotten.
fn add_libraries(suites: &mut [index::Suite], support: &Support, contents: &mut Contents<'_>) {
    let directories: BTreeSet<PathBuf> =
        suites.iter().flat_map(|suite| &suite.environment.libraries).cloned().collect();
    for directory in directories {
        // The rest of Cargo's own directories is procedural macros, and what earlier builds left.
        let is_a_scripts = support.library_directories.contains(&directory);
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_wanted = is_a_scripts || name.starts_with("libstd-");
            if is_wanted && name.contains(DLL_SUFFIX) {
                contents.add_tree(&entry.path());
            }
        }
    }
    for suite in suites {
        suite.environment.libraries.retain(|directory| contents.covers(directory));
    }
}

fn has_runner(suite: &Suite) -> bool {
    let of_doctests = suite.extracted.as_ref().is_some_and(|it| !it.recipe.runner.is_empty());
    suite.target.has_runner || of_doctests
}

fn platform_of(facts: &PlatformFacts) -> index::Platform {
    let cfgs = facts.cfgs.iter().map(ToString::to_string).collect();
    index::Platform { triple: facts.triple.clone(), cfgs }
}
