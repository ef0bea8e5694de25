//! Stand-ins for a LuckyStack and a ZeruxJS application.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};
use ztrial_contract::{Envelope, Inventory, Reset, Sweep, Target};
use ztrial_schema::{RunSummary, Status};

use crate::{Seen, assert_told, header, named, service};

async fn luckystack(fault: &'static str) -> RunSummary {
    let maps = json!({
        "apiMethodMap": {"billing": {"pay": {"v1": "post", "v2": "POST"}, "list": {"v1": "GET", "v2": "PATCH"}}},
        "apiMetaMap": {"billing": {
            "pay": {"v1": {"method": "POST", "auth": {"login": true}, "rateLimit": false}},
            "list": {"v1": {"method": "GET", "rateLimit": 2}},
        }},
        "apiInputSchemas": {"billing": {"list": {"v1": {"required": ["page"], "properties": {"page": {"type": "integer"}}}}}},
        "syncMethodMap": {"room": {"join": {"v1": "GET"}}},
    });
    let calls = Arc::new(AtomicU32::new(0));
    let counted = calls.clone();
    // Its refusals are HTTP 200 wherever LuckyStack's rules allow that.
    let (router, _) = service(move |request| {
        let error = |status, code: &str| {
            (
                StatusCode::from_u16(status).unwrap(),
                Json(json!({"status": "error", "errorCode": code})),
            )
        };
        match request.uri().path() {
            "/api/billing/pay/v1" if header(request, "cookie").is_empty() => {
                error(200, if fault == "code" { "nope" } else { "auth.required" })
            }
            "/api/billing/pay/v1" if header(request, "x-csrf-token") != "right" => {
                error(403, "auth.csrfMismatch")
            }
            "/api/billing/list/v1" if counted.fetch_add(1, Relaxed) >= 2 => {
                error(200, "api.rateLimitExceeded")
            }
            "/api/billing/list/v1" if !request.uri().to_string().contains("page=1") => {
                error(400, "input")
            }
            "/sync/room/join/v1" if fault == "500" => error(500, "internal"),
            "/sync/room/join/v1" if fault == "bare" => {
                (StatusCode::OK, Json(json!({"status": "error"})))
            }
            _ => (StatusCode::OK, Json(json!({"status": "success"}))),
        }
    });
    let reset = Reset::with(move || {
        calls.store(0, Relaxed);
        async { Ok::<_, String>(()) }
    });
    let sweep =
        Sweep::new(Inventory::from_endpoints(&maps.to_string()).unwrap(), Target::service(router));
    let sweep =
        sweep.header("cookie", "token=abcd").header("x-csrf-token", "right").allow_writes(true);
    sweep.reset(reset).skip("billing/pay/v2").skip("fuzz > billing/pay").run().await.unwrap()
}

#[tokio::test]
async fn luckystack_is_judged_by_its_envelope() {
    let sound = luckystack("").await;
    assert_eq!(named(&sound, Status::Failed), [""; 0]);
    for row in [
        "auth > POST /api/billing/pay/v1",
        "csrf > POST /api/billing/pay/v1",
        "rate-limit > GET /api/billing/list/v1",
        "contract > GET /api/billing/list/v1",
    ] {
        assert_told(&sound, row, "passed", "");
    }
    assert_told(&sound, "contract > POST /api/billing/pay/v2", "skipped", "skip list");
    assert_told(&sound, "fuzz > POST /api/billing/pay/v1", "skipped", "skip list");
    assert_told(&sound, "rate-limit > POST /sync/room/join/v1", "skipped", "nothing says");
    assert_told(&luckystack("code").await, "auth > POST /api/billing/pay/v1", "failed", "got past");
    assert_told(
        &luckystack("500").await,
        "contract > POST /sync/room/join/v1",
        "failed",
        "server error",
    );
    assert_told(
        &luckystack("bare").await,
        "contract > POST /sync/room/join/v1",
        "failed",
        "`errorCode`",
    );
}

fn zeruxjs(request: &Seen, fault: &str) -> Response {
    let refusal = |rule: &str, holds: bool, status: u16, code: &str| {
        let mut error = json!({"code": code, "message": "no", "requestId": "made-here"});
        match fault {
            "stack" => error["stack"] = "at main".into(),
            "id" => error["requestId"] = header(request, "x-request-id").into(),
            "code" => error["code"] = "OOPS".into(),
            _ => {}
        }
        (holds && fault != rule).then(|| {
            (StatusCode::from_u16(status).unwrap(), Json(json!({"error": error}))).into_response()
        })
    };
    let forbidden = |rule, holds| refusal(rule, holds, 403, "FORBIDDEN");
    let is_stranger = header(request, "cookie").is_empty();
    let answer = match request.uri().path() {
        "/health" => Some(
            (
                [("cache-control", if fault == "cache" { "public" } else { "no-store" })],
                Json(json!({"status": "ok"})),
            )
                .into_response(),
        ),
        "/debug" => forbidden("open", is_stranger),
        "/rpc" => forbidden(
            "proxy",
            ["forwarded", "x-forwarded-for"].iter().any(|it| request.headers().contains_key(*it)),
        ),
        "/form" => refusal(
            "media",
            !header(request, "content-type").contains("urlencoded"),
            415,
            "UNSUPPORTED_MEDIA_TYPE",
        )
        .or(forbidden("origin", header(request, "origin") != "http://localhost"))
        .or(forbidden("session", is_stranger))
        .or((fault != "303").then(|| StatusCode::SEE_OTHER.into_response())),
        _ => refusal("size", request.body().len() > 1 << 20, 413, "PAYLOAD_TOO_LARGE").or(refusal(
            "json",
            serde_json::from_slice::<Value>(request.body()).is_err(),
            400,
            "BAD_REQUEST",
        )),
    };
    answer.unwrap_or_default()
}

#[tokio::test]
async fn each_rule_of_zeruxjs_has_a_check() {
    let document = "openapi: 3.1.0
paths:
  /health: {get: {x-ztrial: {role: health}}}
  /debug: {get: {x-ztrial: {role: diagnostics}}}
  /rpc: {post: {}}
  /notes: {post: {requestBody: {content: {application/json: {schema: {type: object}}}}}}
  /form: {post: {x-ztrial: {role: form-action}, requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}}}";
    let run = async |fault: &'static str| {
        let (router, _) = service(move |request| zeruxjs(request, fault));
        let sweep = Sweep::new(Inventory::from_openapi(document).unwrap(), Target::service(router));
        sweep
            .envelope(Envelope::ZeruxJs)
            .header("cookie", "s=1")
            .allow_writes(true)
            .run()
            .await
            .unwrap()
    };
    let sound = run("").await;
    assert_eq!(named(&sound, Status::Failed), [""; 0]);
    assert_eq!(
        named(&sound, Status::Passed).iter().filter(|it| it.starts_with("zeruxjs")).count(),
        5
    );
    for (fault, endpoint, text) in [
        ("stack", "POST /notes", "no stack"),
        ("id", "POST /notes", "not come from the client"),
        ("code", "POST /notes", "must be BAD_REQUEST"),
        ("json", "POST /notes", "malformed JSON must get 400"),
        ("size", "POST /notes", "must get 413"),
        ("cache", "GET /health", "no-store"),
        ("open", "GET /debug", "a stranger must get 403"),
        ("proxy", "POST /rpc", "forwarded"),
        ("media", "POST /form", "must get 415"),
        ("origin", "POST /form", "another origin"),
        ("session", "POST /form", "without its session"),
        ("303", "POST /form", "must get 303"),
    ] {
        assert_told(&run(fault).await, &format!("zeruxjs > {endpoint}"), "failed", text);
    }
}
