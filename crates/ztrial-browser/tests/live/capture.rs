//! Screenshots, videos, traces and coverage.

use std::fs;

use serde_json::Value;
use ztrial_schema::Instrumentation;

use crate::*;

#[tokio::test]
async fn a_still_page_gives_a_video_a_screenshot_and_a_trace() {
    let root = tempfile::tempdir().unwrap();
    let options = shared(Engine::Chromium).await.artifacts(root.path().canonicalize().unwrap());
    let options = options.screenshot(Keep::Always).video(Keep::Always).trace(Keep::Always);
    let finished = with_browser(options, async |session| {
        session.page().set_content(&format!("<input>{}", "<div>".repeat(200))).await?;
        session.page().css("input").fill("typed").await?;
        session.page().text("Absent").expect_visible().timeout(GLANCE).await.unwrap_err();
        Ok(())
    });
    let finished = finished.await.unwrap();
    let paths: Vec<_> = finished.artifacts().iter().map(|it| root.path().join(it.path())).collect();
    assert_eq!(
        paths.iter().map(|it| it.file_name().unwrap()).collect::<Vec<_>>(),
        ["page.png", "trace.zip", "video.webm"]
    );
    let probe = |at: usize, entries| {
        output(
            "ffprobe",
            &["-of", "csv=p=0", "-show_entries", entries, paths[at].to_str().unwrap()],
        )
    };
    assert_eq!(probe(0, "stream=codec_name,width,height").trim(), "png,1280,720");
    assert_eq!(probe(2, "stream=codec_name,width,height").trim(), "vp8,1280,720");
    assert!(probe(2, "format=duration").trim().parse::<f64>().unwrap() >= GLANCE.as_secs_f64());

    let unzip = "import sys, zipfile; print(zipfile.ZipFile(sys.argv[1]).read('trace.trace').decode(), end='')";
    let trace = output("python3", &["-c", unzip, paths[1].to_str().unwrap()]);
    let (snapshots, events): (Vec<_>, Vec<_>) =
        trace.lines().partition(|line| line.contains("frame-snapshot"));
    let events: Vec<Value> =
        events.into_iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        events.iter().filter_map(|it| it["method"].as_str()).collect::<Vec<_>>(),
        ["setContent", "fill", "expect"]
    );
    assert_says(&events[6]["error"]["message"], "no element matches");
    assert_eq!(
        snapshots.iter().map(|it| it.contains("typed")).collect::<Vec<_>>(),
        [false, false, false, true, true, true]
    );
}

#[tokio::test]
async fn on_failure_keeps_only_a_failures_evidence_even_of_an_endless_loop() {
    let root = tempfile::tempdir().unwrap();
    let options = shared(Engine::Chromium).await.artifacts(root.path().canonicalize().unwrap());
    let options = options.screenshot(Keep::OnFailure).video(Keep::OnFailure).trace(Keep::OnFailure);
    let runner = Runner::new(options)
        .test("passes", async |it| Ok(it.page().goto("/").await?))
        .test("../loops", async |it| {
            it.page().evaluate::<()>("void alert('dismissed')").await?;
            Ok(it
                .page()
                .evaluate("() => { const loop = () => { for (;;); }; setInterval(loop); loop() }")
                .timeout(SHORT)
                .await?)
        });
    let summary = runner.run().await.unwrap();
    assert_eq!(
        summary.results().iter().map(|it| it.artifacts().len()).collect::<Vec<_>>(),
        [0, 3],
        "{summary:?}"
    );
    assert_eq!(summary.results()[1].error().unwrap().name(), "Timeout");
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn an_unsafe_directory_is_refused_before_a_browser_starts() {
    let root = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(".", root.path().join("link")).unwrap();
    for path in ["link", "absent", "..", "a\nb"].map(|name| root.path().join(name)) {
        let options =
            Options::new().executable("/no/such").artifacts(path).screenshot(Keep::Always);
        assert_says(
            with_browser(options, async |_| Ok(())).await.unwrap_err(),
            "cannot use the artifact directory",
        );
    }
}

#[tokio::test]
async fn coverage_tells_a_called_function_from_another_in_a_script_included_twice() {
    let options = shared(Engine::Chromium).await.coverage(["/app.js", "/absent.js"]);
    let finished = with_browser(options, async |it| Ok(run_twice(it.page()).await?)).await.unwrap();
    let [app, absent] = finished.coverage().unwrap() else { panic!() };
    assert_eq!(absent.reason(), Some("not-observed"));
    let count = |text: &str| {
        let at = site::APP.split_once(text).unwrap().0.encode_utf16().count() as u64;
        app.ranges().iter().rfind(|range| range.offsets().contains(&at)).unwrap().count()
    };
    assert_eq!(["return a", "1 :", "2 }", "return 3"].map(count), [2, 1, 1, 0], "{app:?}");
    assert!(app.runtime().starts_with("chromium:1"));
}

/// Only the last document counts.
async fn run_twice(page: &Page) -> Result<(), ztrial_browser::Error> {
    page.goto("/app").await?;
    page.goto("/app?again").await
}

#[tokio::test]
async fn other_engines_capture_what_they_can_and_say_what_they_cannot() {
    for engine in [Engine::Firefox, Engine::WebKit] {
        let _turn = turn(engine).await;
        let root = tempfile::tempdir().unwrap();
        let options = shared(engine).await.artifacts(root.path().canonicalize().unwrap());
        let able =
            options.clone().screenshot(Keep::Always).trace(Keep::Always).coverage(["/app.js"]);
        let finished =
            with_browser(able, async |it| Ok(it.page().goto("/app").await?)).await.unwrap();
        assert_eq!(finished.artifacts().len(), 2);
        assert_eq!(finished.coverage().unwrap()[0].instrumentation(), Instrumentation::Unsupported);
        let failure =
            with_browser(options.video(Keep::Always), async |_| Ok(())).await.unwrap_err();
        assert_says(failure, &format!("video is unsupported on {engine}:"));
    }
}
