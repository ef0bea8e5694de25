//! A target with a harness that the engine does not know. It is one test, judged by its exit.

use std::io;
use std::ops::ControlFlow;
use std::time::Instant;

use super::capture::Capture;
use super::job::{Harness, Job, Launch};
use super::listing::{Lister, Listing, Scope};
use super::notes::{EventFile, Notes};
use crate::model::{Attempt, Ending, HarnessKind, Protocol, Sharing, TestId};

pub(super) struct Plain;

impl Harness for Plain {
    fn list(&self, lister: &Lister<'_>) -> Listing {
        let own_name = (lister.scope == Scope::All).then(|| lister.target.name.as_str().into());
        let sharing = Sharing::ProcessForEach;
        let protocol = Protocol { harness: HarnessKind::Plain, sharing, has_log: false };
        Listing { names: Vec::from_iter(own_name), protocol, fault: None, refusal: None }
    }

    fn run(&self, job: &Job<'_>) {
        for &test in job.tests {
            job.running(test);
            let attempt = run(job, test).unwrap_or_else(|error| {
                Attempt::died(job.name(test), &job.launcher.scratch_trouble(&error), String::new())
            });
            job.attempted(test, attempt);
        }
    }
}

fn run(job: &Job<'_>, test: TestId) -> io::Result<Attempt> {
    let mut command = job.command();
    command.args(job.policy().plain_args());
    let mut notes = Notes::new(EventFile::attach(job.launcher.scratch(), &mut command)?, |_| ());
    let mut output = Capture::default();
    let started = Instant::now();
    let launch = Launch::new(command, job.plan[test].settings.timeout, "run the harness");
    let ending = job.supervise(launch, |bytes, watch| {
        output.push(bytes);
        notes.refresh(job.event_source(watch));
        ControlFlow::Continue(())
    });
    if let Some(fault) = notes.fault() {
        job.process_fault(fault);
    }
    let attempt = judge(job.name(test), &ending, output.into_text());
    Ok(notes.apply(&(), attempt.lasting(started.elapsed())))
}

fn judge(name: &str, ending: &Ending, output: String) -> Attempt {
    match *ending {
        Ending::SUCCESS => Attempt::passed(name, output),
        Ending::PANIC => Attempt::failed(name, None, output),
        Ending::Exited(_) | Ending::Signalled(_) => {
            Attempt::process_fault(ending, "", output).named(name)
        }
        _ => Attempt::died(name, ending, output),
    }
}
