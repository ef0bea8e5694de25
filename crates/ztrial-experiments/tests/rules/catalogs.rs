use serde_json::{Value, json};
use ztrial_experiments::*;

use crate::samples::{builder_of, catalog, definition, subject};

fn first() -> Value {
    definition(1, "initial", &[5000, 5000])
}

fn edited(pointer: &str, value: Value) -> Value {
    let mut definition = first();
    *definition.pointer_mut(pointer).unwrap() = value;
    definition
}

#[test]
fn an_error_names_the_experiment_and_the_field() {
    for (pointer, value, expected) in [
        ("/salt", json!("short"), "version 1: `salt`: must be 16 to 128"),
        ("/variants/1/weight", json!(0.5), "variant 2: `weight`: must be a whole number"),
        ("/variants/1/weight", json!(1e300), "variant 2: `weight`: must be a whole number"),
        ("/variants/1/weight", json!(4000), "weights of `variants` total 9000"),
        ("/variants/0", json!({"name": "a"}), "variant 1: `weight` is missing"),
        ("/environments/0", json!(3), "environment 1: must be a letter"),
        ("/migration", json!("preserve"), "`migration` must be initial"),
    ] {
        let error = Catalog::from_json(&json!([edited(pointer, value)]).to_string()).unwrap_err();
        assert!(error.detail().starts_with("experiment `checkout` version 1: "), "{error}");
        assert!(error.detail().contains(expected), "{error}");
    }
}

#[test]
fn code_and_any_spelling_of_the_json_give_one_catalog() {
    let variants = [Variant::new("a", 5000).unwrap(), Variant::new("b", 5000).unwrap()];
    let (id, salt) = ("checkout".parse().unwrap(), "allocation_salt_v1".parse().unwrap());
    let environments = ["production".parse().unwrap()];
    let built =
        Definition::new(id, Version::FIRST, Migration::Initial, salt, environments, variants);
    let saved =
        format!("\u{feff}{:#}\n\n", json!([first()])).replace('\n', " \r\n").replace("5000", "5e3");
    let built = Catalog::new([built.unwrap()]).unwrap();
    assert_eq!(Catalog::from_json(&saved).unwrap(), built);
    let sample = include_str!("../../../../fixtures/formats/catalog-v1.json");
    assert_eq!(Catalog::from_json(sample).unwrap(), built);
}

#[test]
fn an_edit_or_a_removal_is_a_rewrite_and_an_addition_is_not() {
    let (old, second) = (catalog(&[first()]), definition(2, "rebucket", &[1, 9999]));
    let new = catalog(&[first(), second, edited("/id", json!("banner"))]);
    let rewrites = |new: &Catalog, old| -> Vec<_> {
        new.rewrites_of(old).iter().map(|it| it.detail().to_owned()).collect()
    };
    assert_eq!(rewrites(&new, &old), [""; 0]);
    assert_eq!(
        rewrites(&old, &new),
        ["experiment `banner` version 1 is gone", "experiment `checkout` version 2 is gone"]
    );
    assert_eq!(
        rewrites(&catalog(&[definition(1, "initial", &[1, 9999])]), &old),
        ["experiment `checkout` version 1 was edited: `variants`"]
    );
}

#[test]
fn too_many_variant_names_for_analytics_still_evaluate() {
    let wide = |n: usize| {
        let variants = (0..16).map(|k| json!({"name": format!("v{n}.{k}"), "weight": 625}));
        let mut definition = edited("/variants", variants.collect());
        definition["id"] = json!(format!("e{n}"));
        definition
    };
    let of = |count| catalog(&(0..count).map(wide).collect::<Vec<_>>());
    assert_eq!(of(16).analytics_schema().unwrap()["properties"]["variant"]["maxCardinality"], 256);
    assert_eq!(of(17).analytics_schema().unwrap_err().code(), ErrorCode::AnalyticsCardinalityLimit);
    assert!(builder_of(of(17)).build_stateless().unwrap().assign("e16", &subject(1)).is_ok());
}

#[test]
#[ignore = "slow"]
fn a_million_subjects_follow_the_weights() {
    let weights = [5000, 0, 3000, 1999, 1];
    let allocator =
        builder_of(catalog(&[definition(1, "initial", &weights)])).build_stateless().unwrap();
    let mut counts = [0.0; 5];
    for number in 0..1_000_000 {
        let decision = allocator.assign("checkout", &subject(number)).unwrap();
        counts[usize::from(decision.variant().unwrap().as_bytes()[0] - b'a')] += 1.0;
    }
    for (count, weight) in counts.into_iter().zip(weights) {
        let share = f64::from(weight) / 1e4;
        let deviation = (1e6 * share * (1.0 - share)).sqrt();
        assert!((count - 1e6 * share).abs() <= 4.0 * deviation, "{counts:?}");
    }
}
