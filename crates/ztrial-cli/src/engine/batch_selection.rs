//! Tells libtest which tests a batch has.
//!
//! libtest compares every test with every filter, so thousands of exact names take quadratic time.
//! A few beginnings of names select the same tests, if none of them occurs in any other name.

use memchr::memmem;

/// Fewer names cost less than the search for their beginnings.
const LEAST_NAMES: usize = 200;
/// Looking for a part of a name is several times as slow as comparing a whole one.
const LEAST_SAVING: usize = 8;

/// Arguments that select `wanted`, and none of the binary's `others`.
pub(super) fn filter_args<'a>(
    wanted: Vec<&'a str>,
    others: impl FnOnce() -> Vec<&'a str>,
) -> Vec<&'a str> {
    let short = (wanted.len() >= LEAST_NAMES).then(|| beginnings(wanted.clone(), others()));
    short.flatten().unwrap_or_else(|| [vec!["--exact"], wanted].concat())
}

fn beginnings<'a>(mut wanted: Vec<&'a str>, mut others: Vec<&str>) -> Option<Vec<&'a str>> {
    if others.is_empty() {
        return Some(Vec::new());
    }
    wanted.sort_unstable();
    others.sort_unstable();
    let (mut rest, mut found) = (&wanted[..], Vec::new());
    while let [first, ..] = rest {
        let at = others.partition_point(|other| other < first);
        let neighbours = &others[at.saturating_sub(1)..others.len().min(at + 1)];
        let taken = neighbours.iter().map(|other| shared_length(first, other)).max()?;
        let group = rest.partition_point(|name| shared_length(first, name) > taken);
        // As long as the group allows, which makes it less likely to occur inside another name.
        let length = shared_length(first, rest[..group].last()?);
        found.push(&first[..first.floor_char_boundary(length)]);
        if found.len() * LEAST_SAVING > wanted.len() {
            return None;
        }
        rest = &rest[group..];
    }
    let others = others.join("\n");
    let is_safe = |part: &&str| memmem::find(others.as_bytes(), part.as_bytes()).is_none();
    found.iter().all(is_safe).then_some(found)
}

pub(super) fn shared_length(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_wanted_tests_are_selected() {
        let (mut random, mut shortened) = (fastrand::Rng::with_seed(9), 0);
        for round in 0..60 {
            let name = |n: usize| match round % 3 {
                0 => format!("m{:02}::t{:02}", n / 50, n % 50),
                1 => format!("{}::t{n}", ["a", "b::a", "é", "è"][n % 4]),
                _ => format!("t{n}"),
            };
            let mut names: Vec<_> = (0..1000).map(name).collect();
            names.sort();
            let start = random.usize(..500);
            let range = start..start + random.usize(200..=500);
            let all: Vec<_> = names.iter().map(String::as_str).collect();
            let others = || [&all[..range.start], &all[range.end..]].concat();
            let args = filter_args(all[range.clone()].to_vec(), others);
            if args[0] == "--exact" {
                assert_eq!(args[1..], all[range]);
                continue;
            }
            shortened += 1;
            let selected = all.iter().filter(|name| args.iter().any(|part| name.contains(part)));
            assert!(selected.eq(&all[range]), "{args:?}");
        }
        assert!((10..60).contains(&shortened), "{shortened}");
    }
}
