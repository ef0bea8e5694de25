//! What OpenAPI adds to JSON Schema, and the keywords of older drafts.

use serde_json::{Value, json};

use crate::{assert_judged, first_request, posting};

fn to(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

async fn sent(document: &str) -> Value {
    serde_json::from_slice(first_request(document).await.body()).unwrap()
}

/// The two overlap, so that only the discriminator tells them apart.
fn pets(base: &Value) -> Value {
    let variant =
        |field: &str| json!({"allOf": [base, {"properties": {field: {"type": "integer"}}}]});
    json!({"Cat": variant("lives"), "Dog": variant("tricks")})
}

#[tokio::test]
async fn a_discriminator_chooses_the_branch() {
    let base =
        json!({"type": "object", "required": ["kind"], "properties": {"kind": {"type": "string"}}});
    for keyword in ["oneOf", "anyOf"] {
        let discriminator =
            json!({"propertyName": "kind", "mapping": {"kitty": "#/components/schemas/Cat"}});
        let document = posting(
            "3.0.3",
            &json!({keyword: [to("Cat"), to("Dog")], "discriminator": discriminator}),
            &pets(&base),
        );
        assert_eq!(sent(&document).await, json!({"kind": "kitty"}));
        let cases = [
            (json!({"kind": "kitty", "lives": 9}), "passed"),
            (json!({"kind": "Dog", "lives": "any"}), "passed"),
            (json!({"kind": "kitty", "lives": "nine"}), "at /lives"),
            (json!({"kind": "Fish"}), "at the top"),
            (json!({}), "at the top"),
        ];
        assert_judged(&document, &cases).await;
    }
}

#[tokio::test]
async fn variants_may_inherit_the_discriminator() {
    let plain = json!({"required": ["kind"], "properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind"}});
    let mut listing = plain.clone();
    listing["oneOf"] = json!([to("Cat"), to("Dog")]);
    for base in [plain, listing] {
        let mut schemas = pets(&to("Pet"));
        schemas["Pet"] = base;
        let document = posting("3.0.3", &to("Pet"), &schemas);
        if schemas["Pet"].get("oneOf").is_none() {
            schemas["Kitten"] = json!({"allOf": [to("Cat")]});
            assert_eq!(
                sent(&posting("3.0.3", &to("Kitten"), &schemas)).await,
                json!({"kind": "Kitten"})
            );
        }
        assert_eq!(sent(&document).await, json!({"kind": "Cat"}));
        assert_eq!(sent(&posting("3.0.3", &to("Dog"), &schemas)).await, json!({"kind": "Dog"}));
        let cases = [
            (json!({"kind": "Dog", "tricks": 1}), "passed"),
            (json!({"kind": "Dog", "tricks": "x"}), "at /tricks"),
        ];
        assert_judged(&document, &cases).await;
    }
}

#[tokio::test]
async fn a_variant_may_fix_its_own_tag_or_be_the_default() {
    let schemas = json!({
        "Cat": {"required": ["kind"], "properties": {"kind": {"const": "cat"}}},
        "Other": {"required": ["legs"]},
    });
    let discriminator = json!({"propertyName": "kind", "defaultMapping": "Other"});
    let document = posting(
        "3.2.0",
        &json!({"oneOf": [to("Cat"), to("Other")], "discriminator": discriminator}),
        &schemas,
    );
    assert_eq!(sent(&document).await, json!({"kind": "cat"}));
    let cases = [
        (json!({"kind": "cat"}), "passed"),
        (json!({"legs": 8}), "passed"),
        (json!({"kind": "spider"}), "\"legs\" is a required"),
    ];
    assert_judged(&document, &cases).await;
}

#[tokio::test]
async fn read_only_and_write_only_hold_across_all_of() {
    let schemas = json!({
        "Secret": {"type": "string", "writeOnly": true},
        "Fields": {"properties": {"id": {"type": "integer", "readOnly": true}, "password": to("Secret")}},
        "Needs": {"required": ["id", "password"]},
        "User": {"allOf": [to("Fields"), to("Needs")], "example": {"id": 3, "password": "given"}},
    });
    let document = posting("3.0.3", &json!({"type": "array", "items": to("User")}), &schemas);
    assert_eq!(sent(&document).await, json!([{"password": "given"}]));
    let cases = [
        (json!([{"id": 1}]), "passed"),
        (json!([{}]), "\"id\" is a required"),
        (json!([{"id": 1, "password": "hunter2"}]), "at /0/password: the field is writeOnly"),
    ];
    assert_judged(&document, &cases).await;

    // A looser branch must not hide the secret.
    let either = posting("3.1.0", &json!({"anyOf": [{"type": "object"}, to("User")]}), &schemas);
    assert_judged(&either, &[(json!({"id": 1, "password": "hunter2"}), "writeOnly")]).await;
}

#[tokio::test]
async fn nullable_holds_beside_any_combination() {
    for keyword in ["allOf", "oneOf", "anyOf"] {
        let schema = json!({"nullable": true, keyword: [to("N")]});
        let document = posting("3.0.3", &schema, &json!({"N": {"type": "integer"}}));
        assert_eq!(sent(&document).await, json!(1));
        assert_judged(
            &document,
            &[(json!(null), "passed"), (json!(2), "passed"), (json!("x"), "at the top")],
        )
        .await;
    }
}

#[tokio::test]
async fn the_keywords_of_older_drafts_are_checked() {
    let tuple = json!({"items": [{"type": "string"}], "additionalItems": {"type": "integer"}});
    let dependent = json!({"dependencies": {"card": ["address"], "gift": {"required": ["note"]}}});
    let document =
        posting("3.0.3", &json!({"properties": {"tuple": tuple, "order": dependent}}), &json!({}));
    let cases = [
        (json!({"tuple": ["a", 1], "order": {"card": 1, "address": 1}}), "passed"),
        (json!({"tuple": ["a", "b"]}), "at /tuple/1"),
        (json!({"order": {"card": 1}}), "\"address\" is a required"),
        (json!({"order": {"gift": 1}}), "\"note\" is a required"),
    ];
    assert_judged(&document, &cases).await;
}

#[tokio::test]
async fn a_pattern_is_read_as_javascript_reads_it() {
    let schema = json!({
        "required": ["name"],
        "properties": {"name": {"pattern": "^[\\w-.]+@$"}, "n": {"type": "integer"}, "odd": {"pattern": "(a"}},
        "patternProperties": {"^x[\\d-_]$": {"type": "integer"}},
    });
    let document = posting("3.1.0", &schema, &json!({}));
    assert_eq!(sent(&document).await, json!({"name": "a@"}));
    let cases = [
        (json!({"name": "a-b.c@"}), "passed"),
        (json!({"name": "a b@"}), "at /name"),
        (json!({"name": "a@", "n": "x"}), "at /n"),
        (json!({"name": "a@", "x-": "x"}), "at /x-"),
        (json!({"name": "a@", "odd": "a"}), "the pattern (a cannot be read"),
    ];
    assert_judged(&document, &cases).await;
}

#[tokio::test]
async fn variants_may_be_wrapped_copied_nested_or_null() {
    let mut schemas = pets(&json!({"type": "object", "nullable": true}));
    schemas["Dog"]["allOf"][0]["nullable"] = false.into();
    schemas["Feline"] = json!({"oneOf": [to("Cat")], "discriminator": {"propertyName": "kind"}});
    let mapped = json!({"propertyName": "kind", "mapping": {"Cat": "Cat", "Dog": "Dog"}});
    for (branches, discriminator) in [
        (json!([{"allOf": [to("Cat")]}, {"allOf": [to("Dog")]}]), mapped.clone()),
        (json!([schemas["Cat"], schemas["Dog"]]), mapped),
        (json!([to("Feline"), to("Dog")]), json!({"propertyName": "kind"})),
    ] {
        let document =
            posting("3.0.3", &json!({"oneOf": branches, "discriminator": discriminator}), &schemas);
        let cases = [
            (json!({"kind": "Cat", "lives": 1}), "passed"),
            (json!({"kind": "Cat", "lives": "x"}), "at "),
        ];
        assert_judged(&document, &cases).await;
    }
    let fixed = |kind| json!({"properties": {"kind": {"const": kind}}});
    let dangling = json!({"propertyName": "kind", "mapping": {"a": "#/$defs/A"}});
    let inlined = json!({"oneOf": [fixed("a"), fixed("b")], "discriminator": dangling});
    assert_judged(&posting("3.1.0", &inlined, &schemas), &[(json!({"kind": "a"}), "passed")]).await;
    let plain = json!({"oneOf": [to("Cat"), to("Dog")], "discriminator": {"propertyName": "kind"}});
    assert_judged(&posting("3.0.3", &plain, &schemas), &[(json!(null), "passed")]).await;
}
