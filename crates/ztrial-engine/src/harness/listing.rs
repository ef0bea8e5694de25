//! Asks a target for the names of its tests.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::capture::Capture;
use super::launch::Launcher;
use crate::model::{Attempt, Basis, Ending, Extracted, Protocol, Target, WHOLE_PROCESS, Warning};
use crate::process::{Order, OutputRoute, Parting, Trace};

/// Room for a million long names.
const MAX_LISTING_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    Ignored,
}

pub(super) struct Listing {
    pub(super) names: Vec<Arc<str>>,
    pub(super) protocol: Protocol,
    pub(super) fault: Option<Attempt>,
    /// What the harness said, if it refuses to run at all.
    pub(super) refusal: Option<String>,
    /// The doctests of those names, if the engine is to compile them.
    pub(super) extracted: Option<Arc<Extracted>>,
    pub(super) warning: Option<Warning>,
    /// What it rests on, if all of that is known.
    pub(super) basis: Option<Basis>,
}

impl Listing {
    pub(super) fn new(names: Vec<Arc<str>>, protocol: Protocol) -> Self {
        Self {
            names,
            protocol,
            fault: None,
            refusal: None,
            extracted: None,
            warning: None,
            basis: None,
        }
    }
}

pub(super) struct Lister<'a> {
    pub(super) launcher: &'a Launcher<'a>,
    pub(super) target: &'a Target,
    pub(super) scope: Scope,
    traces: RefCell<Vec<Arc<Trace>>>,
}

/// What a process that was asked for a listing did.
pub(super) struct Reply {
    pub(super) ending: Ending,
    pub(super) text: String,
}

impl<'a> Lister<'a> {
    pub(super) fn new(launcher: &'a Launcher<'a>, target: &'a Target, scope: Scope) -> Self {
        Self { launcher, target, scope, traces: RefCell::default() }
    }

    /// What the processes so far have looked at. `None` unless the same would give the same listing.
    pub(super) fn basis(&self) -> Option<Basis> {
        self.launcher.tracer?;
        let span_of = |trace: &Arc<Trace>| {
            let evidence = trace.evidence();
            let complete = evidence.get().filter(|evidence| evidence.obstacles.is_empty())?;
            Some(complete.span(&WHOLE_PROCESS))
        };
        self.traces.borrow().iter().map(span_of).collect::<Option<_>>().map(Basis)
    }

    /// Whether tracing may have changed what one of those processes did.
    pub(super) fn was_disturbed(&self) -> bool {
        self.traces.borrow().iter().any(|trace| trace.disturbance(&WHOLE_PROCESS).is_some())
    }

    /// The flags that ask libtest and its like for this listing.
    pub(super) fn args(&self) -> impl Iterator<Item = &str> {
        let only_ignored = (self.scope == Scope::Ignored).then_some("--ignored");
        let users = self.launcher.policy.harness_args.for_batches();
        ["--list"].into_iter().chain(only_ignored).chain(users)
    }

    pub(super) fn command(&self) -> Command {
        let had_runner = self.target.archived.as_ref().is_some_and(|it| it.had_runner);
        let in_its_place = if had_runner { &self.launcher.policy.options.wrapper[..] } else { &[] };
        let mut command =
            self.launcher.command_for(&self.target.invocation.clone().behind(in_its_place));
        command.args(self.args());
        command
    }

    pub(super) fn ask(&self, command: Command) -> Reply {
        self.ask_within(command, self.launcher.policy.process_timeout())
    }

    pub(super) fn ask_within(&self, command: Command, limit: Duration) -> Reply {
        let suite = &self.target.suite;
        let purpose = match self.scope {
            Scope::All => format!("list the tests of {suite}"),
            Scope::Ignored => format!("list the ignored tests of {suite}"),
        };
        self.ask_to(purpose, command, limit)
    }

    /// `purpose` completes "to ...", for the log.
    pub(super) fn ask_to(&self, purpose: String, command: Command, limit: Duration) -> Reply {
        let suite = &self.target.suite;
        let trace = self.launcher.trace(self.target, None);
        self.traces.borrow_mut().extend(trace.clone());
        let order = Order {
            command,
            purpose,
            suite,
            limit,
            route: OutputRoute::Pipe,
            trace,
            parting: Parting::default(),
        };
        let mut printed = Vec::new();
        let ending = self.launcher.supervise(self.target, order, |bytes, _| {
            printed.extend_from_slice(bytes);
            if printed.len() > MAX_LISTING_BYTES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        Reply { ending, text: String::from_utf8_lossy(&printed).into_owned() }
    }

    /// Asks for a listing with `--logfile`, and returns the log too. It is empty if the harness
    /// refuses the flag, or runs where this machine's files are out of reach.
    pub(super) fn ask_with_log(&self, mut command: Command) -> (Reply, String) {
        let log = self.launcher.scratch().reserve("list");
        command.arg("--logfile").arg(log.path());
        let reply = self.ask(command);
        (reply, std::fs::read_to_string(log.path()).unwrap_or_default())
    }
}

impl Reply {
    /// Whether asking in another way might go better.
    pub(super) fn may_be_refusal(&self) -> bool {
        matches!(self.ending, Ending::Exited(_) | Ending::Signalled(_))
    }

    /// The printed names, if they are as many as libtest says. A binary that exits early says nothing.
    pub(super) fn counted_names(&self) -> Option<Vec<Arc<str>>> {
        let names = printed_names(&self.text);
        (self.stated_count()? == names.len()).then_some(names)
    }

    /// Adds up the lines `N tests, M benchmarks`. rustdoc prints one for each of its harnesses.
    pub(super) fn stated_count(&self) -> Option<usize> {
        self.text.lines().filter_map(count_in).reduce(usize::saturating_add)
    }

    /// `names` is `None` unless the listing is complete.
    pub(super) fn into_listing(self, names: Option<Vec<Arc<str>>>, protocol: Protocol) -> Listing {
        let when = match (&names, &self.ending) {
            (_, Ending::Abandoned) => Some("as its listing was over 256 MiB"),
            (None, _) => Some("before it had listed its tests"),
            (Some(_), ending) if ending.is_success() => None,
            (Some(_), _) => Some("after it listed its tests"),
        };
        let fault = when.map(|when| {
            Attempt::process_fault(&self.ending, when, Capture::text_of(self.text.as_bytes()))
        });
        Listing { fault, ..Listing::new(names.unwrap_or_default(), protocol) }
    }
}

/// The names in the lines `NAME: test`.
pub(super) fn printed_names(text: &str) -> Vec<Arc<str>> {
    let name_in = |line: &str| {
        let (name, kind) = line.rsplit_once(": ")?;
        matches!(kind, "test" | "bench" | "benchmark").then(|| name.into())
    };
    text.lines().filter_map(name_in).collect()
}

fn count_in(line: &str) -> Option<usize> {
    let counts = line.trim_end_matches('s').strip_suffix(" benchmark")?;
    let (tests, benchmarks) = counts.rsplit_once(", ")?;
    let tests = tests.trim_end_matches('s').strip_suffix(" test")?;
    // Other output without a line ending may come first.
    let digits = tests.rsplit(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse::<usize>().ok()?.checked_add(benchmarks.parse().ok()?)
}
