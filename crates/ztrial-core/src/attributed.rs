//! Runs a function that has `#[ztrial_core::test]`, and gives libtest its verdict.

use std::panic;
use std::time::Duration;

use ztrial_schema::{Deadline, EarlyEnd};

use crate::execution::{self, Callback, Host, Settings};
use crate::registry::Registry;
use crate::{Context, Error, Options, Result, Suite, plain};

/// When libtest starts to call a test slow.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A test that the attribute has declared.
#[derive(Debug)]
#[must_use]
pub struct Attributed {
    /// As libtest has it.
    name: String,
    case: Option<String>,
    options: Options,
    expected_panic: Option<&'static str>,
}

impl Attributed {
    /// `last_call` is the function that the test ends by calling.
    pub fn new(module: &str, function: &str, last_call: &str) -> Self {
        let path: Vec<&str> = module.split("::").skip(1).chain([function]).collect();
        let mut options = Options::default();
        options.fail_on_task_panic(true);
        Self {
            name: path.join("::"),
            case: case_of(&path, last_call),
            options,
            expected_panic: None,
        }
    }

    /// As [`Options::timeout`].
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.timeout(limit);
        self
    }

    /// As [`Options::paused_time`].
    pub fn paused_time(mut self) -> Self {
        self.options.paused_time();
        self
    }

    /// As [`Options::fail_on_task_panic`].
    pub fn fail_on_task_panic(mut self, fails: bool) -> Self {
        self.options.fail_on_task_panic(fails);
        self
    }

    /// The test must panic with a message that contains `expected`, and nothing else may go wrong.
    pub fn should_panic(mut self, expected: &'static str) -> Self {
        // The panic that it expects may be a task's, passed on by an `unwrap`.
        self.options.fail_on_task_panic(false);
        Self { expected_panic: Some(expected), ..self }
    }

    /// Runs the test, and panics if it fails.
    #[track_caller]
    pub fn run(self, body: impl Fn(&Context) -> Result + Send + Sync + 'static) {
        self.conclude(self.outcome_of(Callback::blocking(body, |_, ()| ())));
    }

    /// The async form of [`Self::run`].
    #[track_caller]
    pub fn run_async(self, body: impl AsyncFn(&Context) -> Result + Send + Sync + 'static) {
        self.conclude(self.outcome_of(Callback::awaited(body, |_, ()| ())));
    }

    fn outcome_of(&self, body: Callback) -> Result {
        let of_the_run = Deadline::current().map(|deadline| deadline.limit());
        let settings = Settings {
            timeout: of_the_run.unwrap_or_default().max(DEFAULT_TIMEOUT),
            host: Host::Libtest { case: self.case.clone() },
            ..Settings::default()
        };
        let mut options = self.options.clone();
        if Deadline::is_lifted() {
            options.timeout = None;
        }
        let suite = Suite::declared_by(|suite| *suite.add_test(self.name.clone(), body) = options);
        execution::run_alone(&Registry::new(suite), &settings)
    }

    #[track_caller]
    fn conclude(&self, outcome: Result) {
        let Err(error) = outcome else {
            return assert!(self.expected_panic.is_none(), "the test did not panic as expected");
        };
        match (error.early_end(), error.panic_message(), self.expected_panic) {
            (Some(EarlyEnd::Skip(skip)), ..) => plain::skip(skip.reason().into()),
            (Some(EarlyEnd::Unavailable(missing)), ..) => plain::unavailable(missing.what().into()),
            (_, Some(message), Some(expected)) => assert!(
                message.contains(expected),
                "the test panicked with {message:?}, which does not contain {expected:?}"
            ),
            // The panic hook has printed it already.
            (_, Some(message), None) => panic::resume_unwind(Box::new(message.to_owned())),
            _ => panic!("{error:?}"),
        }
    }
}

/// rstest puts the cases of `test` in a module of that name, and each ends by calling `test`.
fn case_of(path: &[&str], last_call: &str) -> Option<String> {
    let (_, modules) = path.split_last()?;
    let below = &path[modules.iter().rposition(|module| *module == last_call)? + 1..];
    Some(below.iter().map(|name| without_number(name)).collect::<Vec<_>>().join(" > "))
}

/// `case_2_gives_up` as `gives_up`, so that adding a case renames no other.
fn without_number(name: &str) -> &str {
    let numbered = name.strip_prefix("case_").and_then(|rest| rest.split_once('_'));
    let numbered = numbered.filter(|(number, _)| number.parse::<u32>().is_ok());
    numbered.map_or(name, |(_, description)| description)
}

/// What a function with the attribute may return.
#[diagnostic::on_unimplemented(
    message = "a test cannot return `{Self}`",
    note = "return `()`, or a `Result<(), E>` whose error has `Display`"
)]
pub trait TestOutput {
    /// The same, with this crate's error.
    fn into_result(self) -> Result;
}

impl TestOutput for () {
    fn into_result(self) -> Result {
        Ok(())
    }
}

impl<E> TestOutput for Result<(), E>
where
    Error: From<E>,
{
    #[track_caller]
    fn into_result(self) -> Result {
        Ok(self?)
    }
}
