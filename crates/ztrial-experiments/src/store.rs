//! The two contracts that a database fulfils. [`conformance`](crate::conformance) checks them.
//!
//! Every operation is atomic and goes to one primary that all instances share. Its future may be
//! dropped at any point, and must then have had its whole effect or none. Keys, scopes and IDs are
//! 64 hex digits.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The attribute that an `impl` of these traits needs.
pub use async_trait::async_trait;
use serde::Serialize;

use crate::error::{BoxError, Error};
use crate::json::{self, Fields};

/// Keeps definitions and assignments for an experiment's lifetime: `ztrial-experiment-store-v1`.
#[async_trait]
pub trait Store: Send + Sync {
    /// Inserts the fingerprint of a scope, experiment and version, or compares it with the one there.
    async fn register(&self, registration: &Registration) -> Result<Registered, BoxError>;

    /// The record under `key`.
    async fn get(&self, key: &str) -> Result<Option<Record>, BoxError>;

    /// Writes `next` under its key only if the record there has the revision `expected`, or, for
    /// `None`, only if there is none. Says whether it wrote.
    async fn compare_and_swap(
        &self,
        expected: Option<u64>,
        next: &Record,
    ) -> Result<bool, BoxError>;

    /// Waits for any write that goes on after its future was dropped. By default there is none.
    async fn finish_writes(&self) {}
}

/// Keeps each exposure once: `ztrial-experiment-recorder-v1`.
#[async_trait]
pub trait Recorder: Send + Sync {
    /// Adds the exposure unless its ID is there, or else `scope` holds `limit` already. An ID that
    /// is there with other data is an error. Nothing is evicted.
    async fn record_once(
        &self,
        exposure: &Exposure,
        scope: &str,
        limit: u32,
    ) -> Result<Receipt, BoxError>;

    /// How many exposures `scope` holds of each variant, for a check of the sample ratio. By default
    /// this is an error.
    async fn count_by_variant(&self, _scope: &str) -> Result<BTreeMap<String, u64>, BoxError> {
        Err("this recorder cannot count its exposures".into())
    }

    /// Waits for any recording that goes on after its future was dropped. By default there is none.
    async fn finish_recordings(&self) {}
}

/// Binds a version to its definition and to the secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registration {
    /// Stands for the tenant.
    pub scope: String,
    /// The experiment's name.
    pub experiment: String,
    /// The version.
    pub version: u32,
    /// What must never change for the three above.
    pub fingerprint: String,
}

/// The answer to [`Store::register`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Registered {
    /// It was inserted.
    New,
    /// It was there already.
    Same,
    /// Another fingerprint is there, and stays.
    Conflict,
}

/// A subject's stored assignment. A store returns it as it was written; the evaluator validates it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    /// Stands for the tenant, experiment and subject.
    pub key: String,
    /// Stands for the tenant.
    pub scope: String,
    /// The experiment's name.
    pub experiment: String,
    /// The version that was current at the last write.
    pub version: u32,
    /// That version's hash.
    pub allocation_hash: String,
    /// The variant's name.
    pub variant: String,
    /// 1 at first, and 1 more with each write.
    pub revision: u64,
}

impl Record {
    /// Takes the fields in their order.
    pub fn new(
        key: String,
        scope: String,
        experiment: String,
        version: u32,
        allocation_hash: String,
        variant: String,
        revision: u64,
    ) -> Self {
        Self { key, scope, experiment, version, allocation_hash, variant, revision }
    }

    /// Reads what `Serialize` writes, for a store that keeps JSON. An unknown key is refused.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let keys =
            ["key", "scope", "experiment", "version", "allocationHash", "variant", "revision"];
        let value = json::parse(text)?;
        let fields = Fields::of(&value, &keys)?;
        Ok(Self {
            key: fields.text("key").into(),
            scope: fields.text("scope").into(),
            experiment: fields.text("experiment").into(),
            version: fields.whole("version")?,
            allocation_hash: fields.text("allocationHash").into(),
            variant: fields.text("variant").into(),
            revision: fields.whole("revision")?,
        })
    }
}

/// That some subject was given a variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exposure {
    /// The same for each evaluation of one subject, experiment and version.
    pub id: String,
    /// The experiment's name.
    pub experiment: String,
    /// The version.
    pub version: u32,
    /// The variant's name.
    pub variant: String,
}

/// The answer to [`Recorder::record_once`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receipt {
    /// It was added.
    Recorded,
    /// It was there already, whether or not the scope is full.
    Duplicate,
    /// It is new, and the scope is full.
    Capacity,
}

#[async_trait]
impl<S: Store + ?Sized> Store for Arc<S> {
    async fn register(&self, registration: &Registration) -> Result<Registered, BoxError> {
        S::register(self, registration).await
    }

    async fn get(&self, key: &str) -> Result<Option<Record>, BoxError> {
        S::get(self, key).await
    }

    async fn compare_and_swap(
        &self,
        expected: Option<u64>,
        next: &Record,
    ) -> Result<bool, BoxError> {
        S::compare_and_swap(self, expected, next).await
    }

    async fn finish_writes(&self) {
        S::finish_writes(self).await;
    }
}

#[async_trait]
impl<R: Recorder + ?Sized> Recorder for Arc<R> {
    async fn record_once(
        &self,
        exposure: &Exposure,
        scope: &str,
        limit: u32,
    ) -> Result<Receipt, BoxError> {
        R::record_once(self, exposure, scope, limit).await
    }

    async fn count_by_variant(&self, scope: &str) -> Result<BTreeMap<String, u64>, BoxError> {
        R::count_by_variant(self, scope).await
    }

    async fn finish_recordings(&self) {
        R::finish_recordings(self).await;
    }
}
