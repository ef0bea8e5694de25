//! Patterns, forms, multipart bodies and regular expressions, and what a miss says of each.

use ztrial_http::{Part, RequestExt};

use crate::*;

/// `Ok` if `route` takes the request, or else what differed.
async fn outcome(route: &Route, request: Request<impl Into<Vec<u8>>>) -> Result<(), String> {
    let fake = start(route.clone().reply(Reply::ok()));
    let request =
        request.map(|body| http_body_util::Full::new(ztrial_http::Bytes::from(body.into())));
    let answer = fake.fetch(request).await.map(drop);
    assert_eq!(fake.finish().is_ok(), answer.is_ok());
    answer.map_err(|miss| Vec::from_iter(miss.detail().lines().skip(2).map(str::trim)).join("\n"))
}

fn typed<B>(content_type: &str, body: B) -> Request<B> {
    Request::post("/").header("content-type", content_type).body(body).unwrap()
}

#[tokio::test]
async fn a_pattern_gives_its_parameters() {
    let echo = |path| {
        Route::get(path).repeat().expect_calls_in(..).reply_with(|request| {
            let values =
                ["id", "name", "rest"].map(|name| request.path_parameter(name).unwrap_or("-"));
            let page = request.query_parameter("page").unwrap_or_default();
            Reply::ok().body(format!("{} {page}", values.join(" ")))
        })
    };
    let masked = echo("/s/ZTRIAL_MASKED");
    let fake = start([
        masked,
        echo("/users/{id}/files/{name}.json"),
        echo("/u/{id}?v=1"),
        echo("/x/{*rest}"),
    ]);
    for (uri, expected) in [
        ("/users/7/files/a%20b.c.json", Some("7 a b.c - ")),
        ("/users/7/files/a.json?page=1", None),
        ("/users/7/files/axjson", None),
        ("/users//files/a.json", None),
        ("/users/7/8/files/a.json", None),
        ("/u/%C3%A9?v=1", Some("é - - ")),
        ("/u/7", None),
        ("/s/t0ken", Some("- - - ")),
        ("/s/t0ken/items", None),
        ("/x/a/b?page=2+3", Some("- - a/b 2 3")),
        ("/users/7/files/.json", None),
        ("/x/", Some("- -  ")),
    ] {
        let body = match fake.get(uri).await {
            Ok(response) => Some(response.into_body().text().await.unwrap()),
            Err(_) => None,
        };
        assert_eq!(body.as_deref(), expected, "{uri}");
    }
    assert!(fake.finish().is_err());
}

#[test]
fn a_bad_pattern_or_regex_is_refused() {
    for (path, cause) in [
        ("/a/{id", "looks like `{id}`"),
        ("/a/{}", "looks like `{id}`"),
        ("/a/{id}}", "write it as %7D"),
        ("/{*rest}/a", "comes last"),
        ("/{id}/{id}", "two parameters named `id`"),
        ("/{id} a", "write it as %20"),
    ] {
        refused(Route::get(path).reply(Reply::ok()), cause);
    }
    refused(root(Reply::ok()).body_regex("("), "a regular expression is invalid");
    refused(root(Reply::ok()).header_regex("a", "(a{999}){999}"), "size limit");
    refused(root(Reply::ok()).body_regex(&"(a)".repeat(6000)), "at most 16384 bytes");
}

#[tokio::test]
async fn a_form_is_decoded_and_must_say_that_it_is_one() {
    const FORM: &str = "application/x-www-form-urlencoded; charset=UTF-8";
    let route = Route::post("/").form([("item", "green tea"), ("password", "hunter2")]);
    assert_eq!(outcome(&route, typed(FORM, "password=hunter2&item=green+tea")).await, Ok(()));
    assert_eq!(
        outcome(&route, typed(FORM, "item=tea&password=hunter3&x=1")).await.unwrap_err(),
        "form field item: wanted \"green tea\", got \"tea\"\n\
         form field password: wanted a credential, got another value\n\
         form field x: wanted none, got \"1\""
    );
    assert_eq!(
        outcome(&route, typed("text/plain", "password=hunter2&item=green+tea")).await.unwrap_err(),
        "form: wanted the content type application/x-www-form-urlencoded, got \"text/plain\""
    );
    let miss =
        outcome(&Route::post("/").body_includes("a=2"), typed(FORM, "a=1&pwd=hunter3")).await;
    assert!(miss.unwrap_err().ends_with("got \"a=1&pwd=[hidden]\""));
    let route = Route::post("/").form_includes("a", "1").form_regex("b", r"^\d+$");
    assert_eq!(outcome(&route, typed(FORM, "c=&b=42&a=1")).await, Ok(()));
    assert_eq!(
        outcome(&route, typed(FORM, "b=4x&a=1")).await.unwrap_err(),
        r#"form field b: wanted a match for `^\d+$`, got "4x""#
    );
}

#[tokio::test]
async fn parts_are_matched_in_any_order() {
    let upload = || {
        let body = b"--b\r\ncontent-disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\
            content-type: Image/PNG; q=1\r\n\r\n\x89PNG\r\n\
            --b\r\ncontent-disposition: form-data; name=\"f\"\r\n\r\nnote\r\n--b--\r\n";
        typed("multipart/form-data; boundary=b", &body[..])
    };
    let file = || Part::new("f").file_name("a.png").content_type("image/png");
    let exactly = |parts: &[Part]| Route::post("/").multipart(parts.to_vec());
    let including = |part| Route::post("/").multipart_includes(part);
    for (route, expected) in [
        (exactly(&[Part::new("f"), file().body(&b"\x89PNG"[..])]), ""),
        (including(Part::new("f").body("note")), ""),
        (exactly(&[file()]), "part f: wanted none, got one"),
        (including(Part::new("g")), "part g: wanted one, got none"),
        (
            including(file().file_name("b.png")),
            "part f: wanted the file name \"b.png\", got \"a.png\"",
        ),
        (
            including(file().body(&b"\x89PNX"[..])),
            "part f: differs at offset 3 (- wanted, + got)\n\
             - 89 50 4e [58] (4 bytes)\n+ 89 50 4e [47] (4 bytes)",
        ),
    ] {
        assert_eq!(outcome(&route, upload()).await.err().unwrap_or_default(), expected);
    }
    for broken in [typed("text/plain", ""), typed("multipart/form-data; boundary=b", "--b\r\nx")] {
        let miss = outcome(&including(file()), broken).await.unwrap_err();
        assert!(miss.starts_with("body: not multipart/form-data ("), "{miss}");
    }
}

#[tokio::test]
async fn regular_expressions_and_absent_headers_explain_a_miss() {
    let route = Route::post("/{*path}")
        .path_regex(r"^/v\d/")
        .header_regex("x-id", "^[a-f]+$")
        .without_header("authorization")
        .query_regex("n", "^1")
        .body_regex("t.a");
    let right = Request::post("/v2/a?n=10").header("x-id", "abc").body("a tea").unwrap();
    assert_eq!(outcome(&route, right).await, Ok(()));
    let wrong = Request::post("/vx/a").header("x-id", "abz").header("authorization", "s");
    assert_eq!(
        outcome(&route, wrong.body("milk").unwrap()).await.unwrap_err(),
        "path: wanted a match for `^/v\\d/`, got \"/vx/a\"\n\
         header x-id: wanted a match for `^[a-f]+$`, got \"abz\"\n\
         header authorization: wanted none, got a credential\n\
         query n: wanted a match for `^1`, got none\n\
         body: wanted a match for `t.a`, got \"milk\""
    );
}

#[tokio::test]
async fn a_binary_mismatch_gives_the_offset_and_the_bytes() {
    let all = Vec::from_iter(0..=255_u8);
    let route = Route::post("/").body(all.clone());
    let mut changed = all.clone();
    changed[200] = 0xff;
    assert_eq!(
        outcome(&route, typed("", changed)).await.unwrap_err(),
        "body: differs at offset 200 (- wanted, + got)\n\
         - ... c0 c1 c2 c3 c4 c5 c6 c7 [c8] c9 ca cb cc cd ce cf d0 ... (256 bytes)\n\
         + ... c0 c1 c2 c3 c4 c5 c6 c7 [ff] c9 ca cb cc cd ce cf d0 ... (256 bytes)"
    );
    let short = outcome(&route, typed("", &all[..2])).await.unwrap_err();
    assert!(short.ends_with("+ 00 01 [end] (2 bytes)"), "{short}");

    let leaking = Request::post("/").header("x-api-key", "SECRET").body(&b"\0SECRET"[..]).unwrap();
    let miss = outcome(&route, leaking).await.unwrap_err();
    assert!(miss.ends_with("+ 00 [2a] 2a 2a 2a 2a 2a (7 bytes)"), "{miss}");

    let header = Request::post("/").header("x", &b"\xfe"[..]).body("").unwrap();
    let miss = outcome(&Route::post("/").header("x", b"\xff"), header).await;
    assert_eq!(miss.unwrap_err(), r#"header x: wanted "\xff", got "\xfe""#);
}
