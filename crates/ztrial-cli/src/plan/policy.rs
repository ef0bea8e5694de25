//! Ranks the sources of each setting: an override, a flag, the configuration, the default.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::cargo::Target;
use crate::config::{Config, Isolation, Jobs, Override};
use crate::engine::Pace;
use crate::error::Fault;
use crate::flags::RunFlags;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub(crate) struct Policy<'a> {
    pub(crate) flags: &'a RunFlags,
    pub(crate) config: &'a Config,
}

/// How one test is run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
    /// No other test shares its process.
    pub(crate) own_process: bool,
    /// No other process of its package runs meanwhile.
    pub(crate) exclusive: bool,
    pub(crate) group: Option<GroupId>,
    pub(crate) overridden: Overridden,
}

/// The settings that the configuration makes for this very test. In a ztrial suite, only these
/// rank above the test's own code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Overridden {
    pub(crate) timeout: Option<Duration>,
    pub(crate) retries: Option<u32>,
}

/// A group of tests that share a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GroupId {
    index: usize,
    pub(crate) max_concurrent: NonZeroUsize,
}

impl Policy<'_> {
    pub(super) fn settings(&self, target: &Target, name: &str) -> Settings {
        let Self { flags, config } = self;
        let suites = [&*target.suite, Target::without_platform(&target.suite)];
        let applies = |entry: &&Override| suites.iter().any(|suite| entry.applies_to(suite, name));
        let overrides: Vec<&Override> = config.overrides.iter().filter(applies).collect();
        let timeout = overrides.iter().find_map(|entry| entry.timeout_ms);
        let retries = overrides.iter().find_map(|entry| entry.retries);
        let isolation = overrides.iter().find_map(|entry| entry.isolate);
        let isolation = isolation.or(flags.isolate).or(config.isolate);
        let group = overrides.iter().find_map(|entry| entry.group.as_ref()).and_then(|wanted| {
            let (index, (_, group)) =
                config.groups.iter().enumerate().find(|(_, (name, _))| *name == wanted)?;
            Some(GroupId { index, max_concurrent: group.max_concurrent })
        });
        Settings {
            timeout: timeout.map_or(self.timeout(), |timeout| timeout.millis()),
            retries: retries.or(flags.retries).or(config.retries).map_or(0, |count| count.get()),
            own_process: isolation == Some(Isolation::Test),
            exclusive: match isolation {
                Some(Isolation::Binary) => true,
                Some(Isolation::Batch) => false,
                Some(Isolation::Test) | None => target.has_static_locks,
            },
            group,
            overridden: Overridden {
                timeout: timeout.map(|timeout| timeout.millis()),
                retries: retries.map(|count| count.get()),
            },
        }
    }

    /// The run's settings, as the flags of a ztrial suite. It keeps its own for those not given.
    pub(crate) fn suite_args(&self) -> Vec<String> {
        let Self { flags, config } = self;
        let forbid_only = flags.forbid_only.then_some(true).or(config.allow_only.map(|it| !it));
        let args = [
            flags.timeout.or(config.timeout_ms).map(|limit| format!("--timeout={}", limit.get())),
            flags.retries.or(config.retries).map(|count| format!("--retries={}", count.get())),
            flags.harness.jobs.and_then(Jobs::count).map(|jobs| format!("--test-threads={jobs}")),
            forbid_only.map(|forbid| if forbid { "--forbid-only" } else { "--allow-only" }.into()),
            self.bail().then(|| "--bail".into()),
            flags.harness.no_capture.then(|| "--no-capture".into()),
        ];
        args.into_iter().flatten().collect()
    }

    /// The limit of a test that no override names.
    fn timeout(&self) -> Duration {
        self.flags
            .timeout
            .or(self.config.timeout_ms)
            .map_or(DEFAULT_TIMEOUT, |limit| limit.millis())
    }

    /// The limit for a process to start, list its tests or exit. A limit that suits a quick test
    /// is too short for that on a busy machine.
    pub(crate) fn process_timeout(&self) -> Duration {
        self.timeout().max(Duration::from_secs(5))
    }

    /// The limit for rustdoc to compile, which no test's limit says anything about.
    pub(crate) fn compile_timeout(&self) -> Duration {
        DEFAULT_TIMEOUT
    }

    pub(crate) fn bail(&self) -> bool {
        self.flags.harness.bail || (self.config.bail && !self.flags.no_fail_fast)
    }

    pub(crate) fn fail_flaky(&self) -> bool {
        // A retry must not hide a failure from the rate that `--repeat` reports.
        self.flags.fail_flaky || self.config.fail_flaky || self.flags.repeat.is_some()
    }

    /// How many processes run at once.
    pub(crate) fn pace(&self, targets: &[Target]) -> Result<Pace, Fault> {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Ok(match self.jobs(targets)? {
            Some(Jobs::Count(count)) => Pace::fixed(count),
            Some(Jobs::Auto) => Pace::auto(cores()),
            None => Pace::fixed(cores()),
        })
    }

    /// `RUST_TEST_THREADS` is taken from the tests' environment, so that Cargo's `[env]` table counts.
    fn jobs(&self, targets: &[Target]) -> Result<Option<Jobs>, Fault> {
        if let jobs @ Some(_) = self.flags.harness.jobs {
            return Ok(jobs);
        }
        let variable = targets.iter().find_map(|t| t.invocation.variable("RUST_TEST_THREADS"));
        if let Some(value) = variable {
            return value.to_string_lossy().parse().map(|it| Some(Jobs::Count(it))).map_err(|_| {
                Fault::Usage(format!("RUST_TEST_THREADS is {value:?}, not a whole number above 0"))
            });
        }
        if self.flags.harness.no_capture {
            return Ok(Some(Jobs::Count(NonZeroUsize::MIN)));
        }
        Ok(self.config.jobs)
    }
}
