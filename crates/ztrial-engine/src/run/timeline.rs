//! Notes what each worker does, in a room that does not grow with the number of tests.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use ztrial_schema::{Activity, Millis, Span};

use crate::model::{Plan, SuiteId, TestId};

/// A worker's jobs of one kind make one span if there is less time than this between them.
const LEAST_GAP: Duration = Duration::from_millis(10);
/// Past this many, a job only lengthens its worker's last span.
const MOST_JOBS: usize = 5000;
/// So many of the longest attempts are kept, and as many of the longest failed ones.
const MOST_ATTEMPTS: usize = 200;

pub(crate) struct Timeline {
    /// When the tests had been listed, and the run went on.
    resumed: Instant,
    listing_time: Duration,
    scripts: Vec<Span>,
    jobs: Vec<Work>,
    /// By worker, the place of its last job in `jobs`.
    last_jobs: HashMap<usize, usize>,
    failed_attempts: Longest,
    other_attempts: Longest,
}

/// What a worker did for some time.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) activity: Activity,
    pub(super) worker: usize,
    /// `None` stands for several.
    pub(super) suite: Option<SuiteId>,
    pub(super) start: Instant,
    pub(super) end: Instant,
}

#[derive(Default)]
struct Longest(Vec<(Work, TestId)>);

impl Timeline {
    pub(crate) fn new(resumed: Instant, listing_time: Duration) -> Self {
        Self {
            resumed,
            listing_time,
            scripts: Vec::new(),
            jobs: Vec::new(),
            last_jobs: HashMap::new(),
            failed_attempts: Longest::default(),
            other_attempts: Longest::default(),
        }
    }

    pub(super) fn add_script(&mut self, activity: Activity, name: &str, start: Instant) {
        let span = self.span(activity, start, Instant::now());
        self.scripts.push(span.with_name(name.to_owned()));
    }

    pub(super) fn add_job(&mut self, job: Work) {
        let is_full = self.jobs.len() >= MOST_JOBS;
        if let Some(&place) = self.last_jobs.get(&job.worker) {
            let last = &mut self.jobs[place];
            let is_alike = last.activity == job.activity && last.suite == job.suite;
            if is_full || (is_alike && job.start - last.end < LEAST_GAP) {
                last.end = job.end;
                if !is_alike {
                    last.activity = Activity::Running;
                    last.suite = None;
                }
                return;
            }
        }
        self.last_jobs.insert(job.worker, self.jobs.len());
        self.jobs.push(job);
    }

    pub(super) fn add_attempt(&mut self, attempt: Work, test: TestId) {
        if attempt.activity == Activity::FailedAttempt {
            self.failed_attempts.add(attempt, test);
        } else if !attempt.duration().is_zero() {
            self.other_attempts.add(attempt, test);
        }
    }

    /// In the order in which they began.
    pub(super) fn spans(&mut self, plan: &Plan) -> Vec<Span> {
        self.failed_attempts.trim();
        self.other_attempts.trim();
        let span_of = |work: &Work| {
            self.span(work.activity, work.start, work.end)
                .with_worker(u32::try_from(work.worker).ok())
                .with_suite(work.suite.map(|suite| plan[suite].target.suite.clone()))
        };
        let listing = Millis::rounded(self.listing_time);
        let mut spans = vec![Span::new(Activity::Listing, Duration::ZERO, listing)];
        spans.extend(self.scripts.iter().cloned());
        spans.extend(self.jobs.iter().map(span_of));
        for (attempt, test) in self.failed_attempts.0.iter().chain(&self.other_attempts.0) {
            spans.push(span_of(attempt).with_name(plan[*test].name.to_string()));
        }
        spans.sort_by_key(|span| span.start().to_duration());
        spans
    }

    /// Both ends are rounded, and not the length, so that spans which follow never overlap.
    fn span(&self, activity: Activity, start: Instant, end: Instant) -> Span {
        let in_run = |time: Instant| Millis::rounded(self.listing_time + (time - self.resumed));
        let length = in_run(end).to_duration().saturating_sub(in_run(start).to_duration());
        Span::new(activity, in_run(start), Millis::rounded(length))
    }
}

impl Work {
    fn duration(&self) -> Duration {
        self.end - self.start
    }
}

impl Longest {
    fn add(&mut self, attempt: Work, test: TestId) {
        self.0.push((attempt, test));
        if self.0.len() == 2 * MOST_ATTEMPTS {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.0.sort_by_key(|(attempt, _)| Reverse(attempt.duration()));
        self.0.truncate(MOST_ATTEMPTS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples;

    #[test]
    fn an_endless_run_keeps_its_longest_attempts_and_all_of_its_busy_time() {
        let plan = Plan::of_everything(&samples::catalog(&[("a", &["slow"]), ("b", &["quick"])]));
        let began = Instant::now();
        let mut timeline = Timeline::new(began, Duration::from_millis(7));
        let mut now = began;
        for round in 0..20_000 {
            let (test, millis) = if round == 12_345 { (0, 900) } else { (1, 1) };
            let (start, suite) = (now, Some(SuiteId(round % 2)));
            now += Duration::from_millis(millis);
            let job = Work { activity: Activity::Running, worker: 0, suite, start, end: now };
            timeline.add_attempt(Work { activity: Activity::Attempt, ..job }, TestId(test));
            timeline.add_job(job);
        }

        let spans = timeline.spans(&plan);
        assert_eq!(spans.len(), 1 + MOST_JOBS + MOST_ATTEMPTS);
        let slow = spans.iter().find(|span| span.name() == Some("slow")).unwrap();
        assert_eq!((slow.start().get(), slow.duration().get()), (12_352.0, 900.0));
        let jobs = spans.iter().filter(|span| span.activity() == Activity::Running);
        assert_eq!(jobs.map(|span| span.duration().get()).sum::<f64>(), 20_899.0);
    }
}
