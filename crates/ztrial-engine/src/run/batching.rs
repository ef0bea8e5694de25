//! Cuts one binary's tests into batches.
//!
//! Slow tests go first, in batches that shrink towards the end, so that no worker is left with a
//! long one when the others are done. Quick tests ride along, since each process also pays for the
//! binary's statics again.

use std::cmp::Reverse;
use std::time::Duration;

use crate::harness::shared_length;
use crate::model::TestId;

/// Keeps a batch's command line far below the system's limit.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;
/// Each argument also costs a pointer and a terminator.
const BYTES_BESIDE_A_NAME: usize = 9;
/// A shorter batch is not worth a process of its own, unless a worker would stay idle.
const SHORTEST_BATCH: Duration = Duration::from_millis(250);
/// About what libtest takes for a test that does nothing.
const QUICK_TEST: Duration = Duration::from_micros(100);
/// Very many quick tests are dealt out in stretches of neighbours, this many to each batch.
const STRETCHES_IN_A_BATCH: usize = 3;
const SHORTEST_STRETCH: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) test: TestId,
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
pub(super) fn cut(items: &[Item<'_>], width: Width) -> Vec<Vec<TestId>> {
    // One process has nobody to balance with, and must see its tests as `cargo test` would.
    let is_slow = |item: &Item<'_>| width.slow > 1 && !item.expected.is_zero();
    let (mut slow, quick): (Vec<Item>, Vec<Item>) = items.iter().copied().partition(is_slow);
    slow.sort_by_key(|item| Reverse(item.expected));
    let mut batches = shrinking(&slow, width.slow);

    // Quick tests are dealt like cards, since neighbours tend to take alike times.
    let hands = first_hand(&batches, quick.len(), width.quick)..width.quick;
    batches.resize(batches.len().max(width.quick), Vec::new());
    for (stretch, hand) in stretches(&quick, hands.len()).into_iter().zip(hands.cycle()) {
        batches[hand].extend(stretch);
    }
    batches.into_iter().filter(|batch| !batch.is_empty()).flat_map(fit_command_line).collect()
}

/// Quick tests go only to the idle workers, if there are any and they would be done first.
fn first_hand(slow_batches: &[Vec<Item<'_>>], quick_tests: usize, width: usize) -> usize {
    let idle_workers = width.saturating_sub(slow_batches.len());
    let time_of = |batch: &Vec<Item<'_>>| batch.iter().map(|item| item.expected).sum::<Duration>();
    let longest = slow_batches.iter().map(time_of).max().unwrap_or_default();
    let Some(for_each) = quick_tests.checked_div(idle_workers) else { return 0 };
    let are_done_first =
        QUICK_TEST.saturating_mul(for_each.try_into().unwrap_or(u32::MAX)) <= longest;
    if are_done_first { slow_batches.len() } else { 0 }
}

fn fit_command_line(mut batch: Vec<Item<'_>>) -> Vec<Vec<TestId>> {
    batch.sort_by_key(|item| item.test);
    let bytes: usize = batch.iter().map(|item| item.name.len() + BYTES_BESIDE_A_NAME).sum();
    let part_count = bytes.div_ceil(MAX_ARGUMENT_BYTES).min(batch.len());
    let parts = batch.chunks(batch.len().div_ceil(part_count));
    parts.map(|part| part.iter().map(|item| item.test).collect()).collect()
}

/// What is dealt out at a time. A stretch ends between two modules where it can, so that a few
/// filters select it.
fn stretches<'s, 'a>(items: &'s [Item<'a>], hands: usize) -> Vec<&'s [Item<'a>]> {
    let count = hands * STRETCHES_IN_A_BATCH;
    let length = items.len() / count.max(1);
    if length < SHORTEST_STRETCH {
        return items.chunks(1).collect();
    }
    let seam_near = |even: usize| {
        let likeness = |at: usize| shared_length(items[at - 1].name, items[at].name);
        let candidates = even - length / 10..even + length / 10;
        candidates.min_by_key(|&at| (likeness(at), at.abs_diff(even))).unwrap_or(even)
    };
    let seams = (1..count).map(|number| seam_near(number * length));
    let bounds: Vec<usize> = [0].into_iter().chain(seams).chain([items.len()]).collect();
    bounds.windows(2).map(|pair| &items[pair[0]..pair[1]]).collect()
}

/// Each round of `width` batches takes half of the time that is left.
fn shrinking<'a>(mut longest_first: &[Item<'a>], width: usize) -> Vec<Vec<Item<'a>>> {
    let mut time_left: Duration = longest_first.iter().map(|item| item.expected).sum();
    let mut batches = Vec::new();
    while !longest_first.is_empty() {
        let share = time_left / width.try_into().unwrap_or(u32::MAX);
        let target = (share / 2).max(share.min(SHORTEST_BATCH));
        for _ in 0..width.min(longest_first.len()) {
            let (batch, rest) = longest_first.split_at(count_within(longest_first, target));
            time_left -= batch.iter().map(|item| item.expected).sum();
            batches.extend((!batch.is_empty()).then(|| batch.to_vec()));
            longest_first = rest;
        }
    }
    batches
}

/// How many of the first items come nearest to `target`. It is at least one, if there is one.
fn count_within(items: &[Item<'_>], target: Duration) -> usize {
    let mut time = Duration::ZERO;
    for (count, item) in items.iter().enumerate() {
        if count > 0 && time + item.expected / 2 >= target {
            return count;
        }
        time += item.expected;
    }
    items.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(batches: Vec<Vec<TestId>>) -> Vec<Vec<usize>> {
        batches.iter().map(|batch| batch.iter().map(|test| test.0).collect()).collect()
    }

    fn cut_times(millis: &[u64], width: usize) -> Vec<Vec<usize>> {
        let name = &"n".repeat(60);
        let item = |(at, &ms)| Item { test: TestId(at), expected: Duration::from_millis(ms), name };
        let items: Vec<Item> = millis.iter().enumerate().map(item).collect();
        numbers(cut(&items, Width { slow: width, quick: width }))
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
    fn one_test_that_was_held_up_does_not_get_a_worker_to_itself() {
        let mut times = vec![0; 1000];
        times[7] = 12;
        let sizes: Vec<_> = cut_times(&times, 2).iter().map(Vec::len).collect();
        assert!(sizes.len() == 2 && sizes[0].abs_diff(sizes[1]) < 100, "{sizes:?}");
    }

    #[test]
    fn very_many_quick_tests_keep_their_modules_together() {
        let names: Vec<_> =
            (0..5000).map(|n| format!("m{:02}::t{:02}", n / 100, n % 100)).collect();
        let item =
            |at: usize| Item { test: TestId(at), expected: Duration::ZERO, name: &names[at] };
        let items: Vec<Item> = (0..5000).map(item).collect();
        let batches = numbers(cut(&items, Width { slow: 2, quick: 2 }));
        assert_eq!(batches.iter().map(Vec::len).collect::<Vec<_>>(), [2500, 2500]);
        let mut modules =
            batches.iter().flat_map(|batch| batch.chunk_by(|a, b| a / 100 == b / 100));
        assert!(modules.all(|module| module.len() == 100));
    }

    #[test]
    fn every_test_is_in_one_batch_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let count = [1, 7, 5000][random.usize(..3)];
            let times: Vec<_> = (0..count).map(|_| random.u64(..3000) * random.u64(..2)).collect();
            let batches = cut_times(&times, random.usize(1..40));
            assert!(
                batches.iter().all(|batch| batch.is_sorted() && (1..=1900).contains(&batch.len()))
            );
            let mut all = batches.concat();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..count));
        }
    }
}
