//! Runs a ztrial suite. It keeps its own deadlines and retries, so a process runs many tests, and
//! is only replaced when it dies, hangs or has left a thread behind.

mod output;
mod process;

use std::collections::BTreeMap;

use ztrial_schema::TestResult;

use self::process::{Flight, Remains, SuiteProcess};
use super::worker::{Next, Worker};
use super::{Ending, verdict};
use crate::plan::TestId;

/// The tests without a final row, each with the retries that rank above those in its code.
type Pending = BTreeMap<TestId, Option<u32>>;

pub(super) fn run(worker: &Worker<'_>, tests: &[TestId]) {
    let with_retries = |&test: &TestId| (test, worker.plan[test].settings.overridden.retries);
    let mut pending: Pending = tests.iter().map(with_retries).collect();
    run_all(worker, &mut pending, Pace::Own);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// As many at once as the suite asks for.
    Own,
    OneAtATime,
}

/// Returns whether some test was blamed for the end of a process.
fn run_all(worker: &Worker<'_>, pending: &mut Pending, pace: Pace) -> bool {
    let mut blamed = false;
    while !pending.is_empty() && !worker.context.stop.is_requested() {
        let Remains { ending, mut flights, output, progressed } =
            SuiteProcess::run(worker, pending, pace);
        let fault = |when| verdict::process_fault(&ending, when, output);
        if matches!(ending, Ending::Stopped) || flights.len() == 1 {
            blamed = true;
            flights.into_iter().for_each(|flight| blame(worker, pending, flight, &ending));
        } else if flights.len() > 1 && pace == Pace::Own {
            let suspects = flights.iter().filter_map(|flight| pending.remove_entry(&flight.test?));
            let reproduced = run_all(worker, &mut suspects.collect(), Pace::OneAtATime);
            if !reproduced {
                let names: Vec<&str> = flights.iter().map(|flight| &*flight.name).collect();
                let when = format!("while these ran side by side: {}", names.join(", "));
                let output = std::mem::take(&mut flights[0].output);
                worker.process_fault(verdict::process_fault(&ending, &when, output));
            }
        } else if !progressed && !worker.context.stop.is_requested() {
            let tests: Vec<TestId> = std::mem::take(pending).into_keys().collect();
            worker.give_up(fault("before it had run a test"), &tests);
        } else if !ending.is_success() {
            worker.process_fault(fault("while no test was running"));
        }
    }
    blamed
}

fn blame(worker: &Worker<'_>, pending: &mut Pending, mut flight: Flight, ending: &Ending) {
    let died = verdict::died(&flight.name, ending, std::mem::take(&mut flight.output));
    let row = flight.complete(died.with_duration(flight.since.elapsed()));
    let retry = flight.retries_left > 0 && !matches!(ending, Ending::Stopped);
    report(worker, pending, flight.test, row, retry.then_some(flight.retries_left));
}

/// `retries_left` counts the retry that is about to follow, if one is.
fn report(
    worker: &Worker<'_>,
    pending: &mut Pending,
    test: Option<TestId>,
    row: TestResult,
    retries_left: Option<u32>,
) {
    match (test, retries_left) {
        (Some(test), Some(left)) => {
            pending.insert(test, Some(left.saturating_sub(1)));
            worker.decided(test, row, Next::Retry);
        }
        (Some(test), None) => {
            pending.remove(&test);
            worker.decided(test, row, Next::Settle);
        }
        // The `after_all` of a suite that was left open.
        (None, _) if !row.status().is_green() => worker.process_fault(row),
        (None, _) => {}
    }
}
