//! Runs a binary as Cargo does: in one process, on its own threads, with only the user's arguments.
//!
//! There is no log then, so the verdicts come from the printed text, once the process has ended.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::job::{Job, Launch};
use super::notes::{EventFile, Notes};
use super::printed::{Closing, Printed, Word, bare, squeezed};
use crate::model::{Attempt, Cause, Ending, TestId};

/// What a process says of the tests that it was started for.
struct Judgement {
    /// One for each of those tests. `None` for a test without a verdict.
    attempts: Vec<Option<Attempt>>,
    fault: Option<Attempt>,
}

pub(super) fn run(job: &Job<'_>) {
    if let Err(error) = try_run(job) {
        let trouble = job.launcher.scratch_trouble(&error);
        job.give_up(Attempt::process_fault(&trouble, "", String::new()), job.tests);
    }
}

fn try_run(job: &Job<'_>) -> io::Result<()> {
    let policy = job.policy();
    let mut command = job.command();
    command.args(policy.whole_binary_args());
    if let Some(threads) = job.threads {
        command.env("RUST_TEST_THREADS", threads.to_string());
    }
    if policy.options.no_capture {
        command.env("RUST_TEST_NOCAPTURE", "1");
    }
    // libtest names each test's thread after the test.
    let events = EventFile::attach(job.launcher.scratch(), &mut command)?;
    let mut notes = Notes::new(events, |event| event.thread().map(str::to_owned));

    let mut printed = Printed::looking_for(job.plan.listed_names(job.suite));
    for &test in job.tests.iter().filter(|&&test| job.plan.will_ignore(test)) {
        printed.expect_ignored(job.name(test));
    }
    let mut output = Capture::default();
    let mut progress = Progress::new(job);
    let launch = Launch::new(command, policy.process_timeout(), "run, as Cargo would, the tests");
    let ending = job.supervise(launch, |bytes, watch| {
        output.push(bytes);
        if watch.is_overdue {
            return ControlFlow::Continue(());
        }
        printed.push(bytes);
        notes.refresh(job.event_source(watch));
        if let Some(limit) = progress.follow(&printed) {
            watch.restart(limit);
        }
        ControlFlow::Continue(())
    });

    let names: Vec<&str> = job.tests.iter().map(|&test| job.name(test)).collect();
    let Judgement { attempts, fault } = judge(&names, &mut printed, &ending, output.into_text());
    let mut without_verdict = Vec::new();
    for (position, (&test, attempt)) in job.tests.iter().zip(attempts).enumerate() {
        let Some(mut attempt) = attempt else {
            without_verdict.push(test);
            continue;
        };
        if attempt.result.attempts() > 0 {
            attempt = attempt.lasting(progress.duration_of(position));
        }
        job.attempted(test, notes.apply(&Some(job.name(test).to_owned()), attempt));
    }
    if let Some(fault) = fault {
        job.give_up(fault, &without_verdict);
    }
    report_unselected_failures(job, &printed);
    report_stray_notes(job, notes);
    Ok(())
}

/// The binary may have run more than was selected, and a failure there must not go unsaid.
fn report_unselected_failures(job: &Job<'_>, printed: &Printed) {
    let Some(closing) = printed.closing().filter(|_| !job.suite.is_wholly_selected()) else {
        return;
    };
    let selected: Vec<String> =
        job.suite.selected.iter().map(|&test| squeezed(job.name(test))).collect();
    let selected: HashSet<&str> = selected.iter().flat_map(|name| [name, bare(name)]).collect();
    let failures = closing.failures.iter().map(String::as_str);
    let unselected: Vec<&str> = failures.filter(|name| !selected.contains(name)).collect();
    if !unselected.is_empty() {
        let names = unselected.join(", ");
        let message =
            format!("the whole binary ran, and tests that were not selected failed: {names}");
        job.process_fault(Attempt::protocol_fault(message, String::new()));
    }
}

/// A skip that cannot be given to its test has left that test looking like a pass.
fn report_stray_notes(job: &Job<'_>, mut notes: Notes<Option<String>>) {
    if let Some(fault) = notes.fault() {
        job.process_fault(fault);
    }
    for unreported in job.plan.listed_names(job.suite) {
        notes.discard(&Some(unreported.to_owned()));
    }
    if notes.has_unclaimed_verdict() {
        let message = "a test said that it was skipped or unavailable, but not from its own \
            thread, so it is not known which one; run this binary in batches";
        job.process_fault(Attempt::protocol_fault(message.into(), String::new()));
    }
}

/// Follows the tests' words, for the clock alone.
struct Progress<'a> {
    job: &'a Job<'a>,
    longest_limit: Duration,
    words_seen: Option<usize>,
    /// The positions of the job's tests that have no word yet, in the order in which they start.
    unfinished: Vec<usize>,
    last_word: Instant,
    /// The harness does not say when a test starts, so this is the time since the word before.
    durations: Vec<Option<Duration>>,
}

impl<'a> Progress<'a> {
    /// Tests start in order, so only the first few that are unfinished can have just ended.
    const MOST_RUNNING: usize = 256;

    fn new(job: &'a Job<'a>) -> Self {
        let limits = job.tests.iter().map(|&test| job.plan[test].settings.timeout);
        Self {
            job,
            longest_limit: limits.max().unwrap_or_default(),
            words_seen: None,
            unfinished: (0..job.tests.len()).rev().collect(),
            last_word: Instant::now(),
            durations: vec![None; job.tests.len()],
        }
    }

    /// The time that the process gets from now, if it has made progress.
    fn follow(&mut self, printed: &Printed) -> Option<Duration> {
        let announced = printed.announced()?;
        if self.words_seen.replace(printed.words_read()) == Some(printed.words_read()) {
            return None;
        }
        let since_last_word = std::mem::replace(&mut self.last_word, Instant::now()).elapsed();
        let mut running = Vec::new();
        while running.len() < Self::MOST_RUNNING
            && let Some(position) = self.unfinished.pop()
        {
            match printed.word(self.job.name(self.test_at(position))) {
                Some(word) => {
                    self.durations[position] = Some(since_last_word);
                    if *word == Word::Failed {
                        self.job.failing(self.test_at(position));
                    }
                }
                None => running.push(position),
            }
        }
        if let Some(&first) = running.first() {
            self.job.running(self.test_at(first));
        }
        self.unfinished.extend(running.into_iter().rev());
        let has_tests_left = printed.words_read() < announced;
        Some(if has_tests_left { self.longest_limit } else { self.job.policy().process_timeout() })
    }

    fn duration_of(&self, position: usize) -> Duration {
        self.durations[position].unwrap_or_else(|| self.last_word.elapsed())
    }

    fn test_at(&self, position: usize) -> TestId {
        self.job.tests[position]
    }
}

fn judge(names: &[&str], printed: &mut Printed, ending: &Ending, output: String) -> Judgement {
    let has_finished = printed.announced().is_some()
        && match printed.closing() {
            // Failures quote their output, children's runs and all. The run is red in any case.
            Some(closing) if closing.failed > 0 && !ending.is_success() => true,
            _ => printed.finished_well(),
        };
    if has_finished {
        judge_finished(names, printed, ending, output)
    } else {
        judge_unfinished(names, printed, ending, output)
    }
}

fn judge_finished(
    names: &[&str],
    printed: &mut Printed,
    ending: &Ending,
    output: String,
) -> Judgement {
    let none = Closing::default();
    let closing = printed.closing().unwrap_or(&none);
    let has_failures = closing.failed > 0;
    let failures: HashSet<String> = closing.failures.iter().cloned().collect();
    let is_consistent = closing.failures.len() == closing.failed
        && printed.announced() == Some(closing.total())
        && closing.ignored <= printed.count_ignored();

    let mut attempts = Vec::new();
    for name in names {
        let key = squeezed(name);
        let word = printed.word(name).cloned();
        // libtest-mimic lists a failure without its kind.
        let has_failed = failures.contains(&key)
            || (failures.contains(bare(&key)) && word != Some(Word::Passed));
        let text = printed.take_section(name).unwrap_or_default();
        attempts.push(match word {
            _ if has_failed => Some(failure(name, text)),
            None => None,
            Some(Word::Ignored(reason)) => Some(Attempt::ignored(name, reason)),
            Some(Word::Failed) if !is_consistent => Some(failure(name, text)),
            Some(_) => Some(Attempt::passed(name, text)),
        });
    }

    let fault = if attempts.iter().any(Option::is_none) {
        let message = "the binary finished, but did not print the verdict of every test";
        Some(Attempt::protocol_fault(message.into(), output))
    } else if !is_consistent {
        let message = "the binary's closing counts do not fit the verdicts that it printed";
        Some(Attempt::protocol_fault(message.into(), output))
    } else if ending.is_success() || (has_failures && ending.is_exit()) {
        None
    } else {
        Some(Attempt::process_fault(ending, "after its last test", output))
    };
    Judgement { attempts, fault }
}

fn judge_unfinished(
    names: &[&str],
    printed: &Printed,
    ending: &Ending,
    output: String,
) -> Judgement {
    let attempt_of = |name: &&str| match printed.word(name).filter(|_| !printed.has_twin())? {
        Word::Passed => Some(Attempt::passed(name, String::new())),
        Word::Ignored(reason) => Some(Attempt::ignored(name, reason.clone())),
        Word::Failed => {
            let why = "the test failed, and the process ended before it said why".to_owned();
            Some(Attempt::failed(name, None, why))
        }
    };
    let mut attempts: Vec<Option<Attempt>> = names.iter().map(attempt_of).collect();
    if ending.cause() == Cause::Cancelled {
        // The run gives the rest their rows.
        return Judgement { attempts, fault: None };
    }
    let Some(announced) = printed.announced() else {
        let fault = Attempt::process_fault(ending, "before its first test", output);
        return Judgement { attempts, fault: Some(fault) };
    };
    let unfinished: Vec<usize> = (0..names.len()).filter(|&at| attempts[at].is_none()).collect();
    let when = match unfinished[..] {
        [only] if announced == printed.words_read() + 1 && !printed.has_twin() => {
            attempts[only] = Some(Attempt::died(names[only], ending, output));
            return Judgement { attempts, fault: None };
        }
        [] => "before it had printed its closing line".to_owned(),
        [first, ..] => format!(
            "while {} of its tests had no verdict, the first being `{}`",
            unfinished.len(),
            names[first]
        ),
    };
    Judgement { attempts, fault: Some(Attempt::process_fault(ending, &when, output)) }
}

/// libtest ends the text of a `should_panic` test with its explanation.
fn failure(name: &str, text: String) -> Attempt {
    let notes = ["note: test did not panic", "note: panic did not", "note: expected panic"];
    match notes.iter().find_map(|note| text.rfind(note)) {
        None => Attempt::failed(name, None, text),
        Some(at) => {
            let explanation = text[at + "note: ".len()..].trim_end().to_owned();
            Attempt::failed(name, Some(explanation), text[..at].to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOSING: &str = "\ntest result: ok. 2 passed; 0 failed; 0 ignored\n";

    /// The statuses of `a` and `b`, and of the process if it has a row.
    fn statuses(text: &str, ending: &Ending) -> String {
        let names = ["a", "b"];
        let mut printed = Printed::looking_for(names.into_iter());
        printed.push(format!("\nrunning 2 tests\n{text}").as_bytes());
        let Judgement { attempts, fault } = judge(&names, &mut printed, ending, String::new());
        let rows = attempts.iter().chain(fault.is_some().then_some(&fault));
        let words = rows.map(|row| row.as_ref().map_or("none", |row| row.status().as_str()));
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_closing_list_decides_what_failed() {
        let text = "test b ... ok\ntest a ... ok\nFAILED\n\nfailures:\n\nfailures:\n    a\n\n\
            test result: FAILED. 1 passed; 1 failed; 0 ignored\n";
        assert_eq!(statuses(text, &Ending::PANIC), "failed passed");
    }

    #[test]
    fn an_early_exit_or_a_missing_verdict_is_never_green() {
        let both = "test a ... ok\ntest b ... ok\n";
        assert_eq!(statuses(&format!("{both}{CLOSING}"), &Ending::SUCCESS), "passed passed");
        for (text, ending, expected) in [
            (String::new(), Ending::SUCCESS, "none none failed"),
            ("test a ... ok\n".into(), Ending::SUCCESS, "passed failed"),
            (both.into(), Ending::SUCCESS, "passed passed failed"),
            (format!("test a ... ok\n{CLOSING}"), Ending::SUCCESS, "passed none failed"),
            (format!("running 2 tests\n{both}{CLOSING}"), Ending::SUCCESS, "none none failed"),
            (format!("{both}{CLOSING}"), Ending::Exited(23), "passed passed failed"),
        ] {
            assert_eq!(statuses(&text, &ending), expected, "{text}");
        }
    }

    #[test]
    fn a_skip_that_no_line_shows_is_not_counted_as_a_pass() {
        let text =
            "test a ... ok\ntest b ... ok\n\ntest result: ok. 1 passed; 0 failed; 1 ignored\n";
        assert_eq!(statuses(text, &Ending::SUCCESS), "passed passed failed");
    }
}
