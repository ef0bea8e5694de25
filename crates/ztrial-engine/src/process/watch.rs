//! Follows one process until it ends, its time is up, or the run stops.

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::child::Group;
use super::output::{Chunk, Output};
use super::stop::Stop;
use crate::model::Ending;

/// The longest that an exit, a record or a stop goes unnoticed while a process is silent.
pub(super) const TICK: Duration = Duration::from_millis(20);
const QUICKEST_TICK: Duration = Duration::from_micros(100);
/// A longer gap between two looks means that ztrial was suspended, which is not the test's time.
pub(super) const LONGEST_GAP: Duration = Duration::from_millis(500);
/// How long a process has to end by itself once it is asked to, unless its settings say.
pub(super) const STOP_GRACE: Duration = Duration::from_secs(1);
/// What a watcher knows of its process, and the clock that it controls.
pub(crate) struct Watch {
    pub(crate) pid: u32,
    /// The process has made its pipe non-blocking, and has printed enough to fill it.
    pub(crate) may_have_refused_output: bool,
    /// A bail does not end the process. It runs one test, or the watcher stops it between two.
    pub(crate) outlasts_bail: bool,
    /// It has timed out and has been asked to end, so nothing that it reports now is a verdict.
    pub(crate) is_overdue: bool,
    /// The process may be waiting for the watcher, which must therefore be called often.
    pub(crate) is_awaited: bool,
    limit: Duration,
    elapsed: Duration,
}

impl Watch {
    /// Gives the process `limit` from now.
    pub(crate) fn restart(&mut self, limit: Duration) {
        self.limit = limit;
        self.elapsed = Duration::ZERO;
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.elapsed)
    }

    /// How long to wait for output before the next look.
    fn patience(&self) -> Duration {
        let tick = if self.is_awaited { self.elapsed / 16 } else { TICK };
        tick.clamp(QUICKEST_TICK, TICK).min(self.time_left())
    }
}

pub(super) fn watch(
    group: &mut Group<'_>,
    output: &mut Output,
    limit: Duration,
    grace: Option<Duration>,
    stop: &Stop,
    mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
) -> io::Result<Ending> {
    let mut watch = Watch {
        pid: group.leader_id(),
        may_have_refused_output: false,
        outlasts_bail: false,
        is_overdue: false,
        is_awaited: false,
        limit,
        elapsed: Duration::ZERO,
    };
    let mut show = |chunk: Chunk<'_>, watch: &mut Watch| {
        watch.may_have_refused_output = chunk.may_have_refused;
        watcher(chunk.bytes, watch)
    };
    let unseen = |_: Chunk<'_>| ControlFlow::Continue(());
    let mut flow = show(Chunk::default(), &mut watch);
    let mut last_look = Instant::now();
    loop {
        if flow.is_break() {
            wind_down(group, output, STOP_GRACE, stop, unseen)?;
            return Ok(Ending::Abandoned);
        }
        // The exit is checked first, so that the reads after it are sure to be the last. The end
        // of the output says nothing, since a leaked child keeps the pipe open.
        if let Some(ending) = group.ending()? {
            for _ in 0..output.reads_to_drain()? {
                let _ = show(output.read(Duration::ZERO)?, &mut watch);
            }
            return Ok(ending);
        }
        if stop.is_cancelled() || (stop.has_bailed() && !watch.outlasts_bail) {
            wind_down(group, output, grace.unwrap_or(STOP_GRACE), stop, unseen)?;
            return Ok(Ending::Stopped);
        }
        if watch.time_left().is_zero() {
            let ending = Ending::TimedOut(watch.limit);
            if let Some(grace) = grace.filter(|grace| !grace.is_zero()) {
                watch.is_overdue = true;
                wind_down(group, output, grace, stop, |chunk| show(chunk, &mut watch))?;
            }
            return Ok(ending);
        }
        let chunk = output.read(watch.patience())?;
        watch.elapsed += last_look.elapsed().min(LONGEST_GAP);
        last_look = Instant::now();
        flow = show(chunk, &mut watch);
    }
}

/// Asks a process and its group to end, and gives them until `grace` is over. `show` gets their
/// output meanwhile, and can cut that time short.
fn wind_down(
    group: &mut Group<'_>,
    output: &mut Output,
    grace: Duration,
    stop: &Stop,
    mut show: impl FnMut(Chunk<'_>) -> ControlFlow<()>,
) -> io::Result<()> {
    group.terminate();
    let asked = Instant::now();
    while !group.is_empty()? {
        let patience = if stop.is_urgent() { grace.min(STOP_GRACE) } else { grace };
        let time_left = patience.saturating_sub(asked.elapsed());
        if time_left.is_zero() || show(output.read(time_left.min(TICK))?).is_break() {
            return Ok(());
        }
    }
    let _ = show(output.read(Duration::ZERO)?);
    Ok(())
}
