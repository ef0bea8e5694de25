//! `--diagnose`: finds out whether a failure needs an earlier test, and which.
//!
//! It changes no verdict, and names a test only after seeing the pair fail again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ztrial_schema::{Status, TestError, TestResult};

use super::Session;
use crate::engine::{self, Context, Progress, Row};
use crate::plan::{Plan, Protocol, TestId};
use crate::rerun::Reruns;

/// For all the searches of a run together, on top of the time that its tests took.
const BUDGET: Duration = Duration::from_secs(60);
/// A test that fails at random would otherwise get some innocent neighbour blamed.
const CONFIRMATIONS: usize = 4;

struct Search<'a> {
    plan: &'a Plan,
    context: &'a Context<'a>,
    durations: HashMap<TestId, Duration>,
    budget: Duration,
}

enum Finding {
    Culprit(TestId),
    /// This many earlier tests break it together, and neither half of them does.
    Several(usize),
    NotReproduced,
    OutOfTime,
}

pub(super) fn run(
    session: &Session,
    plan: &Plan,
    context: &Context<'_>,
    rows: &mut [Row],
    observer: &mut dyn FnMut(Progress<'_>),
) {
    let durations: HashMap<_, _> = rows
        .iter()
        .filter_map(|row| Some((row.test?, row.result.duration().to_duration())))
        .collect();
    let budget = BUDGET + durations.values().sum::<Duration>();
    let mut search = Search { plan, context, durations, budget };
    for row in rows.iter_mut().filter(|row| row.result.status() == Status::Failed) {
        let Some((test, earlier)) =
            row.test.and_then(|test| Some((test, predecessors(plan, row, test)?)))
        else {
            continue;
        };
        if context.stop.is_interrupted() {
            return;
        }
        observer(Progress::Diagnosing(&row.result));
        if search
            .trial(&[], test, Duration::MAX)
            .is_none_or(|alone| alone.status() != Status::Passed)
        {
            continue;
        }
        let story = match search.bisect(&earlier, test, &row.result) {
            Finding::Culprit(culprit) => {
                let command = Reruns::new(session, plan).in_one_process(&[culprit, test]);
                row.company = None;
                format!("It passes alone, and fails after {}. To see that:\n{command}", plan[culprit].name)
            }
            Finding::Several(count) => format!("It passes alone, and fails after {count} earlier tests together."),
            Finding::NotReproduced => "It passes alone, and no earlier test breaks it every time. It may be flaky, or clash with a test in another process.".into(),
            Finding::OutOfTime if context.stop.is_interrupted() => "It passes alone.".into(),
            Finding::OutOfTime => "It passes alone. The search for an earlier test that breaks it ran out of time.".into(),
        };
        let (name, message) =
            row.result.error().map_or(("Error", ""), |it| (it.name(), it.message()));
        let error = TestError::new(name, format!("{message}\n{story}").trim_start());
        row.result = row.result.clone().with_reason("passes alone".to_owned()).with_error(error);
    }
}

/// The tests that ran before it in its process. `None` if it had that to itself anyway.
fn predecessors(plan: &Plan, row: &Row, test: TestId) -> Option<Vec<TestId>> {
    let suite = &plan[plan[test].suite];
    let company = match suite.protocol {
        _ if plan[test].settings.own_process => return None,
        Protocol::Batch => row.company.as_deref().unwrap_or_default(),
        Protocol::Suite => &suite.tests,
        _ => return None,
    };
    Some(company.iter().copied().take_while(|&other| other != test).collect())
}

impl Search<'_> {
    fn bisect(&mut self, earlier: &[TestId], test: TestId, failure: &TestResult) -> Finding {
        let mut fails_after = |before: &[TestId]| {
            let expected: Duration =
                before.iter().chain([&test]).filter_map(|it| self.durations.get(it)).sum();
            let (started, limit) =
                (Instant::now(), Some(self.budget).filter(|left| expected < *left)?);
            let result = self.trial(before, test, limit);
            self.budget = self.budget.checked_sub(started.elapsed())?;
            result.map(|it| it.status() == Status::Failed && it.reason() == failure.reason())
        };
        let mut search = || {
            if earlier.is_empty() || !fails_after(earlier)? {
                return Some(Finding::NotReproduced);
            }
            let mut suspects = earlier;
            while suspects.len() > 1 {
                suspects = match suspects.split_at(suspects.len() / 2) {
                    (_, second) if fails_after(second)? => second,
                    (first, _) if fails_after(first)? => first,
                    _ => break,
                };
            }
            // The order is uneven, so that a test which fails every other time does not fit it.
            for _ in 0..CONFIRMATIONS {
                if !fails_after(suspects)? || !fails_after(suspects)? || fails_after(&[])? {
                    return Some(Finding::NotReproduced);
                }
            }
            Some(if let [culprit] = suspects {
                Finding::Culprit(*culprit)
            } else {
                Finding::Several(suspects.len())
            })
        };
        search().unwrap_or(Finding::OutOfTime)
    }

    /// The row of `test` when it runs after `before` in one process. `None` after an interrupt.
    fn trial(&self, before: &[TestId], test: TestId, limit: Duration) -> Option<TestResult> {
        self.context.stop.forget_bail();
        let rows = engine::run(
            &self.plan.in_one_process(&[before, &[test]].concat(), limit),
            self.context,
            &mut |_| (),
        );
        let row = rows.into_iter().find(|row| row.test == Some(test));
        row.map(|row| row.result).filter(|_| !self.context.stop.is_interrupted())
    }
}
