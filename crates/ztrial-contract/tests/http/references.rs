//! Documents in several files, and every kind of reference.

use std::path::Path;

use axum::Json;
use serde_json::{Value, json};
use ztrial_contract::{Inventory, Sweep, Target};
use ztrial_schema::RunSummary;

use crate::{assert_judged, assert_told, first_request, header, listen, posting, service, sweep};

const ENTRY: &str = "openapi: 3.0.3
paths:
  /count: {get: {responses: {200: {content: {application/json: {schema: {$ref: './parts.json#/Count'}}}}}}}
  /tags: {$ref: 'paths/tags.yaml'}";
const PARTS: &str = r##"{"Count": {"properties": {"n": {"$ref": "#/N"}}}, "N": {"type": "integer"},
  "Page": {"name": "page", "in": "query", "required": true, "schema": {"enum": [7]}}}"##;
const TAGS: &str = "get:
  parameters: [$ref: '../parts.json#/Page']
  responses: {200: {content: {application/json: {schema: {$ref: '../parts.json#/Count'}}}}}";

fn write(directory: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = directory.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

async fn swept(inventory: Inventory, answer: Value) -> RunSummary {
    let (router, _) = service(move |request| match request.uri().to_string().as_str() {
        "/count" | "/tags?page=7" => Ok(Json(answer.clone())),
        _ => Err(http::StatusCode::BAD_REQUEST),
    });
    Sweep::new(inventory, Target::service(router)).layers(["contract"]).run().await.unwrap()
}

async fn assert_neighbours_are_used(inventory: Inventory) {
    assert!(swept(inventory.clone(), json!({"n": 1})).await.counts().passed == 2);
    let broken = swept(inventory, json!({"n": "one"})).await;
    for row in ["contract > GET /count", "contract > GET /tags"] {
        assert_told(&broken, row, "failed", "at /n: value is not of type \"integer\"");
    }
}

#[tokio::test]
async fn a_schema_in_a_neighbouring_file_is_checked() {
    let directory = tempfile::Builder::new().prefix("with a space ").tempdir().unwrap();
    write(
        directory.path(),
        &[("api.yaml", ENTRY), ("parts.json", PARTS), ("paths/tags.yaml", TAGS)],
    );
    assert_neighbours_are_used(
        Inventory::from_openapi_file(directory.path().join("api.yaml")).unwrap(),
    )
    .await;
}

#[tokio::test]
async fn neighbours_are_downloaded_from_the_documents_origin_alone() {
    let (other, strayed) = service(|_| PARTS);
    let far = format!("{}/parts.json", listen(other).await);
    let with_far = ENTRY.replace("./parts.json", &far);
    let (documents, _) =
        service(move |request| match (request.uri().path(), header(request, "x-key")) {
            ("/v1/api", "key") => ENTRY.to_owned(),
            ("/v1/far", "key") => with_far.clone(),
            ("/v1/parts.json", "key") => PARTS.into(),
            ("/v1/paths/tags.yaml", "key") => TAGS.into(),
            _ => "[".into(),
        });
    let origin = listen(documents).await;
    let download = async |path| {
        let document = Target::url(&format!("{origin}{path}")).unwrap();
        Inventory::download_openapi(&document, &[("x-key", "key")]).await.unwrap()
    };
    assert_neighbours_are_used(download("/v1/api").await).await;
    let summary = swept(download("/v1/far").await, json!({"n": 1})).await;
    assert_told(
        &summary,
        "contract > GET /count",
        "environment-unavailable",
        "outside the document's origin",
    );
    assert!(strayed.lock().unwrap().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_is_outside_missing_or_malformed_leaves_the_check_unavailable() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), &[("parts.json", PARTS), ("api/broken.json", "{")]);
    std::os::unix::fs::symlink(root.path().join("parts.json"), root.path().join("api/link.json"))
        .unwrap();
    for (reference, why) in [
        ("../parts.json", "outside the document's directory"),
        ("link.json", "outside the document's directory"),
        ("missing.json", "No such file"),
        ("broken.json", "not JSON"),
    ] {
        let entry =
            ENTRY.replace("./parts.json", reference).replace("/tags: {$ref", "x-tags: {$ref");
        write(root.path(), &[("api/api.yaml", &entry)]);
        let inventory = Inventory::from_openapi_file(root.path().join("api/api.yaml")).unwrap();
        assert_told(
            &swept(inventory, json!({})).await,
            "contract > GET /count",
            "environment-unavailable",
            why,
        );
    }
}

#[tokio::test]
async fn input_that_could_not_be_read_is_not_fuzzed_to_a_pass() {
    let document = "openapi: 3.1.0
paths:
  /a: {get: {parameters: [$ref: 'far.yaml#/Page']}}
  /b: {post: {requestBody: {content: {application/json: {schema: {properties: {a: {$ref: far.yaml}}}}}}}}
  /c: {get: {responses: {200: {$ref: far.yaml}}}}";
    let summary = sweep(document, service(|_| ()).0).run().await.unwrap();
    for row in ["fuzz > GET /a", "fuzz > POST /b", "contract > GET /c"] {
        assert_told(&summary, row, "environment-unavailable", "far.yaml");
    }
}

#[tokio::test]
async fn only_an_answer_that_needs_the_unread_part_is_unchecked() {
    let schema = json!({"properties": {"far": {"$ref": "far.json"}, "near": {"type": "integer"}}});
    let cases = [
        (json!({"near": 1}), "passed"),
        (json!({"near": 1, "far": 1}), "could not be checked"),
        (json!({"near": "x", "far": 1}), "at /near"),
    ];
    assert_judged(&posting("3.1.0", &schema, &json!({})), &cases).await;
}

#[tokio::test]
async fn an_operation_beside_a_paths_reference_is_swept() {
    let document = "openapi: 3.1.0
paths: {/a: {$ref: '#/components/pathItems/A', post: {}}}
components: {pathItems: {A: {get: {}, parameters: [{name: n, in: query, required: true, schema: {const: 2}}]}}}";
    let (router, log) = service(|_| ());
    let _ =
        sweep(document, router).layers(["contract"]).run().await.unwrap().into_result().unwrap();
    let sent: Vec<_> =
        log.lock().unwrap().iter().map(|it| format!("{} {}", it.method(), it.uri())).collect();
    assert_eq!(sent, ["POST /a?n=2", "GET /a?n=2"]);
}

#[tokio::test]
async fn ids_anchors_and_local_definitions_are_found() {
    let integer = json!({"type": "integer"});
    let list_of = |reference: &str| json!({"type": "array", "items": {"$ref": reference}});
    let with = |mut schema: Value, key: &str, value: Value| {
        schema[key] = value;
        schema
    };
    let own = with(list_of("#/$defs/N"), "$defs", json!({"N": integer}));
    let schemas = json!({
        "Own": with(own.clone(), "$id", json!("https://example.test/own")),
        "Pasted": own,
        "Relative": with(list_of("n"), "$id", json!("https://example.test/list")),
        "N": with(integer.clone(), "$id", json!("https://example.test/n")),
        "Anchored": list_of("#number"),
        "Number": with(integer.clone(), "$anchor", json!("number")),
    });
    let local = ["Own", "Pasted", "Relative", "Anchored"]
        .map(|name| format!("#/components/schemas/{name}"));
    for reference in local.iter().map(String::as_str).chain(["https://example.test/own"]) {
        let document = posting("3.1.0", &json!({"$ref": reference}), &schemas);
        assert_judged(&document, &[(json!([1]), "passed"), (json!(["x"]), "at /0")]).await;
    }
}

#[tokio::test]
async fn a_dynamic_reference_takes_the_outermost_anchor() {
    let binding = |kind| json!({"item": {"$dynamicAnchor": "item", "type": kind}});
    let schemas = json!({
        "List": {"$id": "list", "type": "array", "items": {"$dynamicRef": "#item"}, "$defs": binding("boolean")},
        "Numbers": {"$id": "numbers", "$ref": "list", "$defs": binding("number")},
        "Texts": {"$ref": "#/components/schemas/List", "$defs": binding("string")},
    });
    let to = |name| json!({"$ref": format!("#/components/schemas/{name}")});
    let schema = json!({"properties": {"flags": to("List"), "numbers": to("Numbers"), "texts": to("Texts")}});
    let cases = [
        (json!({"flags": [true], "numbers": [1], "texts": ["a"]}), "passed"),
        (json!({"flags": [1]}), "at /flags/0"),
        (json!({"numbers": [true]}), "at /numbers/0"),
        (json!({"texts": [1]}), "at /texts/0"),
    ];
    assert_judged(&posting("3.1.0", &schema, &schemas), &cases).await;
}

#[tokio::test]
async fn a_recursive_schema_is_extended_through_its_dynamic_anchor() {
    let tree = json!({"$id": "tree", "$dynamicAnchor": "node", "properties": {"child": {"$dynamicRef": "#node"}}});
    let named = json!({"$id": "named", "$dynamicAnchor": "node", "$ref": "tree", "required": ["name"], "$defs": {"tree": tree}});
    let cases = [
        (json!({"name": 1, "child": {"name": 2}}), "passed"),
        (json!({"name": 1, "child": {}}), "at /child"),
    ];
    assert_judged(&posting("3.1.0", &json!({"$ref": "named"}), &json!({"Named": named})), &cases)
        .await;
}

#[tokio::test]
async fn the_siblings_of_a_reference_count_from_3_1_on() {
    let schema = json!({"$ref": "#/components/schemas/Text", "maxLength": 1});
    let schemas = json!({"Text": {"type": "string"}});
    assert_judged(
        &posting("3.0.3", &schema, &schemas),
        &[(json!("long"), "passed"), (json!(1), "type")],
    )
    .await;
    assert_judged(&posting("3.1.0", &schema, &schemas), &[(json!("long"), "longer than 1")]).await;
}

#[tokio::test]
async fn references_are_followed_where_only_bundlers_allow_them() {
    let document = "openapi: 3.0.3
paths: {$ref: '#/x-paths'}
x-paths: {/a: {get: {$ref: '#/x-read'}}}
x-read: {parameters: {$ref: '#/x-parameters'}, responses: {$ref: '#/x-responses'}}
x-parameters: [{name: at, in: query, required: true, schema: {properties: {$ref: '#/x-fields'}}}]
x-responses: {200: {content: {application/json: {schema: {properties: {$ref: '#/x-fields'}}}}}}
x-fields: {n: {type: integer}}";
    assert_eq!(first_request(document).await.uri(), "/a?n=1");
    assert_judged(document, &[(json!({"n": 1}), "passed"), (json!({"n": "x"}), "at /n")]).await;
}
