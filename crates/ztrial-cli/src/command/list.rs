//! `ztrial list`.

use std::fmt::Write;

use clap::Args;
use serde::Serialize;

use super::reporting::print;
use super::{Exit, Refusal};
use crate::config::Reporter;
use crate::engine::Stop;
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, Selection};
use crate::session::{BuildOptions, Session};
use crate::terminal::{self, DisplayFlags, Live};

#[derive(Args)]
pub(super) struct ListCommand {
    #[command(flatten)]
    pub(super) selection: Selection,

    /// What stdout gets: `pretty` is a line for each test, `json` one document
    #[arg(long, value_name = "FORMAT", hide_possible_values = true)]
    pub(super) reporter: Option<Reporter>,

    #[command(flatten)]
    pub(super) display: DisplayFlags,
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
        let Self { mut selection, reporter, mut display } = self;
        if reporter == Some(Reporter::Tap) {
            return Err(Fault::Usage("a list has no TAP form; use --reporter json".into()).into());
        }
        let mut flags = RunFlags::default();
        display.apply(&selection.absorb_libtest_flags(&mut flags.harness)?);
        let mut live = Live::new(&display, &flags);
        let options = BuildOptions { display: live.build_display(), coverage: false };
        let stop = Stop::on_signals().doing("catch signals")?;
        let (session, build) = Session::open(selection, flags, options, stop)?;
        let (plan, ignored) = session.list(build, &mut |progress| live.observe(&progress))?;

        let (mut tests, mut exit) = (Vec::new(), Exit::Green);
        for ((_, suite), ignored) in plan.suites().zip(&ignored) {
            if let Some(fault) = &suite.fault {
                terminal::show_row(&fault.clone().with_suite(suite.target.suite.clone()));
                exit = Exit::Trouble;
            }
            tests.extend(suite.tests.iter().map(|&test| {
                let name = &plan[test].name;
                ListedTest { suite: &suite.target.suite, name, ignored: ignored.contains(name) }
            }));
        }
        let text = if reporter == Some(Reporter::Json) {
            let list = TestList { schema: "ztrial-tests", version: 1, tests };
            serde_json::to_string_pretty(&list).map_err(Into::into).doing("write the list")? + "\n"
        } else {
            tests.iter().fold(String::new(), |mut text, ListedTest { suite, name, ignored }| {
                let _ =
                    writeln!(text, "{suite} {name}{}", if *ignored { " (ignored)" } else { "" });
                text
            })
        };
        print(text.as_bytes())?;
        Ok(exit)
    }
}
