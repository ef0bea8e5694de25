//! Catalogs, subjects and settings that the tests share.
#![allow(dead_code, reason = "each user needs a part")]

use serde_json::{Value, json};
use ztrial_experiments::{Builder, Catalog, Consent, Context, Evaluator, Secret};

pub(crate) const TENANT: &str = "tenant_0123456789";

pub(crate) fn definition(version: u32, migration: &str, weights: &[u32]) -> Value {
    let variants =
        weights.iter().zip('a'..).map(|(weight, name)| json!({"name": name, "weight": weight}));
    json!({
        "id": "checkout", "version": version, "migration": migration, "salt": "allocation_salt_v1",
        "environments": ["production"], "variants": variants.collect::<Vec<_>>(),
    })
}

pub(crate) fn catalog(definitions: &[Value]) -> Catalog {
    Catalog::from_json(&json!(definitions).to_string()).unwrap()
}

pub(crate) fn builder_of(catalog: Catalog) -> Builder {
    Evaluator::builder(catalog, TENANT.parse().unwrap(), Secret::new(&[7; 32]).unwrap())
}

/// One version, with two equal variants.
pub(crate) fn builder() -> Builder {
    builder_of(catalog(&[definition(1, "initial", &[5000, 5000])]))
}

pub(crate) fn subject(number: usize) -> Context {
    Context::new(TENANT, format!("subject_{number:010}"), "production", Consent::Granted)
}
