//! Deals the selected doctests out to bundles.

use std::collections::BTreeMap;

use super::survey::{Company, survey};
use super::workshop::Workshop;
use crate::harness::job::Step;
use crate::model::TestId;

/// Each bundle is linked, which takes longer than compiling this many doctests.
const FEWEST: usize = 8;
/// These bound the compiler's memory.
const MOST: usize = 250;
const MOST_BYTES: usize = 256 << 10;

pub(super) fn sort(workshop: &Workshop<'_>) {
    let job = workshop.job;
    let mut by_company: BTreeMap<Company, Vec<TestId>> = BTreeMap::new();
    let (mut alone, mut ready) = (Vec::new(), Vec::new());
    for &test in job.tests {
        let doctest = workshop.doctest(test);
        if job.plan.will_ignore(test) || workshop.shelf.find(doctest).is_some() {
            ready.push(test);
        } else if let Some(survey) = survey(doctest, workshop.recipe) {
            by_company.entry(survey.company).or_default().push(test);
        } else {
            alone.push(test);
        }
    }

    let total: usize = by_company.values().map(Vec::len).sum();
    let for_each_worker = total.div_ceil(job.threads.unwrap_or(1)).clamp(FEWEST, MOST);
    let mut bundles = Vec::new();
    for tests in by_company.values() {
        let bytes: usize = tests.iter().map(|&test| workshop.doctest(test).source.len()).sum();
        let count = tests.len().div_ceil(for_each_worker).max(bytes.div_ceil(MOST_BYTES));
        bundles.extend(tests.chunks(tests.len().div_ceil(count)));
    }
    bundles.sort_by_key(|bundle| std::cmp::Reverse(bundle.len()));
    for bundle in bundles {
        job.hand_on(Step::Bundle, bundle.to_vec());
    }
    job.hand_on(Step::Run, alone);
    job.hand_on(Step::Run, ready);
}
