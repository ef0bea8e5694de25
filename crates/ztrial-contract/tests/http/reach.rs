//! Path parameters from earlier answers, and what was deleted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use ztrial_schema::Status;

use crate::{Log, Seen, assert_told, named, posting, service, sweep};

const ORDERS: &str = "openapi: 3.1.0
x-ztrial: {auth: false, rateLimit: false}
paths:
  /orders:
    post: {requestBody: {content: {application/json: {schema: {required: [name], properties: {name: {type: string}}}}}}}
  /orders/{orderId}: {get: {}, delete: {parameters: [{name: force, in: query, schema: {type: integer}}]}}
  /orders/{id}/lines: {post: {}}
  /orders/{id}/lines/{line}: {get: {}, delete: {}}";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    GivesId,
    WrapsId,
    GivesLocation,
    WantsUniqueNames,
    KeepsDeleted,
    LosesNew,
    CrashesOnDeleted,
    CrashesOnForce,
}

/// Everything by its path. No key can be guessed.
#[derive(Default)]
struct Store {
    things: BTreeMap<String, Value>,
    made: usize,
}

fn orders(habit: Habit) -> (Router, Log) {
    let store = Arc::new(Mutex::new(Store::default()));
    service(move |request| answer(request, habit, &mut store.lock().unwrap()))
}

fn answer(request: &Seen, habit: Habit, store: &mut Store) -> Response {
    let path = request.uri().path();
    let subject = path.strip_suffix("/lines").unwrap_or(path);
    if subject != "/orders" && !store.things.contains_key(subject) {
        let crashes = habit == Habit::CrashesOnDeleted
            && path.starts_with("/orders/k")
            && request.method() == "GET";
        return if crashes { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::NOT_FOUND }
            .into_response();
    }
    match *request.method() {
        Method::POST => create(request, habit, store),
        Method::DELETE
            if habit == Habit::CrashesOnForce && request.uri().query() == Some("force=0") =>
        {
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
        Method::DELETE => {
            store.things.retain(|at, _| {
                habit == Habit::KeepsDeleted || !format!("{at}/").starts_with(&format!("{path}/"))
            });
            StatusCode::NO_CONTENT.into_response()
        }
        _ => Json(store.things[path].clone()).into_response(),
    }
}

fn create(request: &Seen, habit: Habit, store: &mut Store) -> Response {
    let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    let is_taken = body["name"].is_string() && store.things.values().any(|thing| *thing == body);
    if habit == Habit::WantsUniqueNames && is_taken {
        return StatusCode::CONFLICT.into_response();
    }
    store.made += 1;
    let id = format!("k{}", store.made * 7919);
    let path = format!("{}/{id}", request.uri().path());
    if habit != Habit::LosesNew {
        store.things.insert(path.clone(), body);
    }
    match habit {
        Habit::GivesLocation => (StatusCode::CREATED, [("location", path)]).into_response(),
        Habit::WrapsId => Json(json!({"data": {"id": id}, "links": {}})).into_response(),
        _ => Json(json!({"id": id, "owner": {"id": "someone"}})).into_response(),
    }
}

#[tokio::test]
async fn what_a_post_makes_feeds_the_paths_below_it_in_every_layer() {
    for habit in [Habit::GivesId, Habit::WrapsId, Habit::GivesLocation, Habit::WantsUniqueNames] {
        for layers in [&["contract", "fuzz"][..], &["fuzz"]] {
            let summary =
                sweep(ORDERS, orders(habit).0).layers(layers.to_vec()).run().await.unwrap();
            assert_eq!(summary.counts().passed, 6 * layers.len(), "{habit:?}: {summary:#?}");
        }
    }
}

#[tokio::test]
async fn what_was_made_must_be_there_and_what_was_deleted_must_be_gone() {
    for (habit, row, text) in [
        (
            Habit::KeepsDeleted,
            "contract > DELETE /orders/{orderId}",
            "what was deleted is still there",
        ),
        (
            Habit::CrashesOnDeleted,
            "contract > DELETE /orders/{orderId}",
            "for what was deleted, the service",
        ),
        (
            Habit::LosesNew,
            "contract > GET /orders/{orderId}",
            "what POST /orders has just made is not found",
        ),
        (Habit::CrashesOnForce, "fuzz > DELETE /orders/{orderId}", "force=0"),
    ] {
        assert_told(&sweep(ORDERS, orders(habit).0).run().await.unwrap(), row, "failed", text);
    }
    let soft = sweep(ORDERS, orders(Habit::KeepsDeleted).0)
        .configure("endpoints: {DELETE *: {softDelete: true}}");
    assert!(soft.unwrap().run().await.unwrap().counts().is_green());
}

#[tokio::test]
async fn an_endpoint_that_is_left_out_does_not_help() {
    for entry in ["POST /orders", "contract > POST /orders"] {
        let (router, log) = orders(Habit::GivesId);
        let summary =
            sweep(ORDERS, router).skip(entry).skip("fuzz > POST /orders").run().await.unwrap();
        assert_told(&summary, "contract > GET /orders/{orderId}", "skipped", "(404)");
        assert!(log.lock().unwrap().iter().all(|request| request.uri() != "/orders"));
    }
}

#[tokio::test]
async fn links_feed_any_operation() {
    let document = "openapi: 3.1.0
paths:
  /checkout:
    post:
      responses:
        200:
          links:
            receipt: {operationId: receipt, parameters: {path.code: 'r-{$response.body#/ref/0}', at: $response.header.X-Till}}
            refund: {operationRef: '#/paths/~1refunds~1new/post', requestBody: {of: $response.body#/ref/0}}
  /receipts/{code}: {get: {operationId: receipt, parameters: [{name: at, in: query}]}}
  /refunds/new: {post: {requestBody: {content: {application/json: {example: {of: 0, why: late}}}}}}";
    let (router, _) =
        service(|request| match (request.uri().to_string().as_str(), &request.body()[..]) {
            ("/checkout", _) => ([("x-till", "4")], Json(json!({"ref": [81]}))).into_response(),
            ("/receipts/r-81?at=4", _) | ("/refunds/new", br#"{"of":81,"why":"late"}"#) => {
                ().into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        });
    let summary = sweep(document, router).layers(["contract"]).run().await.unwrap();
    assert_eq!(summary.counts().passed, 3, "{summary:#?}");
}

#[tokio::test]
async fn what_was_only_listed_is_read_and_never_changed() {
    let document = "openapi: 3.1.0
paths:
  /users: {get: {}}
  /users/{id}: {get: {}, put: {}, delete: {}}
  /v2/teams/{team_id}: {get: {}, delete: {}}";
    let (router, log) = service(|request| match request.uri().path() {
        "/users" => {
            Json(json!({"total": 1, "users": [{"id": "u77", "teamId": "t77"}]})).into_response()
        }
        "/users/u77" | "/v2/teams/t77" => ().into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let summary =
        sweep(document, router).layers(["contract", "fuzz"]).matching("/").run().await.unwrap();
    let passed = named(&summary, Status::Passed);
    assert!(passed.len() == 6 && passed.iter().all(|row| row.contains("GET")), "{summary:#?}");
    assert!(
        log.lock()
            .unwrap()
            .iter()
            .all(|it| it.method() == "GET" || !it.uri().path().ends_with("77"))
    );
}

#[tokio::test]
async fn a_sample_that_is_refused_gets_its_optional_fields() {
    let document =
        posting("3.1.0", &json!({"properties": {"name": {"type": "string"}}}), &json!({}));
    let (router, _) = service(|request| match &request.body()[..] {
        br#"{"name":"ztrial"}"# => Ok(Json(json!({}))),
        _ => Err(StatusCode::BAD_REQUEST),
    });
    assert_eq!(sweep(&document, router).run().await.unwrap().counts().passed, 2);
}

#[tokio::test]
async fn a_key_that_is_not_the_sweeps_own_is_in_no_write() {
    let document = "openapi: 3.1.0
paths:
  /accounts: {get: {}}
  /accounts/{id}/settings/{key}: {get: {}, put: {}}
  /products: {post: {}}
  /product-types/{id}: {delete: {}}
  /orders: {post: {}}
  /orders/{id}: {delete: {}}";
    let (router, log) = service(|request| match request.uri().path() {
        "/accounts" => Ok(Json(json!([{"id": "old"}]))),
        "/products" => Ok(Json(json!({"id": "new", "productTypeId": "old"}))),
        "/orders" => Ok(Json(json!({"items": [{"id": "old"}, {"id": "new"}]}))),
        _ => Err(StatusCode::NOT_FOUND),
    });
    let _ = sweep(document, router).run().await.unwrap();
    let log = log.lock().unwrap();
    let methods: Vec<_> =
        log.iter().filter(|it| it.uri().path().contains("/old")).map(Seen::method).collect();
    assert!(!methods.is_empty() && methods.iter().all(|method| *method == "GET"), "{methods:?}");
}

#[tokio::test]
async fn a_credential_that_an_answer_lists_is_masked_in_the_path() {
    let (router, _) = service(|request| match request.uri().path() {
        "/tokens" => Ok(Json(json!([{"id": "s3cr3t+token"}]))),
        _ => Err(StatusCode::INTERNAL_SERVER_ERROR),
    });
    let document = "openapi: 3.1.0\npaths: {/tokens: {get: {}}, '/tokens/{id}': {get: {}}}";
    let summary =
        sweep(document, router).header("authorization", "Bearer s3cr3t+token").run().await.unwrap();
    assert_told(&summary, "contract > GET /tokens/{id}", "failed", "'/tokens/***'");
}

#[tokio::test]
async fn a_samples_key_that_outlives_its_deletion_is_a_note_unless_strict() {
    let document = "openapi: 3.1.0\npaths: {'/a/{id}': {get: {}, delete: {}}}";
    for (is_strict, status, text) in
        [(false, "passed", "can still be read"), (true, "failed", "still there")]
    {
        let summary = sweep(document, service(|_| ()).0).strict(is_strict).run().await.unwrap();
        assert_told(&summary, "contract > DELETE /a/{id}", status, text);
    }
}
