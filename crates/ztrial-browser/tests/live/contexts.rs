//! What a context starts with: storage, a device, a place; and pages that the caller owns.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use ztrial_browser::{ColorScheme, Cookie, Device, StorageState, click, run_e2e, visit};

use crate::*;

const SAMPLE: &str = "../../fixtures/formats/storage-state-v1.json";

async fn in_case<T>(options: Options, body: impl AsyncFnOnce(&Page) -> Result<T, BoxError>) -> T {
    with_browser(options, async |session| body(session.page()).await).await.unwrap().into_value()
}

async fn echo(page: &Page) -> Result<Value, ztrial_browser::Error> {
    page.evaluate("fetch('/echo').then((response) => response.json())").await
}

#[tokio::test]
async fn a_login_is_saved_once_and_reused() {
    for engine in [Engine::Chromium, Engine::Firefox] {
        let (_turn, directory) = (turn(engine).await, tempfile::tempdir().unwrap());
        let file = directory.path().join("auth/ada.json");
        in_case(shared(engine).await, async |page| {
            page.goto(&site::other_url("/")).await?;
            page.evaluate::<()>("localStorage.setItem('theme', 'dark')").await?;
            page.goto("/login").await?;
            page.evaluate::<()>("localStorage.setItem('token', `é'\"`)").await?;
            Ok(page.storage_state().await?.save(&file)?)
        })
        .await;
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        let state = StorageState::load(&file).unwrap();
        assert!(state.cookies()[0].http_only);
        in_case(shared(engine).await.storage(&state), async |page| {
            assert_eq!(page.url().await?, "about:blank");
            page.goto("/").await?;
            assert_eq!(echo(page).await?["cookie"], "session=s3cret");
            assert_eq!(page.evaluate::<Value>("localStorage").await?, json!({"token": "é'\""}));
            assert_eq!(page.storage_state().await?, state);

            page.clear_cookies().await?;
            page.add_cookies([Cookie::new("added", "1", "127.0.0.1")]).await?;
            assert_eq!(echo(page).await?["cookie"], "added=1");
            page.goto(&site::other_url("/")).await?;
            assert_eq!(page.evaluate::<Value>("localStorage").await?, json!({"theme": "dark"}));
            Ok(())
        })
        .await;
    }
}

#[test]
fn a_stored_state_opens_as_people_save_it_and_a_newer_one_is_refused() {
    let (sample, file) =
        (std::fs::read_to_string(SAMPLE).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let load = |text: &str| {
        std::fs::write(&file, text).unwrap();
        StorageState::load(&file)
    };
    let state = load(&sample).unwrap();
    let expiries: Vec<_> = state.cookies().iter().map(|cookie| cookie.expires).collect();
    assert_eq!(expiries, [None, Some(4102444800.0)]);
    assert_eq!(json!(state), serde_json::from_str::<Value>(&sample).unwrap());
    assert_eq!(load(&format!("\u{feff}{}\r\n", sample.replace('\n', "\r\n"))).unwrap(), state);
    assert_eq!(
        load(&sample.replace("\"version\": 1,", "")).unwrap(),
        state,
        "as Playwright writes it"
    );
    assert_says(load(r#"{"version": 2}"#).unwrap_err(), "it is of version 2");
    assert_says(load("{}").unwrap_err(), "missing field `cookies`");
}

#[tokio::test]
async fn a_context_has_its_device_locale_and_time_zone_in_every_tab() {
    for engine in [Engine::Chromium, Engine::Firefox] {
        let _turn = turn(engine).await;
        let options =
            shared(engine).await.locale("de-CH").time_zone("Asia/Tokyo").header("x-test", "1");
        let options = options.device(Device::new(700, 500).scale(2.0).user_agent("Kiosk"));
        in_case(options, async |page| {
            for page in [page.clone(), page.new_tab().await?] {
                page.goto("/").await?;
                let seen = "[innerWidth, devicePixelRatio, navigator.language, new Date(0).toLocaleString()]";
                assert_eq!(page.evaluate::<Value>(seen).await?, json!([700, 2, "de-CH", "1.1.1970, 09:00:00"]));
                let echo = echo(&page).await?;
                assert_eq!([&echo["agent"], &echo["test"]], ["Kiosk", "1"]);
                assert_says(&echo["language"], "de-CH");
            }
            Ok(())
        })
        .await;
        let nowhere =
            with_browser(shared(engine).await.time_zone("Mars/Olympus"), async |_| Ok(()));
        assert_says(nowhere.await.unwrap_err(), "the browser refuses a setting");
    }
}

#[tokio::test]
async fn a_dark_phone_is_emulated_or_unsupported() {
    let dark_phone =
        |options: Options| options.device(Device::phone()).color_scheme(ColorScheme::Dark);
    in_case(dark_phone(shared(Engine::Chromium).await), async |page| {
        page.set_content(
            "<meta name=viewport content='width=device-width'><p style=height:2000px></p>
             <button onclick='document.title = `hit`'>Go</button>",
        )
        .await?;
        let media = "(prefers-color-scheme: dark) and (pointer: coarse) and (width: 412px)";
        assert!(page.evaluate_with::<bool>("(media) => matchMedia(media).matches", media).await?);
        page.role("button").click().await?;
        page.expect_title("hit").await?;
        // Without that `meta`, a phone lays the page out wide, and shrinks it.
        page.goto("/").await?;
        page.set_content(
            "<button style='margin: 1200px 0 0 800px' onclick='document.title = `far`'>Go</button>",
        )
        .await?;
        page.role("button").click().await?;
        Ok(page.expect_title("far").await?)
    })
    .await;
    for engine in [Engine::Firefox, Engine::WebKit] {
        let failure =
            with_browser(dark_phone(shared(engine).await), async |_| Ok(())).await.unwrap_err();
        assert_eq!(failure.status(), Status::Failed);
        assert_says(failure, "device is unsupported on");
    }
}

#[tokio::test]
async fn a_page_that_the_caller_owns_stays_open_until_the_caller_closes_it() -> Outcome {
    let options = patient(Engine::Chromium);
    let browser = Browser::launch(&options).await?;
    let page = browser.new_page(&options).await?;
    run_e2e([visit(&page, "/"), click(&page, "a")]).await?;
    with_browser(options.clone().browser(&browser), async |_| Ok(())).await?;
    assert_eq!(page.title().await?, "Next");
    let other = page.new_tab().await?;
    page.close().await?;
    assert_eq!(other.title().await.unwrap_err().kind(), ErrorKind::Closed);

    let refused = browser.new_page(&options.clone().trace(Keep::Always)).await.unwrap_err();
    assert_says(refused, "need a case");
    let hasty = browser.new_page(&options.timeout(SHORT)).await?;
    drop(browser);
    assert_says(hasty.text("Absent").click().await.unwrap_err(), "timed out after 500 ms");
    Ok(())
}
