//! The service of `shop.yaml`.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};
use ztrial_contract::{Inventory, Reset, Sweep, Target};

use crate::{Log, Seen, header, service};

pub(crate) const COOKIE: &str = "session=s3cr3t-session";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    None,
    WrongSchema,
    UnlistedStatus,
    WrongContentType,
    BareError,
    NoGuard,
    NoLimit,
    LimitsEarly,
    LimitsEverything,
    ResetFails,
    NoCsrfGuard,
    AnyCsrfToken,
    CrashOnJunk,
    CrashOnField,
    CrashOnQuery,
    CrashOnPath,
    CrashOnHeader,
}

pub(crate) fn shop(fault: Fault) -> (Router, Log) {
    let searches = Arc::new(AtomicU32::new(0));
    service(move |request| {
        answer(request, fault, &searches).unwrap_or_else(|status| problem(status, fault, request))
    })
}

pub(crate) fn stranger(target: Target) -> Sweep {
    let inventory = Inventory::from_openapi(include_str!("shop.yaml")).unwrap();
    Sweep::new(inventory, target)
        .envelope("problem".parse().unwrap())
        .timeout(std::time::Duration::from_secs(60))
}

pub(crate) fn customer(target: Target) -> Sweep {
    let sweep =
        stranger(target).header("Cookie", COOKIE).header("X-CSRF-Token", "t0ken-of-session");
    sweep.allow_writes(true).reset(Reset::post("/_test/reset", Some("please")))
}

fn answer(request: &Seen, fault: Fault, searches: &AtomicU32) -> Result<Response, u16> {
    let refuse = |status: u16, holds: bool| if holds { Err(status) } else { Ok(()) };
    let order = json!({"id": 1, "note": null, "lines": [{"sku": "A-1", "count": 1}]});
    match request.uri().path() {
        "/_test/reset" => {
            refuse(
                403,
                header(request, "x-test-reset-token") != "please" || fault == Fault::ResetFails,
            )?;
            searches.store(0, Relaxed);
            Ok(().into_response())
        }
        "/search" => {
            let limit =
                [(Fault::NoLimit, u32::MAX), (Fault::LimitsEarly, 2), (Fault::LimitsEverything, 0)];
            refuse(
                429,
                searches.fetch_add(1, Relaxed)
                    >= limit.iter().find(|it| it.0 == fault).map_or(3, |it| it.1),
            )?;
            refuse(500, fault == Fault::CrashOnQuery && request.uri().query() == Some("limit=0"))?;
            refuse(500, fault == Fault::CrashOnHeader && header(request, "if-none-match") == "*x")?;
            Ok(axum::Json(json!(["tea"])).into_response())
        }
        "/orders" => {
            refuse(401, header(request, "cookie") != COOKIE)?;
            let token = header(request, "x-csrf-token");
            let is_waved =
                fault == Fault::NoCsrfGuard || (fault == Fault::AnyCsrfToken && !token.is_empty());
            refuse(403, token != "t0ken-of-session" && !is_waved)?;
            let body: Value = serde_json::from_slice(request.body()).map_err(|_| 400_u16)?;
            refuse(500, fault == Fault::CrashOnJunk && body.get("constructor").is_some())?;
            refuse(500, fault == Fault::CrashOnField && body["lines"][0]["count"] == 0)?;
            refuse(
                422,
                body["lines"][0]["count"].as_u64() < Some(1)
                    || body.get("id").is_some()
                    || !body["card"].is_string(),
            )?;
            Ok((StatusCode::CREATED, axum::Json(order)).into_response())
        }
        path => {
            refuse(401, header(request, "cookie") != COOKIE && fault != Fault::NoGuard)?;
            let id = path.strip_prefix("/orders/").ok_or(404_u16)?.parse::<u32>();
            refuse(if fault == Fault::CrashOnPath { 500 } else { 400 }, id.is_err())?;
            Ok(match fault {
                Fault::WrongSchema => {
                    axum::Json(json!({"id": "1", "lines": order["lines"]})).into_response()
                }
                Fault::UnlistedStatus => (StatusCode::ACCEPTED, axum::Json(order)).into_response(),
                Fault::WrongContentType => order.to_string().into_response(),
                _ => axum::Json(order).into_response(),
            })
        }
    }
}

/// It echoes the cookie, as a debugging page would.
fn problem(status: u16, fault: Fault, request: &Seen) -> Response {
    let kind = if fault == Fault::BareError && status == 422 {
        "text/plain"
    } else {
        "application/problem+json"
    };
    let body = json!({"status": status, "detail": header(request, "cookie").trim_start_matches("session=")});
    (StatusCode::from_u16(status).unwrap(), [("content-type", kind)], body.to_string())
        .into_response()
}
