//! Honest outcomes for a plain `#[test]`.

use std::io::Write;
use std::process::ExitCode;

use ztrial_schema::{EarlyEnd, EventKind, EventWriter, Skip, Unavailable};

use crate::execution::panics;

/// Returns from a test as skipped, with a reason in the syntax of `format!`.
///
/// `ztrial run` shows the test as skipped. `cargo test` has no such verdict at run time, and shows
/// a pass. Call it in the test function itself, since it is a `return`. In a suite, prefer
/// [`Context::skip`](crate::Context::skip).
///
/// ```
/// fn uploads_to_the_bucket() {
///     let Ok(bucket) = std::env::var("TEST_BUCKET") else {
///         ztrial_core::skip!("TEST_BUCKET is not set");
///     };
///     assert!(!bucket.is_empty());
/// }
/// ```
#[macro_export]
macro_rules! skip {
    ($($reason:tt)+) => {
        return $crate::__private::skip(::std::format!($($reason)+))
    };
}

/// Ends a test for want of something outside it, named in the syntax of `format!`.
///
/// `ztrial run` shows the test as unavailable, and `cargo test` as failed. Neither run is green.
///
/// ```no_run
/// if !std::path::Path::new("/opt/oracle").exists() {
///     ztrial_core::unavailable!("Oracle's client; unpack it in /opt/oracle");
/// }
/// ```
#[macro_export]
macro_rules! unavailable {
    ($($what:tt)+) => {
        $crate::__private::unavailable(::std::format!($($what)+))
    };
}

/// A test function's return type, which has a value for success.
pub trait Passing {
    /// That value.
    fn passing() -> Self;
}

impl Passing for () {
    fn passing() {}
}

impl Passing for ExitCode {
    fn passing() -> Self {
        Self::SUCCESS
    }
}

impl<T: Passing, E> Passing for Result<T, E> {
    fn passing() -> Self {
        Ok(T::passing())
    }
}

/// The body of [`skip!`](crate::skip).
#[track_caller]
pub fn skip<T: Passing>(reason: String) -> T {
    if panics::is_in_callback() {
        panics::end_early(EarlyEnd::Skip(Skip::new(reason)));
    }
    if !tell_runner(EventKind::Skip { reason: reason.clone() }) {
        // Past libtest's capture, or nobody would learn that the pass means nothing.
        let thread = std::thread::current();
        let _ =
            writeln!(std::io::stderr(), "{} skipped: {reason}", thread.name().unwrap_or("test"));
    }
    T::passing()
}

/// The body of [`unavailable!`](crate::unavailable).
#[track_caller]
pub fn unavailable(what: String) -> ! {
    let unavailable = Unavailable::new(&what);
    if panics::is_in_callback() {
        panics::end_early(EarlyEnd::Unavailable(unavailable));
    }
    tell_runner(EventKind::Unavailable { what, fatal: true });
    panic!("{unavailable}")
}

/// Whether `ztrial run` is there to be told.
#[track_caller]
fn tell_runner(event: EventKind) -> bool {
    match EventWriter::from_env().and_then(|writer| writer.map(|it| it.emit(event)).transpose()) {
        Ok(told) => told.is_some(),
        // Going on would turn a skip into a pass.
        Err(error) => panic!("cannot tell ztrial how this test ended: {error}"),
    }
}
