//! Decides who takes part, and computes their variant.
//!
//! Invariant: no I/O, no clock, and nothing kept for a subject but its overrides.

use std::collections::HashMap;
use std::fmt;

use crate::catalog::History;
use crate::error::{Error, ErrorCode, within};
use crate::keys::{BucketInput, Keys};
use crate::{
    Assignment, Catalog, Consent, Context, Decision, Denial, Migration, Name, Persistence, Reason,
    Recording, Token, Version,
};

/// Gives one subject a chosen variant in one version. An assignment that is stored wins over it.
#[derive(Clone, Debug)]
pub struct Override {
    experiment: Name,
    version: Version,
    subject: Token,
    variant: Name,
}

impl Override {
    /// Checks the spelling. The evaluator checks the rest against its catalog when it is built.
    pub fn new(
        experiment: &str,
        version: u32,
        subject: &str,
        variant: &str,
    ) -> Result<Self, Error> {
        let at = |field: &'static str| move |error: Error| error.at(field).at("override");
        Ok(Self {
            experiment: experiment.parse().map_err(at("experiment"))?,
            version: Version::new(version).map_err(at("version"))?,
            subject: subject.parse().map_err(at("subject"))?,
            variant: variant.parse().map_err(at("variant"))?,
        })
    }
}

/// Evaluates without a store, a runtime or a lock. [`Builder::build_stateless`] makes one.
///
/// [`Builder::build_stateless`]: crate::Builder::build_stateless
pub struct Allocator {
    catalog: Catalog,
    keys: Keys,
    /// For each experiment and each of its versions.
    tables: Vec<Vec<Table>>,
}

struct Table {
    input: BucketInput,
    /// The variant's position, by assignment key, so that no subject stays in memory.
    overrides: HashMap<String, usize>,
}

/// An experiment of the allocator's catalog.
#[derive(Clone, Copy)]
pub(crate) struct Experiment<'a> {
    pub(crate) position: usize,
    pub(crate) history: &'a History,
}

impl Allocator {
    /// The subject's variant in the experiment's current version, or why it has none.
    ///
    /// Fails for an unknown experiment, and for a malformed subject or environment.
    pub fn assign(&self, experiment: &str, context: &Context) -> Result<Decision, Error> {
        let experiment = self.experiment(experiment)?;
        Ok(match self.denial(experiment, context)? {
            Some(reason) => Decision::Denied { reason },
            None => Decision::Assigned(self.compute(experiment, &context.subject)),
        })
    }

    /// The catalog that it was built with.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn new(catalog: Catalog, keys: Keys, overrides: &[Override]) -> Result<Self, Error> {
        let count = overrides.len() as u64;
        within(count, 0..=1024, ErrorCode::OverrideLimit, "the number of overrides")?;
        let table = |it: &_| Table { input: keys.bucket_input(it), overrides: HashMap::new() };
        let tables = catalog.histories().iter();
        let tables = tables.map(|it| it.versions().iter().map(|it| table(it)).collect()).collect();
        let mut this = Self { catalog, keys, tables };
        for (item, number) in overrides.iter().zip(1..) {
            this.add(item).map_err(|error| error.at(format_args!("override {number}")))?;
        }
        Ok(this)
    }

    fn add(&mut self, item: &Override) -> Result<(), Error> {
        let Override { experiment, version, subject, variant } = item;
        let named = format!("experiment `{experiment}` version {version}");
        let found = self.catalog.find(experiment.as_str());
        let (at, definition) = found
            .and_then(|(at, history)| Some((at, history.version(version.get())?)))
            .ok_or_else(|| ErrorCode::InvalidOverride.because(format!("there is no {named}")))?;
        let position = definition.position_of(variant.as_str()).ok_or_else(|| {
            ErrorCode::InvalidOverride.because(format!("{named} has no variant `{variant}`"))
        })?;
        let key = self.keys.assignment(definition, subject.as_str());
        match self.tables[at][version.get() as usize - 1].overrides.insert(key, position) {
            None => Ok(()),
            Some(_) => Err(ErrorCode::DuplicateOverride
                .because(format!("its subject already has one in {named}"))),
        }
    }

    pub(crate) fn refuse_preserve(&self) -> Result<(), Error> {
        match self.catalog.definitions().find(|it| it.migration() == Migration::Preserve) {
            None => Ok(()),
            Some(definition) => Err(ErrorCode::PreserveRequiresDurableStore
                .because("`migration` is preserve, which needs a store")
                .at(definition)),
        }
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.keys
    }

    pub(crate) fn experiment(&self, name: &str) -> Result<Experiment<'_>, Error> {
        if let Some((position, history)) = self.catalog.find(name) {
            return Ok(Experiment { position, history });
        }
        Name::check(name).map_err(|error| error.at("experiment"))?;
        Err(ErrorCode::UnknownExperiment.because(format!("the catalog has no experiment `{name}`")))
    }

    pub(crate) fn denial(
        &self,
        experiment: Experiment,
        context: &Context,
    ) -> Result<Option<Denial>, Error> {
        if context.tenant != self.keys.tenant() {
            return Ok(Some(Denial::Tenant));
        }
        Token::check(&context.subject).map_err(|error| error.at("subject"))?;
        let mut environments = experiment.history.current().environments().iter();
        let is_listed = environments.any(|it| it.as_str() == context.environment);
        if !is_listed {
            Name::check(&context.environment).map_err(|error| error.at("environment"))?;
        }
        match context.consent {
            None => {
                Err(ErrorCode::InvalidContext
                    .because("consent: must be granted, denied or unknown"))
            }
            Some(Consent::Granted) => Ok((!is_listed).then_some(Denial::Environment)),
            Some(_) => Ok(Some(Denial::Consent)),
        }
    }

    /// The stateless assignment in the current version.
    pub(crate) fn compute(&self, experiment: Experiment, subject: &str) -> Assignment {
        let definition = experiment.history.current();
        let (position, reason) = self.choose(experiment, definition.version(), subject);
        let (persistence, recording) = (Persistence::Stateless, Recording::Disabled);
        Assignment { definition: definition.clone(), position, reason, persistence, recording }
    }

    /// The position of the subject's variant in a version that the experiment has.
    pub(crate) fn choose(
        &self,
        experiment: Experiment,
        version: Version,
        subject: &str,
    ) -> (usize, Reason) {
        let at = version.get() as usize - 1;
        let (definition, table) =
            (&experiment.history.versions()[at], &self.tables[experiment.position][at]);
        if !table.overrides.is_empty()
            && let Some(&position) = table.overrides.get(&self.keys.assignment(definition, subject))
        {
            return (position, Reason::Override);
        }
        (definition.position_for(self.keys.bucket(&table.input, subject)), Reason::Hashed)
    }
}

impl fmt::Debug for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let catalog = self.catalog.fingerprint();
        f.debug_struct("Allocator").field("catalog", &catalog).finish_non_exhaustive()
    }
}
