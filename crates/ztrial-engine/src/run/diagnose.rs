//! Finds out whether a failure needs an earlier test, and which.
//!
//! It changes no verdict, and names a test only after seeing the pair fail again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ztrial_schema::Status;

use super::dispatch::{self, Context};
use crate::model::{Cause, Diagnosis, Event, Past, Plan, Row, Settings, Sharing, TestId};

/// For all the searches of a run together, on top of the time that its tests took.
const BUDGET: Duration = Duration::from_secs(60);
/// A test that fails at random would otherwise get some innocent neighbour blamed.
const CONFIRMATIONS: usize = 4;

pub(super) fn run(
    plan: &Plan,
    context: Context<'_>,
    rows: &mut [Row],
    observer: &mut dyn FnMut(Event),
) {
    let durations: HashMap<TestId, Duration> =
        rows.iter().filter_map(|row| Some((row.test?, row.duration()))).collect();
    let budget = BUDGET + durations.values().sum::<Duration>();
    let mut search = Search { plan, context, durations, budget };
    for row in rows.iter_mut().filter(|row| row.status() == Status::Failed) {
        let Some(test) = row.test else { continue };
        let Some(earlier) = predecessors(plan, row, test) else { continue };
        if search.is_cancelled() {
            return;
        }
        observer(Event::Diagnosing(Box::new(row.result.clone())));
        let alone = search.trial(&[], test, Duration::MAX);
        if alone.is_some_and(|alone| alone.status() == Status::Passed) {
            let diagnosis = search.explain(&earlier, Victim { test, cause: row.cause });
            if matches!(diagnosis, Diagnosis::Culprit(_)) {
                row.batch = None;
            }
            row.diagnosis = Some(diagnosis);
            row.result = row.result.clone().with_reason("passes alone".to_owned());
        }
    }
}

/// The tests that ran before it in its process. `None` if it had that to itself anyway.
fn predecessors(plan: &Plan, row: &Row, test: TestId) -> Option<Vec<TestId>> {
    let suite = plan.suite_of(test);
    let company = match suite.protocol.sharing {
        _ if plan[test].settings.needs_own_process => return None,
        Sharing::Batches => row.batch.as_deref().unwrap_or_default(),
        Sharing::OneProcess => &suite.selected,
        Sharing::ProcessForEach | Sharing::Whole => return None,
    };
    Some(company.iter().copied().take_while(|&other| other != test).collect())
}

/// A test, and how it failed.
#[derive(Clone, Copy)]
struct Victim {
    test: TestId,
    cause: Cause,
}

struct Search<'a> {
    plan: &'a Plan,
    context: Context<'a>,
    durations: HashMap<TestId, Duration>,
    budget: Duration,
}

impl Search<'_> {
    fn explain(&mut self, earlier: &[TestId], victim: Victim) -> Diagnosis {
        match self.bisect(earlier, victim) {
            Some(diagnosis) => diagnosis,
            None if self.is_cancelled() => Diagnosis::Cancelled,
            None => Diagnosis::OutOfTime,
        }
    }

    /// `None` if the search was cut short.
    fn bisect(&mut self, earlier: &[TestId], victim: Victim) -> Option<Diagnosis> {
        if earlier.is_empty() || !self.fails_after(earlier, victim)? {
            return Some(Diagnosis::NotReproduced);
        }
        let mut suspects = earlier;
        while suspects.len() > 1 {
            let (first_half, second_half) = suspects.split_at(suspects.len() / 2);
            if self.fails_after(second_half, victim)? {
                suspects = second_half;
            } else if self.fails_after(first_half, victim)? {
                suspects = first_half;
            } else {
                break;
            }
        }
        // The order is uneven, so that a test which fails every other time does not fit it.
        for _ in 0..CONFIRMATIONS {
            let is_confirmed = self.fails_after(suspects, victim)?
                && self.fails_after(suspects, victim)?
                && !self.fails_after(&[], victim)?;
            if !is_confirmed {
                return Some(Diagnosis::NotReproduced);
            }
        }
        Some(match suspects {
            [culprit] => Diagnosis::Culprit(self.plan[*culprit].name.to_string()),
            _ => Diagnosis::Several(suspects.len()),
        })
    }

    /// `None` if there is no time for this trial, or it was cancelled.
    fn fails_after(&mut self, before: &[TestId], victim: Victim) -> Option<bool> {
        let tests = before.iter().chain([&victim.test]);
        let expected: Duration = tests.filter_map(|test| self.durations.get(test)).sum();
        if expected >= self.budget {
            return None;
        }
        let started = Instant::now();
        let row = self.trial(before, victim.test, self.budget);
        self.budget = self.budget.checked_sub(started.elapsed())?;
        row.map(|row| row.status() == Status::Failed && row.cause == victim.cause)
    }

    /// The row of `test` when it runs after `before` in one process. `None` if it was cancelled.
    fn trial(&self, before: &[TestId], test: TestId, limit: Duration) -> Option<Row> {
        let plan = in_one_process(self.plan, &[before, &[test]].concat(), limit);
        let rows = dispatch::run_unseen(&plan, self.context, " while diagnosing a failure");
        rows.into_iter().find(|row| row.test == Some(test)).filter(|_| !self.is_cancelled())
    }

    fn is_cancelled(&self) -> bool {
        self.context.launcher.stop.is_cancelled()
    }
}

/// A plan that runs `tests`, which are in order, one after another and once, each within `limit`.
fn in_one_process(plan: &Plan, tests: &[TestId], limit: Duration) -> Plan {
    let mut plan = plan.narrowed(|test| tests.binary_search(&test).is_ok()).without_faults();
    let listed = Arc::make_mut(&mut plan.listed);
    for &TestId(at) in tests {
        let test = &mut listed[at];
        test.past = Past::default();
        test.settings = Arc::new(Settings {
            timeout: test.settings.timeout.min(limit),
            needs_whole_package: true,
            overridden_timeout: test.settings.overridden_timeout,
            overridden_retries: Some(0),
            setups: test.settings.setups.clone(),
            handling: test.settings.handling,
            ..Settings::default()
        });
    }
    plan
}
