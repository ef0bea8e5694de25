//! What a failure says of the page.

use std::io::Read;

use serde_json::Value;

use crate::*;

#[tokio::test]
async fn a_failure_names_the_pages_errors_and_failed_requests_once() {
    for engine in [Engine::Chromium, Engine::Firefox] {
        let _turn = turn(engine).await;
        let runner = Runner::new(shared(engine).await)
            .before_each(async |session| {
                let page = session.page();
                page.goto("/broken").await?;
                eventually("the error is reported", || !page.errors().unwrap().is_empty());
                Ok(())
            })
            .test("in a step", async |it| Ok(it.page().text("App").click().timeout(GLANCE).await?))
            .test("of its own", async |_| Err("the total is wrong".into()));
        for row in runner.run().await.unwrap().results() {
            let message = row.error().unwrap().message();
            let request = format!("\nfailed request: GET {}: status 404", site::url("/missing"));
            assert_eq!(message.matches("\npage error: SyntaxError: ").count(), 1, "{message}");
            assert_eq!(message.matches(&request).count(), 1, "{message}");
            if engine == Engine::Chromium {
                assert_says(message, "/broken.js:2)");
            }
        }
    }
}

#[tokio::test]
async fn a_trace_has_the_console_the_network_and_the_source() {
    let root = tempfile::tempdir().unwrap();
    let options = shared(Engine::Chromium).await.artifacts(root.path().canonicalize().unwrap());
    let finished = with_browser(options.trace(Keep::Always), async |session| {
        let page = session.page();
        page.goto("/broken").await?;
        page.evaluate::<()>("console.warn('low', 3)").await?;
        let answered = page.wait_for_response("/echo");
        page.evaluate::<()>(
            "void fetch('/echo', {method: 'POST', body: 'ping'}).then((it) => it.text())",
        )
        .await?;
        Ok(answered.await?.body().await?)
    });
    let finished = finished.await.unwrap();
    let file = std::fs::File::open(root.path().join(finished.artifacts()[0].path())).unwrap();
    let mut zip = zip::ZipArchive::new(file).unwrap();
    let source =
        zip.file_names().map(|name| name.unwrap().into_owned()).find(|name| name.contains("src@"));
    let mut read = |name: &str| {
        let mut text = String::new();
        zip.by_name(name).unwrap().read_to_string(&mut text).unwrap();
        text
    };
    let events =
        |text: String| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();

    let (calls, requests) = (events(read("trace.trace")), events(read("trace.network")));
    let find = |key: &str, value: &str| calls.iter().find(|event| event[key] == value).unwrap();
    assert_eq!(find("messageType", "warning")["text"], "low 3");
    assert_says(&find("method", "pageError")["params"], "SyntaxError");
    assert_eq!(find("method", "goto")["stack"][0]["file"], file!());
    assert_eq!(read(&source.unwrap()), include_str!("evidence.rs"));

    let echo = &requests.iter().find(|it| it["snapshot"]["request"]["method"] == "POST").unwrap()["snapshot"];
    assert_eq!(echo["request"]["postData"]["text"], "ping");
    let body =
        read(&format!("resources/{}", echo["response"]["content"]["_sha1"].as_str().unwrap()));
    assert_eq!(body.as_bytes(), finished.into_value());
    assert!(requests.iter().any(|it| it["snapshot"]["response"]["status"] == 404));
}
