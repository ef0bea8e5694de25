//! Ranks the sources of each test's settings: an override, the run's options, the default.

use crate::model::{GroupId, Isolation, Override, Policy, RunOptions, Settings, Target};

/// The overrides that may apply to one target's tests.
pub(super) struct SuiteSettings<'a> {
    policy: &'a Policy,
    target: &'a Target,
    /// Each with its place among all.
    overrides: Vec<(usize, &'a Override)>,
}

impl<'a> SuiteSettings<'a> {
    pub(super) fn new(policy: &'a Policy, target: &'a Target) -> Self {
        let all = policy.options.overrides.iter().enumerate();
        let overrides = all.filter(|(_, entry)| entry.fits_suite_of(target)).collect();
        Self { policy, target, overrides }
    }

    pub(super) fn of(&self, name: &str) -> Settings {
        let options = &self.policy.options;
        let overrides: Vec<&Override> = self.fitting(name).map(|(_, entry)| entry).collect();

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
            is_never_kept: overrides.iter().find_map(|entry| entry.cache) == Some(false),
        }
    }

    /// The places of the overrides that declare inputs for the test.
    pub(super) fn declaring_overrides(&self, name: &str) -> Vec<usize> {
        let declaring = self.fitting(name).filter(|(_, entry)| !entry.inputs.is_empty());
        declaring.map(|(place, _)| place).collect()
    }

    fn fitting(&self, name: &str) -> impl Iterator<Item = (usize, &'a Override)> {
        let fits = |entry: &Override| entry.names.iter().all(|pattern| pattern.matches(name));
        self.overrides.iter().copied().filter(move |(_, entry)| fits(entry))
    }
}

fn group_id(options: &RunOptions, name: &str) -> Option<GroupId> {
    let index = options.groups.keys().position(|known| known == name)?;
    Some(GroupId { index, max_concurrent: *options.groups.get(name)? })
}
