//! The settings that a run and an override have in common, beside limits and retries.

use std::num::NonZeroUsize;
use std::time::Duration;

/// A longer wait between two attempts is of no use, and could overflow the clock.
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How tests are scheduled, ended and shown. What is `None` is left to a lower rank.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Handling {
    /// When a test that is still running gets its first [`Event::Slow`](crate::Event::Slow). The
    /// default is 30 seconds.
    pub slow_after: Option<Duration>,
    /// The time between SIGTERM and SIGKILL. By default a test that times out is killed at once,
    /// and one that is cancelled after a second.
    pub grace_period: Option<Duration>,
    /// The wait before each retry. By default there is none.
    pub retry_delay: Option<RetryDelay>,
    /// How many of the run's jobs a test counts as. The default is one.
    pub threads: Option<Threads>,
    /// Tests with a higher number start first. The default is 0.
    pub priority: Option<i8>,
    /// Fail a test that leaves a process running. It then gets a process of its own.
    pub fail_leak: Option<bool>,
    /// How long a process may outlive its test without being a leak. The default is 100 ms.
    pub leak_timeout: Option<Duration>,
    /// When a failure's text is to be shown. The default is at once.
    pub failure_output: Option<Timing>,
    /// When the output of a pass is to be shown, if it is kept. The default is at the end.
    pub success_output: Option<Timing>,
}

/// The wait before a retry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RetryDelay {
    /// The wait before the first retry.
    pub first: Duration,
    /// Each later wait is twice the one before.
    pub doubles: bool,
    /// The longest wait. None is over a day.
    pub longest: Option<Duration>,
    /// Each wait is shortened at random, by up to a half.
    pub jitter: bool,
}

/// How much of the machine a test takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Threads {
    /// This many of the run's jobs, and of its group's places.
    Count(NonZeroUsize),
    /// Nothing else runs meanwhile.
    All,
}

/// When a person is to see a test's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// As the test ends, through [`Event::Showing`](crate::Event::Showing).
    Immediate,
    /// When the run ends.
    Final,
    /// At both times.
    ImmediateAndFinal,
    /// Not at all.
    Never,
}

impl Handling {
    /// These settings, and those of `lower` where these have none.
    pub(crate) fn or(self, lower: Self) -> Self {
        Self {
            slow_after: self.slow_after.or(lower.slow_after),
            grace_period: self.grace_period.or(lower.grace_period),
            retry_delay: self.retry_delay.or(lower.retry_delay),
            threads: self.threads.or(lower.threads),
            priority: self.priority.or(lower.priority),
            fail_leak: self.fail_leak.or(lower.fail_leak),
            leak_timeout: self.leak_timeout.or(lower.leak_timeout),
            failure_output: self.failure_output.or(lower.failure_output),
            success_output: self.success_output.or(lower.success_output),
        }
    }

    pub(crate) fn slow_after(&self) -> Duration {
        self.slow_after.unwrap_or(Duration::from_secs(30))
    }

    pub(crate) fn threads(&self) -> Threads {
        self.threads.unwrap_or(Threads::Count(NonZeroUsize::MIN))
    }

    pub(crate) fn priority(&self) -> i8 {
        self.priority.unwrap_or(0)
    }

    pub(crate) fn fails_on_leak(&self) -> bool {
        self.fail_leak == Some(true)
    }

    pub(crate) fn delays_retries(&self) -> bool {
        self.retry_delay.is_some_and(|delay| !delay.first.is_zero())
    }

    pub(crate) fn timing(&self, is_green: bool) -> Timing {
        if is_green {
            self.success_output.unwrap_or(Timing::Final)
        } else {
            self.failure_output.unwrap_or(Timing::Immediate)
        }
    }
}

impl RetryDelay {
    /// The wait after this many attempts. `chance` is from 0 to 1.
    pub(crate) fn after(self, attempts: u32, chance: f64) -> Duration {
        let doublings = if self.doubles { attempts.saturating_sub(1) } else { 0 };
        let grown = self.first.saturating_mul(2_u32.saturating_pow(doublings));
        let full = grown.min(self.longest.unwrap_or(LONGEST_DELAY)).min(LONGEST_DELAY);
        if self.jitter { full.mul_f64(1.0 - chance / 2.0) } else { full }
    }
}

impl Timing {
    pub(crate) fn is_immediate(self) -> bool {
        matches!(self, Self::Immediate | Self::ImmediateAndFinal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_doubles_up_to_its_limit_and_jitter_takes_at_most_half() {
        let seconds = |delay: RetryDelay, chance| {
            [1, 2, 3, 100].map(|attempts| delay.after(attempts, chance).as_secs())
        };
        let fixed = RetryDelay { first: Duration::from_secs(4), ..RetryDelay::default() };
        let doubling = RetryDelay { doubles: true, ..fixed };
        let limited = RetryDelay { longest: Some(Duration::from_secs(10)), ..doubling };
        assert_eq!(seconds(fixed, 1.0), [4, 4, 4, 4]);
        assert_eq!(seconds(doubling, 1.0), [4, 8, 16, 86_400]);
        assert_eq!(seconds(limited, 1.0), [4, 8, 10, 10]);
        assert_eq!(seconds(RetryDelay { jitter: true, ..limited }, 1.0), [2, 4, 5, 5]);
        assert_eq!(seconds(RetryDelay { jitter: true, ..limited }, 0.0), [4, 8, 10, 10]);
    }
}
