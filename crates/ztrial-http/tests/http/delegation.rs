//! Other origins. The "outside" is a second fake.

use http_body_util::Full;
use ztrial_http::Bytes;
use ztrial_http::ErrorCode::*;

use crate::*;

const OUTSIDE: &str = "https://outside.test";

fn delegating(origins: &[&str], outside: &Fake) -> Script {
    let client = outside.client();
    let transport = move |request: Request<Bytes>| client.fetch(request.map(Full::new));
    patient(Script::new()).delegate(origins.iter().copied(), transport)
}

fn outside(route: Route) -> Fake {
    patient(route).origin(OUTSIDE).start().unwrap()
}

#[tokio::test]
async fn only_listed_origins_reach_the_transport() {
    let outside = outside(Route::post("/").body("hi").reply(Reply::ok().body("hello")));
    let fake = delegating(&[OUTSIDE], &outside).start().unwrap();
    let response = fake.fetch(post(OUTSIDE, "hi")).await.unwrap();
    assert_eq!(response.into_body().text().await.unwrap(), "hello");
    fake.assert_done();
    for uri in
        ["http://outside.test/", "https://outside.test:444/", "https://outside.test@other.test/"]
    {
        fails(fake.get(uri).await, UnhandledRequest, "Script::delegate");
    }
    assert_eq!((outside.diagnostics().completed, fake.calls().len()), (1, 0));
    assert!(fake.finish().is_err());
}

#[tokio::test]
async fn a_delegated_exchange_is_bounded_and_follows_no_redirect() {
    let route = root(Reply::status(302).header("location", "/elsewhere"))
        .reply(Reply::network_failure())
        .reply(Reply::ok().chunk("12").chunk("345"))
        .reply(Reply::stall());
    let outside = outside(route);
    let fake =
        delegating(&[OUTSIDE], &outside).max_response_bytes(4).max_body_bytes(1).start().unwrap();
    fails(fake.fetch(post(OUTSIDE, "12")).await, RequestBodyLimit, "");
    fails(fake.get(OUTSIDE).await, DelegationFailed, "redirect (302)");
    fails(fake.get(OUTSIDE).await, DelegationFailed, "transport failed");
    let body = fake.get(OUTSIDE).await.unwrap().into_body();
    fails(body.bytes().await, ResponseBodyLimit, "Script::max_response_bytes");

    let stalled = tokio::spawn(fake.get(OUTSIDE));
    eventually("it is sent", || outside.diagnostics().active_requests == 1).await;
    fake.close();
    fails(stalled.await.unwrap(), FixtureClosed, "");
    assert_eq!(outside.diagnostics().active_requests, 0);
}

#[test]
fn the_list_of_origins_is_checked() {
    let outside = start(Script::new());
    refused(delegating(&["https://outside.test/v1"], &outside), "write the origin as");
    refused(delegating(&["https://fake.test"], &outside), "own origin");
    refused(delegating(&[OUTSIDE; 33], &outside), "at most 32");
    drop(delegating(&[OUTSIDE; 32], &outside).start().unwrap());
}
