//! Runs one process under a time limit, and leaves nothing of it behind.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::Pid;

use super::child::{self, Group, LEAK_POLL};
use super::descriptors;
use super::guardian::{Guardian, Ward};
use super::log::announce;
use super::output::{Output, OutputRoute};
use super::remnant::Remnant;
use super::scratch::Scratch;
use super::stop::Stop;
use super::table::{self, Census, RUN_VARIABLE, SUITE_VARIABLE};
use super::trace::{Hook, Trace};
use super::watch::{LONGEST_GAP, TICK, Watch, watch};
use crate::model::{Ending, Leak, locked};

/// How long a child that is already on its way out may outlive its parent, unless settings say.
const LEAK_TIMEOUT: Duration = Duration::from_millis(100);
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
    pub(crate) parting: Parting<'a>,
}

/// How a process is ended, and what becomes of those that it leaves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Parting<'a> {
    /// The time between SIGTERM and SIGKILL.
    pub(crate) grace: Option<Duration>,
    pub(crate) leak_timeout: Option<Duration>,
    /// Gets the names of its leaks, if a verdict depends on them.
    pub(crate) leaks: Option<&'a RefCell<Vec<String>>>,
    /// The test that its leaks are blamed on, if it runs only one.
    pub(crate) only_test: Option<&'a str>,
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
        // A mark of its own finds the leaks that leave its group. Otherwise those wait for the end.
        let own_mark = order.parting.leaks.map(|_| self.new_mark());
        let mark = own_mark.as_deref().unwrap_or(&self.mark);
        let (mut group, mut output) = match self.start(&mut order, mark, stop) {
            Ok(started) => started,
            Err(ending) => return ending,
        };
        let Parting { grace, leak_timeout, leaks, only_test } = order.parting;
        let ending = watch(&mut group, &mut output, order.limit, grace, stop, watcher)
            .unwrap_or_else(unwatchable);
        drop(output);

        let group_id = group.id().as_raw_pid();
        self.aftermath().ended_groups.insert(group_id);
        if !matches!(ending, Ending::Exited(_) | Ending::Signalled(_)) {
            return ending;
        }
        let deadline = Instant::now() + leak_timeout.unwrap_or(LEAK_TIMEOUT);
        let mut leaked = group.end_leaked(deadline, stop);
        if let Some(leaks) = leaks {
            while self.census.has_marked(mark) && Instant::now() < deadline && !stop.is_cancelled()
            {
                sleep(LEAK_POLL);
            }
            let escaped = self.census.end_marked(mark, &HashSet::from([group_id]));
            leaked.extend(escaped.into_iter().map(|leak| leak.program));
            leaks.replace(leaked.clone());
        }
        let leak = |program| Leak {
            suite: order.suite.to_owned(),
            program,
            test: only_test.map(str::to_owned),
        };
        self.aftermath().leaks.extend(leaked.into_iter().map(leak));
        ending
    }

    /// The same for a script, which may leave a server running. That lives until the remnant is
    /// dropped.
    pub(crate) fn supervise_script(
        &self,
        mut order: Order<'_>,
        stop: &Stop,
        watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> (Ending, Option<Remnant<'_>>) {
        let mark = self.new_mark();
        let (mut group, mut output) = match self.start(&mut order, &mark, stop) {
            Ok(started) => started,
            Err(ending) => return (ending, None),
        };
        let ending =
            watch(&mut group, &mut output, order.limit, order.parting.grace, stop, watcher)
                .unwrap_or_else(unwatchable);
        let has_ended_by_itself = matches!(ending, Ending::Exited(_) | Ending::Signalled(_));
        let group = has_ended_by_itself.then_some(group).and_then(Group::if_any_is_left);
        (ending, Some(Remnant::new(group, output, mark, &self.census)))
    }

    /// Runs a debugger. It gets the terminal and Ctrl-C, and has no time limit.
    pub(crate) fn attend(&self, mut command: Command, suite: &str, stop: &Stop) -> Ending {
        command.env(RUN_VARIABLE, &self.mark).env(SUITE_VARIABLE, suite).stdin(Stdio::inherit());
        announce(&command, &format!("debug a test of {suite}"));
        stop.ignoring_interrupts(|| {
            let mut debugger = match command.spawn() {
                Ok(debugger) => debugger,
                Err(error) => return unrunnable(&command, &error),
            };
            let id = Pid::from_child(&debugger);
            self.guardian.guard(Ward::Tree(id));
            let ending = wait_for_debugger(&mut debugger, stop);
            self.guardian.release(id);
            ending
        })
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

    /// A mark below the run's.
    fn new_mark(&self) -> PathBuf {
        self.mark.join(self.scratch.name("process").file_name().unwrap_or_default())
    }

    fn start(
        &self,
        order: &mut Order<'_>,
        mark: &Path,
        stop: &Stop,
    ) -> Result<(Group<'a>, Output), Ending> {
        order.command.env(RUN_VARIABLE, mark).env(SUITE_VARIABLE, order.suite);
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
                return Err(unrunnable(&order.command, &error));
            }
            if first_try.elapsed() >= SHORTAGE_PATIENCE {
                return Err(Ending::MachineTrouble(error.to_string()));
            }
            sleep(first_try.elapsed().clamp(TICK, LONGEST_GAP));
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

fn wait_for_debugger(debugger: &mut Child, stop: &Stop) -> Ending {
    loop {
        match debugger.try_wait() {
            Ok(Some(status)) if status.signal() == Some(libc::SIGINT) => {
                // This debugger has no use for Ctrl-C, so that was meant for the run.
                stop.abandon();
                return Ending::Stopped;
            }
            Ok(Some(status)) => return child::ending_of(status),
            Err(error) => return unwatchable(error),
            Ok(None) if stop.is_cancelled() => {
                table::kill_tree(Pid::from_child(debugger));
                return debugger.wait().map_or_else(unwatchable, |_| Ending::Stopped);
            }
            Ok(None) => sleep(TICK),
        }
    }
}

fn unrunnable(command: &Command, error: &io::Error) -> Ending {
    Ending::Unrunnable(format!("{}: {error}", command.get_program().display()))
}

fn unwatchable(error: io::Error) -> Ending {
    Ending::MachineTrouble(format!("it could not be watched: {error}"))
}

/// Whether the machine is short of something that another process may soon give back.
fn is_shortage(error: &io::Error) -> bool {
    let shortages = [Errno::MFILE, Errno::NFILE, Errno::AGAIN, Errno::NOMEM, Errno::NOSPC];
    Errno::from_io_error(error).is_some_and(|errno| shortages.contains(&errno))
}
