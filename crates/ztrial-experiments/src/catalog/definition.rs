//! One version of one experiment.

use std::fmt;
use std::str::FromStr;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorCode, within};
use crate::{Name, Token, Version, Weight};

/// What a version does to subjects who were assigned under an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Migration {
    /// Version 1, which has none before it.
    Initial,
    /// They keep their variant. This needs a store.
    Preserve,
    /// They are allocated anew.
    Rebucket,
}

impl FromStr for Migration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "initial" => Ok(Self::Initial),
            "preserve" => Ok(Self::Preserve),
            "rebucket" => Ok(Self::Rebucket),
            _ => Err(ErrorCode::InvalidDefinition.because("must be initial, preserve or rebucket")),
        }
    }
}

/// A variant and its share of new subjects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variant {
    name: Name,
    weight: Weight,
}

impl Variant {
    /// Fails if either is out of bounds for a [`Name`] or a [`Weight`].
    pub fn new(name: &str, weight: u32) -> Result<Self, Error> {
        let name = name.parse().map_err(|error: Error| error.at("`name`"))?;
        Ok(Self { name, weight: Weight::new(weight)? })
    }

    /// What a decision calls it.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its share.
    pub fn weight(&self) -> Weight {
        self.weight
    }
}

/// One version of an experiment. Any change to it needs a new version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    id: Name,
    version: Version,
    salt: Token,
    variants: Vec<Variant>,
    environments: Vec<Name>,
    migration: Migration,
    allocation_hash: String,
}

impl Definition {
    /// Takes 1 to 16 environments, and 2 to 16 variants whose weights total 10,000. The order of
    /// the variants decides who gets which.
    pub fn new(
        id: Name,
        version: Version,
        migration: Migration,
        salt: Token,
        environments: impl IntoIterator<Item = Name>,
        variants: impl IntoIterator<Item = Variant>,
    ) -> Result<Self, Error> {
        let (variants, mut environments) = (Vec::from_iter(variants), Vec::from_iter(environments));
        environments.sort();
        let allocation_hash = String::new();
        let mut this =
            Self { id, version, salt, variants, environments, migration, allocation_hash };
        this.check().map_err(|error| error.at(&this))?;
        this.allocation_hash = canonical_hash(&this.canonical(None));
        Ok(this)
    }

    /// The experiment's name.
    pub fn id(&self) -> &Name {
        &self.id
    }

    /// The version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// What it does to earlier assignments.
    pub fn migration(&self) -> Migration {
        self.migration
    }

    /// The public salt of its buckets.
    pub fn salt(&self) -> &Token {
        &self.salt
    }

    /// Where it applies, sorted.
    pub fn environments(&self) -> &[Name] {
        &self.environments
    }

    /// The variants in their declared order.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// A SHA-256 of all the above, in hex.
    pub fn allocation_hash(&self) -> &str {
        &self.allocation_hash
    }

    pub(crate) fn position_of(&self, variant: &str) -> Option<usize> {
        self.variants.iter().position(|it| it.name.as_str() == variant)
    }

    /// The position of the variant that owns `bucket`, which is below 10,000.
    pub(crate) fn position_for(&self, bucket: u32) -> usize {
        let ends = self.variants.iter().scan(0, |end, variant| {
            *end += variant.weight.get();
            Some(*end)
        });
        ends.filter(|&end| end <= bucket).count()
    }

    pub(super) fn check_counts(variants: usize, environments: usize) -> Result<(), Error> {
        let code = ErrorCode::InvalidDefinition;
        within(variants as u64, 2..=16, code, "the number of `variants`")?;
        within(environments as u64, 1..=16, code, "the number of `environments`")
    }

    fn check(&self) -> Result<(), Error> {
        Self::check_counts(self.variants.len(), self.environments.len())?;
        let refuse = |detail| Err(ErrorCode::InvalidWeightsOrNames.because(detail));
        let total: u32 = self.variants.iter().map(|it| it.weight.get()).sum();
        if total != Weight::TOTAL {
            return refuse(format!("the weights of `variants` total {total}, not 10000"));
        }
        let variants: Vec<_> = self.variants.iter().map(|it| it.name.clone()).collect();
        for (field, names) in [("variants", &variants), ("environments", &self.environments)] {
            if let Some(at) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
                return refuse(format!("`{field}` has `{}` twice", names[at]));
            }
        }
        Ok(())
    }

    pub(super) fn canonical<'a>(&'a self, allocation_hash: Option<&'a str>) -> Canonical<'a> {
        let Self { environments, id, migration, variants, version, .. } = self;
        let salt = self.salt.as_str();
        Canonical { allocation_hash, environments, id, migration, salt, variants, version }
    }
}

/// What is hashed. The fields are in the sorted order that the format demands.
#[derive(Serialize)]
pub(super) struct Canonical<'a> {
    #[serde(rename = "allocationHash", skip_serializing_if = "Option::is_none")]
    allocation_hash: Option<&'a str>,
    environments: &'a [Name],
    id: &'a Name,
    migration: &'a Migration,
    salt: &'a str,
    variants: &'a [Variant],
    version: &'a Version,
}

pub(crate) fn canonical_hash(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("text, numbers and lists always serialise");
    hex::encode(Sha256::digest(json))
}

/// As errors name it: ``experiment `checkout` version 2``.
impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "experiment `{}` version {}", self.id, self.version)
    }
}

/// The compiled form, with its `allocationHash`.
impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_struct("Definition", 7)?;
        object.serialize_field("id", &self.id)?;
        object.serialize_field("version", &self.version)?;
        object.serialize_field("salt", self.salt.as_str())?;
        object.serialize_field("variants", &self.variants)?;
        object.serialize_field("environments", &self.environments)?;
        object.serialize_field("migration", &self.migration)?;
        object.serialize_field("allocationHash", &self.allocation_hash)?;
        object.end()
    }
}
