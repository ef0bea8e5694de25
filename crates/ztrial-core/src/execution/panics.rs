//! Turns a panic into an error with its message and its place.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ztrial_schema::{EarlyEnd, Location};

use super::tasks;
use crate::{Error, Result};

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Outside) };
    /// A matcher is waiting for the panic.
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
    static LAST: RefCell<Option<Seen>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Outside,
    Printing,
    Silent,
}

struct Seen {
    location: Option<Location>,
    /// What the hook would have printed, had it not been silent.
    unprinted: Option<String>,
}

/// Unwinds a hook that has nothing to work on.
struct Quiet;

pub(super) fn catch(silent: bool, call: impl FnOnce() -> Result) -> Result {
    install_hook();
    MODE.set(if silent { Mode::Silent } else { Mode::Printing });
    let caught = panic::catch_unwind(AssertUnwindSafe(call));
    MODE.set(Mode::Outside);
    let location = LAST.take().and_then(|seen| seen.location);
    caught.unwrap_or_else(|payload| match payload.downcast::<EarlyEnd>() {
        Ok(end) => Err(Error::early(*end)),
        Err(payload) if payload.is::<Quiet>() => Ok(()),
        Err(payload) => Err(Error::panic(message(&*payload).to_owned(), location)),
    })
}

/// The message of the panic that a test expects of `call`, if there is one.
pub(crate) fn expected<T>(call: impl FnOnce() -> T) -> Option<String> {
    let was_expected = IS_EXPECTED.replace(true);
    let caught = panic::catch_unwind(AssertUnwindSafe(call));
    IS_EXPECTED.set(was_expected);
    let payload = caught.err()?;
    if payload.is::<EarlyEnd>() || payload.is::<Quiet>() {
        panic::resume_unwind(payload);
    }
    LAST.take();
    Some(message(&*payload).to_owned())
}

pub(crate) fn is_in_callback() -> bool {
    MODE.get() != Mode::Outside
}

pub(crate) fn end_early(end: EarlyEnd) -> ! {
    panic::resume_unwind(Box::new(end))
}

pub(crate) fn end_quietly() -> ! {
    panic::resume_unwind(Box::new(Quiet))
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref().copied().or_else(owned).unwrap_or("a panic without a message")
}

/// Only a hook learns where a panic began. Other threads' panics go to the hook before this one.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if tokio::task::try_id().is_some() && !IS_EXPECTED.get() {
                let location = info.location().map(Into::into);
                tasks::report(&Error::panic(message(info.payload()).to_owned(), location));
                return previous(info);
            }
            let mode = MODE.get();
            if mode != Mode::Outside {
                let unprinted = (mode == Mode::Silent).then(|| format!("{info}\n"));
                let seen = Seen { location: info.location().map(Into::into), unprinted };
                // A second panic may abort the process, and the first would be lost with it.
                if let Some(first) = LAST.replace(Some(seen)).and_then(|seen| seen.unprinted) {
                    let _ = std::io::stderr().write_all(first.as_bytes());
                }
            }
            if mode != Mode::Silent {
                previous(info);
            }
        }));
    });
}
