//! What is kept of each test's last traced run under one key, and the file that holds it.

use std::collections::{BTreeMap, HashMap};
use std::io;

use serde::{Deserialize, Serialize};
use ztrial_schema::TestResult;

use super::directory::Writer;
use super::key::{Ingredients, Key};
use super::open::{Cache, save};
use super::pool::{PackedBasis, Packer, Pool, Unpacker};
use crate::model::{Basis, Digest, Obstacle, Plan, Suite};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record<Inputs = Basis> {
    pub(super) settings: Digest,
    pub(super) basis: Inputs,
    pub(super) verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Verdict {
    /// With its milliseconds. Its row says nothing else.
    Passed(f64),
    /// Its row says more. By path, its artifacts have these digests.
    PassedWith {
        row: Box<TestResult>,
        artifacts: BTreeMap<String, Digest>,
    },
    /// Its harness did not run it, and gave this row. That belongs with the listing, but only a
    /// run tells it.
    LeftOut(Box<TestResult>),
    NotPassed,
    Hindered {
        obstacle: Obstacle,
        is_its_own: bool,
    },
}

/// By the names that [`record_names`] gives.
#[derive(Default)]
pub(super) struct Records {
    pub(super) ingredients: Ingredients,
    pub(super) by_name: BTreeMap<String, Record>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    ingredients: Ingredients,
    pool: Pool,
    tests: BTreeMap<String, Record<PackedBasis>>,
}

impl Records {
    /// How the names of all the suite's files begin.
    pub(super) fn family_of(key: &Key) -> String {
        format!("results.{}-", key.suite)
    }

    pub(super) fn file_name(key: &Key) -> String {
        format!("{}{}", Self::family_of(key), key.digest)
    }

    /// `None` if the file is missing or damaged.
    pub(super) fn load(cache: &Cache, name: &str, key: &Key) -> Option<Self> {
        Self::unpack(cache.load(name, key)?)
    }

    fn unpack(stored: Stored) -> Option<Self> {
        let Stored { ingredients, pool, tests } = stored;
        let unpacker = Unpacker::new(&pool)?;
        let unpack = |(name, record): (String, Record<PackedBasis>)| {
            let Record { settings, basis, verdict } = record;
            Some((name, Record { settings, basis: unpacker.unpack(&basis)?, verdict }))
        };
        Some(Self { ingredients, by_name: tests.into_iter().map(unpack).collect::<Option<_>>()? })
    }

    /// Adds to what the file holds now, which another shard or filter may have added to.
    pub(super) fn add(
        cache: &Cache,
        writer: &Writer<'_>,
        key: &Key,
        new: Vec<(String, Record)>,
    ) -> io::Result<()> {
        let name = Self::file_name(key);
        let mut all = Self::load(cache, &name, key).unwrap_or_default().by_name;
        all.extend(new);
        let mut packer = Packer::default();
        let mut tests = BTreeMap::new();
        for (name, Record { settings, basis, verdict }) in &all {
            let packed =
                Record { settings: *settings, basis: packer.pack(basis), verdict: verdict.clone() };
            tests.insert(name.clone(), packed);
        }
        let stored = Stored { ingredients: key.ingredients(), pool: packer.finish(), tests };
        save(writer, &name, key, &stored)
    }
}

/// A name for each of the suite's listed tests. Macros can give several doctests the same one.
pub(super) fn record_names(plan: &Plan, suite: &Suite) -> Vec<String> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let mut names = Vec::new();
    for name in plan.listed_names(suite) {
        let count = counts.entry(name).or_default();
        *count += 1;
        names.push(if *count == 1 { name.to_owned() } else { format!("{name}\0{count}") });
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::cache::open::sample;

    #[test]
    fn version_1_opens() {
        let records = Records::unpack(sample("results.shop-1")).unwrap().by_name;
        assert_eq!(Vec::from_iter(records.keys()), ["adds", "fails", "imports", "pays", "shows"]);
        assert!(matches!(records["adds"].verdict, Verdict::Passed(1.0)));
        let last_input = records["adds"].basis.inputs().last().unwrap();
        assert_eq!(last_input.to_string(), "file      /src/shop/prices");
    }
}
