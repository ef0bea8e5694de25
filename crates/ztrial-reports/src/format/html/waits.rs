//! Finds what a run waited for: the things that went on while nothing else did.

use std::collections::BTreeMap;
use std::ops::Range;

use ztrial_schema::{Activity, Span};

/// Less than this share of a run is not worth naming.
const LEAST_SHARE: f64 = 0.05;

/// Times are in milliseconds.
pub(super) struct Wait<'a> {
    /// `None` for the time in which nothing went on. It stands for all spans of its kind and name.
    pub(super) cause: Option<&'a Span>,
    pub(super) time: f64,
}

pub(super) fn extent(span: &Span) -> Range<f64> {
    span.start().get()..span.start().get() + span.duration().get()
}

pub(super) fn is_attempt(span: &Span) -> bool {
    matches!(span.activity(), Activity::Attempt | Activity::FailedAttempt)
}

/// The longest first. `length` is the run's.
pub(super) fn waits_of(spans: &[Span], length: f64) -> Vec<Wait<'_>> {
    let load = Load::of(spans.iter().filter(|span| !is_attempt(span)));
    let mut by_cause: BTreeMap<_, Wait<'_>> = BTreeMap::new();
    for span in spans {
        let kind = if is_attempt(span) { Activity::Attempt } else { span.activity() };
        let key = (kind as u8, span.suite(), span.name());
        let wait = by_cause.entry(key).or_insert(Wait { cause: Some(span), time: 0.0 });
        wait.time += load.time_alone(extent(span));
    }
    let is_long = |wait: &Wait<'_>| wait.time > 0.0 && wait.time >= LEAST_SHARE * length;
    let mut waits: Vec<Wait<'_>> = by_cause.into_values().filter(is_long).collect();

    // A suite's time holds that of its tests, and those that are named must not count twice.
    let of_tests: Vec<(Option<&str>, f64)> = waits
        .iter()
        .filter_map(|wait| Some((wait.cause.filter(|span| is_attempt(span))?.suite(), wait.time)))
        .collect();
    for wait in &mut waits {
        if let Some(job) = wait.cause.filter(|span| span.activity() == Activity::Running) {
            let own = of_tests.iter().filter(|(suite, _)| *suite == job.suite());
            wait.time -= own.map(|(_, time)| time).sum::<f64>();
        }
    }
    waits.push(Wait { cause: None, time: length - load.busy });
    waits.retain(is_long);
    waits.sort_by(|one, other| other.time.total_cmp(&one.time));
    waits
}

/// How many things went on at each moment.
struct Load {
    /// The stretches with exactly one, in order, each with the sum of those before it.
    alone: Vec<(Range<f64>, f64)>,
    /// The time with at least one.
    busy: f64,
}

impl Load {
    fn of<'a>(spans: impl Iterator<Item = &'a Span>) -> Self {
        let ends_of = |span| [(extent(span).start, 1), (extent(span).end, -1)];
        let mut changes: Vec<(f64, i64)> = spans.flat_map(ends_of).collect();
        changes.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        let mut load = Self { alone: Vec::new(), busy: 0.0 };
        let (mut count, mut sum_alone) = (0, 0.0);
        for (&(start, change), &(end, _)) in changes.iter().zip(changes.iter().skip(1)) {
            count += change;
            if count >= 1 {
                load.busy += end - start;
            }
            if count == 1 {
                load.alone.push((start..end, sum_alone));
                sum_alone += end - start;
            }
        }
        load
    }

    fn time_alone(&self, within: Range<f64>) -> f64 {
        self.time_alone_before(within.end) - self.time_alone_before(within.start)
    }

    fn time_alone_before(&self, time: f64) -> f64 {
        let begun = self.alone.partition_point(|(stretch, _)| stretch.start <= time);
        let last = self.alone[..begun].last();
        last.map_or(0.0, |(stretch, before)| before + stretch.end.min(time) - stretch.start)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_slow_test_is_blamed_only_for_the_time_that_it_ran_alone() {
        let span = |activity, suite: &str, start, end: u64| {
            let (start, length) =
                (Duration::from_millis(start), Duration::from_millis(end - start));
            Span::new(activity, start, length).with_suite(suite.to_owned())
        };
        let spans = [
            span(Activity::SetUp, "", 0, 100),
            span(Activity::Running, "quick", 100, 400),
            span(Activity::Running, "slow", 100, 900),
            span(Activity::Attempt, "slow", 200, 880).with_name("sleeps".to_owned()),
        ];
        let waits = waits_of(&spans, 1010.0);
        let found: Vec<_> =
            waits.iter().map(|wait| (wait.cause.map(Span::activity), wait.time)).collect();
        assert_eq!(
            found,
            [(Some(Activity::Attempt), 480.0), (None, 110.0), (Some(Activity::SetUp), 100.0)]
        );
    }
}
