//! Asks each target for the names of its tests.

use std::ops::ControlFlow;
use std::process::Command;
use std::sync::Mutex;

use ztrial_schema::TestResult;

use super::Protocol;
use crate::cargo::{Harness, Target};
use crate::engine::{Capture, Context, Ending, process_fault, rustdoc_args};

/// Room for a million long names.
const MAX_LISTING_BYTES: usize = 256 << 20;

pub(crate) struct Listing {
    pub(crate) names: Vec<String>,
    pub(crate) protocol: Protocol,
    pub(crate) fault: Option<TestResult>,
    /// `None` if no process was needed.
    ending: Option<Ending>,
}

impl Listing {
    /// What a ztrial suite said when it refused to run at all, as it does for a forbidden `only`.
    pub(crate) fn refusal(&self, target: &Target) -> Option<String> {
        let is_usage = matches!(self.ending, Some(Ending::Exited(it)) if it.code() == Some(2));
        let fault =
            self.fault.as_ref().filter(|_| is_usage && target.harness == Harness::Ztrial)?;
        let (_, message) = fault.output()?.rsplit_once("error: ")?;
        Some(format!("{}: {}", target.suite, message.trim_end()))
    }
}

/// Lists the targets side by side. `args` are libtest flags that select by attribute.
pub(crate) fn list_all(targets: &[Target], args: &[&str], context: &Context<'_>) -> Vec<Listing> {
    let waiting = Mutex::new(targets.iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let list_some = || -> Vec<_> {
        std::iter::from_fn(next).map(|(at, target)| (at, list(target, args, context))).collect()
    };
    let mut listings: Vec<_> = std::thread::scope(|threads| {
        let count = context.pace.base.min(targets.len());
        let listers: Vec<_> = (0..count).map(|_| threads.spawn(list_some)).collect();
        let results = listers.into_iter().map(|lister| lister.join());
        results.flat_map(|result| result.unwrap_or_else(|p| std::panic::resume_unwind(p))).collect()
    });
    listings.sort_by_key(|&(at, _)| at);
    listings.into_iter().map(|(_, listing)| listing).collect()
}

fn list(target: &Target, args: &[&str], context: &Context<'_>) -> Listing {
    let lister = Lister { target, context };
    let command = || {
        let mut command = context.command(target);
        command.arg("--list").args(args);
        command
    };
    match target.harness {
        Harness::Plain => {
            let names =
                if args.contains(&"--ignored") { vec![] } else { vec![target.name.clone()] };
            Listing { names, protocol: Protocol::ExitStatus, fault: None, ending: None }
        }
        Harness::Doctests => {
            let mut rustdoc = context.command(target);
            rustdoc.args(rustdoc_args(["--list"].iter().chain(args)));
            lister.run(rustdoc, Protocol::Doctests, counted_names)
        }
        Harness::LibtestMimic => {
            let mut mimic = command();
            mimic.args(["--format", "terse"]);
            lister.run(mimic, Protocol::Single, |text| Some(printed_names(text)))
        }
        Harness::Ztrial => {
            let mut suite = command();
            suite.args(context.policy.suite_args());
            // A target runner may take the process to where our files are out of reach.
            let protocol = if target.has_runner { Protocol::Single } else { Protocol::Suite };
            lister.run(suite, protocol, counted_names)
        }
        Harness::Libtest => {
            let logged = (!target.has_runner).then(|| lister.run_logged(command())).flatten();
            logged.unwrap_or_else(|| lister.run(command(), Protocol::Single, counted_names))
        }
    }
}

struct Lister<'a> {
    target: &'a Target,
    context: &'a Context<'a>,
}

impl Lister<'_> {
    /// Lists into libtest's log, where nothing that the binary prints can garble the names.
    /// `None` if the binary refuses to write one.
    fn run_logged(&self, mut command: Command) -> Option<Listing> {
        let log = self.context.scratch_file().ok()?;
        command.arg("--logfile").arg(log.path());
        let listing = self.run(command, Protocol::Batch, |text| {
            let logged = std::fs::read_to_string(log.path()).ok()?;
            let names: Vec<_> = logged
                .lines()
                .filter_map(|line| Some(line.split_once(' ')?.1.to_owned()))
                .collect();
            (stated_count(text)? == names.len()).then_some(names)
        });
        let hung = matches!(listing.ending, Some(Ending::TimedOut(_)));
        (listing.fault.is_none() || !listing.names.is_empty() || hung).then_some(listing)
    }

    /// `parse` returns `None` unless the listing is complete.
    fn run(
        &self,
        command: Command,
        protocol: Protocol,
        parse: impl FnOnce(&str) -> Option<Vec<String>>,
    ) -> Listing {
        let limit = match protocol {
            Protocol::Doctests => self.context.policy.compile_timeout(),
            _ => self.context.policy.process_timeout(),
        };
        let mut printed = Vec::new();
        let ending = self.context.supervise(self.target, command, limit, |bytes, _| {
            printed.extend_from_slice(bytes);
            if printed.len() > MAX_LISTING_BYTES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let names = parse(&String::from_utf8_lossy(&printed));
        let when = match (&names, ending.is_success()) {
            (Some(_), true) => None,
            (Some(_), false) => Some("after it listed its tests"),
            (None, _) if matches!(ending, Ending::Stopped) => {
                Some("as its listing was over 256 MiB")
            }
            (None, _) => Some("before it had listed its tests"),
        };
        let fault =
            when.map(|when| process_fault(&ending, when, Capture::of(&printed).into_text()));
        Listing { names: names.unwrap_or_default(), protocol, fault, ending: Some(ending) }
    }
}

fn printed_names(text: &str) -> Vec<String> {
    let name = |line: &str| {
        let (name, kind) = line.rsplit_once(": ")?;
        matches!(kind, "test" | "bench" | "benchmark").then(|| name.to_owned())
    };
    text.lines().filter_map(name).collect()
}

/// The printed names, if they are as many as libtest says. A binary that exits early says nothing.
fn counted_names(text: &str) -> Option<Vec<String>> {
    let names = printed_names(text);
    (stated_count(text)? == names.len()).then_some(names)
}

/// Adds up the lines `N tests, M benchmarks`. rustdoc prints one for each of its harnesses.
fn stated_count(text: &str) -> Option<usize> {
    let count = |line: &str| {
        let (tests, benchmarks) =
            line.trim_end_matches('s').strip_suffix(" benchmark")?.rsplit_once(", ")?;
        let tests = tests.trim_end_matches('s').strip_suffix(" test")?;
        // Other output without a line ending may come first.
        let digits = tests.rsplit(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<usize>().ok()?.checked_add(benchmarks.parse().ok()?)
    };
    text.lines().filter_map(count).reduce(usize::saturating_add)
}
