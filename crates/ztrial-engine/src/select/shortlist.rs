//! Finds, among many conditions, those that a test's name fits.
//!
//! To try each on each of thousands of names would take as long as running quick tests. Most
//! conditions need some text to be in the name, and one search finds all such texts.

use aho_corasick::AhoCorasick;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::{ExtractKind, Extractor};

use super::condition::Condition;
use crate::model::{Matcher, Override};

/// For fewer names, preparing that search takes longer than it saves.
const MANY_NAMES: usize = 250;

pub(super) struct Shortlist<'a> {
    /// Each with its place among those that were given.
    open: Vec<(usize, Condition<'a>)>,
    search: Option<AhoCorasick>,
    /// For each text of the search, the position in `open` of the condition that it is a clue to.
    owners: Vec<usize>,
    /// The positions of those that must be tried on every name.
    without_clues: Vec<usize>,
}

/// A name can fit a condition only if it has one of these texts.
type Clues = Vec<Vec<u8>>;

impl<'a> Shortlist<'a> {
    /// `names` is how many will be asked about.
    pub(super) fn new(all: impl Iterator<Item = Condition<'a>>, names: usize) -> Self {
        let open: Vec<_> = all.enumerate().filter(|(_, condition)| condition.may_hold()).collect();
        let (mut texts, mut owners, mut without_clues) = (Clues::new(), Vec::new(), Vec::new());
        for (position, (_, condition)) in open.iter().enumerate() {
            match (names >= MANY_NAMES).then(|| clues_to(condition)).flatten() {
                Some(clues) => {
                    owners.extend(clues.iter().map(|_| position));
                    texts.extend(clues);
                }
                None => without_clues.push(position),
            }
        }
        let search = (!texts.is_empty()).then(|| AhoCorasick::new(texts).ok()).flatten();
        if search.is_none() {
            without_clues = (0..open.len()).collect();
        }
        Self { open, search, owners, without_clues }
    }

    /// The places of those that fit, in order.
    pub(super) fn fitting(&self, name: &str) -> Vec<usize> {
        let found = self.search.iter().flat_map(|search| search.find_overlapping_iter(name));
        let with_a_clue = found.map(|clue| self.owners[clue.pattern()]);
        let mut places = Vec::new();
        for position in with_a_clue.chain(self.without_clues.iter().copied()) {
            let (place, condition) = &self.open[position];
            if condition.holds(name, Override::NO_GROUP) {
                places.push(*place);
            }
        }
        places.sort_unstable();
        places.dedup();
        places
    }
}

fn clues_to(condition: &Condition<'_>) -> Option<Clues> {
    let clues = match condition {
        Condition::Name(Matcher::Equal(text) | Matcher::Contains(text)) => {
            vec![text.clone().into_bytes()]
        }
        Condition::Name(Matcher::Regex(regex)) => clues_in(regex.as_str())?,
        Condition::NamePattern(pattern) => clues_in(pattern.as_regex())?,
        Condition::All(parts) => parts.iter().filter_map(clues_to).max_by_key(shortest_of)?,
        Condition::Any(parts) => parts.iter().map(clues_to).collect::<Option<Vec<_>>>()?.concat(),
        Condition::Fixed(_) | Condition::Group(_) | Condition::Not(_) => return None,
    };
    (shortest_of(&clues) > 0).then_some(clues)
}

/// The texts that a match can begin with, or else end with.
fn clues_in(regex: &str) -> Option<Clues> {
    let tree = ParserBuilder::new().utf8(false).build().parse(regex).ok()?;
    let extract = |kind| {
        let literals = Extractor::new().kind(kind).extract(&tree);
        Some(literals.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect())
    };
    [ExtractKind::Prefix, ExtractKind::Suffix]
        .into_iter()
        .filter_map(extract)
        .max_by_key(shortest_of)
}

/// A longer text is in fewer names by chance.
fn shortest_of(clues: &Clues) -> usize {
    clues.iter().map(Vec::len).min().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use regex::bytes::Regex;

    use super::*;
    use crate::model::Pattern;

    #[test]
    fn the_search_loses_no_condition_that_fits() {
        let regexes =
            ["^ab[0-9]+$", "(?i)AB", "(^|::)b$", "a?", r"\bb\b|é", ".*b.*", "a|.$", "[^a]"];
        let mut matchers = Vec::from(regexes.map(|text| Matcher::Regex(Regex::new(text).unwrap())));
        matchers.extend(["", "a", "b1"].map(|text| Matcher::Contains(text.into())));
        matchers.push(Matcher::Equal("ab".into()));
        let patterns = ["a*", "*1", "*é*"].map(|text| Pattern::whole(text).unwrap());
        let leaves = || {
            let of_patterns = patterns.iter().map(Condition::NamePattern);
            matchers.iter().map(Condition::Name).chain(of_patterns)
        };
        let all = || {
            let mut all = Vec::from_iter(leaves());
            for first in 0..leaves().count() {
                for second in 0..leaves().count() {
                    let [one, other] = [first, second].map(|at| move || leaves().nth(at).unwrap());
                    all.push(Condition::All(vec![one(), other()]));
                    all.push(Condition::Any(vec![one(), other()]));
                    all.push(Condition::Any(vec![one(), Condition::Not(Box::new(other()))]));
                }
            }
            all.into_iter()
        };
        let (searching, trying) = (Shortlist::new(all(), MANY_NAMES), Shortlist::new(all(), 1));
        assert!(searching.search.is_some() && trying.search.is_none());

        let parts = ["", "a", "A", "b", "1", "::", "é"];
        for first in parts {
            for rest in parts.iter().flat_map(|second| parts.map(|third| [*second, third].concat()))
            {
                let name = format!("{first}{rest}");
                assert_eq!(searching.fitting(&name), trying.fitting(&name), "{name}");
            }
        }
    }
}
