use axum::Json;
use serde_json::{Value, json};
use ztrial_contract::{Inventory, Sweep, Target};

use crate::{assert_told, first_request, header, posting, service};

#[tokio::test]
async fn samples_are_valid() {
    let mut schemas = vec![
        json!({"type": "string", "minLength": 20}),
        json!({"type": "string", "maxLength": 2}),
        json!({"type": "string", "pattern": "^\\d{3}-[A-F]+$", "minLength": 9}),
        json!({"type": ["null", "string"], "enum": [null, "b"]}),
        json!({"type": "integer", "exclusiveMinimum": 7, "multipleOf": 5}),
        json!({"type": "integer", "maximum": -3}),
        json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1}),
        json!({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "string", "format": "uuid"}}),
        json!({"type": "array", "prefixItems": [{"const": 4}, {"type": "boolean"}], "items": false}),
        json!({"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer"}}),
        json!({"allOf": [{"required": ["a"], "properties": {"a": {"type": "integer"}}}, {"properties": {"a": {"minimum": 9}}}]}),
        json!({"type": "string", "pattern": "^(?=.*[A-Z])(?=.*\\d)(?=.*[!@])[A-Za-z\\d!@]{8,}$"}),
        json!({"type": "string", "default": "", "minLength": 1, "examples": [7]}),
        json!({"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^[A-Z]{2}$"}}),
        json!({"type": "string", "not": {"const": "ztrial"}}),
        json!({"type": "number", "multipleOf": 0.1, "minimum": 0.25, "maximum": 0.35}),
        json!({"allOf": [{"enum": ["a", "b"]}, {"enum": ["b", "c"]}]}),
        json!({"allOf": [{"type": ["string", "integer"]}, {"type": "number"}]}),
        json!({"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 50}, "minContains": 2}),
        json!({"type": "array", "minItems": 2, "uniqueItems": true, "items": {"properties": {"a": {"type": "integer"}}}}),
        json!({"required": ["a"], "dependentRequired": {"a": ["b"]}, "dependentSchemas": {"b": {"required": ["c"]}}}),
        json!({"required": ["a"], "additionalProperties": {"type": "boolean"}}),
        json!({"minProperties": 1, "patternProperties": {"^x-\\d$": {"type": "integer"}}, "additionalProperties": false}),
        json!({"type": "object", "minProperties": 1, "propertyNames": {"enum": ["en", "fr"]}}),
        json!({"required": ["a"], "properties": {"a": {"const": 1}}, "if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}}),
        json!({"oneOf": [{"properties": {"a": {"type": "integer"}}, "additionalProperties": false}, {"properties": {"b": {}}, "additionalProperties": false}]}),
        json!({"oneOf": [{"type": "number"}, {"type": "integer"}, {"type": "boolean"}]}),
    ];
    let formats =
        ["date-time", "date", "time", "duration", "email", "hostname", "uri", "ipv4", "ipv6"];
    schemas.extend(formats.map(|format| json!({"type": "string", "format": format})));
    for schema in schemas {
        let sample: Value = serde_json::from_slice(
            first_request(&posting("3.1.0", &schema, &json!({}))).await.body(),
        )
        .unwrap();
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        assert!(validator.is_valid(&sample), "{sample} for {schema}");
    }
    let example = first_request(&posting(
        "3.1.0",
        &json!({"type": "string", "examples": ["given"]}),
        &json!({}),
    ))
    .await;
    assert_eq!(example.body(), "\"given\"");
}

#[tokio::test]
async fn recursive_and_explosive_schemas_end() {
    let to = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let pair = |of: Value| json!({"type": "object", "required": ["a", "b"], "properties": {"a": of, "b": of}});
    let mut schemas = json!({
        "Tree": {"oneOf": [pair(to("Tree")), {"type": "integer"}]},
        "Endless": pair(to("Endless")),
        "Itself": to("Itself"),
        "Circle": {"allOf": [to("Circle"), to("Itself")]},
        "Huge": {"type": "array", "minItems": 1e12, "items": {"minLength": 1e12, "pattern": "((a{999}){999}){999}"}},
        "Level2000": {"type": "integer"},
    });
    (0..2000).for_each(|n| schemas[format!("Level{n}")] = pair(to(&format!("Level{}", n + 1))));
    for name in ["Tree", "Endless", "Itself", "Circle", "Huge", "Level1975", "Level0"] {
        let inventory = Inventory::from_openapi(&posting("3.1.0", &to(name), &schemas)).unwrap();
        let (router, _) =
            service(|request| ([("content-type", "application/json")], request.body().clone()));
        let summary =
            Sweep::new(inventory, Target::service(router)).fuzz_cases(5).run().await.unwrap();
        assert_told(&summary, "fuzz > POST /a", "passed", "");
        if name == "Tree" {
            assert_told(&summary, "contract > POST /a", "passed", "");
        }
    }
}

#[tokio::test]
async fn swagger_has_a_base_path_forms_and_lists() {
    let document = "\u{feff}swagger: 2.0
basePath: /v1/
paths:
  /a b/{id}:
    post:
      parameters:
        - {name: id, in: path, type: string, x-example: 'x/y?'}
        - {name: tags, in: query, required: true, type: array, minItems: 2, items: {enum: [no]}}
        - {name: X-Count, in: header, required: true, type: integer, minimum: 4, exclusiveMinimum: true}
        - {name: title, in: formData, required: true, type: string, default: a&b}
";
    let request = first_request(&document.replace('\n', " \r\n")).await;
    assert_eq!(request.uri(), "/v1/a%20b/x%2Fy%3F?tags=no%2Cno");
    assert_eq!((header(&request, "x-count"), &request.body()[..]), ("5", &b"title=a%26b"[..]));
}

#[tokio::test]
async fn the_sample_list_gives_guards_inputs_and_schemas() {
    let inventory =
        Inventory::from_endpoints(include_str!("../../../../fixtures/formats/endpoints-v1.yaml"))
            .unwrap();
    let (router, log) = service(|_| Json(json!({"id": "one"})));
    let summary = Sweep::new(inventory, Target::service(router)).run().await.unwrap();
    assert_told(&summary, "contract > POST /orders", "failed", "at /id");
    assert_told(&summary, "auth > POST /orders", "failed", "let in");
    assert_told(&summary, "auth > GET /health", "skipped", "nothing says");
    assert_told(&summary, "rate-limit > GET /health", "skipped", "nothing says");
    assert_eq!(log.lock().unwrap()[0].body(), r#"{"sku":"ztrial"}"#);
}

#[test]
fn a_bad_inventory_names_the_cause() {
    let bomb = (1..12).fold("a0: &a0 [x]\n".to_owned(), |all, n| {
        format!("{all}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    for (text, cause) in [
        ("", "no version"),
        ("{\"openapi\": \"4.0.0\"}", "version \"4.0.0\""),
        ("openapi: 3.0.0", "no endpoint"),
        ("{\"openapi\": ", "not JSON"),
        (
            "openapi: 3.0.0\npaths: {/a: {$ref: 'other.yaml'}}",
            "/a: the reference to other.yaml is not followed",
        ),
        ("openapi: 3.0.0\npaths: {/a: {$ref: '#/paths/~1a'}}", "back to itself"),
        (
            "openapi: 3.0.0\npaths: {/a: {get: {parameters: [$ref: '#/x']}}}",
            "GET /a: the reference \"#/x\" leads nowhere",
        ),
        ("openapi: 3.0.0\npaths: {/a/%2E./b: {get: {}}}", "dot segment"),
        ("openapi: 3.0.0\nsecurity: {key: []}\npaths: {/a: {get: {}}}", "must be a list"),
        (&bomb, "not YAML"),
    ] {
        let error = Inventory::from_openapi(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for (text, cause) in [
        ("- FETCH /a", "endpoint 1: \"FETCH\" is not a method"),
        ("- GET /a\n- get  /a", "GET /a twice"),
        ("- {method: GET, path: /a, rateLimit: lots}", "rateLimit: expected a number"),
        ("GET /a", "expected a list"),
        ("apiMethodMap: {a: {b: GET}}", "apiMethodMap: expected pages"),
    ] {
        let error = Inventory::from_endpoints(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn an_upload_is_a_file_and_a_required_header_is_checked() {
    let document = "openapi: 3.0.0
paths:
  /a:
    post:
      requestBody: {content: {multipart/form-data: {schema: {required: [f], properties: {f: {format: binary}}}}}}
      responses: {200: {headers: {Location: {required: true}}}}";
    let (router, log) = service(|_| ());
    let sweep = Sweep::new(Inventory::from_openapi(document).unwrap(), Target::service(router));
    assert_told(&sweep.run().await.unwrap(), "contract > POST /a", "failed", "header Location");
    assert!(
        String::from_utf8_lossy(log.lock().unwrap()[0].body()).contains("name=\"f\"; filename=")
    );
}
