//! What HTTP asks of methods, statuses and other origins, as it goes over the wire.

use ztrial_http::RequestExt;

use crate::outside_clients::curl;
use crate::*;

#[test]
fn curl_sees_the_rules_for_bodies_and_lengths_of_each_method_and_status() {
    let hello = || Reply::ok().body("hello");
    // The length in the head, under HTTP/1.1 and HTTP/2, and the body.
    let cases = [
        ("GET", hello(), ["5", "5"], "hello"),
        ("HEAD", hello(), ["5", "5"], ""),
        ("HEAD", Reply::ok().body(""), ["0", "0"], ""),
        ("HEAD", Reply::ok().header("content-length", "900"), ["900", "900"], ""),
        ("HEAD", Reply::ok().chunk("hello"), ["", ""], ""),
        ("HEAD", Reply::ok(), ["", ""], ""),
        ("HEAD", Reply::status(204).body(""), ["", ""], ""),
        ("DELETE", Reply::status(204).chunk(""), ["", ""], ""),
        ("POST", Reply::status(205).chunk(""), ["0", ""], ""),
        ("GET", Reply::status(304).body(""), ["", ""], ""),
        ("OPTIONS", Reply::ok(), ["0", ""], ""),
    ];
    for (method, reply, lengths, body) in cases {
        let fake = Fake::serve(Route::new(method, "/").reply(reply.clone()).repeat()).unwrap();
        for (version, length) in ["--http1.1", "--http2-prior-knowledge"].into_iter().zip(lengths) {
            let asking = if method == "HEAD" { ["-I", "-i"] } else { ["-X", method] };
            let output = curl(&[version, "-i", asking[0], asking[1], &fake.url("/")]);
            let text = String::from_utf8(output.stdout).unwrap();
            let (head, found_body) = text.split_once("\r\n\r\n").unwrap();
            let found_length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            assert_eq!(
                (output.status.code(), found_length.unwrap_or(""), found_body),
                (Some(0), length, body),
                "{method} {version} {reply:?}"
            );
            assert!(!head.contains("transfer-encoding"), "{method} {head}");
        }
    }
}

#[tokio::test]
async fn head_is_a_method_of_its_own() {
    let fake = Fake::serve([root(Reply::ok()), Route::head("/a").reply(Reply::ok().body("abc"))]);
    let fake = fake.unwrap();
    let in_process = fake.fetch(Request::head("/a").body(String::new()).unwrap()).await.unwrap();
    assert_eq!(in_process.headers()["content-length"], "3");
    assert_eq!(in_process.into_body().bytes().await.unwrap(), "");

    let http2 = client().http2_prior_knowledge().build().unwrap();
    let missed = http2.head(fake.url("/")).send().await.unwrap();
    assert_eq!(missed.status(), 500);
    assert_eq!(missed.bytes().await.unwrap(), "");
    fails(fake.finish(), ErrorCode::ExpectationFailed, "method: wanted GET, got HEAD");

    let with_length = |length| Reply::ok().header("content-length", length);
    refused(Route::head("/").reply(with_length("1").body("a")), "the fake itself sets");
    refused(Route::head("/").reply(with_length("many")), "is one number");
}

#[test]
fn an_absolute_location_takes_a_client_back_to_its_app() {
    let callback = Route::get("/callback").query([("code", "c0de"), ("state", "xyz")]);
    let app = Fake::serve(callback.reply(Reply::ok().body("logged in"))).unwrap();
    let authorize = Route::get("/authorize").any_query().reply_with(|request| {
        let [back, state] =
            ["redirect_uri", "state"].map(|it| request.query_parameter(it).unwrap());
        Reply::status(302).location(format!("{back}?code=c0de&state={state}"))
    });
    let provider = Fake::serve(authorize).unwrap();
    let query = [("redirect_uri", app.url("/callback")), ("state", "xyz".into())];
    let response = blocking_client().get(provider.url("/authorize")).query(&query).send().unwrap();
    assert_eq!(response.text().unwrap(), "logged in");
    refused(root(Reply::status(302).location("/a\r\nx: 1")), "line break");
}

#[tokio::test]
async fn preflights_are_answered_for_the_allowed_origins() {
    let preflight = |path: &str, origin: &str| {
        let request = Request::options(path).header("origin", origin);
        let request = request.header("access-control-request-method", "PUT");
        request.header("access-control-request-headers", "x-tenant").body(String::new()).unwrap()
    };
    let routes = || {
        let scripted = Route::new("OPTIONS", "/own").reply(Reply::status(403));
        [Route::put("/").reply(Reply::ok().header("x-id", "7")), scripted]
    };
    let fake = patient(routes()).cors_for(["https://app.test"]).start().unwrap();
    let allowed = fake.fetch(preflight("/", "https://app.test")).await.unwrap();
    let header = |name: &str| &allowed.headers()[format!("access-control-allow-{name}")];
    assert_eq!(allowed.status(), 204);
    assert_eq!(
        ["origin", "methods", "headers", "credentials"].map(header),
        ["https://app.test", "PUT", "x-tenant", "true"]
    );
    assert_eq!(fake.fetch(preflight("/own", "https://app.test")).await.unwrap().status(), 403);
    let put = Request::put("/").header("origin", "https://app.test").body(String::new());
    let response = fake.fetch(put.unwrap()).await.unwrap();
    assert_eq!(response.headers()["access-control-expose-headers"], "x-id");
    assert_eq!(response.headers()["access-control-allow-origin"], "https://app.test");
    fake.assert_done();

    for fake in [fake, start(routes())] {
        let refused = fake.fetch(preflight("/", "https://other.test")).await;
        fails(refused, ErrorCode::UnhandledRequest, "it is a CORS preflight");
        assert!(fake.finish().is_err());
    }
    refused(Script::new().cors_for(["app.test"]), "`Script::cors_for`");
}
