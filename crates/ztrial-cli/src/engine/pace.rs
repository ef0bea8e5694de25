//! How many processes run at once. Under `-j auto` that follows how many threads want a core.

use std::num::NonZeroUsize;

/// Bounds the memory, ports and connections that waiting tests hold.
const MOST_FOR_EACH_CORE: usize = 16;
const MOST: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// `-j N`, or the cores.
    pub(crate) base: usize,
    pub(super) most: usize,
    pub(super) now: usize,
    last_busy: usize,
}

impl Pace {
    pub(crate) fn fixed(jobs: NonZeroUsize) -> Self {
        let jobs = jobs.get();
        Self { base: jobs, most: jobs, now: jobs, last_busy: jobs }
    }

    pub(crate) fn auto(cores: NonZeroUsize) -> Self {
        let most = (cores.get() * MOST_FOR_EACH_CORE).min(MOST).max(cores.get());
        Self { most, ..Self::fixed(cores) }
    }

    pub(crate) fn is_auto(self) -> bool {
        self.most > self.base
    }

    /// Takes a count of the threads that are running or ready to. Only two counts in a row that
    /// agree change anything, since a process also rests for a moment as it starts and ends.
    pub(super) fn adjust(&mut self, busy: usize, running_jobs: usize) {
        let last = std::mem::replace(&mut self.last_busy, busy);
        let (idle, excess) =
            (self.base.saturating_sub(busy.max(last)), busy.min(last).saturating_sub(self.base));
        if excess > 0 {
            self.now = self.now.min(running_jobs).saturating_sub(excess).max(self.base);
        } else if running_jobs >= self.now {
            self.now = (self.now + idle).min(self.most);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_widens_while_tests_wait_and_narrows_when_they_compute() {
        let mut pace = Pace::auto(NonZeroUsize::new(2).unwrap());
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
}
