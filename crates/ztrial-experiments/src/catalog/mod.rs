//! The whole history of every experiment, and the rules that span versions.

mod analytics;
mod definition;
mod read;

use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

pub(crate) use self::definition::canonical_hash;
pub use self::definition::{Definition, Migration, Variant};
use crate::error::{Error, ErrorCode, within};

/// Every version of up to 32 experiments: validated, sorted and immutable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalog {
    experiments: Vec<History>,
    fingerprint: String,
}

/// The versions of one experiment, from 1 without a gap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct History(Vec<Arc<Definition>>);

impl Catalog {
    /// Takes up to 128 definitions in any order, with at most 16 versions of an experiment.
    pub fn new(definitions: impl IntoIterator<Item = Definition>) -> Result<Self, Error> {
        let mut all: Vec<_> = definitions.into_iter().map(Arc::new).collect();
        check_size(all.len())?;
        all.sort_by_key(|it| (it.id().clone(), it.version()));
        let experiments: Vec<_> =
            all.chunk_by(|a, b| a.id() == b.id()).map(|it| History(it.to_vec())).collect();
        let count = experiments.len() as u64;
        within(count, 1..=32, ErrorCode::CatalogLimit, "the number of experiments")?;
        experiments.iter().try_for_each(History::check)?;
        let hashed = all.iter().map(|it| it.canonical(Some(it.allocation_hash())));
        Ok(Self { fingerprint: canonical_hash(&hashed.collect::<Vec<_>>()), experiments })
    }

    /// Reads a JSON array of definitions.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Self::new(Definition::list_from_json(text)?)
    }

    /// A new catalog with 1 to 32 changes. Each is the next version of an experiment, or version 1
    /// of a new one.
    pub fn evolve(&self, changes: impl IntoIterator<Item = Definition>) -> Result<Self, Error> {
        let changes = Vec::from_iter(changes);
        within(changes.len() as u64, 1..=32, ErrorCode::InvalidCatalog, "the number of changes")?;
        for change in &changes {
            let known = self.find(change.id().as_str()).map_or(0, |(_, it)| it.0.len());
            if change.version().get() as usize != known + 1 {
                let detail = format!("{change}: the next version is {}", known + 1);
                return Err(ErrorCode::MigrationRequired.because(detail));
            }
        }
        Self::new(self.definitions().cloned().chain(changes))
    }

    /// One error for each definition of `previous` that this catalog changed or dropped. A service
    /// without a store cannot notice either, and would move its subjects silently.
    pub fn rewrites_of(&self, previous: &Self) -> Vec<Error> {
        let compare = |old: &Definition| {
            let history = self.find(old.id().as_str());
            let Some(new) = history.and_then(|(_, it)| it.version(old.version().get())) else {
                return Some(ErrorCode::RollbackOrUnknownVersion.because(format!("{old} is gone")));
            };
            let fields = [
                ("`salt`", old.salt() != new.salt()),
                ("`variants`", old.variants() != new.variants()),
                ("`environments`", old.environments() != new.environments()),
                ("`migration`", old.migration() != new.migration()),
            ];
            let changed: Vec<_> = fields.iter().filter(|it| it.1).map(|it| it.0).collect();
            let detail = format!("{old} was edited: {}", changed.join(", "));
            (!changed.is_empty()).then(|| ErrorCode::VersionConflict.because(detail))
        };
        previous.definitions().filter_map(compare).collect()
    }

    /// A SHA-256 of every definition, in hex.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The definitions, by name and then version.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.experiments.iter().flat_map(|history| history.0.iter().map(|it| &**it))
    }

    /// The highest version of an experiment.
    pub fn current(&self, experiment: &str) -> Option<&Definition> {
        self.find(experiment).map(|(_, history)| &**history.current())
    }

    pub(crate) fn histories(&self) -> &[History] {
        &self.experiments
    }

    /// An experiment's history, and its position among [`Self::histories`].
    pub(crate) fn find(&self, experiment: &str) -> Option<(usize, &History)> {
        let at = self.experiments.binary_search_by(|it| it.0[0].id().as_str().cmp(experiment));
        at.ok().map(|at| (at, &self.experiments[at]))
    }
}

fn check_size(definitions: usize) -> Result<(), Error> {
    within(definitions as u64, 1..=128, ErrorCode::CatalogLimit, "the number of definitions")
}

impl History {
    pub(crate) fn versions(&self) -> &[Arc<Definition>] {
        &self.0
    }

    pub(crate) fn current(&self) -> &Arc<Definition> {
        &self.0[self.0.len() - 1]
    }

    pub(crate) fn version(&self, number: u32) -> Option<&Arc<Definition>> {
        self.0.get((number as usize).checked_sub(1)?)
    }

    fn check(&self) -> Result<(), Error> {
        let what = format!("experiment `{}`: the number of versions", self.0[0].id());
        within(self.0.len() as u64, 1..=16, ErrorCode::CatalogLimit, &what)?;
        for (definition, expected) in self.0.iter().zip(1..) {
            let is_initial = definition.migration() == Migration::Initial;
            let problem = match definition.version().get() {
                found if found < expected => "it is defined twice".into(),
                found if found > expected => format!("version {expected} is missing"),
                1 if !is_initial => "`migration` must be initial".into(),
                2.. if is_initial => "`migration` must be preserve or rebucket".into(),
                _ => continue,
            };
            return Err(ErrorCode::MigrationRequired.because(problem).at(definition));
        }
        for (old, new) in self.0.iter().zip(&self.0[1..]) {
            let mut names = old.variants().iter().map(Variant::name);
            if new.migration() == Migration::Preserve
                && let Some(lost) = names.find(|name| new.position_of(name.as_str()).is_none())
            {
                let detail = format!("`variants` must keep `{lost}`, if only with weight 0");
                return Err(ErrorCode::PreservedVariantRemoved.because(detail).at(new));
            }
        }
        Ok(())
    }
}

/// The compiled form: `{schema, definitions, fingerprint}`.
impl Serialize for Catalog {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_struct("Catalog", 3)?;
        object.serialize_field("schema", "ztrial-experiments-v1")?;
        object.serialize_field("definitions", &self.definitions().collect::<Vec<_>>())?;
        object.serialize_field("fingerprint", &self.fingerprint)?;
        object.end()
    }
}
