//! Joins the flags and the configuration into the engine's options. A flag ranks above the file.

use std::collections::HashSet;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;

use ztrial_engine::{
    self as engine, CacheOptions, Handling, HarnessKind, Ignored, RunOptions, Selection, Timing,
};

use crate::config::{
    Backoff, CommandLine, Config, DEFAULT_PROFILE, Doctests, FilePattern, Filter, Harness,
    Isolation, Jobs, MaxFail, NoTests, Override, Platform, ProgramBase, RetryDelay, RunIgnored,
    Setup, TestSettings, When,
};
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
    let configured_ignored = config.run_ignored.filter(|_| !flags.passes_ignored_on());
    let mut selection = Selection::default();
    selection.filters = [names.filters.as_slice(), &flags.matches].concat();
    selection.default_filter = config.name_part.clone();
    selection.expressions = flags.expressions.clone();
    selection.default_expression = config.default_filter.as_ref().map(|filter| filter.0.clone());
    selection.ignore_default_expression = flags.ignore_default_filter;
    selection.allow_empty = no_tests(flags, config) != NoTests::Fail;
    selection.skip = names.skip.clone();
    selection.exact = names.exact;
    selection.names = flags.names_from.as_deref().map(read_names).transpose()?;
    selection.ignored = match flags.run_ignored().or(configured_ignored) {
        Some(RunIgnored::Only) => Ignored::Only,
        Some(RunIgnored::All) => Ignored::Include,
        Some(RunIgnored::Default) | None => Ignored::Skip,
    };
    selection.failed = flags.failed;
    selection.shard = flags.shard;
    selection.no_doctests = flags.no_doc || (config.no_doc && !flags.cargo.doc);
    selection.sources = config.files.as_ref().map(to_patterns);
    selection.source_root = config.root.as_ref().and_then(|root| root.canonicalize().ok());
    selection.harness_args = flags.harness_args();
    Ok(selection)
}

pub(crate) fn no_tests(flags: &SelectionFlags, config: &Config) -> NoTests {
    flags.no_tests.or(config.no_tests).unwrap_or(NoTests::Fail)
}

pub(crate) fn run_options(
    selection: &SelectionFlags,
    flags: &RunFlags,
    config: &Config,
) -> RunOptions {
    let mut options = RunOptions::default();
    let settings = under_flags(TestSettings::from(config), flags);
    options.timeout = settings.timeout_ms.map(|limit| limit.duration());
    options.retries = settings.retries.map(|count| count.get());
    options.fail_flaky = settings.fail_flaky == Some(true);
    options.isolation = settings.isolate.map(isolation);
    options.show_output = keeps_output(settings) == Some(true);
    options.handling = handling(settings);

    options.jobs = flags.harness.jobs.map(jobs);
    options.default_jobs = config.jobs.map(jobs);
    options.max_failures = max_failures(flags, config);
    options.allow_only = if flags.forbid_only { Some(false) } else { config.allow_only };
    options.doctests = selection.doctests.or(config.doctests).map(doctest_mode);
    options.no_capture = flags.harness.no_capture || config.no_capture;
    let uses_cache = flags.cache || (config.cache && !flags.no_cache);
    options.cache = uses_cache.then(|| cache_options(config));

    options.overrides = config.overrides.iter().map(override_of).collect();
    let profile = selection.profile().unwrap_or(DEFAULT_PROFILE);
    options.setups = config.setup.iter().map(|script| setup_of(script, profile)).collect();
    for (name, group) in &config.groups {
        options.groups.insert(name.clone(), group.max_concurrent.0);
    }
    for (suite, &harness) in &config.harnesses {
        options.harnesses.insert(suite.clone(), harness_kind(harness));
    }

    if let Some(debugger) = &flags.debugger {
        options.debugger = words_of(debugger);
        return options;
    }
    options.wrapper =
        flags.wrapper.as_ref().or(config.wrapper.as_ref()).map(words_of).unwrap_or_default();
    let repeat = flags.repeat.or(config.repeat.filter(|_| !flags.diagnose));
    options.repeat = repeat.and_then(|rounds| NonZeroU32::new(rounds.get()));
    options.diagnose = (flags.diagnose || config.diagnose) && repeat.is_none();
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

fn under_flags(configured: TestSettings, flags: &RunFlags) -> TestSettings {
    let asks_for_output =
        flags.harness.show_output || flags.success_output.is_some_and(|when| when != When::Never);
    let configured_success = configured
        .success_output
        .filter(|when| !(flags.harness.show_output && *when == When::Never));
    TestSettings {
        timeout_ms: flags.timeout.or(configured.timeout_ms),
        retries: flags.retries.or(configured.retries),
        fail_flaky: flags.fails_flaky().or(configured.fail_flaky),
        isolate: flags.isolate.or(configured.isolate),
        show_output: asks_for_output.then_some(true).or(configured.show_output),
        failure_output: flags.failure_output.or(configured.failure_output),
        success_output: flags.success_output.or(configured_success),
        ..configured
    }
}

fn max_failures(flags: &RunFlags, config: &Config) -> Option<NonZeroU32> {
    let at_first = |is_asked: bool| is_asked.then_some(MaxFail(Some(NonZeroU32::MIN)));
    let never = flags.no_fail_fast.then_some(MaxFail(None));
    let by_flags = flags.max_fail.or(at_first(flags.harness.bail)).or(never);
    by_flags.or(config.max_fail).or(at_first(config.bail))?.0
}

/// To say when the output of a pass is shown is to ask for it.
fn keeps_output(settings: TestSettings) -> Option<bool> {
    let is_shown = settings.success_output.is_some_and(|when| when != When::Never);
    if is_shown { Some(true) } else { settings.show_output }
}

fn handling(settings: TestSettings) -> Handling {
    let mut handling = Handling::default();
    handling.slow_after = settings.slow_ms.map(|time| time.millis());
    handling.grace_period = settings.grace_period_ms.map(|time| time.millis());
    handling.retry_delay = settings.retry_delay.map(retry_delay);
    handling.threads = settings.threads.map(|threads| threads.0);
    handling.priority = settings.priority.map(|priority| priority.0);
    handling.fail_leak = settings.fail_leak;
    handling.leak_timeout = settings.leak_timeout_ms.map(|time| time.millis());
    handling.failure_output = settings.failure_output.map(timing);
    handling.success_output = settings.success_output.map(timing);
    handling
}

fn override_of(configured: &Override) -> engine::Override {
    let mut entry = engine::Override::default();
    entry.names.extend(configured.name.iter().map(|name| name.to_pattern()));
    entry.names.extend(configured.name_part.iter().map(|part| part.to_pattern()));
    entry.suite = configured.suite.as_ref().map(|suite| suite.to_pattern());
    entry.filter = configured.filter.as_ref().map(|filter| filter.0.clone());
    entry.platform = configured.platform.as_ref().map(|it| it.0.clone()).unwrap_or_default();
    entry.default_expression = configured.default_filter.as_ref().map(|filter| filter.0.clone());

    let settings = TestSettings::from(configured);
    entry.timeout = settings.timeout_ms.map(|limit| limit.duration());
    entry.retries = settings.retries.map(|count| count.get());
    entry.fail_flaky = settings.fail_flaky;
    entry.isolation = settings.isolate.map(isolation);
    entry.show_output = keeps_output(settings);
    entry.handling = handling(settings);
    entry.group = configured.group.clone();
    entry.cache = configured.cache;
    entry.inputs = configured.inputs.iter().map(|input| input.to_pattern()).collect();
    entry
}

fn setup_of(configured: &Setup, profile: &str) -> engine::Setup {
    let mut setup = engine::Setup::new(&configured.name, configured.command.0.clone());
    setup.teardown = configured.teardown.clone().map(|command| command.0).unwrap_or_default();
    setup.base = match configured.relative_to {
        ProgramBase::Workspace => engine::ProgramBase::Workspace,
        ProgramBase::Target => engine::ProgramBase::Target,
    };
    setup.needs.push(need_of(configured.filter.as_ref(), configured.platform.as_ref()));
    for also in &configured.also_for {
        setup.needs.push(need_of(also.filter.as_ref(), also.platform.as_ref()));
    }
    setup.timeout = configured.timeout_ms.map(|limit| limit.duration());
    // Scripts that were written for nextest use the second.
    for name in ["ZTRIAL_PROFILE", "NEXTEST_PROFILE"] {
        setup.variables.insert(name.to_owned(), profile.to_owned());
    }
    setup.variables.extend(configured.env.clone());
    setup
}

fn need_of(filter: Option<&Filter>, platform: Option<&Platform>) -> engine::Need {
    let mut need = engine::Need::default();
    need.filter = filter.map(|filter| filter.0.clone());
    need.platform = platform.map(|platform| platform.0.clone()).unwrap_or_default();
    need
}

/// A test runs in its package's directory, where a relative path would mean another.
fn words_of(command: &CommandLine) -> Vec<OsString> {
    let mut words: Vec<OsString> = command.0.iter().map(OsString::from).collect();
    if command.0[0].contains('/')
        && let Ok(program) = std::path::absolute(&words[0])
    {
        words[0] = program.into();
    }
    words
}

fn retry_delay(configured: RetryDelay) -> engine::RetryDelay {
    let mut delay = engine::RetryDelay::default();
    delay.first = configured.ms.millis();
    delay.doubles = configured.backoff == Backoff::Exponential;
    delay.longest = configured.max_ms.map(|time| time.millis());
    delay.jitter = configured.jitter;
    delay
}

fn timing(when: When) -> Timing {
    match when {
        When::Immediate => Timing::Immediate,
        When::Final => Timing::Final,
        When::ImmediateFinal => Timing::ImmediateAndFinal,
        When::Never => Timing::Never,
    }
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
