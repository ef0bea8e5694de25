use ztrial_contract::{Fixture, Inventory, Rule, Sweep, Target};
use ztrial_schema::Status;

use crate::shop::{COOKIE, Fault, customer, shop, stranger};
use crate::{assert_told, listen, named, told};

#[tokio::test]
async fn the_sound_service_passes_every_check_in_process_and_on_a_socket() {
    let url = listen(shop(Fault::None).0).await;
    for (target, proof) in [
        (Target::service(shop(Fault::None).0), "in-process"),
        (Target::url(&url).unwrap(), "network"),
    ] {
        let summary = customer(target).run().await.unwrap();
        assert!(
            summary
                .results()
                .iter()
                .all(|row| row.status() == Status::Passed && row.proof() == Some(proof)),
            "{summary:#?}"
        );
        assert_eq!(summary.results().len(), 10);
    }
}

#[tokio::test]
async fn each_fault_fails_the_check_that_is_meant_for_it_and_no_other() {
    for (fault, row, text) in [
        (
            Fault::WrongSchema,
            "contract > GET /orders/{id}",
            "at /id: value is not of type \"integer\"",
        ),
        (Fault::UnlistedStatus, "contract > GET /orders/{id}", "does not list this status"),
        (
            Fault::WrongContentType,
            "contract > GET /orders/{id}",
            "\"text/plain\", not application/json",
        ),
        (Fault::BareError, "fuzz > POST /orders", "served as application/problem+json"),
        (Fault::NoGuard, "auth > GET /orders/{id}", "a stranger was let in"),
        (Fault::NoLimit, "rate-limit > GET /search", "more than its limit of 3"),
        (Fault::LimitsEarly, "rate-limit > GET /search", "only 2 of 3"),
        (Fault::LimitsEverything, "rate-limit > GET /search", "only 0 of 3"),
        (Fault::NoCsrfGuard, "csrf > POST /orders", "with no CSRF token"),
        (Fault::AnyCsrfToken, "csrf > POST /orders", "with a wrong CSRF token"),
        (Fault::CrashOnJunk, "fuzz > POST /orders", "constructor"),
        (Fault::CrashOnField, "fuzz > POST /orders", "the body at /lines/0/count"),
        (Fault::CrashOnQuery, "fuzz > GET /search", "query parameter `limit`"),
        (Fault::CrashOnPath, "fuzz > GET /orders/{id}", "path parameter `id`"),
        (Fault::CrashOnHeader, "fuzz > GET /search", "-H 'if-none-match: *x'"),
    ] {
        let summary = customer(Target::service(shop(fault).0)).run().await.unwrap();
        assert_eq!(named(&summary, Status::Failed), [row], "{fault:?}: {summary:#?}");
        assert_told(&summary, row, "failed", text);
        assert!(told(&summary, row).ends_with("proof: in-process"));
    }
}

#[tokio::test]
async fn a_reset_that_fails_is_not_ignored() {
    let summary = customer(Target::service(shop(Fault::ResetFails).0)).run().await.unwrap();
    assert_told(&summary, "rate-limit > GET /search", "failed", "POST /_test/reset answered 403");
}

#[tokio::test]
async fn a_curl_line_masks_credentials_and_repeats_the_failure() {
    let url = listen(shop(Fault::CrashOnField).0).await;
    let told =
        told(&customer(Target::url(&url).unwrap()).run().await.unwrap(), "fuzz > POST /orders");
    assert!(told.contains("***") && !told.contains("s3cr3t") && !told.contains("t0ken"), "{told}");
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", told.lines().find(|line| line.starts_with("curl")).unwrap()]);
    let replayed = shell
        .env("no_proxy", "*")
        .env("COOKIE", COOKIE)
        .env("X_CSRF_TOKEN", "t0ken-of-session")
        .output()
        .await
        .unwrap();
    assert!(replayed.stdout.starts_with(b"HTTP/1.1 500"), "{replayed:?}");
}

#[tokio::test]
async fn what_was_never_reached_is_skipped_not_passed() {
    let summary = stranger(Target::service(shop(Fault::None).0)).run().await.unwrap();
    assert_told(&summary, "contract > POST /orders", "skipped", "(401)");
    assert_told(&summary, "fuzz > POST /orders", "skipped", "(401)");
    assert_told(&summary, "csrf > POST /orders", "skipped", "Cookie");
    assert_told(&summary, "rate-limit > GET /search", "passed", "counting 1 earlier");
    assert_told(&summary, "fuzz > GET /search", "skipped", "(429)");

    let stale = stranger(Target::service(shop(Fault::None).0))
        .header("cookie", COOKIE)
        .header("x-csrf-token", "stale");
    assert_told(
        &stale.allow_writes(true).run().await.unwrap(),
        "csrf > POST /orders",
        "skipped",
        "the given token too",
    );
}

#[tokio::test]
async fn any_credential_keeps_every_layer_from_writing() {
    for name in ["Cookie", "Authorization", "X-Whatever"] {
        let (router, log) = shop(Fault::None);
        let sweep = stranger(Target::service(router))
            .header(name, COOKIE)
            .endpoint("/orders", Rule::new().rate_limit(2));
        let summary = sweep.run().await.unwrap();
        for layer in ["contract", "rate-limit", "fuzz"] {
            assert_told(&summary, &format!("{layer} > POST /orders"), "skipped", "--allow-writes");
        }
        assert_told(&summary, "auth > POST /orders", "passed", "");
        assert!(
            log.lock()
                .unwrap()
                .iter()
                .all(|it| it.method() == "GET" || !it.headers().contains_key(name))
        );
    }
}

#[tokio::test]
async fn fixtures_fill_samples_and_invalid_ones_must_be_refused() {
    let (router, log) = shop(Fault::None);
    let sweep = customer(Target::service(router))
        .fixture("Sku", Fixture::new().valid("T-7").invalid("T-0"));
    assert_told(
        &sweep.run().await.unwrap(),
        "fuzz > POST /orders",
        "failed",
        "/lines/0/sku, an invalid fixture was accepted",
    );
    assert_eq!(
        log.lock().unwrap()[0].body(),
        r#"{"card":"ztrial","lines":[{"count":1,"sku":"T-7"}]}"#
    );
}

#[tokio::test]
async fn one_seed_gives_one_sequence_of_requests() {
    let requests = async |seed| {
        let (router, log) = shop(Fault::None);
        let _ = customer(Target::service(router)).seed(seed).run().await.unwrap();
        format!("{:?}", log.lock().unwrap())
    };
    assert_eq!(requests(1).await, requests(1).await);
    assert_ne!(requests(1).await, requests(2).await);
}

#[tokio::test]
async fn a_refusal_with_another_cause_is_no_pass() {
    let (router, _) = crate::service(|request| match request.uri().path() {
        "/csrf-only" if crate::header(request, "x-csrf-token") == "t0ken" => http::StatusCode::OK,
        "/picky" => http::StatusCode::BAD_REQUEST,
        _ => http::StatusCode::FORBIDDEN,
    });
    let sweep = || {
        let inventory =
            Inventory::from_endpoints("- POST /csrf-only\n- POST /admin\n- POST /picky");
        let sweep = Sweep::new(inventory.unwrap(), Target::service(router.clone()))
            .header("cookie", COOKIE);
        sweep.endpoint("*", Rule::new().auth(true)).allow_writes(true)
    };
    let with_token = sweep().header("x-csrf-token", "t0ken").run().await.unwrap();
    assert_told(&with_token, "auth > POST /csrf-only", "failed", "let in");
    assert_told(&with_token, "fuzz > POST /picky", "skipped", "(400)");
    let without = sweep().require_reached(true).run().await.unwrap();
    assert_told(&without, "csrf > POST /admin", "environment-unavailable", "another cause");
    assert_told(&without, "contract > POST /admin", "environment-unavailable", "(403)");
}

#[tokio::test]
async fn an_answer_that_shows_nothing_is_no_pass() {
    let document = "openapi: 3.0.0
paths:
  /page: {get: {responses: {200: {content: {'*/*': {schema: {type: object}}}}}}}
  /file: {get: {responses: {200: {content: {'*/*': {schema: {type: string}}}}}}}
  /sloppy: {get: {responses: {200: {content: {application/json: {schema: {properties: {id: integer}}}}}}}}
  /empty/{id}: {get: {}}
  /write: {post: {security: [session: []]}}";
    let (router, _) = crate::service(|request| {
        let (status, kind, body) = match request.uri().path() {
            "/sloppy" => (200, "application/json", r#"{"id": "x"}"#),
            "/write" if crate::header(request, "x-csrf-token") == "t0ken" => {
                (500, "text/plain", "")
            }
            "/write" => (403, "text/plain", "CSRF check failed"),
            _ => (200, "text/html", "<h1>Sign in</h1>"),
        };
        (http::StatusCode::from_u16(status).unwrap(), [("content-type", kind)], body)
    });
    let sweep = || {
        Sweep::new(Inventory::from_openapi(document).unwrap(), Target::service(router.clone()))
            .header("cookie", COOKIE)
            .allow_writes(true)
    };
    let empty = "endpoints: {'/empty/{id}': {pathParameters: {id: ''}}}";
    let summary = sweep().configure(empty).unwrap().require_reached(true).run().await.unwrap();
    assert_told(&summary, "contract > GET /page", "environment-unavailable", "text/html");
    assert_told(&summary, "contract > GET /file", "passed", "");
    assert_told(&summary, "contract > GET /sloppy", "environment-unavailable", "is no schema");
    assert_told(&summary, "contract > GET /empty/{id}", "environment-unavailable", "no valid");
    assert_told(&summary, "auth > POST /write", "environment-unavailable", "never reached");
    let summary = sweep().header("x-csrf-token", "t0ken").run().await.unwrap();
    assert_told(&summary, "csrf > POST /write", "failed", "server error");
}
