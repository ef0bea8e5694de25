//! A ztrial suite. It keeps its own deadlines and retries, so one process runs many tests, and is
//! only replaced when it dies, hangs or has left a thread behind.

mod output;
mod pending;
mod process;

use self::pending::Pending;
use self::process::{Concurrency, Flight, Remains, SuiteProcess};
use super::job::{Harness, Job};
use super::listing::{Lister, Listing};
use super::single::{self, Setup};
use crate::model::{Attempt, Ending, HarnessKind, Protocol, Sharing, TestId};
use crate::process::OutputRoute;

/// How a suite exits when it refuses its arguments or its own tests.
const REFUSED: Ending = Ending::Exited(2);

pub(super) struct ZtrialSuite;

impl Harness for ZtrialSuite {
    fn list(&self, lister: &Lister<'_>) -> Listing {
        let mut command = lister.command();
        command.args(lister.launcher.policy.suite_args());
        let reply = lister.ask(command);
        let complaint = reply.text.rsplit_once("error: ").filter(|_| reply.ending == REFUSED);
        let refusal = complaint.map(|(_, message)| message.trim_end().to_owned());
        // A target runner may take the process to where the engine's files are out of reach.
        let sharing =
            if lister.target.has_runner { Sharing::ProcessForEach } else { Sharing::OneProcess };
        let protocol = Protocol { harness: HarnessKind::Ztrial, sharing, has_log: false };
        let names = reply.counted_names();
        Listing { refusal, ..reply.into_listing(names, protocol) }
    }

    fn run(&self, job: &Job<'_>) {
        if job.suite.protocol.sharing == Sharing::OneProcess {
            run_all(job, &mut Pending::of(job), Concurrency::AsTheSuiteAsks);
            return;
        }
        for &test in job.tests {
            run_by_its_text(job, test);
        }
    }
}

fn run_by_its_text(job: &Job<'_>, test: TestId) {
    let mut command = job.command();
    // The suite cannot report its retries from here, so they are left to the run.
    command.arg("--nocapture").args(job.policy().suite_args()).arg("--retries=0");
    if let Some(limit) = job.plan[test].settings.overridden_timeout {
        command.arg(format!("--timeout={}", limit.as_millis()));
    }
    let setup =
        Setup { command, filter: job.name(test), with_log: false, route: OutputRoute::Pipe };
    job.attempted(test, single::run(job, test, setup).attempt);
}

/// Returns whether some test was blamed for the end of a process.
fn run_all(job: &Job<'_>, pending: &mut Pending, concurrency: Concurrency) -> bool {
    let mut has_blamed = false;
    while !pending.is_empty() && !job.should_stop() {
        let Remains { ending, flights, output, has_progressed } =
            SuiteProcess::run(job, pending, concurrency);
        if ending == Ending::Stopped || flights.len() == 1 {
            has_blamed = true;
            for flight in flights {
                blame(job, pending, flight, &ending);
            }
        } else if flights.len() > 1 && concurrency == Concurrency::AsTheSuiteAsks {
            find_the_guilty(job, pending, flights, &ending);
        } else if !has_progressed && !job.should_stop() {
            let ending = job.launcher.or_scratch_trouble(ending);
            let fault = Attempt::process_fault(&ending, "before it had run a test", output);
            job.give_up(fault, &pending.take_all());
        } else if !ending.is_success() {
            job.process_fault(Attempt::process_fault(&ending, "while no test was running", output));
        }
        job.catch_up();
    }
    has_blamed
}

/// The process ended while several tests ran, so those run again one at a time.
fn find_the_guilty(job: &Job<'_>, pending: &mut Pending, flights: Vec<Flight>, ending: &Ending) {
    let mut suspects = pending.split_off(flights.iter().filter_map(|flight| flight.test));
    if run_all(job, &mut suspects, Concurrency::OneAtATime) {
        return;
    }
    let names: Vec<&str> = flights.iter().map(|flight| flight.name.as_str()).collect();
    let when = format!("while these ran side by side: {}", names.join(", "));
    let output = flights.first().map(|flight| flight.output.clone()).unwrap_or_default();
    job.process_fault(Attempt::process_fault(ending, &when, output));
}

fn blame(job: &Job<'_>, pending: &mut Pending, mut flight: Flight, ending: &Ending) {
    let died = Attempt::died(&flight.name, ending, std::mem::take(&mut flight.output));
    let attempt = flight.complete(died.lasting(flight.since.elapsed()));
    let will_retry = flight.retries_left > 0 && *ending != Ending::Stopped;
    pending.report(job, flight.test, attempt, will_retry.then_some(flight.retries_left));
}
