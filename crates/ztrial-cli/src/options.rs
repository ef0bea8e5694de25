//! Joins the flags and the configuration into the engine's options. A flag ranks above the file.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::Path;

use ztrial_engine::{self as engine, CacheOptions, HarnessKind, RunOptions, Selection};

use crate::config::{Config, Doctests, FilePattern, Harness, Isolation, Jobs, Override};
use crate::error::Fault;
use crate::flags::{RunFlags, SelectionFlags};
use crate::input;

/// Room for a million long names.
const MAX_NAMES_MEBIBYTES: u64 = 256;
const CACHE_VARIABLE: &str = "ZTRIAL_CACHE_DIR";

pub(crate) fn selection(flags: &SelectionFlags, config: &Config) -> Result<Selection, Fault> {
    let names = &flags.names;
    let to_patterns =
        |files: &Vec<FilePattern>| files.iter().map(FilePattern::to_pattern).collect();
    let mut selection = Selection::default();
    selection.filters = [names.filters.as_slice(), &flags.matches].concat();
    selection.default_filter = config.name_part.clone();
    selection.skip = names.skip.clone();
    selection.exact = names.exact;
    selection.names = flags.names_from.as_deref().map(read_names).transpose()?;
    selection.ignored = names.ignored_mode();
    selection.failed = flags.failed;
    selection.shard = flags.shard;
    selection.no_doctests = flags.no_doc;
    selection.sources = config.files.as_ref().map(to_patterns);
    selection.source_root = config.root.as_ref().and_then(|root| root.canonicalize().ok());
    selection.harness_args = flags.harness_args();
    Ok(selection)
}

pub(crate) fn run_options(
    selection: &SelectionFlags,
    flags: &RunFlags,
    config: &Config,
) -> RunOptions {
    let mut options = RunOptions::default();
    options.jobs = flags.harness.jobs.map(jobs);
    options.default_jobs = config.jobs.map(jobs);
    options.timeout = flags.timeout.or(config.timeout_ms).map(|limit| limit.millis());
    options.retries = flags.retries.or(config.retries).map(|count| count.get());
    options.fail_flaky = flags.fail_flaky || config.fail_flaky;
    options.bail = flags.harness.bail || (config.bail && !flags.no_fail_fast);
    options.allow_only = if flags.forbid_only { Some(false) } else { config.allow_only };
    options.isolation = flags.isolate.or(config.isolate).map(isolation);
    options.doctests = selection.doctests.or(config.doctests).map(doctest_mode);
    options.overrides = config.overrides.iter().map(override_of).collect();
    for (name, group) in &config.groups {
        options.groups.insert(name.clone(), group.max_concurrent);
    }
    for (suite, &harness) in &config.harnesses {
        options.harnesses.insert(suite.clone(), harness_kind(harness));
    }
    options.no_capture = flags.harness.no_capture;
    options.show_output = flags.harness.show_output;
    options.repeat = flags.repeat.and_then(|rounds| NonZeroU32::new(rounds.get()));
    options.diagnose = flags.diagnose;
    let uses_cache = flags.cache || (config.cache && !flags.no_cache);
    options.cache = uses_cache.then(|| cache_options(config));
    options
}

pub(crate) fn cache_options(config: &Config) -> CacheOptions {
    let mut options = CacheOptions::default();
    // An empty value has no absolute form, and so counts as none.
    let directory = std::env::var_os(CACHE_VARIABLE).map(std::path::absolute);
    options.directory = directory.and_then(Result::ok);
    options.ignored_variables = config.cache_ignore_env.iter().map(|it| it.to_pattern()).collect();
    options
}

fn override_of(configured: &Override) -> engine::Override {
    let mut entry = engine::Override::default();
    entry.names.extend(configured.name.iter().map(|name| name.to_pattern()));
    entry.names.extend(configured.name_part.iter().map(|part| part.to_pattern()));
    entry.suite = configured.suite.as_ref().map(|suite| suite.to_pattern());
    entry.timeout = configured.timeout_ms.map(|limit| limit.millis());
    entry.retries = configured.retries.map(|count| count.get());
    entry.isolation = configured.isolate.map(isolation);
    entry.group = configured.group.clone();
    entry.cache = configured.cache;
    entry.inputs = configured.inputs.iter().map(|input| input.to_pattern()).collect();
    entry
}

fn jobs(jobs: Jobs) -> engine::Jobs {
    match jobs {
        Jobs::Count(count) => engine::Jobs::Count(count),
        Jobs::Auto => engine::Jobs::Auto,
    }
}

fn doctest_mode(doctests: Doctests) -> engine::DoctestMode {
    match doctests {
        Doctests::Bundle => engine::DoctestMode::Bundle,
        Doctests::Rustdoc => engine::DoctestMode::Rustdoc,
    }
}

fn isolation(isolation: Isolation) -> engine::Isolation {
    match isolation {
        Isolation::Batch => engine::Isolation::Batch,
        Isolation::Test => engine::Isolation::Test,
        Isolation::Binary => engine::Isolation::Binary,
        Isolation::None => engine::Isolation::None,
    }
}

fn harness_kind(harness: Harness) -> HarnessKind {
    match harness {
        Harness::Libtest => HarnessKind::Libtest,
        Harness::LibtestMimic => HarnessKind::LibtestMimic,
        Harness::Ztrial => HarnessKind::Ztrial,
        Harness::Plain => HarnessKind::Plain,
    }
}

fn read_names(path: &Path) -> Result<HashSet<String>, Fault> {
    let text = input::read_text(path, MAX_NAMES_MEBIBYTES)?;
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}
