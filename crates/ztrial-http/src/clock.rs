//! Time that a test moves by hand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, oneshot};
use ztrial_schema::{BoxError, BoxFuture};

use crate::{io, lock};

const MAX_SLEEPERS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(10);

/// The time of a script: it stamps calls and ends scripted delays. Safety deadlines ignore it.
pub trait Clock: Send + Sync + 'static {
    /// The time since the clock's zero.
    fn now(&self) -> Duration;

    /// Resolves once `duration` has passed on this clock.
    fn sleep(&self, duration: Duration) -> BoxFuture<Result<(), BoxError>>;
}

/// A clock that moves only when told to. Clones are the same clock.
#[derive(Clone, Debug, Default)]
pub struct TestClock(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct State {
    now: Duration,
    closed: bool,
    sleeps_begun: u64,
    /// By deadline, and then in the order of arrival.
    sleepers: BTreeMap<(Duration, u64), oneshot::Sender<()>>,
}

/// Why a wait on a [`TestClock`] ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClockError {
    /// The clock was closed.
    #[error("the test clock is closed")]
    Closed,
    /// 128 sleeps are pending.
    #[error("the test clock already has {MAX_SLEEPERS} pending sleeps")]
    TooManySleepers,
    /// [`TestClock::asleep`] gave up.
    #[error("nothing slept on the test clock within {PATIENCE:?} of real time")]
    NobodySleeps,
}

impl TestClock {
    /// A clock at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// A clock at `now`.
    pub fn starting_at(now: Duration) -> Self {
        let clock = Self::new();
        clock.advance(now);
        clock
    }

    /// The time.
    pub fn now(&self) -> Duration {
        lock(&self.0.state).now
    }

    /// A sleep that counts from this call, and is withdrawn when dropped. Zero ends at once.
    ///
    /// # Errors
    /// The clock is closed first, or has too many pending sleeps.
    pub fn sleep(
        &self,
        duration: Duration,
    ) -> impl Future<Output = Result<(), ClockError>> + Send + use<> {
        let woken = self.add_sleeper(duration);
        async { woken?.await.map_err(|_| ClockError::Closed) }
    }

    fn add_sleeper(&self, duration: Duration) -> Result<oneshot::Receiver<()>, ClockError> {
        let (wake, woken) = oneshot::channel();
        let mut state = lock(&self.0.state);
        if state.closed {
            return Err(ClockError::Closed);
        }
        if duration.is_zero() {
            let _ = wake.send(());
            return Ok(woken);
        }
        if state.pending() >= MAX_SLEEPERS {
            return Err(ClockError::TooManySleepers);
        }
        state.sleeps_begun += 1;
        let key = (state.now.saturating_add(duration), state.sleeps_begun);
        state.sleepers.insert(key, wake);
        self.0.changed.notify_waiters();
        Ok(woken)
    }

    /// Moves the time on, and wakes the sleeps that are due in the order of their deadlines.
    pub fn advance(&self, by: Duration) {
        let mut state = lock(&self.0.state);
        state.now = state.now.saturating_add(by);
        let now = state.now;
        while let Some(due) = state.sleepers.first_entry().filter(|next| next.key().0 <= now) {
            let _ = due.remove().send(());
        }
    }

    /// How many sleeps have yet to end.
    pub fn pending(&self) -> usize {
        lock(&self.0.state).pending()
    }

    /// Waits until something sleeps on this clock, and returns how long the next sleep has left.
    ///
    /// # Errors
    /// The clock is closed, or nothing has slept after 10 s of real time.
    pub async fn asleep(&self) -> Result<Duration, ClockError> {
        let give_up = Instant::now() + PATIENCE;
        loop {
            let changed = self.0.changed.notified();
            if let Some(left) = self.next_wake()? {
                return Ok(left);
            }
            tokio::select! {
                () = changed => {}
                () = io::sleep_until(Some(give_up)) => return Err(ClockError::NobodySleeps),
            }
        }
    }

    /// [`asleep`](Self::asleep), for a test without a runtime.
    ///
    /// # Errors
    /// The same.
    pub fn asleep_blocking(&self) -> Result<Duration, ClockError> {
        pollster::block_on(self.asleep())
    }

    fn next_wake(&self) -> Result<Option<Duration>, ClockError> {
        let state = lock(&self.0.state);
        let next = state.sleepers.iter().find(|(_, sleeper)| !sleeper.is_closed());
        let left = next.map(|((deadline, _), _)| *deadline - state.now);
        if state.closed { Err(ClockError::Closed) } else { Ok(left) }
    }

    /// Fails every pending and later sleep.
    pub fn close(&self) {
        let mut state = lock(&self.0.state);
        state.closed = true;
        state.sleepers.clear();
        self.0.changed.notify_waiters();
    }
}

impl State {
    fn pending(&mut self) -> usize {
        self.sleepers.retain(|_, sleeper| !sleeper.is_closed());
        self.sleepers.len()
    }
}

impl Clock for TestClock {
    fn now(&self) -> Duration {
        self.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<Result<(), BoxError>> {
        let sleep = self.sleep(duration);
        Box::pin(async { Ok(sleep.await?) })
    }
}
