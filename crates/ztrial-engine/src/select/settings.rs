//! Ranks the sources of each test's settings: an override, the run's options, the default.

use crate::model::{GroupId, Isolation, Override, Policy, RunOptions, Settings, Target};

/// The overrides that may apply to one target's tests.
pub(super) struct SuiteSettings<'a> {
    policy: &'a Policy,
    target: &'a Target,
    overrides: Vec<&'a Override>,
}

impl<'a> SuiteSettings<'a> {
    pub(super) fn new(policy: &'a Policy, target: &'a Target) -> Self {
        let fits_the_suite = |entry: &&Override| {
            entry.suite.as_ref().is_none_or(|pattern| {
                pattern.matches(&target.suite) || pattern.matches(target.suite_without_platform())
            })
        };
        let overrides = policy.options.overrides.iter().filter(fits_the_suite).collect();
        Self { policy, target, overrides }
    }

    pub(super) fn of(&self, name: &str) -> Settings {
        let options = &self.policy.options;
        let fits_the_name =
            |entry: &&Override| entry.names.iter().all(|pattern| pattern.matches(name));
        let overrides: Vec<&Override> =
            self.overrides.iter().copied().filter(fits_the_name).collect();

        let timeout = overrides.iter().find_map(|entry| entry.timeout);
        let retries = overrides.iter().find_map(|entry| entry.retries);
        let group = overrides.iter().find_map(|entry| entry.group.as_deref());
        let isolation = overrides.iter().find_map(|entry| entry.isolation).or(options.isolation);
        Settings {
            timeout: timeout.unwrap_or(self.policy.test_timeout()),
            retries: retries.or(options.retries).unwrap_or(0),
            needs_own_process: isolation == Some(Isolation::Test),
            needs_whole_package: match isolation {
                // Cargo runs one binary at a time.
                Some(Isolation::Binary | Isolation::None) => true,
                Some(Isolation::Batch) => false,
                Some(Isolation::Test) | None => self.target.has_static_locks,
            },
            needs_whole_binary: isolation == Some(Isolation::None),
            group: group.and_then(|name| group_id(options, name)),
            overridden_timeout: timeout,
            overridden_retries: retries,
        }
    }
}

fn group_id(options: &RunOptions, name: &str) -> Option<GroupId> {
    let index = options.groups.keys().position(|known| known == name)?;
    Some(GroupId { index, max_concurrent: *options.groups.get(name)? })
}
