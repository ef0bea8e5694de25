//! Deals the selected doctests out to bundles.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem;

use super::survey::{Company, Survey, survey};
use super::workshop::Workshop;
use crate::harness::job::Step;
use crate::model::{Recipe, TestId};

/// To start rustc and to link takes about as long as to compile this many doctests.
const COST_OF_A_PROGRAM: usize = 12;
/// These bound the compiler's memory.
const MOST_DOCTESTS: usize = 128;
const MOST_BYTES: usize = 256 << 10;

pub(super) fn sort(workshop: &Workshop<'_>) {
    let Workshop { job, recipe, .. } = workshop;
    let beneath_own = LazyCell::new(|| crates_beneath_own(recipe));
    let mut by_company: BTreeMap<Company, Vec<TestId>> = BTreeMap::new();
    let (mut alone, mut ready) = (Vec::new(), Vec::new());
    for &test in job.tests {
        let doctest = workshop.doctest(test);
        if job.plan.will_ignore(test) || workshop.shelf.find(doctest).is_some() {
            ready.push(test);
        } else if let Some(Survey { company, .. }) = survey(doctest, recipe) {
            let company = company.simplified(&recipe.own_crate, |name| beneath_own.contains(name));
            by_company.entry(company).or_default().push(test);
        } else {
            alone.push(test);
        }
    }

    let workers = job.threads.unwrap_or(1);
    let largest = largest_bundle(&by_company, alone.len(), workers);
    let mut bundles = Vec::new();
    for tests in by_company.values() {
        let bytes: usize = tests.iter().map(|&test| workshop.doctest(test).source.len()).sum();
        let needed_for_number = tests.len().div_ceil(largest);
        let needed_for_size = bytes.div_ceil(MOST_BYTES);
        let fewest = needed_for_number.max(needed_for_size);
        // No worker should be left with a last bundle while the others wait.
        let count = if fewest > workers { fewest.next_multiple_of(workers) } else { fewest };
        bundles.extend(tests.chunks(tests.len().div_ceil(count)));
    }
    bundles.sort_by_key(|bundle| Reverse(bundle.len()));
    for bundle in bundles {
        job.hand_on(Step::Bundle, bundle.to_vec());
    }
    job.hand_on(Step::Alone, alone);
    job.hand_on(Step::Run, ready);
}

/// Each bundle costs a link, so a company is split only as far as it takes to keep all the workers
/// busy. Work is counted in doctests.
fn largest_bundle(
    by_company: &BTreeMap<Company, Vec<TestId>>,
    alone: usize,
    workers: usize,
) -> usize {
    let bundled: usize = by_company.values().map(Vec::len).sum();
    let further_programs = alone + by_company.len().saturating_sub(1);
    let all_work = bundled + further_programs * COST_OF_A_PROGRAM;
    // Doctests of very generic code cost far more than that, so many are always shared out.
    let even_share = bundled.div_ceil(workers).max(4 * COST_OF_A_PROGRAM);
    let work_of_each = all_work.div_ceil(workers);
    work_of_each.min(even_share).clamp(COST_OF_A_PROGRAM, MOST_DOCTESTS)
}

/// The crates that are linked with the documented one in any case, so that to name them changes
/// nothing. Its metadata holds the `-HASH` of their files' names. A miss only costs a bundle more.
fn crates_beneath_own(recipe: &Recipe) -> BTreeSet<&str> {
    let own_file = recipe.crates.get(&recipe.own_crate).and_then(Option::as_ref);
    let metadata = own_file.and_then(|file| std::fs::read(file.with_extension("rmeta")).ok());
    let find_hash_of = |file: &Path| {
        let stem = file.file_stem()?.to_str()?;
        memmem::find(metadata.as_ref()?, &stem.as_bytes()[stem.rfind('-')?..])
    };
    let beneath =
        recipe.crates.iter().filter(|(_, file)| file.as_deref().and_then(find_hash_of).is_some());
    beneath.map(|(name, _)| name.as_str()).collect()
}
