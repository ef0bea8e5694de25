//! A stand-in for a LuckyStack application.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use http::StatusCode;
use serde_json::json;
use ztrial_contract::{Inventory, Layer, Probe, Reset, Sweep, Target, Unmet, Verdict, async_trait};
use ztrial_schema::{RunSummary, Status};

use crate::{assert_told, header, named, service};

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

#[tokio::test]
async fn a_row_has_the_status_and_the_error_code_of_its_answer() {
    let summary = luckystack("500").await;
    let facts = |name: &str| {
        let row = summary.results().iter().find(|row| row.name() == name).unwrap();
        (row.http_status(), row.error_code())
    };
    assert_eq!(facts("auth > POST /api/billing/pay/v1"), (Some(200), Some("auth.required")));
    assert_eq!(facts("contract > POST /sync/room/join/v1"), (Some(500), Some("internal")));
    assert_eq!(facts("fuzz > GET /api/billing/list/v1"), (Some(200), None));
    assert_eq!(facts("contract > POST /api/billing/pay/v2"), (None, None));
}

struct Attaching;

#[async_trait]
impl Layer for Attaching {
    fn name(&self) -> &str {
        "attaching"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        probe.attach("seen", json!({"origins": ["*"], "session": "s3cr3t"}));
        probe.attach("long", "a".repeat(5000));
        Err(Unmet::Failed("it is open".into()))
    }
}

#[tokio::test]
async fn a_layer_attaches_its_own_data_without_credentials() {
    let sweep = Sweep::new(
        Inventory::from_endpoints("- GET /a").unwrap(),
        Target::service(service(|_| ()).0),
    );
    let summary =
        sweep.header("x-key", "s3cr3t").layer(Attaching).layers(["attaching"]).run().await.unwrap();
    let metadata = summary.results()[0].metadata();
    assert_eq!(metadata["seen"], json!({"origins": ["*"], "session": "***"}));
    assert_eq!(metadata["long"].as_str().unwrap().len(), 1003);
}

#[test]
fn the_maps_are_read_from_the_generated_typescript() {
    let generated = include_str!("../../../../fixtures/formats/luckystack-apiTypes.generated.ts");
    for text in [generated.to_owned(), format!("\u{feff}{}", generated.replace('\n', " \r\n"))] {
        let inventory = Inventory::from_endpoints(&text).unwrap();
        let found: Vec<_> =
            inventory.endpoints().iter().map(|it| (it.to_string(), it.is_guarded())).collect();
        let expected = [
            ("GET /api/billing/list/v1", false),
            ("POST /api/billing/pay/v1", true),
            ("DELETE /api/billing/pay/v2", true),
        ];
        assert_eq!(found, expected.map(|(name, is_guarded)| (name.to_owned(), Some(is_guarded))));
    }
    let computed = Inventory::from_endpoints("export const apiMethodMap = build();").unwrap_err();
    assert!(computed.to_string().contains("apiMethodMap is not a plain object"), "{computed}");
}
