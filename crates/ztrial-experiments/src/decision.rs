//! What an evaluation answers. Nothing here identifies the subject.

use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::{Definition, Version};

/// The answer for one subject. It serialises as in the JavaScript package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// The subject takes part.
    Assigned(Assignment),
    /// The subject takes no part. Nothing was stored or recorded.
    Denied {
        /// The first check that it failed.
        reason: Denial,
    },
}

impl Decision {
    /// The assignment, unless denied.
    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::Assigned(assignment) => Some(assignment),
            Self::Denied { .. } => None,
        }
    }

    /// The variant's name, unless denied.
    pub fn variant(&self) -> Option<&str> {
        self.assignment().map(Assignment::variant)
    }
}

/// Why a subject takes no part, in the order of the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Denial {
    /// The resolver found nobody.
    Identity,
    /// The context is another tenant's.
    Tenant,
    /// Consent is not granted.
    Consent,
    /// The current version does not list the environment.
    Environment,
}

/// How the variant was arrived at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// By the subject's bucket.
    Hashed,
    /// By an [`Override`](crate::Override).
    Override,
    /// The store had it for this version.
    Stored,
    /// The store had it for an earlier version, and every later one preserves.
    Preserved,
    /// The store had one for an earlier version, and a later one allocated anew.
    Rebucketed,
}

/// Whether a store stands behind an assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Persistence {
    /// It was computed.
    Stateless,
    /// It is in the store.
    Durable,
}

/// What became of the exposure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Recording {
    /// There is no recorder.
    Disabled,
    /// This is the subject's first exposure to the version.
    Recorded,
    /// It was recorded before.
    Duplicate,
    /// Recording failed, under [`OnFailure::Ignore`](crate::OnFailure::Ignore).
    Failed,
}

/// A subject's variant, and its explanation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub(crate) definition: Arc<Definition>,
    /// Of the variant, in the definition.
    pub(crate) position: usize,
    pub(crate) reason: Reason,
    pub(crate) persistence: Persistence,
    pub(crate) recording: Recording,
}

impl Assignment {
    /// The label of the allocation algorithm.
    pub const ALGORITHM: &str = "hmac-sha256-basis-points-v1";

    /// The experiment's name.
    pub fn experiment(&self) -> &str {
        self.definition.id().as_str()
    }

    /// The experiment's current version.
    pub fn version(&self) -> Version {
        self.definition.version()
    }

    /// The variant's name.
    pub fn variant(&self) -> &str {
        self.definition.variants()[self.position].name().as_str()
    }

    /// The hash of the current version's definition.
    pub fn allocation_hash(&self) -> &str {
        self.definition.allocation_hash()
    }

    /// How the variant was arrived at.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Whether it is stored.
    pub fn persistence(&self) -> Persistence {
        self.persistence
    }

    /// What became of the exposure.
    pub fn recording(&self) -> Recording {
        self.recording
    }
}

impl Serialize for Assignment {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Explanation {
            algorithm: &'static str,
            reason: Reason,
            persistence: Persistence,
        }
        let Self { reason, persistence, .. } = *self;
        let explanation = Explanation { algorithm: Self::ALGORITHM, reason, persistence };
        let mut object = to.serialize_struct("Assignment", 6)?;
        object.serialize_field("experiment", self.experiment())?;
        object.serialize_field("version", &self.version())?;
        object.serialize_field("variant", self.variant())?;
        object.serialize_field("allocationHash", self.allocation_hash())?;
        object.serialize_field("explanation", &explanation)?;
        object.serialize_field("recording", &self.recording)?;
        object.end()
    }
}
