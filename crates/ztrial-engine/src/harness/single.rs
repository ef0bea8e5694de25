//! Runs one test in a process of its own, and judges it by the text that its harness prints.

use std::io;
use std::ops::ControlFlow;
use std::process::Command;
use std::time::Instant;

use super::capture::Capture;
use super::job::{Job, Launch};
use super::notes::{EventFile, Notes};
use super::printed::{Printed, Word};
use super::transcript::{Occurrence, Transcript, without_verdict};
use crate::model::{Attempt, Ending, HarnessKind, TestId};
use crate::process::{GatedLog, OutputRoute};

/// How to start the process.
pub(super) struct Setup<'a> {
    /// With the harness's own flags, and none yet that select the test.
    pub(super) command: Command,
    /// The name by which the harness selects it.
    pub(super) filter: &'a str,
    /// Have the harness print into a file, where no test can.
    pub(super) with_log: bool,
    pub(super) route: OutputRoute,
}

/// What became of the process.
pub(super) struct Single {
    pub(super) attempt: Attempt,
    pub(super) ending: Ending,
    pub(super) reading: Reading,
    pub(super) may_have_refused_output: bool,
}

/// What the harness's text, and the end of the process, say of the test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    Passed,
    Failed,
    Ignored(Option<String>),
    /// The harness finished, and the process then did not exit with success.
    BadExit,
    NoSuchTest,
    /// The process ended before its harness had given a verdict.
    Unfinished,
}

pub(super) fn run(job: &Job<'_>, test: TestId, setup: Setup<'_>) -> Single {
    job.running(test);
    try_run(job, test, setup).unwrap_or_else(|error| {
        let ending = job.launcher.scratch_trouble(&error);
        let attempt = Attempt::died(job.name(test), &ending, String::new());
        Single { attempt, ending, reading: Reading::Unfinished, may_have_refused_output: false }
    })
}

fn try_run(job: &Job<'_>, test: TestId, setup: Setup<'_>) -> io::Result<Single> {
    let Setup { mut command, filter, with_log, route } = setup;
    let name = job.name(test);
    let scratch = job.launcher.scratch();
    let mut log = with_log.then(|| GatedLog::new(scratch)).transpose()?;
    if let Some(log) = &log {
        command.arg("--logfile").arg(log.door());
    }
    command.args(job.policy().batch_args()).arg("--exact");
    command.args(filter.starts_with('-').then_some("--")).arg(filter);
    let mut notes = Notes::new(EventFile::attach(scratch, &mut command)?, |_| ());

    let mut printed = Printed::looking_for([name].into_iter());
    let mut output = Capture::default();
    let mut logged = Vec::new();
    let mut log_error = None;
    let mut may_have_refused_output = false;
    let started = Instant::now();
    let limit = job.plan[test].settings.timeout;
    let purpose =
        if with_log { "run one of the tests" } else { "run, without a log, one of the tests" };
    let launch = Launch { route, ..Launch::new(command, limit, purpose) };
    let ending = job.supervise(launch, |bytes, watch| {
        output.push(bytes);
        match &mut log {
            Some(log) => {
                log_error = log.read(&mut logged).err().or(log_error.take());
                watch.is_awaited = log.is_awaited();
            }
            None => printed.push(bytes),
        }
        notes.refresh(job.event_source(watch));
        may_have_refused_output = watch.may_have_refused_output;
        ControlFlow::Continue(())
    });
    log_error.map_or(Ok(()), Err)?;
    if let Some(fault) = notes.fault() {
        job.process_fault(fault);
    }
    printed.push(&logged);

    let kind = job.suite.protocol.harness;
    let reading = read(&printed, &ending, name, kind);
    let section = printed.take_section(name);
    if with_log && let Some(message) = &section {
        output.push(message.as_bytes());
    }
    let attempt = attempt_of(name, kind, &reading, &ending, section, output.into_text());
    let attempt = notes.apply(&(), attempt.lasting(started.elapsed()));
    Ok(Single { attempt, ending, reading, may_have_refused_output })
}

/// A pass needs a successful exit, the test's own word, and a closing line that is the harness's.
fn read(printed: &Printed, ending: &Ending, name: &str, kind: HarnessKind) -> Reading {
    let Some(closing) = printed.closing().filter(|_| ending.is_exit()) else {
        return Reading::Unfinished;
    };
    if closing.failed > 0 && !ending.is_success() {
        return Reading::Failed;
    }
    let is_its_own = match kind {
        // libtest is given `--show-output` for the sake of this list, which no child prints by chance.
        HarnessKind::Libtest => closing.successes.is_some() && printed.finished_its_one_test(),
        _ => printed.finished_well(),
    };
    if !is_its_own {
        return Reading::Unfinished;
    }
    if closing.failed > 0 {
        return Reading::Failed;
    }
    if !ending.is_success() {
        return Reading::BadExit;
    }
    // A harness that is only configured as libtest-mimic need print no more than the closing line.
    let prints_words = kind != HarnessKind::LibtestMimic || printed.announced().is_some();
    match printed.word(name) {
        _ if closing.total() == 0 => Reading::NoSuchTest,
        None if prints_words => Reading::Unfinished,
        _ if closing.passed > 0 => Reading::Passed,
        Some(Word::Ignored(reason)) => Reading::Ignored(reason.clone()),
        _ => Reading::Ignored(None),
    }
}

fn attempt_of(
    name: &str,
    kind: HarnessKind,
    reading: &Reading,
    ending: &Ending,
    section: Option<String>,
    output: String,
) -> Attempt {
    let is_libtest = kind == HarnessKind::Libtest;
    let own_output =
        || if is_libtest { without_libtests_text(name, &output) } else { output.clone() };
    match reading {
        Reading::Passed => Attempt::passed(name, own_output()),
        Reading::Failed => {
            let note = section.as_deref().and_then(|text| text.strip_prefix("note: "));
            let explanation = note.filter(|_| is_libtest).map(|text| text.trim_end().to_owned());
            Attempt::failed(name, explanation, own_output())
        }
        Reading::Ignored(reason) => Attempt::ignored(name, reason.clone()),
        Reading::BadExit => Attempt::process_fault(ending, "after the test", output).named(name),
        Reading::NoSuchTest => {
            let message = "the process ran no test of this name".into();
            Attempt::protocol_fault(message, String::new()).named(name)
        }
        Reading::Unfinished => Attempt::died(name, ending, output),
    }
}

fn without_libtests_text(name: &str, output: &str) -> String {
    let mut transcript = Transcript::default();
    transcript.push(output.as_bytes());
    transcript.cut_at_start_of(name, Occurrence::First);
    without_verdict(transcript.take_before_trailer(Some("successes")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENING: &str = "\nrunning 1 test\ntest a ... ";
    const CLOSING: &str = "\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n";
    const LIST: &str = "\nsuccesses:\n\nsuccesses:\n    a\n";

    fn reading(kind: HarnessKind, text: &str, ending: &Ending) -> Reading {
        let mut printed = Printed::looking_for(["a"].into_iter());
        printed.push(text.as_bytes());
        read(&printed, ending, "a", kind)
    }

    #[test]
    fn a_pass_needs_the_whole_text_and_a_successful_exit() {
        let honest = format!("{OPENING}ok\n{LIST}{CLOSING}");
        let of_libtest = |ending| reading(HarnessKind::Libtest, &honest, &ending);
        assert_eq!(of_libtest(Ending::SUCCESS), Reading::Passed);
        assert_eq!(of_libtest(Ending::Exited(23)), Reading::BadExit);
        assert_eq!(of_libtest(Ending::Signalled("SIGSEGV".into())), Reading::Unfinished);
    }

    #[test]
    fn what_a_test_or_its_child_prints_before_an_exit_is_no_pass() {
        let ignored = "ignored\n\ntest result: ok. 0 passed; 0 failed; 1 ignored\n";
        for (kind, forged) in [
            (HarnessKind::Libtest, CLOSING.to_owned()),
            (HarnessKind::Libtest, format!("ok\n{CLOSING}")),
            (HarnessKind::Libtest, ignored.to_owned()),
            (HarnessKind::Libtest, format!("{OPENING}ok\n{LIST}{CLOSING}")),
            (HarnessKind::Ztrial, CLOSING.to_owned()),
            (HarnessKind::Ztrial, format!("{OPENING}ok\n{CLOSING}")),
            (HarnessKind::LibtestMimic, CLOSING.to_owned()),
        ] {
            let text = format!("{OPENING}{forged}");
            assert_eq!(reading(kind, &text, &Ending::SUCCESS), Reading::Unfinished, "{text}");
        }
    }

    #[test]
    fn a_child_that_is_meant_to_die_costs_no_pass() {
        let text = format!("{OPENING}\nrunning 1 test\nok\n{LIST}{CLOSING}");
        assert_eq!(reading(HarnessKind::Libtest, &text, &Ending::SUCCESS), Reading::Passed);
    }

    #[test]
    fn a_configured_harness_may_print_only_its_closing_line() {
        assert_eq!(reading(HarnessKind::LibtestMimic, CLOSING, &Ending::SUCCESS), Reading::Passed);
    }
}
