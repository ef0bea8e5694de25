//! A target with a harness that the engine does not know. It is one test, judged by its exit.

use super::exit::{self, OneTest};
use super::job::{Harness, Job};
use super::listing::{Lister, Listing, Scope};
use crate::model::{Attempt, Ending, HarnessKind, Protocol, Sharing};

pub(super) struct Plain;

impl Harness for Plain {
    fn list(&self, lister: &Lister<'_>) -> Listing {
        let own_name = (lister.scope == Scope::All).then(|| lister.target.name.as_str().into());
        let sharing = Sharing::ProcessForEach;
        let protocol = Protocol { harness: HarnessKind::Plain, sharing, has_log: false };
        Listing::new(Vec::from_iter(own_name), protocol)
    }

    fn run(&self, job: &Job<'_>) {
        for &test in job.tests {
            job.running(test);
            let mut command = job.command();
            command.args(job.policy().plain_args());
            let has_runner = job.suite.target.has_runner;
            let one = OneTest { test, command, purpose: "run the harness", has_runner };
            let attempt =
                exit::run(job, one, |ending, output| judge(job.name(test), ending, output));
            job.attempted(test, attempt);
        }
    }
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
