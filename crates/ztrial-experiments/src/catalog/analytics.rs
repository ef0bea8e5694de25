//! The event schema that an analytics system needs to accept a catalog's exposures.

use serde_json::{Value, json};

use super::Catalog;
use crate::error::{Error, ErrorCode, within};

impl Catalog {
    /// An event schema that lists every experiment, version and variant. Its name holds the
    /// fingerprint, so a changed catalog never redefines an old schema.
    ///
    /// Fails with `ANALYTICS_CARDINALITY_LIMIT` past 256 distinct variant names.
    pub fn analytics_schema(&self) -> Result<Value, Error> {
        let variants = self.definitions().flat_map(|it| it.variants());
        let variants = distinct(variants.map(|it| json!(it.name())));
        let code = ErrorCode::AnalyticsCardinalityLimit;
        within(variants.len() as u64, 1..=256, code, "the number of variant names")?;
        let experiments = distinct(self.definitions().map(|it| json!(it.id())));
        let versions = distinct(self.definitions().map(|it| json!(it.version())));
        Ok(json!({
            "name": format!("experiment.assignment.{}", self.fingerprint()),
            "version": 1,
            "properties": {
                "experiment": dimension("string", experiments),
                "version": dimension("number", versions),
                "variant": dimension("string", variants),
            },
        }))
    }
}

fn distinct(values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut seen = std::collections::HashSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

fn dimension(kind: &str, values: Vec<Value>) -> Value {
    json!({
        "kind": "dimension",
        "type": kind,
        "maxCardinality": values.len(),
        "values": values,
        "required": true,
    })
}
