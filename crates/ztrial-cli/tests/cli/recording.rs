//! `ztrial fake --record`.

use std::rc::Rc;

use rustix::process::Signal;

use crate::fake::Serving;
use crate::project::{Project, fixture};
use crate::service::Service;
use crate::targets::installed;
use crate::targets::kinto::Kinto;

const SERVICE: &str = "
const server = require('http').createServer((request, response) => {
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ sent: request.headers.authorization, license: 'L-123456', pin: 'red' }));
}).listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port));";

#[test]
fn a_recording_replays_without_the_service() {
    let project = Rc::new(Project::empty());
    let service = Service::start(project.command("node").args(["-e", SERVICE]));
    let flags = format!("--record {}/ --mask license --keep pin", service.url);
    let recording = Serving::start_in(&project, &flags);
    let signed_in = ["--header", "authorization: Bearer s3cr3t-value"];
    assert!(recording.curl(&signed_in, "/me").contains("s3cr3t-value"));
    recording.stop(Signal::INT).exits(0).says("GET /me -> 200").says("Recorded routes.json");
    drop(service);

    let replay = Serving::start_in(&project, "");
    let masked = r#"{"sent":"Bearer ZTRIAL_MASKED","license":"ZTRIAL_MASKED","pin":"red"}"#;
    assert_eq!(replay.curl(&signed_in, "/me"), masked);
    replay.curl(&signed_in, "/you");
    replay.stop(Signal::INT).exits(1).says("path: wanted /me, got /you");
}

#[cfg(feature = "tls")]
#[test]
fn an_https_service_is_recorded_only_if_its_certificate_is_trusted() {
    let routes =
        r#"{"defaultLimits": false, "routes": [{"path": "/", "responses": [{"body": "tea"}]}]}"#;
    let [home, strangers] = [(); 2].map(|()| Rc::new(Project::empty().file("routes.json", routes)));
    let service = Serving::start_in(&home, "--tls-ca ca.pem");
    let _stranger = Serving::start_in(&strangers, "--tls-ca ca.pem");
    for (authority, body, code) in [(strangers, "HTTP fake request failed", 1), (home, "tea", 0)] {
        let project = Rc::new(Project::empty().file("trusted.pem", authority.read("ca.pem")));
        let recording = Serving::start_in(&project, &format!("--record {}", service.url));
        assert_eq!(recording.curl(&[], "/"), body);
        recording.stop(Signal::INT).exits(code);
    }
}

#[test]
fn a_bad_url_or_another_file_exits_2() {
    let project = Project::empty().file("notes.json", "{}");
    project.run("fake new.json --record localhost").exits(2).says("should look like https://");
    project.run("fake notes.json --record http://127.0.0.1:1").exits(2).says("is not a recording");
    project.run("fake new.json --mask name").exits(2).says("--record");
    assert!(project.read("notes.json") == "{}" && !project.path("new.json").exists());
}

#[test]
#[ignore = "needs Kinto"]
fn kintos_traffic_replays_with_kinto_stopped() {
    const RECORDS: &str = "/v1/buckets/shop/collections/tea/records";
    let session = |fake: &Serving, password: &str| {
        let user = format!("bob:{password}");
        let call = |flags: &[&str], path: &str| {
            let shown = ["--write-out", " %{http_code} %header{etag} %header{next-page}"];
            fake.curl(&[flags, &shown].concat(), path).replace(&fake.url, "FAKE")
        };
        let as_bob = |flags: &[&str], path: &str| call(&[flags, &["--user", &user]].concat(), path);
        let account = format!(r#"{{"data": {{"password": "{password}"}}}}"#);
        let mut seen = vec![
            call(&["-X", "PUT", "--json", &account], "/v1/accounts/bob"),
            call(&[], "/v1/buckets"),
            as_bob(&[], "/v1/"),
            as_bob(&["-X", "PUT"], "/v1/buckets/shop"),
            as_bob(&["-X", "PUT"], "/v1/buckets/shop/collections/tea"),
            as_bob(&["--json", r#"{"data": {"name": "sencha"}}"#], RECORDS),
            as_bob(&["--json", r#"{"data": {"name": "assam"}}"#], RECORDS),
            as_bob(&[], &format!("{RECORDS}?_limit=1")),
        ];
        let next_page = seen[7].rsplit_once(" FAKE").unwrap().1.to_owned();
        let unchanged = format!("if-none-match: {}", seen[7].rsplit(' ').nth(1).unwrap());
        seen.extend([
            as_bob(&[], &next_page),
            as_bob(&["--header", &unchanged], RECORDS),
            as_bob(&["--head", "--output", "/dev/null"], RECORDS),
            as_bob(&["-X", "DELETE"], "/v1/buckets/shop"),
            as_bob(&[], "/v1/buckets"),
        ]);
        seen
    };
    let project = Rc::new(Project::empty());
    let kinto =
        Kinto::start(&installed("python/bin/kinto"), &fixture("targets/kinto.ini")).unwrap();
    let recording =
        Serving::start_in(&project, &format!("--record {}", kinto.url.trim_end_matches("/v1")));
    let live = session(&recording, "correct-horse");
    recording.stop(Signal::INT).exits(0);
    drop(kinto);

    let file = project.read("routes.json");
    // The password, the same in a Basic header, and the hash that Kinto sends back.
    for credential in ["correct-horse", "Ym9iOmNvcnJlY3QtaG9yc2U", "$2b$"] {
        assert!(!file.contains(credential), "{credential} is in {file}");
    }
    let replay = Serving::start_in(&project, "");
    let replayed = session(&replay, "any-other-one");
    replay.stop(Signal::INT).exits(0);
    assert!(live[0].contains("$2b$") && live[1].contains(" 401 ") && live[9].contains(" 304 "));
    // These two hold a masked value: the hash, and the token of the next page.
    let unmasked = |seen: &[String]| [&seen[1..7], &seen[8..]].concat();
    assert_eq!(unmasked(&replayed), unmasked(&live));
    assert!(replayed[0].contains(" 201 ") && replayed[7].contains("assam"), "{replayed:?}");
}
