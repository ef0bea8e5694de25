//! Runs a plan several times, and gives each test one row with its rate of failure.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ztrial_schema::{Status, TestResult};

use super::dispatch::{self, Context};
use super::ledger::Audience;
use crate::model::{Event, Plan, Row, SuiteId, TestId};

/// Whose row it is. A row that stands for a process comes after its suite's tests.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Test(TestId),
    Process(String),
}

/// The suites and names of the tests whose first failure has been shown.
type Shown = BTreeSet<(String, String)>;

/// A row keeps at most this many failed attempts from its other rounds.
const MOST_OTHER_FAILURES: usize = 10;

struct Tally {
    /// The first of its worst rows.
    worst: Row,
    runs: u32,
    failures: u32,
    time: Duration,
}

pub(super) fn run(
    plan: &Plan,
    context: Context<'_>,
    rounds: u32,
    mut audience: Audience<'_, '_>,
) -> Vec<Row> {
    let stop = context.launcher.stop;
    let mut tallies: BTreeMap<(Option<SuiteId>, Subject), Tally> = BTreeMap::new();
    let mut shown = Shown::new();
    let mut round = 0;
    while round < rounds && (round == 0 || !stop.is_requested()) {
        round += 1;
        let rows = run_round(plan, context, &mut audience, &mut shown);
        let counts = rows.iter().map(Row::status).collect();
        audience.tell(Event::Repeated { round, rounds, counts });
        for row in rows {
            let process = || Subject::Process(row.result.name().to_owned());
            let key = (row.suite, row.test.map_or_else(process, Subject::Test));
            let tally = match tallies.remove(&key) {
                // A round that was cancelled takes nothing away from those before it.
                Some(earlier) if stop.is_cancelled() && row.was_stopped() => earlier,
                Some(earlier) => earlier.and(Tally::of(row)),
                None => Tally::of(row),
            };
            tallies.insert(key, tally);
        }
    }
    let rows: Vec<Row> = tallies.into_values().map(|tally| tally.into_row(round)).collect();
    for row in &rows {
        row.announce(&mut |event| match &event {
            Event::Showing(result) if shown.contains(&key_of(result)) => {}
            _ => audience.tell(event),
        });
    }
    rows
}

fn run_round(
    plan: &Plan,
    context: Context<'_>,
    audience: &mut Audience<'_, '_>,
    shown: &mut Shown,
) -> Vec<Row> {
    let observer = &mut |event| {
        let is_passed_on = match &event {
            Event::Output(_) | Event::Slow { .. } | Event::Waiting { .. } => true,
            Event::Showing(result) => !result.status().is_green() && shown.insert(key_of(result)),
            _ => false,
        };
        if is_passed_on {
            (audience.observer)(event);
        }
    };
    dispatch::run(plan, context, Audience { observer, history: audience.history.as_deref_mut() })
}

fn key_of(result: &TestResult) -> (String, String) {
    (result.suite().unwrap_or_default().to_owned(), result.name().to_owned())
}

impl Tally {
    fn of(row: Row) -> Self {
        let runs = matches!(row.status(), Status::Passed | Status::Failed).into();
        let failures = (row.status() == Status::Failed).into();
        Self { runs, failures, time: row.duration(), worst: row }
    }

    fn and(self, later: Self) -> Self {
        let is_worse = gravity(later.worst.status()) > gravity(self.worst.status());
        Self {
            worst: if is_worse { later.worst } else { with_failure_of(self.worst, later.worst) },
            runs: self.runs + later.runs,
            failures: self.failures + later.failures,
            time: self.time + later.time,
        }
    }

    fn into_row(self, rounds: u32) -> Row {
        let Self { worst, runs, failures, time } = self;
        if !matches!(worst.status(), Status::Passed | Status::Failed) {
            return worst;
        }
        // A process has a row only in the rounds in which it failed.
        let runs = if worst.test.is_some() { runs } else { rounds };
        let mut reason = format!("failed {failures} of {runs} runs ({}%)", percent(failures, runs));
        if let Some(first_reason) = worst.result.reason() {
            reason = format!("{reason}; {first_reason}");
        }
        let is_flaky = (1..runs).contains(&failures);
        let result = worst.result.with_reason(reason).with_attempts(runs).with_duration(time);
        Row { result: result.with_flaky(is_flaky), ..worst }
    }
}

/// There may be a million rounds, so only a failure with another error is added.
fn with_failure_of(row: Row, later: Row) -> Row {
    let others = row.result.failed_attempts();
    let differs = |known: &TestResult| known.error() != later.result.error();
    let is_news =
        later.status() == Status::Failed && differs(&row.result) && others.iter().all(differs);
    if !is_news || others.len() >= MOST_OTHER_FAILURES {
        return row;
    }
    let others = [others, &[later.result.with_coverage(None)]].concat();
    Row { result: row.result.with_failed_attempts(others), ..row }
}

fn gravity(status: Status) -> u8 {
    match status {
        Status::Skipped => 0,
        Status::Passed => 1,
        Status::Unavailable => 2,
        _ => 3,
    }
}

fn percent(failures: u32, runs: u32) -> f64 {
    let exact = 100.0 * f64::from(failures) / f64::from(runs);
    // Four decimals keep one failure in a million runs from reading as none.
    if exact < 1.0 { (exact * 1e4).round() / 1e4 } else { exact.round() }
}
