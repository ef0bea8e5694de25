//! Settings of one test, or of all in a suite.

use std::time::Duration;

/// Settings of a test or a suite. A test takes each from the nearest suite that sets it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) skip: Option<String>,
    pub(crate) only: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) hook_timeout: Option<Duration>,
    pub(crate) retries: Option<u32>,
    pub(crate) paused_time: bool,
    pub(crate) fail_on_task_panic: Option<bool>,
}

impl Options {
    /// Leaves the test out, as `#[ignore]` does. This wins over [`Self::only`].
    pub fn skip(&mut self) -> &mut Self {
        self.skip_because("declared-skip")
    }

    /// As [`Self::skip`], with a reason, which reports do not hold back.
    pub fn skip_because(&mut self, reason: impl Into<String>) -> &mut Self {
        self.skip = Some(reason.into());
        self
    }

    /// Skips every test that is not marked like this one. It is refused when `CI` is set.
    pub fn only(&mut self) -> &mut Self {
        self.only = true;
        self
    }

    /// Limits each attempt at the test's body. Hooks keep their own limit.
    pub fn timeout(&mut self, limit: Duration) -> &mut Self {
        self.timeout = Some(limit);
        self
    }

    /// Limits each hook of a suite, in place of the run's limit.
    pub fn hook_timeout(&mut self, limit: Duration) -> &mut Self {
        self.hook_timeout = Some(limit);
        self
    }

    /// Runs a failed test up to `count` more times, each with its `before_each` and `after_each`.
    pub fn retries(&mut self, count: u32) -> &mut Self {
        self.retries = Some(count);
        self
    }

    /// Gives each attempt a runtime of its own, whose clock jumps ahead whenever all its tasks
    /// sleep. The timeout still counts real time.
    pub fn paused_time(&mut self) -> &mut Self {
        self.paused_time = true;
        self
    }

    /// Whether the test fails if a tokio task panics while it runs, awaited or not. The task may be
    /// one that a hook has spawned. Tests that run side by side share their tasks, and all fail.
    pub fn fail_on_task_panic(&mut self, fails: bool) -> &mut Self {
        self.fail_on_task_panic = Some(fails);
        self
    }

    pub(crate) fn within(self, outer: &Self) -> Self {
        Self {
            skip: self.skip.or_else(|| outer.skip.clone()),
            only: self.only || outer.only,
            timeout: self.timeout.or(outer.timeout),
            hook_timeout: self.hook_timeout.or(outer.hook_timeout),
            retries: self.retries.or(outer.retries),
            paused_time: self.paused_time || outer.paused_time,
            fail_on_task_panic: self.fail_on_task_panic.or(outer.fail_on_task_panic),
        }
    }
}
