//! Cuts one binary's tests into batches.
//!
//! Slow tests go first, in batches that shrink towards the end, so that no worker is left with a
//! long one when the others are done. Quick tests ride along, since each process also pays for the
//! binary's statics again.

use std::cmp::Reverse;
use std::time::Duration;

use super::batch_selection::shared_length;
use crate::plan::TestId;

/// Keeps a batch's command line far below the system's limit.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;
/// A shorter batch is not worth a process of its own, unless a worker would stay idle.
const SHORTEST_BATCH: Duration = Duration::from_millis(250);
const RUNS_IN_A_HAND: usize = 3;
const SHORTEST_RUN: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Item<'a, T = TestId> {
    pub(super) test: T,
    /// Zero for a test that is quick, or new.
    pub(super) expected: Duration,
    pub(super) name: &'a str,
}

/// How many batches may be under way at once.
#[derive(Clone, Copy)]
pub(super) struct Width {
    pub(super) slow: usize,
    pub(super) quick: usize,
}

/// Each batch keeps the order of `items`.
pub(super) fn cut<T: Copy + Ord>(items: &[Item<'_, T>], width: Width) -> Vec<Vec<T>> {
    // One process has nobody to balance with, and must see its tests as `cargo test` would.
    let is_slow = |item: &&Item<T>| width.slow > 1 && !item.expected.is_zero();
    let (mut slow, quick): (Vec<&Item<T>>, Vec<_>) = items.iter().partition(is_slow);
    slow.sort_by_key(|item| Reverse(item.expected));
    let mut batches = shrinking(&slow, width.slow);

    // Like cards, since neighbours tend to take alike times; to idle workers if there are any.
    let hands =
        if batches.len() < width.quick { batches.len()..width.quick } else { 0..width.quick };
    batches.resize(batches.len().max(width.quick), Vec::new());
    for (items, hand) in runs(&quick, hands.len()).into_iter().zip(hands.cycle()) {
        batches[hand].extend(items);
    }

    let mut cuts = Vec::new();
    for mut batch in batches.into_iter().filter(|batch| !batch.is_empty()) {
        batch.sort_by_key(|item| item.test);
        // Each argument also costs a pointer and a terminator.
        let bytes: usize = batch.iter().map(|item| item.name.len() + 9).sum();
        let parts = bytes.div_ceil(MAX_ARGUMENT_BYTES).min(batch.len());
        let parts = batch.chunks(batch.len().div_ceil(parts));
        cuts.extend(parts.map(|part| part.iter().map(|it| it.test).collect()));
    }
    cuts
}

/// What is dealt out at a time. Very many tests go in runs of neighbours, which end between two
/// modules where they can, so that a few filters select them.
fn runs<'a, T>(items: &'a [&'a Item<'a, T>], hands: usize) -> Vec<&'a [&'a Item<'a, T>]> {
    let count = hands * RUNS_IN_A_HAND;
    let length = items.len() / count.max(1);
    if length < SHORTEST_RUN {
        return items.chunks(1).collect();
    }
    let seam_near = |even: usize| {
        let candidates = even - length / 10..even + length / 10;
        let fit =
            |&at: &usize| (shared_length(items[at - 1].name, items[at].name), at.abs_diff(even));
        candidates.min_by_key(fit).unwrap_or(even)
    };
    let seams = (1..count).map(|run| seam_near(run * length));
    let ends: Vec<_> = [0].into_iter().chain(seams).chain([items.len()]).collect();
    ends.windows(2).map(|pair| &items[pair[0]..pair[1]]).collect()
}

/// Each round of `width` batches takes half of the time that is left.
fn shrinking<'a, T>(longest_first: &[&'a Item<'a, T>], width: usize) -> Vec<Vec<&'a Item<'a, T>>> {
    let mut left: Duration = longest_first.iter().map(|item| item.expected).sum();
    let (mut items, mut batches) = (longest_first.iter().peekable(), Vec::new());
    while items.peek().is_some() {
        let share = left / width.try_into().unwrap_or(u32::MAX);
        let target = (share / 2).max(share.min(SHORTEST_BATCH));
        for _ in 0..width {
            let (mut batch, mut time) = (Vec::new(), Duration::ZERO);
            while let Some(item) =
                items.next_if(|it| batch.is_empty() || time + it.expected / 2 < target)
            {
                time += item.expected;
                batch.push(*item);
            }
            left -= time;
            batches.extend((!batch.is_empty()).then_some(batch));
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut_times(millis: &[u64], width: usize) -> Vec<Vec<usize>> {
        let name = &"n".repeat(60);
        let item = |(test, &ms)| Item { test, expected: Duration::from_millis(ms), name };
        cut(
            &millis.iter().enumerate().map(item).collect::<Vec<_>>(),
            Width { slow: width, quick: width },
        )
    }

    #[test]
    fn batches_shrink_and_quick_tests_add_no_process() {
        let sizes: Vec<_> = cut_times(&[1000; 32], 2).iter().map(Vec::len).collect();
        assert_eq!(sizes, [8, 8, 4, 4, 2, 2, 1, 1, 1, 1]);
        assert_eq!(cut_times(&[0, 0, 9000, 0], 2), [vec![2], vec![0, 1, 3]]);
        assert_eq!(cut_times(&[1000, 1000, 0, 0, 0], 2), [vec![0, 2, 4], vec![1, 3]]);
        assert_eq!(cut_times(&[0, 9000, 500], 1), [[0, 1, 2]]);
    }

    #[test]
    fn very_many_quick_tests_keep_their_modules_together() {
        let names: Vec<_> =
            (0..5000).map(|n| format!("m{:02}::t{:02}", n / 100, n % 100)).collect();
        let item = |test: usize| Item { test, expected: Duration::ZERO, name: &names[test] };
        let batches = cut(&(0..5000).map(item).collect::<Vec<_>>(), Width { slow: 2, quick: 2 });
        assert_eq!(batches.iter().map(Vec::len).collect::<Vec<_>>(), [2500, 2500]);
        let mut modules = batches.iter().flat_map(|it| it.chunk_by(|a, b| a / 100 == b / 100));
        assert!(modules.all(|module| module.len() == 100));
    }

    #[test]
    fn every_test_is_in_one_batch_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let count = [1, 7, 5000][random.usize(..3)];
            let times: Vec<_> = (0..count).map(|_| random.u64(..3000) * random.u64(..2)).collect();
            let batches = cut_times(&times, random.usize(1..40));
            assert!(batches.iter().all(|it| it.is_sorted() && (1..=1900).contains(&it.len())));
            let mut all = batches.concat();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..count));
        }
    }
}
