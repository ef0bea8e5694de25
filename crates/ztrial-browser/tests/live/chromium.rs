//! Navigations that hang other drivers.

use ztrial_browser::cdp::browser_protocol::emulation::SetTimezoneOverrideParams;
use ztrial_browser::{Answer, Driver};

use crate::*;

#[tokio::test]
async fn a_stuck_navigation_is_named_and_stalls_no_later_one() {
    on_page(Engine::Chromium, async |page| {
        let stuck = page.goto("/never").timeout(SHORT).await.unwrap_err();
        assert_says(
            stuck,
            &format!("timed out after 500 ms waiting to load {}", site::url("/never")),
        );
        assert_eq!(page.url().await?, "about:blank");
        assert_says(page.goto("/empty").await.unwrap_err(), "net::ERR_ABORTED");
        page.goto("/absent").await?;
        page.goto("/frames").await?;
        assert_eq!(page.title().await?, "loaded");
        Ok(())
    })
    .await;
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
async fn a_page_may_take_longer_than_30_seconds() {
    on_page(Engine::Chromium, async |page| {
        page.goto("/slow").timeout(Duration::from_secs(60)).await?;
        Ok(page.expect_title("at last").await?)
    })
    .await;
}

#[tokio::test]
async fn a_popups_dialog_is_answered_too() {
    on_page(Engine::Chromium, async |page| {
        page.on_dialog(|_| Answer::Accept);
        page.goto("/").await?;
        page.evaluate::<()>("void open('/popup')").await?;
        Ok(page.expect_title("true").await?)
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_driver_is_within_reach_and_a_paused_clock_ends_no_deadline() {
    on_page(Engine::Chromium, async |page| {
        let Driver::Cdp(cdp) = page.driver() else { panic!() };
        cdp.execute(SetTimezoneOverrideParams::new("Asia/Tokyo")).await?;
        assert_eq!(page.evaluate::<i32>("new Date().getTimezoneOffset()").await?, -540);
        Ok(())
    })
    .await;
}
