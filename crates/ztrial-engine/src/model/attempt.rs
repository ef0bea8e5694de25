//! Words what happened to a test as a result. This is the only place that writes a reason.

use std::time::Duration;

use ztrial_schema::{Status, TestError, TestResult};

use super::ending::{Cause, Ending};
use super::panic_text;

/// The name of a row that belongs to a test binary, and not to any test in it.
const PROCESS: &str = "(process)";

/// One try at a test, or one fault of a process.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) result: TestResult,
    pub(crate) cause: Cause,
}

impl Attempt {
    pub(crate) fn passed(name: &str, output: String) -> Self {
        let result = TestResult::new(name, Status::Passed).with_output(non_empty(output));
        Self { result, cause: Cause::Verdict }
    }

    /// A test that its harness reported as failed. libtest has an `explanation` for some.
    pub(crate) fn failed(name: &str, explanation: Option<String>, output: String) -> Self {
        let panic = panic_text::last_panic(name, &output);
        let panic_location =
            panic.as_ref().map(|panic| panic_text::users_place(panic.location.clone(), &output));
        let location = panic_location.or_else(|| panic_text::declared_at(explanation.as_deref()?));
        let error = match (explanation, panic) {
            (Some(text), _) => TestError::new("ShouldPanic", text),
            (None, Some(panic)) => TestError::new("Panic", panic.message),
            (None, None) => {
                let returned = panic_text::returned_error(&output);
                TestError::new("Error", returned.unwrap_or("the test failed"))
            }
        };
        let result = TestResult::new(name, Status::Failed)
            .with_error(error)
            .with_location(location)
            .with_output(non_empty(output));
        Self { result, cause: Cause::Verdict }
    }

    /// A doctest that rustc accepted or refused when it should not have.
    pub(crate) fn wrongly_compiled(name: &str, message: &str, output: String) -> Self {
        let result = TestResult::new(name, Status::Failed)
            .with_error(TestError::new("Doctest", message))
            .with_output(non_empty(output));
        Self { result, cause: Cause::Verdict }
    }

    pub(crate) fn ignored(name: &str, reason: Option<String>) -> Self {
        match reason.and_then(non_empty) {
            None => Self::not_run(name, Cause::Ignored),
            Some(reason) => Self::not_run(name, Cause::IgnoredWithReason)
                .map(|result| result.with_reason(reason)),
        }
    }

    /// A test that did not start.
    pub(crate) fn not_run(name: &str, cause: Cause) -> Self {
        let status = match cause {
            Cause::Ignored | Cause::IgnoredWithReason | Cause::Bail => Status::Skipped,
            _ => Status::Unavailable,
        };
        let reason = reason_for(cause).to_owned();
        Self { result: TestResult::new(name, status).with_attempts(0).with_reason(reason), cause }
    }

    /// An ignored doctest for which rustdoc's `ok` cannot be trusted.
    pub(crate) fn passed_unrun(name: &str) -> Self {
        Self::unrunnable(
            name,
            "in edition 2024, rustdoc passes an ignored doctest without running it",
        )
    }

    /// A set-up script or its teardown that did not succeed. `title` says which.
    pub(crate) fn script_fault(title: &str, ending: &Ending, output: String) -> Self {
        Self::script_mistake(title, &what_happened(ending), output)
    }

    /// The same, where `what` completes a sentence about the script.
    pub(crate) fn script_mistake(title: &str, what: &str, output: String) -> Self {
        let result = TestResult::new(format!("({title})"), Status::Unavailable)
            .with_error(TestError::new("Script", format!("{title} {what}")))
            .with_reason(format!("{title} failed"))
            .with_output(non_empty(output));
        Self { result, cause: Cause::Script }
    }

    /// The row of a test that this fault of a script keeps from running.
    pub(crate) fn for_needy_test(&self, name: &str) -> Self {
        self.clone().named(name).map(|result| result.with_attempts(0).with_output(None))
    }

    /// A test that would have passed, or a process of several, that left `programs` running.
    pub(crate) fn leaky(self, programs: &[String]) -> Self {
        let message = format!("it left `{}` running", programs.join("`, `"));
        let result =
            self.result.with_status(Status::Failed).with_error(TestError::new("Leak", message));
        Self {
            result: result.with_reason(reason_for(Cause::Leaked).to_owned()),
            cause: Cause::Leaked,
        }
    }

    /// A test that cannot be run as was asked. `why` is a whole sentence.
    pub(crate) fn unrunnable(name: &str, why: &str) -> Self {
        let result = TestResult::new(name, Status::Unavailable).with_reason(why.to_owned());
        Self { result, cause: Cause::Unrunnable }
    }

    /// A test that writes no verdict. A debugger may exit with 0 whatever its program did.
    pub(crate) fn seen_only_by_debugger(name: &str, ending: &Ending) -> Self {
        match ending {
            Ending::Exited(0) => Self::unrunnable(name, "only the debugger has seen how it ended"),
            Ending::Exited(_) => Self::process_fault(ending, "", String::new()).named(name),
            _ => Self::died(name, ending, String::new()),
        }
    }

    /// A test that had not written its verdict when the debugger ended.
    pub(crate) fn unfinished_in_debugger(name: &str, ending: &Ending) -> Self {
        match ending {
            Ending::Exited(_) => Self::unrunnable(name, "the debugger did not run it to its end"),
            _ => Self::died(name, ending, String::new()),
        }
    }

    /// The row that keeps a cancelled run from being green when no test was cut short.
    pub(crate) fn cancelled_run() -> Self {
        Self::not_run("(run)", Cause::Cancelled)
    }

    /// A test during which its process ended.
    pub(crate) fn died(name: &str, ending: &Ending, output: String) -> Self {
        let what = what_happened(ending);
        let message = match ending {
            Ending::Stopped => {
                let cancelled = Self::not_run(name, Cause::Cancelled);
                return cancelled.map(|result| result.with_output(non_empty(output)));
            }
            Ending::TimedOut(_) => format!("the test {what}"),
            _ if ending.cause().is_outside_the_test() => format!("the test {what}"),
            Ending::Signalled(_) if panic_text::tells_of_stack_overflow(&output) => {
                format!("a thread overflowed its stack, and the process {what}")
            }
            _ => format!("the process {what} before the test had finished"),
        };
        let location = panic_text::last_panic(name, &output).map(|panic| panic.location);
        Self::ended(name, ending, message, output).map(|result| result.with_location(location))
    }

    /// A binary that ended in a way that no test explains. `when` completes the sentence.
    pub(crate) fn process_fault(ending: &Ending, when: &str, output: String) -> Self {
        let when = if ending.cause().is_outside_the_test() { "" } else { when };
        let message = format!("the process {} {when}", what_happened(ending));
        Self::ended(PROCESS, ending, message.trim_end().to_owned(), output)
    }

    /// A binary that did not keep to its harness's protocol.
    pub(crate) fn protocol_fault(message: String, output: String) -> Self {
        Self::ended(PROCESS, &Ending::Abandoned, message, output)
    }

    /// An event that cannot be read may have said "skipped", so the run must not be green.
    pub(crate) fn unreadable_event(cause: &str) -> Self {
        let error =
            TestError::new("Events", format!("the process sent an unreadable event: {cause}"));
        Self::protocol_fault(String::new(), String::new()).map(|result| result.with_error(error))
    }

    /// A row that a ztrial suite made. Its reasons for leaving a test out are words of its protocol.
    pub(crate) fn of_suite(result: TestResult, may_bail: bool) -> Self {
        let was_left_out = result.status() == Status::Skipped && result.attempts() == 0;
        let worded = [Cause::Ignored, Cause::OutOfFocus, Cause::Bail]
            .into_iter()
            .filter(|&cause| may_bail || cause != Cause::Bail)
            .find(|&cause| result.reason() == Some(reason_for(cause)));
        let cause =
            if was_left_out { worded.unwrap_or(Cause::IgnoredWithReason) } else { Cause::Verdict };
        let output = result.output().unwrap_or_default();
        let location =
            result.location().map(|place| panic_text::users_place(place.clone(), output));
        Self { result: result.with_location(location), cause }
    }

    pub(crate) fn map(self, change: impl FnOnce(TestResult) -> TestResult) -> Self {
        Self { result: change(self.result), cause: self.cause }
    }

    pub(crate) fn named(self, name: &str) -> Self {
        self.map(|result| result.with_name(name))
    }

    /// For a failure that stands, although the same test has also passed.
    pub(crate) fn flaky(self) -> Self {
        let reason = self.result.reason().unwrap_or("flaky").to_owned();
        self.map(|result| result.with_flaky(true).with_reason(reason))
    }

    /// For a failure whose retry was due when the run stopped.
    pub(crate) fn denied_its_retry(self) -> Self {
        let reason = self.result.reason().unwrap_or("the run stopped before its retry").to_owned();
        self.map(|result| result.with_reason(reason))
    }

    pub(crate) fn lasting(self, duration: Duration) -> Self {
        self.map(|result| result.with_duration(duration))
    }

    pub(crate) fn status(&self) -> Status {
        self.result.status()
    }

    fn ended(name: &str, ending: &Ending, message: String, output: String) -> Self {
        let cause = ending.cause();
        let status = if cause.is_outside_the_test() { Status::Unavailable } else { Status::Failed };
        let reason = match ending {
            Ending::Exited(code) => format!("exited with code {code}"),
            Ending::Signalled(signal) => format!("killed by {signal}"),
            _ => reason_for(cause).to_owned(),
        };
        let result = TestResult::new(name, status)
            .with_error(TestError::new(error_name(ending), message))
            .with_reason(reason)
            .with_output(non_empty(output));
        Self { result, cause }
    }
}

/// The short and public reason of a row, where the cause alone gives it.
fn reason_for(cause: Cause) -> &'static str {
    match cause {
        Cause::Ignored | Cause::IgnoredWithReason => "declared-skip",
        Cause::OutOfFocus => "filtered",
        Cause::TimedOut => "timeout",
        Cause::Unrunnable => "could not be run",
        Cause::Protocol => "protocol",
        Cause::MachineTrouble => "the machine could not run it",
        Cause::Rebuilt => "rebuilt during the run",
        Cause::Script => "its set-up failed",
        Cause::Leaked => "leak",
        Cause::Bail => "bail",
        Cause::Cancelled => "cancelled",
        Cause::ProcessFailed | Cause::Verdict | Cause::Exited | Cause::Signalled => {
            "its process failed first"
        }
    }
}

fn error_name(ending: &Ending) -> &'static str {
    match ending {
        Ending::Exited(_) => "Exit",
        Ending::Signalled(_) => "Signal",
        Ending::TimedOut(_) => "Timeout",
        Ending::Stopped => "Stopped",
        Ending::Abandoned => "Protocol",
        Ending::Unrunnable(_) => "Spawn",
        Ending::MachineTrouble(_) => "Machine",
        Ending::Rebuilt => "Rebuilt",
    }
}

/// Completes "the process ...".
fn what_happened(ending: &Ending) -> String {
    match ending {
        Ending::Exited(code) => format!("exited with code {code}"),
        Ending::Signalled(signal) => format!("was killed by {signal}"),
        Ending::TimedOut(limit) => format!("timed out at its limit of {} ms", limit.as_millis()),
        Ending::Stopped | Ending::Abandoned => "was stopped".into(),
        Ending::Unrunnable(why) | Ending::MachineTrouble(why) => {
            format!("could not be run ({why})")
        }
        Ending::Rebuilt => "had its files replaced by another build during the run, so its \
            verdicts would not be of one build; run the tests again"
            .into(),
    }
}

fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(attempt: &Attempt) -> (Status, Cause, Option<&str>) {
        (attempt.status(), attempt.cause, attempt.result.reason())
    }

    #[test]
    fn no_end_of_a_process_is_a_pass() {
        let (failed, unavailable) = (Status::Failed, Status::Unavailable);
        for (ending, status, reason) in [
            (Ending::SUCCESS, failed, "exited with code 0"),
            (Ending::Signalled("SIGSEGV".into()), failed, "killed by SIGSEGV"),
            (Ending::TimedOut(Duration::from_secs(1)), failed, "timeout"),
            (Ending::Unrunnable("no such file".into()), failed, "could not be run"),
            (Ending::Stopped, unavailable, "cancelled"),
            (Ending::MachineTrouble("full".into()), unavailable, "the machine could not run it"),
            (Ending::Rebuilt, unavailable, "rebuilt during the run"),
        ] {
            let died = Attempt::died("a", &ending, String::new());
            assert_eq!(facts(&died), (status, ending.cause(), Some(reason)));
        }
    }

    #[test]
    fn a_reason_that_a_test_chose_is_only_text() {
        for reason in ["cancelled", "bail", "timeout"] {
            let ignored = Attempt::ignored("a", Some(reason.into()));
            assert_eq!(facts(&ignored), (Status::Skipped, Cause::IgnoredWithReason, Some(reason)));
        }
        let skipped = Attempt::ignored("a", Some("bail".into())).result;
        assert_eq!(Attempt::of_suite(skipped.clone(), false).cause, Cause::IgnoredWithReason);
        assert_eq!(Attempt::of_suite(skipped, true).cause, Cause::Bail);
    }

    #[test]
    fn a_failure_is_explained_by_libtest_its_own_panic_or_its_error() {
        let error = |explanation: Option<&str>, output: &str| {
            let result = Attempt::failed("a", explanation.map(Into::into), output.into()).result;
            let place = result.location().map(ToString::to_string).unwrap_or_default();
            format!("{} @{place}", result.error().unwrap())
        };
        let panics = "thread 'a' (7) panicked at a.rs:1:2:\nmine\n\
                      thread 'other' panicked at b.rs:3:4:\ntheirs\n";
        assert_eq!(error(None, panics), "Panic: mine @a.rs:1:2");
        assert_eq!(error(None, "Error: \"no\"\n"), "Error: \"no\" @");
        assert_eq!(
            error(Some("test did not panic as expected at a.rs:5:6"), ""),
            "ShouldPanic: test did not panic as expected at a.rs:5:6 @a.rs:5:6"
        );
    }
}
