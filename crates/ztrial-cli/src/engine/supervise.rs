//! Runs one process under a time limit, and leaves nothing of it behind.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::Pace;
use crate::cargo::Target;
use crate::plan::Policy;
use crate::platform::{self, Process, ProcessCensus};

/// The longest that an exit, a log record or a stop goes unnoticed while a process is silent.
const TICK: Duration = Duration::from_millis(20);
/// How long a process has to end by itself once it is asked to.
const STOP_GRACE: Duration = Duration::from_secs(1);
/// These two mark every descendant of a test with its run and its suite.
const RUN_VARIABLE: &str = "ZTRIAL_RUN";
const SUITE_VARIABLE: &str = "ZTRIAL_SUITE";

/// Says that a run should end early.
#[derive(Default)]
pub(crate) struct Stop {
    interrupted: Arc<AtomicBool>,
    bailed: AtomicBool,
}

impl Stop {
    /// A stop that Ctrl-C and its like set off.
    pub(crate) fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        platform::catch_interrupts(&stop.interrupted)?;
        Ok(stop)
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// A stop that the same signals set off.
    pub(crate) fn for_another_run(&self) -> Self {
        Self { interrupted: self.interrupted.clone(), ..Self::default() }
    }

    pub(crate) fn forget_bail(&self) {
        self.bailed.store(false, Ordering::Relaxed);
    }

    pub(super) fn bail(&self) {
        self.bailed.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_bailed(&self) -> bool {
        self.bailed.load(Ordering::Relaxed)
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.is_interrupted() || self.has_bailed()
    }
}

/// How a process came to its end.
#[derive(Debug)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    /// The run was stopped, or the watcher had seen enough.
    Stopped,
    /// It could not be started or watched.
    Failed(io::Error),
}

impl Ending {
    pub(crate) fn is_success(&self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// A process that outlived the test process which started it, and was killed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Leak {
    pub(crate) suite: String,
    pub(crate) program: String,
}

/// What a watcher knows of its process, and the clock that it controls.
pub(crate) struct Watch {
    pub(super) pid: u32,
    /// The watcher has its own way to make the process stop at a bail.
    pub(super) outlasts_bail: bool,
    limit: Duration,
    elapsed: Duration,
}

impl Watch {
    /// Gives the process `limit` from now.
    pub(super) fn restart(&mut self, limit: Duration) {
        (self.limit, self.elapsed) = (limit, Duration::ZERO);
    }

    pub(super) fn left(&self) -> Duration {
        self.limit.saturating_sub(self.elapsed)
    }
}

/// What all the processes of a run share.
pub(crate) struct Context<'a> {
    pub(crate) policy: Policy<'a>,
    pub(crate) pace: Pace,
    pub(crate) stop: &'a Stop,
    /// The libtest flags that select by attribute.
    pub(super) harness_args: Vec<&'static str>,
    scratch: &'a Path,
    pub(super) census: ProcessCensus,
    leaks: Mutex<Vec<Leak>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        policy: Policy<'a>,
        pace: Pace,
        harness_args: Vec<&'static str>,
        scratch: &'a Path,
        stop: &'a Stop,
    ) -> Self {
        let (census, leaks) = (ProcessCensus::take(), Mutex::default());
        Self { policy, pace, stop, harness_args, scratch, census, leaks }
    }

    /// The target's command as Cargo would run it, with no arguments of ours yet.
    pub(crate) fn command(&self, target: &Target) -> Command {
        let mut command = target.invocation.command();
        command.env(RUN_VARIABLE, self.scratch).env(SUITE_VARIABLE, &target.suite);
        command
    }

    pub(crate) fn scratch_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.scratch)
    }

    /// Runs `command` until it exits, its time is up, or the run stops. `watcher` gets the output
    /// as it comes, and is also called now and then with none.
    pub(crate) fn supervise(
        &self,
        target: &Target,
        command: Command,
        limit: Duration,
        watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> Ending {
        if self.stop.is_requested() {
            return Ending::Stopped;
        }
        let watched = Process::spawn(command).and_then(|mut process| {
            let ending = self.watch(&mut process, limit, watcher)?;
            if let Ending::Exited(_) = ending {
                let leak = |program| Leak { suite: target.suite.clone(), program };
                let leaked = process.end_leaked().into_iter().map(leak);
                self.leaks.lock().unwrap_or_else(PoisonError::into_inner).extend(leaked);
            }
            Ok(ending)
        });
        watched.unwrap_or_else(Ending::Failed)
    }

    fn watch(
        &self,
        process: &mut Process,
        limit: Duration,
        mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> io::Result<Ending> {
        let mut watch =
            Watch { pid: process.id(), outlasts_bail: false, limit, elapsed: Duration::ZERO };
        let mut last_seen = Instant::now();
        loop {
            // The exit is checked first, so that the read after it is sure to be the last. The
            // end of the output says nothing: a leaked child keeps the pipe open.
            let exit = process.try_wait()?;
            let left = watch.left();
            let output =
                process.read(if exit.is_some() { Duration::ZERO } else { left.min(TICK) })?;
            // Time during which ztrial itself was suspended is not the test's.
            let gap = std::mem::replace(&mut last_seen, Instant::now()).elapsed();
            watch.elapsed += gap.min(TICK * 25);
            let flow = watcher(output, &mut watch);
            if let Some(status) = exit {
                return Ok(Ending::Exited(status));
            }
            let bailed = self.stop.has_bailed() && !watch.outlasts_bail;
            if flow.is_break() || bailed || self.stop.is_interrupted() {
                process.terminate();
                while process.try_wait()?.is_none() && last_seen.elapsed() < STOP_GRACE {
                    process.read(TICK)?;
                }
                return Ok(Ending::Stopped);
            }
            if watch.elapsed >= watch.limit {
                return Ok(Ending::TimedOut(watch.limit));
            }
        }
    }

    /// Ends the leaks that left their process group, and returns all leaks of the run.
    pub(crate) fn finish(self) -> Vec<Leak> {
        let mut leaks = self.leaks.into_inner().unwrap_or_else(PoisonError::into_inner);
        let escaped =
            self.census.end_marked((RUN_VARIABLE, self.scratch.as_os_str()), SUITE_VARIABLE);
        leaks.extend(escaped.into_iter().map(|(suite, program)| Leak { suite, program }));
        leaks.sort();
        leaks
    }
}
