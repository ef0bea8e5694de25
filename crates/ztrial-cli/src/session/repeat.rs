//! `--repeat`: runs a plan several times, and gives each test one row with its failure rate.

use std::collections::BTreeMap;
use std::time::Duration;

use ztrial_schema::Status;

use crate::engine::{self, Context, Progress, Row};
use crate::plan::Plan;

struct Tally {
    /// The first of its worst rows.
    worst: Row,
    runs: u32,
    failures: u32,
    time: Duration,
}

pub(super) fn run(
    plan: &Plan,
    context: &Context<'_>,
    rounds: u32,
    observer: &mut dyn FnMut(Progress<'_>),
) -> Vec<Row> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    let mut finished = 0;
    while finished < rounds && (finished == 0 || !context.stop.is_requested()) {
        let rows = engine::run(plan, context, &mut |progress| match progress {
            Progress::Planned { .. } if finished == 0 => observer(progress),
            Progress::Output(_) | Progress::Slow { .. } | Progress::Waiting { .. } => {
                observer(progress)
            }
            _ => {}
        });
        finished += 1;
        let counts = rows.iter().map(|row| row.result.status()).collect();
        observer(Progress::Repeated { round: finished, rounds, counts });
        for row in rows {
            // A row that stands for a process comes after its suite's tests.
            let key =
                (row.suite, row.test.is_none().then(|| row.result.name().to_owned()), row.test);
            // A round that Ctrl-C cut short takes nothing away from those before it.
            if context.stop.is_interrupted() && row.was_stopped() && tallies.contains_key(&key) {
                continue;
            }
            let new = Tally::of(row);
            let merged = match tallies.remove(&key) {
                Some(old) => old.and(new),
                None => new,
            };
            tallies.insert(key, merged);
        }
    }
    let rows = tallies.into_values().map(|tally| tally.into_row(finished));
    rows.inspect(|row| observer(Progress::Finished(&row.result))).collect()
}

impl Tally {
    fn of(row: Row) -> Self {
        let (status, time) = (row.result.status(), row.result.duration().to_duration());
        let runs = matches!(status, Status::Passed | Status::Failed).into();
        Self { runs, failures: (status == Status::Failed).into(), time, worst: row }
    }

    fn and(self, later: Self) -> Self {
        let gravity = |row: &Row| match row.result.status() {
            Status::Skipped => 0,
            Status::Passed => 1,
            Status::Unavailable => 2,
            _ => 3,
        };
        Self {
            worst: if gravity(&later.worst) > gravity(&self.worst) {
                later.worst
            } else {
                self.worst
            },
            runs: self.runs + later.runs,
            failures: self.failures + later.failures,
            time: self.time + later.time,
        }
    }

    fn into_row(self, rounds: u32) -> Row {
        let Self { mut worst, runs, failures, time } = self;
        if matches!(worst.result.status(), Status::Passed | Status::Failed) {
            // A process has a row only in the rounds in which it failed.
            let runs = if worst.test.is_some() { runs } else { rounds };
            // Four decimals keep one failure in a million runs from reading as none.
            let scale = if failures * 100 < runs { 1e4 } else { 1.0 };
            let percent = (100.0 * scale * f64::from(failures) / f64::from(runs)).round() / scale;
            let cause =
                worst.result.reason().map(|reason| format!("; {reason}")).unwrap_or_default();
            let reason = format!("failed {failures} of {runs} runs ({percent}%){cause}");
            let result = worst.result.with_reason(reason).with_attempts(runs).with_duration(time);
            worst.result = result.with_flaky((1..runs).contains(&failures));
        }
        worst
    }
}
