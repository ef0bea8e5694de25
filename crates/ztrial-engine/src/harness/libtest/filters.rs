//! Tells libtest which tests a batch has.
//!
//! libtest compares every test with every filter, so many exact names in a large binary take
//! quadratic time. A few beginnings of names select the same tests, once it is checked that they
//! occur in no other name.

use std::cell::OnceCell;

use memchr::memmem;

use crate::harness::job::Job;
use crate::model::TestId;

/// Fewer comparisons than this cost less than the search for a way round them.
const CHEAP_COMPARISONS: usize = 100_000;
/// Looking for a part of a name is several times as slow as comparing a whole one.
const LEAST_SAVING: usize = 8;
/// A rough selection has at most this many filters, and takes at most a tenth of the tests.
const MOST_ROUGH_FILTERS: usize = 4;
const LEAST_ROUGH_SAVING: usize = 10;

pub(super) struct Filters<'a> {
    job: &'a Job<'a>,
    index: OnceCell<NameIndex<'a>>,
}

impl<'a> Filters<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        Self { job, index: OnceCell::new() }
    }

    /// Arguments that select `tests`, and none of the binary's others.
    pub(super) fn args_for(&self, tests: &[TestId]) -> Vec<&'a str> {
        let Job { plan, suite, .. } = self.job;
        let wanted: Vec<&str> = tests.iter().map(|&test| self.job.name(test)).collect();
        if wanted.len() <= LEAST_SAVING || wanted.len() * suite.listed.len() < CHEAP_COMPARISONS {
            return exactly(wanted);
        }
        self.index.get_or_init(|| NameIndex::new(plan.listed_names(suite))).args_for(wanted)
    }
}

fn exactly(names: Vec<&str>) -> Vec<&str> {
    ["--exact"].into_iter().chain(names).collect()
}

/// All the names of a binary.
struct NameIndex<'a> {
    sorted: Vec<&'a str>,
    /// The same, with a line feed after each, and where in that each starts.
    joined: String,
    starts: Vec<usize>,
}

impl<'a> NameIndex<'a> {
    fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let mut sorted: Vec<&str> = names.collect();
        sorted.sort_unstable();
        let mut joined = String::new();
        let mut starts = Vec::with_capacity(sorted.len());
        for name in &sorted {
            starts.push(joined.len());
            joined.extend([name, "\n"]);
        }
        Self { sorted, joined, starts }
    }

    fn args_for(&self, mut wanted: Vec<&'a str>) -> Vec<&'a str> {
        if wanted.len() == self.sorted.len() {
            return Vec::new();
        }
        wanted.sort_unstable();
        let rough = (1..=MOST_ROUGH_FILTERS).find_map(|count| self.rough_args(&wanted, count));
        rough.or_else(|| self.precise_args(&wanted)).unwrap_or_else(|| exactly(wanted))
    }

    /// `count` filters that take a few tests too many, and a `--skip` for those. libtest applies
    /// skips only to what the filters leave, so they cost next to nothing.
    fn rough_args(&self, wanted: &[&'a str], count: usize) -> Option<Vec<&'a str>> {
        let filters: Vec<&str> = split(wanted, count).map(shared_beginning).collect();
        let taken: usize = filters.iter().map(|filter| self.count_beginning_with(filter)).sum();
        if taken * LEAST_ROUGH_SAVING > self.sorted.len() {
            return None;
        }
        let mut surplus = self.selected_by(&filters);
        surplus.retain(|name| wanted.binary_search(name).is_err());
        let skips = beginnings(&surplus, wanted, wanted.len())?;
        if wanted.iter().any(|name| skips.iter().any(|skip| name.contains(skip))) {
            return None;
        }
        Some(skips.into_iter().flat_map(|skip| ["--skip", skip]).chain(filters).collect())
    }

    /// Filters that take exactly the wanted tests.
    fn precise_args(&self, wanted: &[&'a str]) -> Option<Vec<&'a str>> {
        let filters = beginnings(wanted, &self.neighbours_of(wanted), wanted.len() / LEAST_SAVING)?;
        (self.selected_by(&filters) == wanted).then_some(filters)
    }

    /// The other names that stand next to a wanted one, sorted.
    fn neighbours_of(&self, wanted: &[&str]) -> Vec<&'a str> {
        let mut neighbours = Vec::new();
        let mut after_last_wanted = 0;
        for name in wanted {
            let rest = &self.sorted[after_last_wanted..];
            let gap = match rest.first() {
                Some(next) if next == name => &[],
                _ => &rest[..rest.partition_point(|other| other < name)],
            };
            neighbours.extend(gap.first().into_iter().chain(gap.last()));
            after_last_wanted = self.sorted.len().min(after_last_wanted + gap.len() + 1);
        }
        neighbours.extend(self.sorted.get(after_last_wanted));
        neighbours
    }

    fn count_beginning_with(&self, beginning: &str) -> usize {
        let from = self.sorted.partition_point(|name| *name < beginning);
        self.sorted[from..].partition_point(|name| name.starts_with(beginning))
    }

    /// The names that contain any of `filters`, sorted.
    fn selected_by(&self, filters: &[&str]) -> Vec<&'a str> {
        let mut positions = Vec::new();
        for filter in filters {
            let found = memmem::find_iter(self.joined.as_bytes(), filter);
            positions.extend(found.map(|at| self.starts.partition_point(|&start| start <= at) - 1));
        }
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|position| self.sorted[position]).collect()
    }
}

/// Cuts sorted names into `count` groups, between the neighbours that are least alike.
fn split<'s, 'a>(names: &'s [&'a str], count: usize) -> impl Iterator<Item = &'s [&'a str]> {
    let mut seams: Vec<usize> = (1..names.len()).collect();
    seams.sort_by_cached_key(|&at| shared_length(names[at - 1], names[at]));
    seams.truncate(count - 1);
    seams.extend([0, names.len()]);
    seams.sort_unstable();
    (1..seams.len()).map(move |at| &names[seams[at - 1]..seams[at]])
}

/// Beginnings that each of `wanted` has one of, and none of `others` has. Both lists are sorted.
/// `None` if that takes more than `most`, or if a wanted name is the beginning of another one.
fn beginnings<'a>(mut wanted: &[&'a str], others: &[&str], most: usize) -> Option<Vec<&'a str>> {
    let mut found = Vec::new();
    while let [first, ..] = wanted {
        let at = others.partition_point(|other| other < first);
        let neighbours = &others[at.saturating_sub(1)..others.len().min(at + 1)];
        let also_in_others = neighbours.iter().map(|other| shared_length(first, other)).max()?;
        let group_size = wanted.partition_point(|name| shared_length(first, name) > also_in_others);
        if group_size == 0 || found.len() == most {
            return None;
        }
        let (group, rest) = wanted.split_at(group_size);
        // The longest that the group allows, which is the least likely to occur in another name.
        found.push(shared_beginning(group));
        wanted = rest;
    }
    Some(found)
}

fn shared_beginning<'a>(sorted: &[&'a str]) -> &'a str {
    let (Some(first), Some(last)) = (sorted.first(), sorted.last()) else { return "" };
    &first[..first.floor_char_boundary(shared_length(first, last))]
}

/// How many bytes two names begin with alike.
pub(crate) fn shared_length(one: &str, other: &str) -> usize {
    one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What libtest selects.
    fn selected<'a>(all: &[&'a str], args: &[&str]) -> Vec<&'a str> {
        if args.first() == Some(&"--exact") {
            return all.iter().copied().filter(|name| args.contains(name)).collect();
        }
        let skip_count = args.iter().filter(|arg| **arg == "--skip").count();
        let (skips, filters) = args.split_at(skip_count * 2);
        let has_any = |name: &str, parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_taken = |name: &&str| filters.is_empty() || has_any(name, filters);
        all.iter().copied().filter(is_taken).filter(|name| !has_any(name, skips)).collect()
    }

    #[test]
    fn exactly_the_wanted_tests_are_selected() {
        let mut random = fastrand::Rng::with_seed(9);
        let (mut rough, mut precise) = (0, 0);
        for round in 0..120 {
            let name = |number: usize| match round % 3 {
                0 => format!("m{:02}::t{:02}", number / 50, number % 50),
                1 => format!("{}::t{number}", ["a", "b::a", "é", "è"][number % 4]),
                _ => format!("t{number}"),
            };
            let mut names: Vec<String> = (0..2000).map(name).collect();
            names.sort();
            let all: Vec<&str> = names.iter().map(String::as_str).collect();
            let start = random.usize(..1500);
            let length = if random.bool() { random.usize(10..80) } else { random.usize(200..500) };
            let mut wanted = all[start..start + length].to_vec();
            if round % 5 == 0 {
                wanted.retain(|_| random.u8(..20) > 0);
            }
            let args = NameIndex::new(all.iter().copied()).args_for(wanted.clone());
            assert_eq!(selected(&all, &args), wanted, "{args:?}");
            rough += usize::from(args[0] == "--skip");
            precise += usize::from(!args[0].starts_with("--"));
        }
        assert!(rough >= 10 && precise >= 10, "{rough} and {precise}");
    }
}
