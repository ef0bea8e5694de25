//! How many processes run at once. Under [`Jobs::Auto`] that follows how many threads want a core.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use crate::error::OptionsError;
use crate::model::{Jobs, RunOptions, Target};
use crate::process;

/// These bound the memory, ports and connections that waiting tests hold.
const MOST_FOR_EACH_CORE: usize = 16;
const MOST: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The number that was asked for, or that of the cores.
    pub(crate) base: usize,
    pub(crate) most: usize,
    pub(super) now: usize,
    /// The limit on open files allows fewer processes than `base` would have been.
    pub(crate) is_capped: bool,
    last_busy: usize,
}

impl Pace {
    pub(crate) fn choose<'a>(
        options: &RunOptions,
        targets: impl Iterator<Item = &'a Target>,
    ) -> Result<Self, OptionsError> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let wanted = match wanted_jobs(options, targets)? {
            Some(Jobs::Count(count)) => Self::fixed(count.get()),
            Some(Jobs::Auto) => Self::auto(cores()),
            None => Self::fixed(cores()),
        };
        Ok(wanted.capped(process::most_processes(options.cache.is_some())))
    }

    pub(super) fn fixed(jobs: usize) -> Self {
        Self { base: jobs, most: jobs, now: jobs, is_capped: false, last_busy: jobs }
    }

    fn auto(cores: usize) -> Self {
        Self { most: (cores * MOST_FOR_EACH_CORE).min(MOST).max(cores), ..Self::fixed(cores) }
    }

    fn capped(self, limit: usize) -> Self {
        let base = self.base.min(limit);
        Self { most: self.most.min(limit), is_capped: base < self.base, ..Self::fixed(base) }
    }

    pub(super) fn range(self) -> RangeInclusive<usize> {
        self.base..=self.most
    }

    pub(super) fn is_auto(self) -> bool {
        self.most > self.base
    }

    /// Takes a count of the threads that are running or ready to. Only two counts in a row that
    /// agree change anything, since a process also rests for a moment as it starts and ends.
    pub(super) fn adjust(&mut self, busy: usize, running_jobs: usize) {
        let last_busy = std::mem::replace(&mut self.last_busy, busy);
        let idle_cores = self.base.saturating_sub(busy.max(last_busy));
        let excess_threads = busy.min(last_busy).saturating_sub(self.base);
        if excess_threads > 0 {
            self.now = self.now.min(running_jobs).saturating_sub(excess_threads).max(self.base);
        } else if running_jobs >= self.now {
            self.now = (self.now + idle_cores).min(self.most);
        }
    }
}

fn wanted_jobs<'a>(
    options: &RunOptions,
    mut targets: impl Iterator<Item = &'a Target>,
) -> Result<Option<Jobs>, OptionsError> {
    if options.jobs.is_some() {
        return Ok(options.jobs);
    }
    // It is taken from the tests' environment, so that Cargo's `[env]` table counts.
    let threads_of =
        |target: &Target| process::variable_of(&target.invocation, "RUST_TEST_THREADS");
    if let Some(value) = targets.find_map(threads_of) {
        let text = value.to_string_lossy();
        let count = text.parse().map_err(|_| OptionsError::Threads(text.into_owned()))?;
        return Ok(Some(Jobs::Count(count)));
    }
    Ok(if options.no_capture { Some(Jobs::Count(NonZeroUsize::MIN)) } else { options.default_jobs })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_widens_while_tests_wait_and_narrows_when_they_compute() {
        let mut pace = Pace::auto(2);
        let mut after = |counts: &[usize]| {
            counts.iter().for_each(|&busy| pace.adjust(busy, pace.now));
            pace.now
        };
        assert_eq!(after(&[2, 0, 2, 1, 2]), 2);
        assert_eq!(after(&[0, 0, 0]), 6);
        assert_eq!(after(&[0; 50]), 32);
        assert_eq!(after(&[12, 12]), 22);
        assert_eq!(after(&[22, 22]), 2);
    }

    #[test]
    fn only_a_cap_on_what_was_asked_for_is_worth_a_warning() {
        let facts = |pace: Pace| (pace.range(), pace.is_capped);
        assert_eq!(facts(Pace::fixed(64).capped(10)), (10..=10, true));
        assert_eq!(facts(Pace::auto(2).capped(10)), (2..=10, false));
    }
}
