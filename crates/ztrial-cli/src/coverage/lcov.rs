//! Reads the lcov text that `llvm-cov export` writes.

use std::collections::BTreeMap;

/// What it says of one file.
pub(super) struct Record<'a> {
    pub(super) path: &'a str,
    /// All its lines after the path's.
    pub(super) counts: &'a str,
}

pub(super) fn records(lcov: &str) -> impl Iterator<Item = Record<'_>> {
    lcov.split_inclusive("\nend_of_record\n").filter_map(|record| {
        let (path, counts) = record.strip_prefix("SF:")?.split_once('\n')?;
        Some(Record { path, counts })
    })
}

impl Record<'_> {
    /// Adds how often each line ran to `hits`.
    pub(super) fn add_hits_to(&self, hits: &mut BTreeMap<u32, u64>) {
        let parse = |line: &str| {
            let (number, count) = line.strip_prefix("DA:")?.split_once(',')?;
            Some((number.parse().ok()?, count.parse().ok()?))
        };
        for (number, count) in self.counts.lines().filter_map(parse) {
            let sum = hits.entry(number).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}
