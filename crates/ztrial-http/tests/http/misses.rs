//! What a miss says, and what it never says.

use serde_json::json;

use crate::*;

/// The explanation, without the route's line number.
async fn miss<const N: usize>(routes: [Route; N], request: Request<String>) -> String {
    let fake = start(routes.map(|route| route.reply(Reply::ok())));
    let detail = fails(fake.fetch(request).await, ErrorCode::UnhandledRequest, "misses.rs:")
        .detail()
        .to_owned();
    let checked = fake.finish().unwrap_err();
    assert!(detail.lines().all(|line| checked.detail().contains(line)));
    let lines = detail.lines().map(|line| line.split(" (crates/").next().unwrap());
    lines.collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn one_wrong_header_among_five_is_named() {
    let names = ["a", "b", "x-tenant", "c", "d"];
    let route = names.iter().fold(Route::post("/orders"), |route, name| route.header(name, "acme"));
    let request = names.iter().fold(Request::post("/orders"), |request, &name| {
        request.header(name, if name == "x-tenant" { "acne" } else { "acme" })
    });
    assert_eq!(
        miss([Route::get("/orders"), route], request.body(String::new()).unwrap()).await,
        "no route accepted POST /orders\n  closest: POST /orders\n    \
         header x-tenant: wanted \"acme\", got \"acne\""
    );
}

#[tokio::test]
async fn the_nearest_path_is_chosen() {
    let routes = [Route::post("/users"), Route::post("/v1/orders"), Route::post("/v1/offers/all")];
    let text = miss(routes, post("/v1/order", "")).await;
    assert!(
        text.ends_with("closest: POST /v1/orders\n    path: wanted /v1/orders, got /v1/order"),
        "{text}"
    );
}

#[tokio::test]
async fn a_body_one_character_off_gets_a_diff() {
    let text = miss([Route::post("/").body("one\ntwo\n")], post("/", "one\ntwa\n")).await;
    let diff = "body: differs from line 2, column 3 (- wanted, + got)\n        one\n      - two\n      + twa";
    assert!(text.ends_with(diff), "{text}");

    let long = |middle| format!("{0}{middle}{0}", "x".repeat(20_000));
    let text = miss([Route::post("/").body(long("A"))], post("/", long("\x1b"))).await;
    assert!(text.contains("xxAxx") && text.contains(r"xx\u{1b}xx") && text.len() < 600, "{text}");
}

#[tokio::test]
async fn a_json_diff_leaves_out_what_does_not_count() {
    let route = Route::post("/").json_includes(json!({"item": "tea", "count": 2}));
    let text = miss([route], post("/", r#"{"note": "hidden", "count": 3, "item": "tea"}"#)).await;
    assert!(
        text.contains("-   \"count\": 2,\n      +   \"count\": 3,") && !text.contains("note"),
        "{text}"
    );
    let text = miss([Route::post("/").json(1)], post("/", "{")).await;
    assert!(text.contains("body: not JSON (EOF"), "{text}");
}

#[tokio::test]
async fn queries_and_closures_say_what_was_wrong() {
    let route =
        Route::post("/").query([("a", "1"), ("b", "2")]).matching("it is signed", |_| false);
    let text = miss([route], post("/?a=1&c=3", "")).await;
    let wanted = "query b: wanted \"2\", got none\n    query c: wanted none, got \"3\"\n    not true: it is signed";
    assert!(text.ends_with(wanted), "{text}");
}

#[tokio::test]
async fn credentials_never_appear() {
    for name in ["Authorization", "proxy-authorization", "cookie", "x-api-key", "x-auth-token"] {
        for path in ["/", "/SECRET-sent"] {
            let route =
                Route::post("/").header(name, "Bearer SECRET-wanted").body("SECRET-wanted!");
            let route = route.query([("api_key", "SECRET-a")]);
            assert!(!format!("{route:?}").contains("SECRET"));
            let request = Request::post(format!("{path}?api_key=SECRET-b"))
                .header(name, "Bearer SECRET-sent");
            let text = miss([route], request.body("echo SECRET-sent".into()).unwrap()).await;
            assert!(!text.contains("SECRET"), "{text}");
            assert!(text.contains(&format!("header {}: wanted a credential", name.to_lowercase())));
        }
    }
}
