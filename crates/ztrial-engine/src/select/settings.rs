//! Ranks the sources of each test's settings: an override, the run's options, the default.

use std::collections::HashMap;
use std::sync::Arc;

use super::condition::Scope;
use super::shortlist::Shortlist;
use crate::model::{GroupId, Handling, Isolation, Override, Policy, RunOptions, Settings, Target};

/// The overrides and the scripts that may apply to one target's tests.
pub(super) struct SuiteSettings<'a> {
    policy: &'a Policy,
    target: &'a Target,
    overrides: Shortlist<'a>,
    setups: Shortlist<'a>,
    known: HashMap<Fitting, Arc<Settings>>,
}

/// The places of those that fit one test.
#[derive(PartialEq, Eq, Hash)]
struct Fitting {
    overrides: Vec<usize>,
    setups: Vec<usize>,
}

impl<'a> SuiteSettings<'a> {
    /// `tests` is how many will be asked about.
    pub(super) fn new(
        policy: &'a Policy,
        target: &'a Target,
        scope: &Scope<'a>,
        tests: usize,
    ) -> Self {
        let overrides = policy.options.overrides.iter().map(|entry| scope.of_override(entry));
        let setups = policy.options.setups.iter().map(|setup| scope.of_setup(setup));
        Self {
            policy,
            target,
            overrides: Shortlist::new(overrides, tests),
            setups: Shortlist::new(setups, tests),
            known: HashMap::new(),
        }
    }

    pub(super) fn of(&mut self, name: &str) -> Arc<Settings> {
        let fitting =
            Fitting { overrides: self.overrides.fitting(name), setups: self.setups.fitting(name) };
        let rank = |fitting: &Fitting| Arc::new(ranked(self.policy, self.target, fitting));
        Arc::clone(self.known.entry(fitting).or_insert_with_key(rank))
    }

    /// The places of the overrides that have fitted some test so far.
    pub(super) fn overrides_in_use(&self) -> impl Iterator<Item = usize> {
        self.known.keys().flat_map(|fitting| fitting.overrides.iter().copied())
    }
}

/// What `group(...)` compares.
pub(super) fn group_name<'a>(options: &'a RunOptions, settings: &Settings) -> &'a str {
    let name = settings.group.and_then(|group| options.groups.keys().nth(group.index));
    name.map_or(Override::NO_GROUP, String::as_str)
}

fn ranked(policy: &Policy, target: &Target, fitting: &Fitting) -> Settings {
    let options = &policy.options;
    let overrides = || fitting.overrides.iter().map(|&place| &options.overrides[place]);
    let timeout = overrides().find_map(|entry| entry.timeout);
    let retries = overrides().find_map(|entry| entry.retries);
    let group = overrides().find_map(|entry| entry.group.as_deref());
    let isolation = overrides().find_map(|entry| entry.isolation).or(options.isolation);
    let fails_flaky = overrides().find_map(|entry| entry.fail_flaky).unwrap_or(options.fail_flaky);
    let handlings = overrides().map(|entry| entry.handling).chain([options.handling]);
    let handling = handlings.fold(Handling::default(), Handling::or);
    let declares_inputs = |&place: &usize| !options.overrides[place].inputs.is_empty();
    Settings {
        timeout: timeout.unwrap_or(policy.test_timeout()),
        retries: retries.or(options.retries).unwrap_or(0),
        // A retry must not hide a failure from the rate that a repeated run reports.
        fails_flaky: fails_flaky || options.repeat.is_some(),
        isolation,
        needs_own_process: isolation == Some(Isolation::Test),
        needs_whole_package: match isolation {
            // Cargo runs one binary at a time.
            Some(Isolation::Binary | Isolation::None) => true,
            Some(Isolation::Batch) => false,
            Some(Isolation::Test) | None => target.has_static_locks,
        },
        needs_whole_binary: isolation == Some(Isolation::None),
        group: group.and_then(|name| group_id(options, name)),
        overridden_timeout: timeout,
        overridden_retries: retries,
        is_never_kept: overrides().find_map(|entry| entry.cache) == Some(false),
        keeps_output: overrides()
            .find_map(|entry| entry.show_output)
            .unwrap_or(options.show_output),
        handling,
        declaring_overrides: fitting.overrides.iter().copied().filter(declares_inputs).collect(),
        setups: fitting.setups.clone(),
    }
}

fn group_id(options: &RunOptions, name: &str) -> Option<GroupId> {
    let index = options.groups.keys().position(|known| known == name)?;
    Some(GroupId { index, max_concurrent: *options.groups.get(name)? })
}
