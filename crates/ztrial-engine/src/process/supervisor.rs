//! Runs one process under a time limit, and leaves nothing of it behind.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::child::{self, Group};
use super::descriptors;
use super::guardian::Guardian;
use super::log::announce;
use super::output::{Chunk, Output, OutputRoute};
use super::scratch::Scratch;
use super::stop::Stop;
use super::table::{Census, RUN_VARIABLE, SUITE_VARIABLE};
use super::trace::{Hook, Trace};
use crate::model::{Ending, Leak, locked};

/// The longest that an exit, a record or a stop goes unnoticed while a process is silent.
const TICK: Duration = Duration::from_millis(20);
const QUICKEST_TICK: Duration = Duration::from_micros(100);
/// A longer gap between two looks means that ztrial was suspended, which is not the test's time.
const LONGEST_GAP: Duration = Duration::from_millis(500);
/// How long a process has to end by itself once it is asked to.
const STOP_GRACE: Duration = Duration::from_secs(1);
/// How long a start waits for the machine to have room for another process.
const SHORTAGE_PATIENCE: Duration = Duration::from_secs(10);

/// What the processes of one listing, or of one run, share.
pub(crate) struct Supervisor<'a> {
    scratch: &'a Scratch,
    guardian: &'a Guardian,
    /// The value of [`RUN_VARIABLE`].
    mark: PathBuf,
    census: Census,
    aftermath: Mutex<Aftermath>,
    /// Where descriptors are scarce, processes take turns to start.
    turnstile: Option<Mutex<()>>,
}

#[derive(Default)]
struct Aftermath {
    leaks: Vec<Leak>,
    ended_groups: HashSet<i32>,
}

/// A process to run.
pub(crate) struct Order<'a> {
    pub(crate) command: Command,
    /// Completes "to ...", for the log.
    pub(crate) purpose: String,
    pub(crate) suite: &'a str,
    pub(crate) limit: Duration,
    pub(crate) route: OutputRoute,
    pub(crate) trace: Option<Arc<Trace>>,
}

/// What a watcher knows of its process, and the clock that it controls.
pub(crate) struct Watch {
    pub(crate) pid: u32,
    /// The process has made its pipe non-blocking, and has printed enough to fill it.
    pub(crate) may_have_refused_output: bool,
    /// The watcher has its own way to make the process stop at a bail.
    pub(crate) outlasts_bail: bool,
    /// The process may be waiting for the watcher, which must therefore be called often.
    pub(crate) is_awaited: bool,
    limit: Duration,
    elapsed: Duration,
}

impl Watch {
    /// Gives the process `limit` from now.
    pub(crate) fn restart(&mut self, limit: Duration) {
        self.limit = limit;
        self.elapsed = Duration::ZERO;
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.elapsed)
    }

    /// How long to wait for output before the next look.
    fn patience(&self) -> Duration {
        let tick = if self.is_awaited { self.elapsed / 16 } else { TICK };
        tick.clamp(QUICKEST_TICK, TICK).min(self.time_left())
    }
}

impl<'a> Supervisor<'a> {
    /// `most_processes` is how many may run at once.
    pub(crate) fn new(
        scratch: &'a Scratch,
        guardian: &'a Guardian,
        most_processes: usize,
        are_traced: bool,
    ) -> Self {
        Self {
            scratch,
            guardian,
            mark: scratch.name("run"),
            census: Census::take(),
            aftermath: Mutex::default(),
            turnstile: (!descriptors::allow_starting(most_processes, are_traced))
                .then(Mutex::default),
        }
    }

    pub(crate) fn scratch(&self) -> &Scratch {
        self.scratch
    }

    /// How many threads of this run's processes want a core. `None` where the system does not tell.
    pub(crate) fn busy_threads(&self) -> Option<usize> {
        self.census.busy_threads()
    }

    /// Runs a process until it ends, its time is up, or the run stops. `watcher` is called once it
    /// has started, then with its output as that comes, and now and then with none.
    pub(crate) fn supervise(
        &self,
        mut order: Order<'_>,
        stop: &Stop,
        watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> Ending {
        let (mut group, output) = match self.start(&mut order, stop) {
            Ok(started) => started,
            Err(ending) => return ending,
        };
        let ending =
            watch(&mut group, output, order.limit, stop, watcher).unwrap_or_else(|error| {
                Ending::MachineTrouble(format!("it could not be watched: {error}"))
            });
        self.aftermath().ended_groups.insert(group.id().as_raw_pid());
        if matches!(ending, Ending::Exited(_) | Ending::Signalled(_)) {
            let leak = |program| Leak { suite: order.suite.to_owned(), program };
            let leaked = group.end_leaked().into_iter().map(leak);
            self.aftermath().leaks.extend(leaked);
        }
        ending
    }

    /// Ends the leaks that left their process group, and returns all leaks.
    pub(crate) fn finish(&self) -> Vec<Leak> {
        let Aftermath { mut leaks, ended_groups } = std::mem::take(&mut *self.aftermath());
        leaks.extend(self.census.end_marked(&self.mark, &ended_groups));
        leaks
    }

    fn aftermath(&self) -> MutexGuard<'_, Aftermath> {
        locked(&self.aftermath)
    }

    fn start(&self, order: &mut Order<'_>, stop: &Stop) -> Result<(Group<'a>, Output), Ending> {
        order.command.env(RUN_VARIABLE, &self.mark).env(SUITE_VARIABLE, order.suite);
        child::detach(&mut order.command);
        let hook = order.trace.as_ref().map(|trace| Hook::attach(trace, &mut order.command));
        let first_try = Instant::now();
        while !stop.is_requested() {
            announce(&order.command, &order.purpose);
            let error = match self.try_to_start(order, hook.as_ref()) {
                Ok(started) => return Ok(started),
                Err(error) => error,
            };
            if !is_shortage(&error) {
                let program = order.command.get_program().display();
                return Err(Ending::Unrunnable(format!("{program}: {error}")));
            }
            if first_try.elapsed() >= SHORTAGE_PATIENCE {
                return Err(Ending::MachineTrouble(error.to_string()));
            }
            std::thread::sleep(first_try.elapsed().clamp(TICK, LONGEST_GAP));
        }
        Err(Ending::Stopped)
    }

    fn try_to_start(
        &self,
        order: &mut Order<'_>,
        hook: Option<&Hook>,
    ) -> io::Result<(Group<'a>, Output)> {
        let _turn = self.turnstile.as_ref().map(Mutex::lock);
        let (mut output, writer) = Output::open(order.route, self.scratch)?;
        let mut spawn = || Group::spawn(&mut order.command, &writer, self.guardian);
        let group = match hook {
            Some(hook) => hook.around(spawn)?,
            None => spawn()?,
        };
        output.watch_flags(writer, group.id());
        Ok((group, output))
    }
}

/// Whether the machine is short of something that another process may soon give back.
fn is_shortage(error: &io::Error) -> bool {
    let shortages = [Errno::MFILE, Errno::NFILE, Errno::AGAIN, Errno::NOMEM, Errno::NOSPC];
    Errno::from_io_error(error).is_some_and(|errno| shortages.contains(&errno))
}

fn watch(
    group: &mut Group<'_>,
    mut output: Output,
    limit: Duration,
    stop: &Stop,
    mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
) -> io::Result<Ending> {
    let mut watch = Watch {
        pid: group.leader_id(),
        may_have_refused_output: false,
        outlasts_bail: false,
        is_awaited: false,
        limit,
        elapsed: Duration::ZERO,
    };
    let mut show = |chunk: Chunk<'_>, watch: &mut Watch| {
        watch.may_have_refused_output = chunk.may_have_refused;
        watcher(chunk.bytes, watch)
    };
    let mut flow = show(Chunk::default(), &mut watch);
    let mut last_look = Instant::now();
    loop {
        if flow.is_break() {
            return wind_down(group, output).map(|()| Ending::Abandoned);
        }
        // The exit is checked first, so that the reads after it are sure to be the last. The end
        // of the output says nothing, since a leaked child keeps the pipe open.
        if let Some(ending) = group.ending()? {
            for _ in 0..output.reads_to_drain()? {
                let _ = show(output.read(Duration::ZERO)?, &mut watch);
            }
            return Ok(ending);
        }
        if stop.is_cancelled() || (stop.has_bailed() && !watch.outlasts_bail) {
            return wind_down(group, output).map(|()| Ending::Stopped);
        }
        if watch.time_left().is_zero() {
            return Ok(Ending::TimedOut(watch.limit));
        }
        let chunk = output.read(watch.patience())?;
        watch.elapsed += last_look.elapsed().min(LONGEST_GAP);
        last_look = Instant::now();
        flow = show(chunk, &mut watch);
    }
}

/// Asks a process to end, and gives it a moment to.
fn wind_down(group: &mut Group<'_>, mut output: Output) -> io::Result<()> {
    group.terminate();
    let asked = Instant::now();
    while group.ending()?.is_none() && asked.elapsed() < STOP_GRACE {
        output.read(TICK)?;
    }
    Ok(())
}
