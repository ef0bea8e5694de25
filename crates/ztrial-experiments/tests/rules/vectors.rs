//! Every case of the vectors, which the JavaScript package produced. Their digests and buckets are
//! checked beside the hashing code.

use std::sync::LazyLock;

use serde_json::{Value, json};
use ztrial_experiments::store::Record;
use ztrial_experiments::*;

use crate::memory::Memory;
use crate::samples::{TENANT, builder_of};

static VECTORS: LazyLock<Value> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors/experiments.json");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
});

fn cases(kind: &str, count: usize) -> &'static [Value] {
    let cases = VECTORS[kind].as_array().unwrap();
    assert_eq!(cases.len(), count);
    cases
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn described(case: &Value) -> &'static Value {
    cases("catalogs", 4).iter().find(|it| it["name"] == case["catalog"]).unwrap()
}

/// The case's catalog as it was at `version`.
fn catalog_at(case: &Value, version: &Value) -> Catalog {
    let all = Definition::list_from_json(&described(case)["input"].to_string()).unwrap();
    let last = version.as_u64().unwrap_or(u64::MAX);
    Catalog::new(all.into_iter().filter(|it| u64::from(it.version().get()) <= last)).unwrap()
}

fn to_override(it: &Value) -> Override {
    let version = it["version"].as_u64().unwrap() as u32;
    Override::new(text(&it["experiment"]), version, text(&it["subject"]), text(&it["variant"]))
        .unwrap()
}

async fn evaluate(builder: Builder, case: &Value) -> Result<Decision, Error> {
    let (evaluator, experiment) = (builder.build()?, text(&case["experiment"]));
    let environment = evaluator.catalog().current(experiment).unwrap().environments()[0].as_str();
    let context = Context::new(TENANT, text(&case["subject"]), environment, Consent::Granted);
    evaluator.evaluate(experiment, context).await
}

#[track_caller]
fn assert_outcome(case: &Value, outcome: Result<impl serde::Serialize, Error>) {
    match outcome {
        Ok(value) => assert_eq!(json!(value), case["expected"], "{case}"),
        Err(error) => assert_eq!(error.code().as_str(), case["error"], "{error} for {case}"),
    }
}

#[test]
fn catalogs() {
    for case in cases("catalogs", 4) {
        let catalog = Catalog::from_json(&case["input"].to_string()).unwrap();
        assert_eq!(json!(catalog), case["catalog"]);
        assert_eq!(catalog.analytics_schema().unwrap(), case["analyticsSchema"]);
    }
    for case in cases("invalidCatalogs", 23) {
        assert_outcome(case, Catalog::from_json(&case["input"].to_string()));
    }
}

#[test]
fn evolutions() {
    let (adds_an_experiment, others) = cases("evolutions", 6).split_last().unwrap();
    let evolve = |case: &Value| {
        let changes = Definition::list_from_json(&case["changes"].to_string())?;
        Catalog::from_json(&case["previous"].to_string())?.evolve(changes)
    };
    others.iter().for_each(|case| assert_outcome(case, evolve(case)));
    // The JavaScript package refuses this one.
    assert_eq!(evolve(adds_an_experiment).unwrap().definitions().count(), 2);
}

#[tokio::test]
async fn assignments() {
    for case in cases("assignments", 306) {
        let (memory, catalog) = (Memory::new(None), catalog_at(case, &case["version"]));
        let builder = builder_of(catalog).store(memory.clone());
        let decision = evaluate(builder.recorder(memory.clone(), OnFailure::Error), case).await;
        assert_eq!(decision.unwrap().variant().unwrap(), case["variant"]);

        let mut versions = described(case)["versions"].as_array().unwrap().iter();
        let is_same =
            |it: &&Value| ["experiment", "version"].iter().all(|key| it[key] == case[key]);
        let (version, state) = (versions.find(is_same).unwrap(), memory.state());
        let record = &state.records[text(&case["assignmentKey"])];
        assert_eq!(record.scope, VECTORS["scope"]);
        assert_eq!(record.allocation_hash, version["allocationHash"]);
        assert_eq!(
            state.registrations.last().unwrap().fingerprint,
            version["registrationFingerprint"]
        );
        assert_eq!(state.exposures[0].0.id, case["exposureId"]);
        assert_eq!(state.exposures[0].1, version["recordingScope"]);
    }
}

#[tokio::test]
async fn migrations_with_overrides() {
    for case in cases("migrations", 78) {
        let memory = Memory::new(None);
        let stored = || memory.state().records.values().next().unwrap().clone();
        for step in case["steps"].as_array().unwrap() {
            let overrides = cases("overrides", 74).iter().filter(|it| {
                it["catalog"] == case["catalog"]
                    && it["version"].as_u64() <= step["version"].as_u64()
            });
            let builder = builder_of(catalog_at(case, &step["version"])).store(memory.clone());
            let builder = builder.overrides(overrides.map(to_override));
            let decision = evaluate(builder.recorder(memory.clone(), OnFailure::Error), case).await;
            let assignment = match decision {
                Ok(decision) => decision.assignment().unwrap().clone(),
                Err(error) => {
                    assert_eq!(error.code().as_str(), step["error"]);
                    continue;
                }
            };
            let found = json!({
                "version": assignment.version(),
                "variant": assignment.variant(),
                "reason": assignment.reason(),
                "revision": stored().revision,
                "exposureId": memory.state().exposures.last().unwrap().0.id,
            });
            assert_eq!(found, *step, "{case}");
        }
        assert_eq!(json!(stored()), case["finalStored"]);
    }
}

#[tokio::test]
async fn decisions_with_and_without_a_runtime() {
    for case in cases("decisions", 24) {
        let builder = || {
            let overrides = case["overrides"].as_array().into_iter().flatten().map(to_override);
            builder_of(catalog_at(case, &Value::Null)).overrides(overrides)
        };
        let experiment = text(&case["experiment"]);
        let context = || {
            let given = Some(&case["context"]).filter(|it| !it.is_null());
            given.map(|it| Context::from_json(&it.to_string())).transpose()
        };
        let evaluated = async {
            let evaluator = builder().build_with(|context| async move { Ok(context) })?;
            evaluator.evaluate(experiment, context()?).await
        };
        assert_outcome(case, evaluated.await);
        if let Ok(Some(context)) = context() {
            let allocator = builder().build_stateless();
            assert_outcome(case, allocator.and_then(|it| it.assign(experiment, &context)));
        }
    }
}

#[tokio::test]
async fn stored_records() {
    let cases = cases("storedRecords", 10);
    for case in cases {
        let evaluated = async {
            let (memory, record) =
                (Memory::new(None), Record::from_json(&case["stored"].to_string())?);
            memory.state().records.insert(text(&cases[0]["stored"]["key"]).into(), record);
            evaluate(builder_of(catalog_at(case, &Value::Null)).store(memory), case).await
        };
        assert_outcome(case, evaluated.await);
    }
}
