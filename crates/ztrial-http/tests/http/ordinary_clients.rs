//! reqwest, ureq and curl each follow a redirect, upload forms, fetch bytes and ask for a head.

use ztrial_http::{FakeServer, Part};

use crate::outside_clients::curl;
use crate::*;

fn all_bytes() -> Vec<u8> {
    Vec::from_iter(0..=255)
}

/// It fails the test unless each of its routes is called once.
fn site() -> FakeServer {
    let fake = Fake::serve([
        Route::get("/new").reply(Reply::ok().body("moved here")),
        Route::post("/login")
            .form([("name", "Ada L"), ("note", "a&b=é")])
            .reply(Reply::status(204)),
        Route::post("/photos").reply(Reply::status(201)).multipart([
            Part::new("title").body("Cat"),
            Part::new("photo").file_name("cat.png").content_type("image/png").body(all_bytes()),
        ]),
        Route::get("/bytes").reply(Reply::ok().body(all_bytes())),
        Route::head("/bytes").reply(Reply::ok().body(all_bytes())),
    ]);
    let fake = fake.unwrap();
    fake.add(Route::get("/old").reply(Reply::status(302).location(fake.url("/new")))).unwrap();
    fake
}

#[test]
fn reqwest() {
    use reqwest::blocking::multipart::{Form, Part};
    let (site, client) = (site(), blocking_client());
    assert_eq!(client.get(site.url("/old")).send().unwrap().text().unwrap(), "moved here");
    let login = client.post(site.url("/login")).form(&[("name", "Ada L"), ("note", "a&b=é")]);
    assert_eq!(login.send().unwrap().status(), 204);
    let photo = Part::bytes(all_bytes()).file_name("cat.png").mime_str("image/png").unwrap();
    let form = Form::new().text("title", "Cat").part("photo", photo);
    assert_eq!(client.post(site.url("/photos")).multipart(form).send().unwrap().status(), 201);
    assert_eq!(client.get(site.url("/bytes")).send().unwrap().bytes().unwrap(), all_bytes());
    assert_eq!(client.head(site.url("/bytes")).send().unwrap().headers()["content-length"], "256");
}

#[test]
fn ureq() {
    use ureq::unversioned::multipart::{Form, Part};
    let (site, bytes) = (site(), all_bytes());
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let get = |path| agent.get(site.url(path)).call().unwrap().body_mut().read_to_vec().unwrap();
    assert_eq!(get("/old"), b"moved here");
    let login = agent.post(site.url("/login")).send_form([("name", "Ada L"), ("note", "a&b=é")]);
    assert_eq!(login.unwrap().status(), 204);
    let photo = Part::bytes(&bytes).file_name("cat.png").mime_str("image/png").unwrap();
    let form = Form::new().text("title", "Cat").part("photo", photo);
    assert_eq!(agent.post(site.url("/photos")).send(form).unwrap().status(), 201);
    assert_eq!(get("/bytes"), bytes);
    assert_eq!(agent.head(site.url("/bytes")).call().unwrap().headers()["content-length"], "256");
}

#[test]
fn curl_in_both_versions() {
    let directory = tempfile::tempdir().unwrap();
    let photo = directory.path().join("cat.png");
    std::fs::write(&photo, all_bytes()).unwrap();
    let photo = format!("photo=@{}", photo.display());
    for version in ["--http1.1", "--http2-prior-knowledge"] {
        let site = site();
        let call = |path, flags: &[&str]| {
            let output = curl(&[&[version, "--fail", &site.url(path)], flags].concat());
            assert!(output.status.success(), "{version} {path}: {output:?}");
            output.stdout
        };
        // curl 7.88 fails to use a connection again after starting it as HTTP/2.
        assert_eq!(call("/old", &["--location", "--http1.1"]), b"moved here");
        call("/login", &["--data-urlencode", "name=Ada L", "--data-urlencode", "note=a&b=é"]);
        call("/photos", &["--form", "title=Cat", "--form", &photo]);
        assert_eq!(call("/bytes", &[]), all_bytes());
        let head = String::from_utf8(call("/bytes", &["--head"])).unwrap();
        assert!(head.contains("content-length: 256\r\n"), "{head}");
    }
}
