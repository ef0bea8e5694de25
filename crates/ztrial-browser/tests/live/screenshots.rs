//! Screenshots, compared with baselines.

use ztrial_browser::Baseline;

use crate::*;

/// All but the square is in motion, and the square has only just stopped.
fn lively(color: &str) -> String {
    format!(
        "<style>@keyframes spin {{ to {{ rotate: 1turn }} }} @keyframes enter {{ from {{ opacity: 0 }} }}
           body {{ margin: 0; height: 2000px }} div {{ width: 100px; height: 100px; overflow: hidden }}</style>
         <div id=square style='background: {color}; animation: enter 60s'></div>
         <div style='background: gray; animation: spin 1s infinite'></div><input id=field>
         <div id=clock></div><script>field.focus(); setInterval(() => clock.textContent = Math.random(), 1)</script>
         <iframe style='margin-top: 900px' srcdoc='<style>@keyframes glow {{ to {{ background: red }} }}</style>
           <p style=\"width: 30px; height: 20px; background: teal; animation: glow 1s infinite\">'></iframe>"
    )
}

fn size_of(png: &[u8]) -> (u32, u32) {
    image::load_from_memory(png).unwrap().into_rgb8().dimensions()
}

/// A child writes the baselines, since a variable has to ask for that.
#[tokio::test]
async fn a_screenshot_is_compared_with_its_baseline() {
    let own = tempfile::tempdir().unwrap();
    let directory = std::env::var_os("BASELINES").map_or(own.path().into(), PathBuf::from);
    if !is_in_child() {
        passes(this_test_again().env("BASELINES", &directory).env("ZTRIAL_UPDATE_BASELINES", "1"));
    }
    for engine in [Engine::Chromium, Engine::Firefox] {
        on_page(engine, async |page| looks_as_it_did(page, &directory).await).await;
    }
    if !is_in_child() {
        a_difference_is_drawn(&directory).await;
    }
}

async fn looks_as_it_did(page: &Page, directory: &Path) -> Outcome {
    page.set_content(&lively("navy")).await?;
    let masked = |name| Baseline::new(directory.join(name)).mask(page.css("#clock"));
    page.expect_screenshot(masked("new/page.png")).await?;
    page.expect_screenshot(masked("whole.png").full_page()).await?;
    page.css("iframe").css("p").expect_screenshot(directory.join("inner.png")).await?;

    let browser = page.runtime().split(':').next().unwrap();
    let stored =
        |name| std::fs::read(directory.join(format!("{name}-{browser}-linux.png"))).unwrap();
    assert_eq!((size_of(&stored("new/page")), size_of(&stored("whole")).1), ((1280, 720), 2000));
    let inner = image::load_from_memory(&stored("inner"))?.into_rgb8();
    assert_eq!((inner.dimensions(), inner.get_pixel(15, 10).0), ((30, 20), [0, 128, 128]));
    let left = "[document.querySelectorAll('ztrial-mask').length, document.getAnimations().length]";
    assert_eq!(page.evaluate::<[u32; 2]>(left).await?, [0, 1]);
    Ok(())
}

async fn a_difference_is_drawn(directory: &Path) {
    let options = shared(Engine::Chromium).await.artifacts(directory.canonicalize().unwrap());
    let case = with_browser(options, async |session| {
        let page = session.page();
        let baseline = || Baseline::new(directory.join("new/page.png")).mask(page.css("#clock"));
        page.set_content(&lively("#000084")).await?;
        page.expect_screenshot(baseline()).await?;
        page.set_content(&lively("maroon")).await?;
        page.expect_screenshot(baseline().tolerance(0.02)).await?;

        let restless = page.expect_screenshot(directory.join("new/page.png")).timeout(GLANCE * 2);
        assert_eq!(restless.await.unwrap_err().kind(), ErrorKind::Timeout);
        let unfailing = page.expect_screenshot(baseline().tolerance(1.0)).await.unwrap_err();
        assert_eq!(unfailing.kind(), ErrorKind::InvalidInput);
        let missing = page.css("#square").expect_screenshot(directory.join("absent.png")).await;
        assert_says(missing.unwrap_err(), "absent-chromium-linux.png: there is no such file");
        Ok(page.expect_screenshot(baseline().tolerance(0.01)).await?)
    });
    let failure = case.await.unwrap_err();
    assert_says(&failure, "page-chromium-linux.png: 10000 pixels differ (1.085%)");
    assert!(!directory.join("absent-chromium-linux.png").exists());

    let names =
        failure.artifacts().iter().map(|artifact| artifact.path().split_once("/comparison-"));
    let names: Vec<&str> = names.map(|parts| parts.unwrap().1).collect();
    assert_eq!(names, ["1-actual.png", "2-actual.png", "2-expected.png", "2-diff.png"]);
    let diff = image::open(directory.join(failure.artifacts()[3].path())).unwrap().into_rgb8();
    assert_eq!([diff.get_pixel(50, 50).0, diff.get_pixel(500, 50).0], [[255, 0, 0], [255; 3]]);
}
