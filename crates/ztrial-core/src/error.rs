//! What ends a test, other than a pass.

use std::fmt;
use std::time::Duration;

use ztrial_schema::{BoxError, EarlyEnd, Location, Status, TestError, TestResult};

use crate::skips;

/// What a fallible test, hook or cleanup returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Any error, with the place of the `?` that passed it on.
///
/// It converts from all that has `Display` and `Debug`: an `std` error, a boxed one, `anyhow`'s,
/// a string. A [`Skip`](crate::Skip) or an [`Unavailable`](crate::Unavailable) inside keeps its
/// meaning, unless a skip has other errors beside it. The price of that conversion is that this
/// type itself has no `Display`.
#[derive(Clone)]
pub struct Error {
    kind: Box<Kind>,
    location: Option<Location>,
}

#[derive(Clone)]
enum Kind {
    Early(EarlyEnd),
    Returned(String),
    Panic(String),
    Timeout { what: String, limit: Duration, notes: Vec<String> },
    Several { heading: &'static str, members: Vec<Error> },
}

impl<E: fmt::Display + fmt::Debug> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let ((shown, debugged), early) =
            EarlyEnd::shown_by(|| (format!("{error:#}"), format!("{error:?}")));
        // `Display` often leaves out the cause. `Debug` has it, unless it only says the same again.
        let repeats = debugged.starts_with(&shown)
            || debugged.contains('\n')
            || debugged == format!("{shown:?}");
        let message = if repeats { shown } else { format!("{shown}\n{debugged}") };
        let kind = match early {
            Some(EarlyEnd::Skip(skip)) if !skips::is_only(&skip, &format!("{error:#?}")) => {
                Kind::Returned(format!("{message}\nit holds more than a skip, so the test fails"))
            }
            Some(end) => Kind::Early(end),
            None => Kind::Returned(message),
        };
        Self::new(kind, Some(std::panic::Location::caller().into()))
    }
}

impl From<Error> for BoxError {
    fn from(error: Error) -> Self {
        match *error.kind {
            Kind::Early(EarlyEnd::Skip(skip)) => skip.into(),
            Kind::Early(EarlyEnd::Unavailable(unavailable)) => unavailable.into(),
            _ => format!("{error:?}").into(),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.describe().message())?;
        // Each of several has told its own place.
        let location =
            self.location.as_ref().filter(|_| !matches!(*self.kind, Kind::Several { .. }));
        location.map_or(Ok(()), |location| write!(f, " (at {location})"))
    }
}

impl Error {
    fn new(kind: Kind, location: Option<Location>) -> Self {
        Self { kind: Box::new(kind), location }
    }

    pub(crate) fn early(end: EarlyEnd) -> Self {
        Self::new(Kind::Early(end), None)
    }

    pub(crate) fn panic(message: String, location: Option<Location>) -> Self {
        Self::new(Kind::Panic(message), location)
    }

    pub(crate) fn timeout(
        what: &str,
        limit: Duration,
        notes: Vec<String>,
        location: Option<Location>,
    ) -> Self {
        Self::new(Kind::Timeout { what: what.to_owned(), limit, notes }, location)
    }

    /// What it says, if it is one panic and nothing else.
    pub(crate) fn panic_message(&self) -> Option<&str> {
        match &*self.kind {
            Kind::Panic(message) => Some(message),
            _ => None,
        }
    }

    #[cfg(feature = "macros")]
    pub(crate) fn early_end(&self) -> Option<&EarlyEnd> {
        match &*self.kind {
            Kind::Early(end) => Some(end),
            _ => None,
        }
    }

    /// Forgets the place, where that is in this crate and not in the user's code.
    pub(crate) fn unplaced(self) -> Self {
        Self { location: None, ..self }
    }

    /// This error after `earlier`. Together they are a failure, whatever each is alone.
    pub(crate) fn after(self, earlier: Option<Self>) -> Self {
        match earlier {
            None => self,
            earlier => self.joined(earlier, "Test and cleanup failed"),
        }
    }

    /// This error of a cleanup, which is a failure even alone.
    pub(crate) fn in_cleanup_after(self, earlier: Option<Self>) -> Self {
        self.joined(earlier, "Test or resource cleanup failed")
    }

    /// This panic of a spawned task, after the error of the test that it fails.
    pub(crate) fn in_task_after(self, earlier: Option<Self>) -> Self {
        self.joined(earlier, "A spawned task panicked")
    }

    fn joined(self, earlier: Option<Self>, heading: &'static str) -> Self {
        let flatten = |error: Self| match *error.kind {
            Kind::Several { members, .. } => members,
            _ => vec![error],
        };
        let mut members = earlier.map(flatten).unwrap_or_default();
        members.extend(flatten(self));
        let location = members.iter().find_map(|member| member.location.clone());
        Self::new(Kind::Several { heading, members }, location)
    }

    fn describe(&self) -> TestError {
        match &*self.kind {
            Kind::Early(end @ EarlyEnd::Skip(_)) => {
                TestError::new("IntentionalSkipError", end.to_string())
            }
            Kind::Early(end) => TestError::new("EnvironmentUnavailableError", end.to_string()),
            Kind::Returned(message) => TestError::new("Error", message),
            Kind::Panic(message) => TestError::new("Panic", message),
            Kind::Timeout { what, limit, notes } => {
                let notes: String = notes.iter().map(|note| format!("\n{note}")).collect();
                let limit = limit.as_millis();
                TestError::new("Timeout", format!("Test timeout: {what} (limit {limit} ms){notes}"))
            }
            Kind::Several { heading, members } => {
                let item = |member: &Self| {
                    let text = format!("{}: {member:?}", member.describe().name());
                    format!("\n- {}", text.replace('\n', "\n  "))
                };
                let items: String = members.iter().map(item).collect();
                TestError::new("AggregateError", format!("{heading}{items}"))
            }
        }
    }

    pub(crate) fn status(&self) -> Status {
        match &*self.kind {
            Kind::Early(EarlyEnd::Skip(_)) => Status::Skipped,
            Kind::Early(_) => Status::Unavailable,
            _ => Status::Failed,
        }
    }

    fn reason(&self) -> Option<&str> {
        match &*self.kind {
            Kind::Early(EarlyEnd::Skip(skip)) => Some(skip.reason()),
            Kind::Early(EarlyEnd::Unavailable(unavailable)) => Some(unavailable.what()),
            Kind::Timeout { .. } => Some("timeout"),
            Kind::Several { members, .. } => {
                members.first().filter(|first| first.status() == Status::Failed)?.reason()
            }
            _ => None,
        }
    }

    /// The row of a test that ended with `error`, or passed without one.
    pub(crate) fn row(name: &str, error: Option<&Self>) -> TestResult {
        let Some(error) = error else { return TestResult::new(name, Status::Passed) };
        let row = TestResult::new(name, error.status());
        let row = row.with_reason(error.reason().map(str::to_owned));
        if row.status().is_green() {
            return row;
        }
        row.with_error(error.describe()).with_location(error.location.clone())
    }
}

/// What a test, hook or cleanup may return: `()` or a [`Result`].
///
/// Since only one error type fits, `?` in a closure needs no annotation.
#[diagnostic::on_unimplemented(
    message = "a test, hook or cleanup cannot return `{Self}`",
    note = "return `()` or `ztrial_core::Result`; write `Ok(value)` for a fixture, and `Ok(call()?)` for another kind of error"
)]
pub trait Returned: sealed::Sealed {
    /// What a success holds.
    type Value;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value>;
}

mod sealed {
    pub trait Sealed {}

    /// Names `!` on stable Rust. It is the return type of a closure that only panics or loops.
    pub trait Call {
        type Output;
    }

    impl<T> Call for fn() -> T {
        type Output = T;
    }
}

type Never = <fn() -> ! as sealed::Call>::Output;

impl sealed::Sealed for () {}
impl sealed::Sealed for Never {}
impl<T> sealed::Sealed for Result<T> {}

impl Returned for () {
    type Value = ();

    fn into_result(self) -> Result {
        Ok(())
    }
}

impl Returned for Never {
    type Value = ();

    fn into_result(self) -> Result {
        self
    }
}

impl<T> Returned for Result<T> {
    type Value = T;

    fn into_result(self) -> Self {
        self
    }
}
