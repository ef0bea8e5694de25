//! The HTML report, in a real browser.

use std::time::Duration;

use serde_json::json;
use ztrial_browser::{Driver, Options, Page, containing, with_browser};
use ztrial_schema::BoxError;

use crate::conversion::{NAMES, document};
use crate::project::Project;

async fn on_report(json: String, body: impl AsyncFnOnce(&Page) -> Result<(), BoxError>) {
    let project = Project::empty().file("in.json", json).file("a #1/page.png", "a picture");
    project.run("report in.json --export html --out .").exits(0);
    let case = with_browser(Options::new().timeout(Duration::from_secs(180)), async |session| {
        let page = session.page();
        std::fs::write(project.path("a #1/page.png"), page.screenshot().await?)?;
        page.goto(&format!("file://{}", project.path("ztrial.results.html").display())).await?;
        body(page).await?;
        assert_eq!((page.errors()?, page.dialogs()), (vec![], vec![]));
        Ok(())
    });
    case.await.unwrap();
}

#[tokio::test]
async fn text_stays_text_and_the_keyboard_reaches_everything() {
    let passes = NAMES.map(|name| json!({"name": name, "status": "passed", "durationMs": 1}));
    let failure = json!({
        "name": "broken", "suite": NAMES[1], "status": "failed", "durationMs": 900, "output": "</template>",
        "error": {"name": "Panic", "message": NAMES[1]}, "artifacts": [{"type": "screenshot", "path": "a #1/page.png"}],
    });
    let flaky = json!({"name": "wobbly", "status": "passed", "durationMs": 2, "flaky": true, "attempts": 2});
    on_report(document(passes.into_iter().chain([flaky, failure])), async |page| {
        let names = page.css("#rows bdi");
        page.role("heading").expect_text("1 of 9 tests failed").await?;
        for (at, name) in ["broken", "wobbly"].into_iter().chain(NAMES).enumerate() {
            names.nth(at).expect_text(name).await?;
        }
        page.css("pre").nth(0).expect_text(format!("Panic: {}", NAMES[1])).await?;
        // The screenshot is the only picture, and the only thing that the report loads.
        page.css("img").expect_attribute("src", "./a%20%231/page.png").await?;
        let width = page.css("img").evaluate::<u32>("(img) => img.decode().then(() => img.naturalWidth)");
        assert_eq!(width.await?, 1280);
        let others = "performance.getEntriesByType('resource').filter((it) => !it.name.endsWith('/page.png'))";
        assert_eq!(page.evaluate::<serde_json::Value>(others).await?, json!([]));

        page.role("heading").press("/").await?;
        page.css(":focus").fill("ПРИВЕТ").await?;
        names.expect_text("Привет").await?;
        page.css(":focus").fill("").await?;
        page.css(":focus").press("Shift+Tab").await?;
        page.css(":focus").press("Enter").await?;
        page.css("#slowest bdi").with_text("broken").expect_visible().await?;
        page.css(":focus").press("Shift+Tab").await?;
        page.css(":focus").press("ArrowLeft").await?;
        names.expect_text("wobbly").await?;
        page.label(containing("failed")).check().await?;
        names.expect_text("broken").await?;

        let Driver::Cdp(cdp) = page.driver() else { panic!() };
        for (scheme, colour) in [("light", "rgb(255, 255, 255)"), ("dark", "rgb(17, 20, 24)")] {
            let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
            cdp.call("Emulation.setEmulatedMedia", features).await?;
            assert_eq!(
                page.evaluate::<String>("getComputedStyle(document.body).backgroundColor").await?,
                colour
            );
        }
        page.role("link").click().await?;
        Ok(page.expect_url(containing("/a%20%231/page.png")).await?)
    })
    .await;
}

#[tokio::test]
async fn a_hundred_thousand_rows_can_be_searched_and_paged() {
    let row = |n| json!({"name": format!("case {n}."), "status": if n == 77_777 { "failed" } else { "passed" }, "durationMs": 1});
    on_report(document((0..100_000).map(row)), async |page| {
        page.css("#rows bdi").nth(0).expect_text("case 77777.").await?;
        page.role("button").named("Show more").click().await?;
        page.css("#rows > li").expect_count(400).await?;
        page.role("searchbox").fill("99999.").await?;
        Ok(page.css("#rows bdi").expect_text("case 99999.").await?)
    })
    .await;
}
