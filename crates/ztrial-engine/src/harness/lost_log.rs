//! Judges a test that may have taken its harness's log away, by closing or reusing descriptors.
//!
//! Cargo passes such a test, since it asks for no log. But from one run it looks just like a test
//! that calls `exit(101)`. So it runs again without a log, and if it then passes, once more with
//! one. The pass counts only if the log is lost again, which a flaky test would not do.

use ztrial_schema::{Status, TestResult};

use super::job::Job;
use super::single::{Reading, Single};
use crate::model::{Attempt, Cause, Ending};

/// Whether a harness that lost its log would end so.
pub(super) fn may_explain(ending: &Ending) -> bool {
    // The signal comes when a test has lowered the limit on the size of files.
    *ending == Ending::PANIC || *ending == Ending::Signalled("SIGXFSZ".into())
}

/// `first` is the attempt in which the process came to `ending` and left no verdict in the log.
pub(super) fn judge(
    job: &Job<'_>,
    first: Attempt,
    ending: &Ending,
    run_without_log: impl FnOnce() -> Single,
    loses_log_again: impl FnOnce() -> bool,
) -> Attempt {
    if let Err(error) = job.launcher.scratch().check_room() {
        let trouble = job.launcher.scratch_trouble(&error);
        return Attempt::died(first.result.name(), &trouble, String::new());
    }
    let second = run_without_log();
    decide(first, ending, second, loses_log_again)
}

fn decide(
    first: Attempt,
    ending: &Ending,
    second: Single,
    loses_log_again: impl FnOnce() -> bool,
) -> Attempt {
    // A test that closes stdout too leaves no text at all. Had it called `exit(0)`, the first
    // process would have exited so as well. So its harness took over again, and found no failure.
    let has_passed_in_silence =
        second.reading == Reading::Unfinished && second.ending.is_success() && may_explain(ending);
    let second = if has_passed_in_silence {
        let Attempt { result, .. } = second.attempt;
        Attempt::passed(result.name(), String::new()).lasting(result.duration().to_duration())
    } else {
        second.attempt
    };
    let is_verdict = second.cause == Cause::Verdict;
    let had_failed = signs_of_failure(&first) > signs_of_failure(&second);
    match second.status() {
        Status::Failed if is_verdict => second.map(say_that_it_ran_again),
        _ if is_verdict && !had_failed && loses_log_again() => second,
        _ => first,
    }
}

/// A test that passes may print these too, but then does so each time.
fn signs_of_failure(attempt: &Attempt) -> usize {
    let name = attempt.result.name();
    let output = attempt.result.output().unwrap_or_default();
    // An earlier test of its batch may have printed its marker, and later ones may have run.
    let from_marker = output.rsplit(&format!("test {name} ... ")).next().unwrap_or_default();
    let own_output = from_marker.split("\ntest ").next().unwrap_or_default();
    let own_panic = format!("thread '{name}'");
    // libtest's word comes last, unless its list of failures follows.
    let ends_with = |text: &str| own_output.trim_end().ends_with(text);
    let has_word = ends_with("FAILED") || ends_with(&format!("\n    {name}"));
    own_output.matches(&own_panic).count()
        + own_output.matches("Error: ").count()
        + usize::from(has_word)
}

/// A test that cannot be repeated fails for that reason alone, which its reader must be told.
fn say_that_it_ran_again(result: TestResult) -> TestResult {
    let note = "[this is a second run: the first ended without a verdict, as it does when a test \
        closes its harness's log]";
    let output = format!("{note}\n{}", result.output().unwrap_or_default());
    result.with_output(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_log(reading: Reading, ending: Ending) -> Single {
        let attempt = match reading {
            Reading::Passed => Attempt::passed("a", String::new()),
            _ => Attempt::died("a", &ending, String::new()),
        };
        Single { attempt, ending, reading, may_have_refused_output: false }
    }

    #[test]
    fn only_a_loss_that_depends_on_the_log_and_comes_again_is_excused() {
        let passes = || without_log(Reading::Passed, Ending::SUCCESS);
        let is_silent = || without_log(Reading::Unfinished, Ending::SUCCESS);
        let exits = || without_log(Reading::Unfinished, Ending::PANIC);
        for (case, ending, second, is_lost_again, expected) in [
            ("closes the log", Ending::PANIC, passes(), true, Status::Passed),
            ("closes everything", Ending::PANIC, is_silent(), true, Status::Passed),
            ("reuses the descriptor", Ending::SUCCESS, passes(), true, Status::Passed),
            ("exits with 101", Ending::PANIC, exits(), true, Status::Failed),
            ("exits with 101 once", Ending::PANIC, passes(), false, Status::Failed),
            ("forges and exits with 0", Ending::SUCCESS, is_silent(), true, Status::Failed),
        ] {
            let first = Attempt::died("a", &ending, String::new());
            assert_eq!(
                decide(first, &ending, second, || is_lost_again).status(),
                expected,
                "{case}"
            );
        }
    }

    #[test]
    fn a_failure_that_shows_in_the_first_run_stands() {
        for (output, expected) in [
            ("thread 'a' panicked at a.rs:1:1:", Status::Failed),
            ("FAILED\ntest b ... ok\n", Status::Failed),
            ("FAILED\n\nfailures:\n\nfailures:\n    a\n\ntest result: FAILED.", Status::Failed),
            // These begin with what an earlier test printed.
            ("Error: none\nok\ntest a ... ", Status::Passed),
            ("FAILED\nok\n", Status::Passed),
        ] {
            let first = Attempt::died("a", &Ending::PANIC, output.into());
            let second = without_log(Reading::Passed, Ending::SUCCESS);
            let status = decide(first, &Ending::PANIC, second, || true).status();
            assert_eq!(status, expected, "{output}");
        }
    }
}
