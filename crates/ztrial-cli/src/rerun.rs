//! Writes the commands that run a failed test again.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use tempfile::NamedTempFile;
use ztrial_engine::{BuildOptions, HarnessKind, Ignored, Outcome, Row, Target, TargetKind};

use crate::config::Isolation;
use crate::flags::ArchiveFlags;
use crate::pipeline::{Pipeline, Request};

/// Longer lists of names go into a file.
const MAX_INLINE_BYTES: usize = 200;
/// How long such a file is kept.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(crate) struct Reruns<'a> {
    request: &'a Request,
    pipeline: &'a Pipeline<'a>,
    outcome: &'a Outcome,
    /// The file of names for each batch, by its suite and first test. `None` if it was not written.
    files: HashMap<(&'a str, &'a str), Option<PathBuf>>,
}

/// A command line in the making.
#[derive(Default)]
struct Words(Vec<OsString>);

impl<'a> Reruns<'a> {
    pub(crate) fn new(
        request: &'a Request,
        pipeline: &'a Pipeline<'a>,
        outcome: &'a Outcome,
    ) -> Self {
        Self { request, pipeline, outcome, files: HashMap::new() }
    }

    /// The command that runs the row's test by itself, or else its whole target.
    pub(crate) fn alone(&self, row: &Row) -> Option<String> {
        let mut words = self.for_target(self.outcome.target_of(row)?);
        if self.outcome.ran_as_under_cargo(row) {
            self.add_users_own(&mut words, row);
            return Some(words.into_line());
        }
        if row.is_test() {
            words.exactly([row.result().name()]);
        }
        Some(self.with_harness_flags(words))
    }

    /// The command that runs the row's test after those that came before it in its process.
    pub(crate) fn with_batch(&mut self, row: &'a Row) -> Option<String> {
        let target = self.outcome.target_of(row)?;
        let batch = self.outcome.batch_of(row)?;
        if let Some(names) = few_up_to(batch.clone(), row.result().name()) {
            return self.in_one_process(row, &names);
        }
        let directory = self.pipeline.project.workspace.state_directory();
        if self.files.is_empty() {
            remove_old_lists(&directory);
        }
        let key = (target.suite(), batch.clone().next()?);
        let file = self.files.entry(key).or_insert_with(|| write_names(&directory, batch).ok());
        let file = file.clone()?;

        let here = std::env::current_dir().unwrap_or_default();
        let mut words = self.for_target(target);
        words.push("-j1");
        words.values("--names-from", [file.strip_prefix(here).unwrap_or(&file)]);
        Some(self.with_harness_flags(words))
    }

    /// The command that runs these tests of the row's target, one after another.
    pub(crate) fn in_one_process(&self, row: &Row, names: &[&str]) -> Option<String> {
        let mut words = self.for_target(self.outcome.target_of(row)?);
        words.push("-j1");
        words.exactly(names.iter().copied());
        Some(self.with_harness_flags(words))
    }

    fn for_target(&self, target: &Target) -> Words {
        let mut words = Words(vec!["ztrial".into(), "run".into()]);
        self.add_packages(&mut words, target.package());
        words.build(&self.pipeline.build_options);
        words.archive(&self.request.archive);
        words.push(format!("--{}", target.kind().as_str()));
        if !matches!(target.kind(), TargetKind::Lib | TargetKind::Doc) {
            words.push(target.name());
        }
        if target.kind() == TargetKind::Doc {
            let mode = self.request.selection.doctests.and_then(|mode| mode.to_possible_value());
            words.values("--doctests", mode.iter().map(|mode| mode.get_name()));
        }
        words.values("--config", &self.request.selection.config);
        words.values("-P", self.request.selection.profile());
        words.switch("--ignore-default-filter", self.request.selection.ignore_default_filter);
        let wrapper = self.request.running.wrapper.iter().map(|it| it.0.iter().map(String::as_str));
        words.values("--wrapper", wrapper.flat_map(shlex::try_join));
        words.switch("--no-cache", self.pipeline.project.config.cache);
        words.values("--timeout", self.request.running.timeout.map(|limit| limit.to_string()));
        words
    }

    /// Packages that are built together share their dependencies' features, so the command must
    /// build the same ones. It then runs only those of `package`.
    fn add_packages(&self, words: &mut Words, package: &str) {
        let options = &self.pipeline.build_options;
        let is_the_only_member = self.pipeline.project.workspace.manifest_paths().count() == 1;
        let is_built_alone = match options.packages.as_slice() {
            [] => is_the_only_member,
            [named] => named == package && !options.workspace,
            _ => false,
        };
        if is_built_alone || self.request.archive.archive_file.is_some() {
            return words.values("-p", [package]);
        }
        words.values("-p", &options.packages);
        words.switch("--workspace", options.workspace);
        words.values("--exclude", &options.exclude);
        // An expression can name only a member.
        if self.pipeline.project.workspace.has_member(package) {
            words.values("-E", [format!("package(={package})")]);
        }
    }

    /// Such a process was given the user's arguments and no others, so it must get the same again.
    fn add_users_own(&self, words: &mut Words, row: &Row) {
        let selection = &self.pipeline.selection;
        if self.outcome.harness_of(row) == Some(HarnessKind::Plain) {
            words.exactly([row.result().name()]);
        } else {
            if self.request.running.isolate == Some(Isolation::None) {
                words.values("--isolate", ["none"]);
            }
            words.switch("--exact", selection.exact);
            words.values("--skip", &selection.skip);
            words.filters(selection.filters.iter().map(String::as_str));
        }
        words.0.extend(selection.ignored.flag().map(OsString::from));
        words.after_dashes(selection.harness_args.words());
    }

    fn with_harness_flags(&self, mut words: Words) -> String {
        let selection = &self.pipeline.selection;
        let runs_ignored =
            selection.ignored != Ignored::Skip || self.request.selection.passes_ignored_on();
        words.switch("--include-ignored", runs_ignored);
        words.after_dashes(selection.harness_args.foreign());
        words.into_line()
    }
}

impl Words {
    fn archive(&mut self, flags: &ArchiveFlags) {
        self.values("--archive-file", &flags.archive_file);
        self.values("--workspace-remap", &flags.workspace_remap);
        self.values("--extract-to", &flags.extract_to);
        self.switch("--extract-overwrite", flags.extract_to.is_some());
    }

    /// The flags that make `ztrial run` build its packages the same way again.
    fn build(&mut self, options: &BuildOptions) {
        self.values("--features", &options.features);
        self.switch("--all-features", options.all_features);
        self.switch("--no-default-features", options.no_default_features);
        self.switch("--release", options.release);
        self.values("--profile", &options.profile);
        self.values("--target", &options.platforms);
        self.values("--target-dir", &options.target_dir);
        self.switch("--ignore-rust-version", options.ignore_rust_version);
        self.values("--manifest-path", &options.manifest_path);
        self.values("--cargo-config", &options.config);
        self.switch("--locked", options.locked);
        self.switch("--offline", options.offline);
        self.switch("--frozen", options.frozen);
        self.values("-Z", &options.unstable);
    }

    fn push(&mut self, word: impl AsRef<OsStr>) {
        self.0.push(word.as_ref().to_owned());
    }

    fn switch(&mut self, flag: &str, is_set: bool) {
        if is_set {
            self.push(flag);
        }
    }

    fn values(&mut self, flag: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        for value in values {
            self.push(flag);
            self.push(value);
        }
    }

    fn exactly<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) {
        self.push("--exact");
        self.filters(names);
    }

    fn filters<'n>(&mut self, filters: impl IntoIterator<Item = &'n str>) {
        for filter in filters {
            let prefix = if filter.starts_with('-') { "--match=" } else { "" };
            self.push(format!("{prefix}{filter}"));
        }
    }

    fn after_dashes<'w>(&mut self, words: impl Iterator<Item = &'w str>) {
        let mut words = words.peekable();
        self.switch("--", words.peek().is_some());
        self.0.extend(words.map(OsString::from));
    }

    fn into_line(self) -> String {
        let quoted = |word: &OsString| {
            let word = word.to_string_lossy();
            shlex::Quoter::new().allow_nul(true).quote(&word).unwrap_or_default().into_owned()
        };
        self.0.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }
}

/// The names up to `last`, if they are few enough for a command line that a person reads.
fn few_up_to<'n>(batch: impl Iterator<Item = &'n str>, last: &str) -> Option<Vec<&'n str>> {
    let mut names = Vec::new();
    let mut bytes = 0;
    for name in batch {
        bytes += name.len() + 1;
        if bytes > MAX_INLINE_BYTES {
            break;
        }
        names.push(name);
        if name == last {
            return Some(names);
        }
    }
    None
}

/// The file is named after its content, so no other run can give the name another meaning.
fn write_names<'n>(directory: &Path, names: impl Iterator<Item = &'n str>) -> io::Result<PathBuf> {
    let text: String = names.flat_map(|name| [name, "\n"]).collect();
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let path = directory.join(format!("batch-{:016x}.txt", hasher.finish()));

    fs::create_dir_all(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(path)
}

fn remove_old_lists(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let is_a_list = entry.file_name().to_string_lossy().starts_with("batch-");
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_a_list && age().is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
