//! Polls until something comes true.

use std::fmt::{self, Debug};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use ztrial_schema::{BoxFuture, Scope};

/// Polls `probe` at once and then every 20 ms, for up to a second. [`Wait`] changes those times.
///
/// ```
/// use ztrial_core::{check, wait_for};
///
/// let worker = std::thread::spawn(|| ());
/// wait_for(|| worker.is_finished())?;
///
/// let error = wait_for(|| check(1).to_equal(2)).unwrap_err();
/// assert!(error.to_string().starts_with("waitFor timed out: Expected 1 to equal 2"));
/// # Ok::<(), ztrial_core::WaitError>(())
/// ```
///
/// # Errors
/// The time ran out. The error has the last miss.
pub fn wait_for<P: Probe>(probe: impl FnMut() -> P) -> Result<P::Value, WaitError> {
    Wait::new().until(probe)
}

/// The async form of [`wait_for`]. It sleeps on tokio's clock, so paused time speeds it up.
///
/// # Errors
/// As [`wait_for`].
pub async fn wait_for_async<P: Probe>(
    probe: impl AsyncFnMut() -> P,
) -> Result<P::Value, WaitError> {
    Wait::new().until_async(probe).await
}

/// A wait with times of its own. A poll that has begun is never cut short.
#[must_use = "nothing is waited for until `until` or `until_async` is called"]
pub struct Wait {
    timeout: Duration,
    interval: Duration,
    cancelled: BoxFuture<()>,
}

/// A wait that ended without its condition.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WaitError {
    /// The time ran out. This is what the last poll said.
    #[error("waitFor timed out: {0}")]
    TimedOut(String),
    /// The scope was cancelled. This is what the last poll said.
    #[error("waitFor was cancelled: {0}")]
    Cancelled(String),
}

impl Wait {
    /// A wait of one second that polls every 20 ms.
    pub fn new() -> Self {
        let (timeout, interval) = (Duration::from_secs(1), Duration::from_millis(20));
        Self { timeout, interval, cancelled: Box::pin(std::future::pending()) }
    }

    /// Sets how long to wait.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets the pause between polls, which is at least a millisecond.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// Also gives up once `scope` is cancelled.
    pub fn cancelled_by(self, scope: &(impl Scope + ?Sized)) -> Self {
        Self { cancelled: scope.cancelled(), ..self }
    }

    /// Polls `probe` until it is satisfied.
    ///
    /// # Errors
    /// The time ran out, or the scope was cancelled.
    pub fn until<P: Probe>(mut self, mut probe: impl FnMut() -> P) -> Result<P::Value, WaitError> {
        let started = Instant::now();
        loop {
            match probe().satisfied() {
                Ok(value) => return Ok(value),
                Err(miss) => std::thread::sleep(self.pause(started.elapsed(), &miss)?),
            }
        }
    }

    /// The async form of [`Self::until`].
    ///
    /// # Errors
    /// As [`Self::until`].
    pub async fn until_async<P: Probe>(
        mut self,
        mut probe: impl AsyncFnMut() -> P,
    ) -> Result<P::Value, WaitError> {
        let started = tokio::time::Instant::now();
        loop {
            let miss = match probe().await.satisfied() {
                Ok(value) => return Ok(value),
                Err(miss) => miss,
            };
            let pause = self.pause(started.elapsed(), &miss)?;
            if tokio::time::timeout(pause, &mut self.cancelled).await.is_ok() {
                return Err(WaitError::Cancelled(miss));
            }
        }
    }

    fn pause(&mut self, waited: Duration, miss: &str) -> Result<Duration, WaitError> {
        if self.cancelled.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            return Err(WaitError::Cancelled(miss.to_owned()));
        }
        match self.timeout.saturating_sub(waited) {
            Duration::ZERO => Err(WaitError::TimedOut(miss.to_owned())),
            left => Ok(left.min(self.interval)),
        }
    }
}

impl Default for Wait {
    fn default() -> Self {
        Self::new()
    }
}

impl Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Wait");
        shown
            .field("timeout", &self.timeout)
            .field("interval", &self.interval)
            .finish_non_exhaustive()
    }
}

/// `unwrap` prints this form, and the miss should be readable there.
impl Debug for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What a poll returns. `false`, `None` and `Err` mean "not yet", and so do `Some(false)` and `Ok`
/// of any of those.
pub trait Probe {
    /// What the wait returns.
    type Value;

    /// The value, or the miss in words.
    ///
    /// # Errors
    /// The condition does not hold yet.
    fn satisfied(self) -> Result<Self::Value, String>;
}

impl Probe for () {
    type Value = ();

    fn satisfied(self) -> Result<(), String> {
        Ok(())
    }
}

impl Probe for bool {
    type Value = ();

    fn satisfied(self) -> Result<(), String> {
        self.then_some(()).satisfied()
    }
}

impl<T> Probe for Option<T> {
    type Value = T;

    fn satisfied(self) -> Result<T, String> {
        self.filter(|value| !is_false(value)).ok_or_else(|| "Condition not satisfied".into())
    }
}

/// Whether `value` is a flag that is not set. A bound that told flags from other values would rule
/// out some of the types that a probe may return, so this asks for the type at run time.
#[expect(unsafe_code, reason = "`Any` cannot look at a value that borrows")]
fn is_false<T>(value: &T) -> bool {
    let (found, value) = (typeid::of::<T>(), std::ptr::from_ref(value));
    // SAFETY: each cast is to the type that `T` has just been found to be, lifetimes aside, and
    // nothing that borrows leaves this block.
    unsafe {
        (found == typeid::of::<bool>() && !*value.cast::<bool>())
            || (found == typeid::of::<&bool>() && !**value.cast::<&bool>())
            || (found == typeid::of::<Option<bool>>()
                && *value.cast::<Option<bool>>() != Some(true))
    }
}

impl<P: Probe, E: Debug> Probe for Result<P, E> {
    type Value = P::Value;

    fn satisfied(self) -> Result<P::Value, String> {
        self.map_err(|error| format!("{error:?}"))?.satisfied()
    }
}
