use std::sync::{Arc, Mutex};

use http::StatusCode;
use serde_json::Value;
use ztrial_contract::*;
use ztrial_schema::Status;

use crate::shop::{Fault, customer, shop};
use crate::{assert_told, header, listen, named, service};

#[tokio::test]
async fn what_is_left_out_gets_no_request() {
    let (router, log) = shop(Fault::None);
    let sweep = customer(Target::service(router))
        .matching("/orders")
        .skip("POST /orders")
        .skip("fuzz > /orders/*");
    let summary = sweep.layers(["contract", "fuzz"]).run().await.unwrap();
    assert_eq!(named(&summary, Status::Passed), ["contract > GET /orders/{id}"]);
    assert_eq!((named(&summary, Status::Skipped).len(), log.lock().unwrap().len()), (3, 1));
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_named_before_any_request() {
    let (router, log) = shop(Fault::None);
    let sweep = || customer(Target::service(router.clone()));
    for (sweep, text) in [
        (sweep().skip("/order"), "`/order` names no endpoint"),
        (sweep().skip("fuz > /orders"), "no layer `fuz`"),
        (sweep().layers(["csfr"]), "no layer `csfr`"),
        (sweep().matching("nothing"), "no check applies"),
        (sweep().header("x-key", "secret\nx"), "header x-key is not valid"),
    ] {
        let error = sweep.run().await.unwrap_err().to_string();
        assert!(error.contains(text), "{error}");
    }
    assert!(log.lock().unwrap().is_empty());
    assert!(sweep().configure("version: 2\nnew: 1").unwrap_err().to_string().contains("version 2"));
    assert!(
        sweep()
            .configure("endpoints: {search: {limit: 1}}")
            .unwrap_err()
            .to_string()
            .contains("endpoints.search")
    );
    for url in ["http://192.0.2.1", "http://localhost.example.test", "http://[2001:db8::1]"] {
        assert!(
            matches!(Target::url(url), Err(Error::NotLoopback(_))) && Target::remote(url).is_ok()
        );
    }
    assert!(
        Target::url("http://[::1]:9").is_ok() && Target::remote("http://a:b@localhost").is_err()
    );
}

#[tokio::test]
async fn the_sample_configuration_applies_its_exact_selectors_last() {
    let (router, log) = shop(Fault::None);
    let sweep = customer(Target::service(router))
        .configure(include_str!("../../../../fixtures/formats/contract-v1.yaml"));
    let summary = sweep.unwrap().run().await.unwrap();
    assert_eq!(named(&summary, Status::Skipped), ["fuzz > POST /orders"]);
    assert_eq!(named(&summary, Status::Passed).len(), 9);
    assert!(log.lock().unwrap().iter().any(|it| it.uri() == "/orders/7"));
}

struct Picky;

#[async_trait]
impl Layer for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        assert!(probe.endpoint().path() != "/orders", "no orders");
        let reply = probe.send(&probe.sample()).await?;
        serde_json::from_slice::<Vec<String>>(reply.body())?;
        Ok(Passed::new())
    }
}

#[tokio::test]
async fn extensions_that_break_change_no_other_verdict() {
    let (hook, posted) = service(|_| StatusCode::BAD_GATEWAY);
    let webhook = Webhook::new(&format!("{}/hook?k=1", listen(hook).await), Some("abc")).unwrap();
    let told = Arc::new(Mutex::new(Vec::new()));
    let kept = told.clone();
    let sweep = customer(Target::service(shop(Fault::None).0))
        .layer(Picky)
        .layers(["picky"])
        .webhook(webhook);
    let sweep = sweep
        .on_result(|_| panic!("callback"))
        .on_progress(move |it| kept.lock().unwrap().push(format!("{it:?}")));
    let summary = tokio::spawn(sweep.run()).await.unwrap().unwrap();
    assert_told(&summary, "picky > POST /orders", "failed", "panicked: no orders");
    assert_told(&summary, "picky > GET /orders/{id}", "failed", "expected a sequence");
    assert_told(&summary, "picky > GET /search", "passed", "");

    let (told, posted) = (told.lock().unwrap(), posted.lock().unwrap());
    assert!(
        told[0] == "Planned(3)" && told[4].contains("the webhook failed: it answered 502"),
        "{told:?}"
    );
    let body: Value = serde_json::from_slice(posted[0].body()).unwrap();
    assert_eq!(
        (posted[0].uri().to_string(), header(&posted[0], "authorization")),
        ("/hook?k=1".into(), "Bearer abc")
    );
    assert!(body["failed"] == 2 && !body.to_string().contains("no orders"));
}

#[tokio::test]
async fn an_interrupted_sweep_is_not_green() {
    let summary =
        customer(Target::service(shop(Fault::None).0)).until(async {}).run().await.unwrap();
    assert_eq!(named(&summary, Status::Unavailable).len(), 10);
}
