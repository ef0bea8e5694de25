//! Keeps the names of each suite's tests, so that a binary need not be started to ask it.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::open::{Cache, save};
use super::pool::{PackedBasis, Packer, Pool, Unpacker};
use crate::files::Checker;
use crate::harness::Marks;
use crate::model::{
    Digester, Extracted, ListedSuite, ListedTest, Override, Policy, Protocol, Target, TargetKind,
    Warning,
};
use crate::process::side_by_side;

/// The listings of one call's targets.
pub(crate) struct Listings<'a> {
    cache: &'a Cache,
    policy: &'a Policy,
    marks: Marks,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    protocol: Protocol,
    tests: Vec<ListedTest>,
    extracted: Option<Arc<Extracted>>,
    not_bundled_because: Option<String>,
    pool: Pool,
    basis: PackedBasis,
}

impl<'a> Listings<'a> {
    pub(crate) fn new(cache: &'a Cache, policy: &'a Policy, marks: Marks) -> Self {
        Self { cache, policy, marks }
    }

    /// Each target's listing, if one is kept and nothing that it rests on has changed. Up to
    /// `width` threads read them.
    pub(crate) fn find(&self, targets: &[Arc<Target>], width: usize) -> Vec<Option<ListedSuite>> {
        let mut checker = Checker::new(&self.cache.reader);
        let mut is_current = |suite: &ListedSuite| {
            suite.basis.as_ref().is_some_and(|basis| checker.first_change(basis).is_none())
        };
        let kept = side_by_side(targets, width, |target| self.load(target));
        kept.into_iter().map(|suite| suite.filter(&mut is_current)).collect()
    }

    fn load(&self, target: &Arc<Target>) -> Option<ListedSuite> {
        let (name, key) = self.place_of(target)?;
        let stored: Stored = self.cache.load(&name, &key)?;
        let basis = Unpacker::new(&stored.pool)?.unpack(&stored.basis)?;
        self.cache.directory.mark_as_used(&name);
        Some(ListedSuite {
            target: Arc::clone(target),
            protocol: stored.protocol,
            tests: stored.tests,
            extracted: stored.extracted,
            fault: None,
            warning: stored.not_bundled_because.map(Warning::DoctestsNotBundled),
            basis: Some(basis),
        })
    }

    pub(crate) fn keep(&self, suites: &[ListedSuite]) -> io::Result<()> {
        let mut files = Vec::new();
        for suite in suites.iter().filter(|suite| suite.fault.is_none()) {
            files.extend(stored(suite).zip(self.place_of(&suite.target)));
        }
        if !files.is_empty() {
            let writer = self.cache.directory.writer()?;
            for (stored, (name, key)) in files {
                save(&writer, &name, &key, &stored)?;
            }
            writer.trim();
        }
        Ok(())
    }

    /// The name of its file, and its key. `None` if its listing is never kept.
    fn place_of(&self, target: &Target) -> Option<(String, Key)> {
        let options = &self.policy.options;
        // Such a harness may find its tests in whatever the override is there for.
        let has_own_harness = !target.uses_libtest && target.kind != TargetKind::Doc;
        let knows_more = |entry: &Override| {
            entry.fits_suite_of(target) && (entry.cache == Some(false) || !entry.inputs.is_empty())
        };
        if target.has_runner || (has_own_harness && options.overrides.iter().any(knows_more)) {
            return None;
        }
        let key = self.cache.key_of(target, None)?;
        let given_harness = options.harnesses.get(target.suite_without_platform());
        let mut digester = Digester::default();
        digester.add_digest(key.digest).add_all(self.policy.batch_args());
        digester.add_all(given_harness.map(|&kind| [kind as u8]));
        digester.add([self.marks as u8, options.doctests.unwrap_or_default() as u8]);
        if has_own_harness {
            digester.add_all(self.policy.suite_args());
        }
        Some((format!("listing.{}-{}", key.suite, digester.finish()), key))
    }
}

fn stored(suite: &ListedSuite) -> Option<Stored> {
    let mut packer = Packer::default();
    let basis = packer.pack(suite.basis.as_ref()?);
    Some(Stored {
        protocol: suite.protocol,
        tests: suite.tests.clone(),
        extracted: suite.extracted.clone(),
        not_bundled_because: match &suite.warning {
            Some(Warning::DoctestsNotBundled(why)) => Some(why.clone()),
            _ => None,
        },
        pool: packer.finish(),
        basis,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::cache::open::sample;

    #[test]
    fn version_1_opens() {
        let stored: Stored = sample("listing.shop-1");
        assert!(stored.tests[0].is_ignored);
        assert_eq!(stored.extracted.unwrap().recipe.run_directory.to_str(), Some("/src/shop"));
        let basis = Unpacker::new(&stored.pool).unwrap().unpack(&stored.basis).unwrap();
        assert_eq!(basis.inputs().count(), 3);
    }
}
