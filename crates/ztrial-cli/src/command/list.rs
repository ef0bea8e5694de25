//! `ztrial list`.

use clap::Args;
use serde::Serialize;
use ztrial_engine::{Cancellation, Engine, Event, Plan};

use super::exit::{Exit, Refusal};
use super::stdout::{print_json, print_lines};
use crate::config::Reporter;
use crate::error::{Doing, Fault};
use crate::flags::{ArchiveFlags, RunFlags, SelectionFlags};
use crate::notices;
use crate::pipeline::{Pipeline, Request};
use crate::terminal::{self, DisplayFlags, Live, StatusFlags};

#[derive(Args)]
pub(super) struct ListCommand {
    #[command(flatten)]
    pub(super) selection: SelectionFlags,

    /// What stdout gets: `pretty` is a line for each test, `json` one document
    #[arg(long, value_name = "FORMAT", hide_possible_values = true)]
    pub(super) reporter: Option<Reporter>,

    #[command(flatten)]
    pub(super) display: DisplayFlags,
    #[command(flatten)]
    pub(super) archive: ArchiveFlags,
}

#[derive(Serialize)]
struct TestList<'a> {
    schema: &'static str,
    version: u32,
    tests: Vec<ListedTest<'a>>,
}

#[derive(Serialize)]
struct ListedTest<'a> {
    suite: &'a str,
    name: &'a str,
    ignored: bool,
}

impl ListCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self { selection, reporter, mut display, archive } = self;
        if reporter == Some(Reporter::Tap) {
            return Err(Fault::Usage("a list has no TAP form; use --reporter json".into()).into());
        }
        let mut running = RunFlags::without_cache();
        display.apply(&running.harness.absorb(&selection)?);
        let mut live = Live::new(&display, &StatusFlags::default());
        let request =
            Request { display: live.build_display(), archive, ..Request::new(selection, running) };
        let plan = plan(&request, &mut |event| live.observe(&event))?;

        let exit = show_faults(&plan);
        let tests = plan.tests().map(|test| ListedTest {
            suite: test.target().suite(),
            name: test.name(),
            ignored: test.is_ignored(),
        });
        match reporter {
            Some(Reporter::Json) => print_json(&as_json(tests.collect())?)?,
            _ => print_lines(&tests.map(as_line).collect::<String>())?,
        }
        Ok(exit)
    }
}

fn plan(request: &Request, observer: &mut dyn FnMut(Event)) -> Result<Plan, Fault> {
    let engine = Engine::with_cancellation(Cancellation::on_signals().doing("catch signals")?)?;
    let (mut pipeline, supply) = Pipeline::open(&engine, request)?;
    notices::tell_of_nextest(request, &pipeline);
    pipeline.selection.find_ignored = true;
    let manifest = pipeline.manifest(supply, observer)?;
    Ok(pipeline.plan(&manifest, observer)?)
}

/// Shows each target that could not list its tests.
pub(super) fn show_faults(plan: &Plan) -> Exit {
    let mut exit = Exit::Green;
    for fault in plan.faults() {
        terminal::show_row(&fault);
        exit = Exit::Trouble;
    }
    exit
}

fn as_json(tests: Vec<ListedTest<'_>>) -> Result<String, Fault> {
    let list = TestList { schema: "ztrial-tests", version: 1, tests };
    Ok(serde_json::to_string_pretty(&list).map_err(Into::into).doing("write the list")? + "\n")
}

fn as_line(test: ListedTest<'_>) -> String {
    let mark = if test.ignored { " (ignored)" } else { "" };
    format!("{} {}{mark}\n", test.suite, test.name)
}
