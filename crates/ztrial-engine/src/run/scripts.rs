//! Runs the set-up scripts that a plan's tests need, and afterwards their teardowns.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ztrial_schema::{Activity, TestResult};

use super::provisions::{Provision, Variables, parse_variables};
use super::timeline::Timeline;
use crate::build::is_about_the_package;
use crate::harness::{Capture, Launcher};
use crate::model::{Attempt, Ending, Event, Invocation, Plan, ProgramBase, Row, Setup, locked};
use crate::process::{self, Order, OutputRoute, Parting, Remnant, ScratchFile, Stop};

/// Both name the file for the tests' variables. Scripts that were written for nextest use the second.
const FILE_VARIABLES: [&str; 2] = ["ZTRIAL_ENV", "NEXTEST_ENV"];
const NEXTESTS_ROOT_VARIABLE: &str = "NEXTEST_WORKSPACE_ROOT";
/// Cargo sets these for one target.
const TARGET_VARIABLES: [&str; 3] = ["OUT_DIR", "CARGO_CRATE_NAME", "CARGO_PRIMARY_PACKAGE"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A script that times out gets this long to clean up, unless the run has a grace period.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Scripts<'a> {
    plan: &'a Plan,
    launcher: Launcher<'a>,
    timeline: &'a Mutex<Timeline>,
    /// One for each of the options' scripts.
    pub(super) provisions: Vec<Provision>,
    started: Vec<Started<'a>>,
    /// What all the scripts so far have written. Later ones get it too.
    written: Variables,
}

struct Started<'a> {
    setup: &'a Setup,
    file: ScratchFile,
    remnant: Option<Remnant<'a>>,
}

/// A command that has ended.
struct Ran<'a> {
    ending: Ending,
    output: String,
    duration: Duration,
    remnant: Option<Remnant<'a>>,
}

impl<'a> Scripts<'a> {
    /// Runs them one after another. One that fails does not keep the others from running.
    pub(super) fn set_up(
        plan: &'a Plan,
        launcher: Launcher<'a>,
        timeline: &'a Mutex<Timeline>,
        observer: &mut dyn FnMut(Event),
    ) -> Self {
        let to_run = plan.selected().filter(|&test| !plan.will_ignore(test));
        let needed: BTreeSet<&usize> =
            to_run.flat_map(|test| &plan[test].settings.setups).collect();
        let mut scripts = Self {
            plan,
            launcher,
            timeline,
            provisions: Vec::new(),
            started: Vec::new(),
            written: Vec::new(),
        };
        for (place, setup) in plan.policy.options.setups.iter().enumerate() {
            let provision = if needed.contains(&place) && !launcher.stop.is_cancelled() {
                observer(Event::SettingUp(setup.name.clone()));
                let began = Instant::now();
                let provision = scripts.run_setup(setup, observer);
                locked(timeline).add_script(Activity::SetUp, &setup.name, began);
                provision
            } else {
                Provision::NotRun
            };
            if let Provision::Failed(fault) = &provision {
                observer(Event::SetupFailed(Box::new(fault.result.clone())));
            }
            scripts.provisions.push(provision);
        }
        scripts
    }

    pub(super) fn failures(&self) -> Vec<TestResult> {
        let fault_of = |provision: &Provision| match provision {
            Provision::Failed(fault) => Some(fault.result.clone()),
            _ => None,
        };
        self.provisions.iter().filter_map(fault_of).collect()
    }

    /// Undoes each script that was started, the last one first. A teardown that fails gets a row.
    pub(super) fn tear_down(mut self, observer: &mut dyn FnMut(Event)) -> Vec<Row> {
        let stop = self.launcher.stop.for_cleaning_up();
        let mut rows = Vec::new();
        while let Some(Started { setup, file, remnant }) = self.started.pop() {
            if !setup.teardown.is_empty() {
                observer(Event::TearingDown(setup.name.clone()));
                let title = format!("teardown `{}`", setup.name);
                let command = self.command(setup, &setup.teardown, file.path());
                let began = Instant::now();
                let ran = self.run(setup, &title, command, &stop, observer);
                locked(self.timeline).add_script(Activity::Teardown, &setup.name, began);
                if !ran.ending.is_success() {
                    let fault = Attempt::script_fault(&title, &ran.ending, ran.output);
                    let row = Row::new(fault.lasting(ran.duration));
                    row.announce(observer);
                    rows.push(row);
                }
            }
            drop(remnant);
        }
        rows
    }

    fn run_setup(&mut self, setup: &'a Setup, observer: &mut dyn FnMut(Event)) -> Provision {
        let title = format!("set-up `{}`", setup.name);
        let scratch = self.launcher.supervisor.scratch();
        let file = match scratch.write("variables", b"") {
            Ok(file) => file,
            Err(error) => {
                let trouble = Ending::MachineTrouble(scratch.explain(&error));
                return Provision::Failed(Box::new(Attempt::script_fault(
                    &title,
                    &trouble,
                    String::new(),
                )));
            }
        };
        let command = self.command(setup, &setup.command, file.path());
        let Ran { ending, output, duration, remnant } =
            self.run(setup, &title, command, self.launcher.stop, observer);

        // Even a script that failed may have written what its teardown needs.
        let variables = read_variables(&file);
        self.written.extend(variables.iter().flatten().cloned());
        if remnant.is_some() {
            self.started.push(Started { setup, file, remnant });
        }
        let fault = match (&ending, variables) {
            (Ending::Stopped, _) => return Provision::NotRun,
            (&Ending::SUCCESS, Ok(variables)) => return Provision::Ready(variables),
            (&Ending::SUCCESS, Err(mistake)) => Attempt::script_mistake(&title, &mistake, output),
            _ => Attempt::script_fault(&title, &ending, output),
        };
        Provision::Failed(Box::new(fault.lasting(duration)))
    }

    /// `words` are not empty.
    fn command(&self, setup: &Setup, words: &[String], file: &Path) -> Command {
        let workspace = &self.plan.workspace;
        let built = workspace.unpacked_directory.as_ref().unwrap_or(&workspace.target_directory);
        let program = words.first().map_or("", String::as_str);
        let program = match setup.base {
            ProgramBase::Target => built.join(program),
            ProgramBase::Workspace if program.contains('/') => workspace.root.join(program),
            // A bare name is looked for on the path.
            ProgramBase::Workspace => program.into(),
        };
        let mut command = process::command_for(&Invocation {
            program: program.into(),
            args: words.iter().skip(1).map(Into::into).collect(),
            directory: workspace.root.clone(),
            variables: self.cargos_variables(),
        });
        command.stdin(Stdio::null()).env(NEXTESTS_ROOT_VARIABLE, &workspace.root);
        command.envs(self.written.iter().cloned()).envs(&setup.variables);
        command.envs(FILE_VARIABLES.map(|name| (name, file)));
        command
    }

    /// Those that Cargo gives the tests, such as its `[env]`. A script that calls Cargo would have
    /// it build again if it got those of some package too.
    fn cargos_variables(&self) -> BTreeMap<OsString, Option<OsString>> {
        let first = self.plan.suites.first().map(|suite| &suite.target.invocation);
        let mut variables = first.map(|first| first.variables.clone()).unwrap_or_default();
        variables.retain(|name, _| {
            !is_about_the_package(name) && !TARGET_VARIABLES.iter().any(|other| name == other)
        });
        variables
    }

    fn run(
        &self,
        setup: &Setup,
        title: &str,
        command: Command,
        stop: &Stop,
        observer: &mut dyn FnMut(Event),
    ) -> Ran<'a> {
        let policy = &self.plan.policy;
        let grace = policy.options.handling.grace_period.or(Some(GRACE));
        let order = Order {
            command,
            purpose: format!("run the {title}"),
            suite: title,
            limit: policy.script_timeout(setup),
            route: OutputRoute::Pipe,
            trace: None,
            parting: Parting { grace, ..Parting::default() },
        };
        let (mut output, started) = (Capture::default(), Instant::now());
        let mut next_notice = policy.options.handling.slow_after();
        let (ending, remnant) =
            self.launcher.supervisor.supervise_script(order, stop, |bytes, _| {
                output.push(bytes);
                if policy.options.no_capture && !bytes.is_empty() {
                    observer(Event::Output(bytes.to_vec()));
                }
                let elapsed = started.elapsed();
                if elapsed >= next_notice {
                    observer(Event::SlowScript { title: title.to_owned(), elapsed });
                    next_notice = elapsed * 2;
                }
                ControlFlow::Continue(())
            });
        Ran { ending, output: output.into_text(), duration: started.elapsed(), remnant }
    }
}

/// The error completes a sentence about the script.
fn read_variables(file: &ScratchFile) -> Result<Variables, String> {
    let mut bytes = Vec::new();
    match file.read_from(0, MAX_FILE_BYTES + 1, &mut bytes) {
        Err(error) => Err(format!("left $ZTRIAL_ENV unreadable: {error}")),
        Ok(length) if length > MAX_FILE_BYTES => Err("wrote over 1 MiB to $ZTRIAL_ENV".into()),
        Ok(_) => match String::from_utf8(bytes) {
            Ok(text) => parse_variables(&text),
            Err(_) => Err("wrote text to $ZTRIAL_ENV that is not UTF-8".into()),
        },
    }
}
