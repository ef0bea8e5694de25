//! What an action waits for, where the outcome hangs on a race or Playwright's is not steady.

use ztrial_browser::Session;

use crate::*;

on_engines! {
    [chromium Chromium, firefox Firefox, webkit WebKit]
    an_action_waits_for_the_navigation_however_it_starts
    nothing_is_absent_from_the_browsers_error_page
    a_click_survives_the_overlay_that_its_press_opens_from_a_timer
    keys_have_their_codes_and_shift_changes_them
    the_page_answers_each_key_before_the_next
    the_history_goes_both_ways
    a_script_ends_when_its_page_gives_way_to_one_from_the_history
}

const FORM: &str = "<form id=f method=post action=/declined><input></form>";

async fn an_action_waits_for_the_navigation_however_it_starts(page: &Page) -> Outcome {
    let handlers = [
        "f.requestSubmit()",
        "setTimeout(() => f.submit())",
        "requestAnimationFrame(() => location.href = `/declined`)",
    ];
    for handler in handlers {
        open_form(page, handler).await?;
        page.role("button").click().await?;
        assert_eq!(page.css(".error").count().await?, 1, "{handler}");
    }
    open_form(page, "").await?;
    page.css("input").focus().await?;
    page.keyboard().press("Enter").await?;
    assert_eq!(page.css(".error").count().await?, 1, "the page's keyboard");
    open_form(page, "").await?;
    page.evaluate::<()>("f.submit()").await?;
    assert_eq!(page.css(".error").count().await?, 1, "a script");
    Ok(())
}

async fn open_form(page: &Page, handler: &str) -> Outcome {
    page.goto("/next").await?;
    Ok(page.set_content(&format!("{FORM}<button onclick='{handler}'>Send</button>")).await?)
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
async fn no_slow_form_in_80_is_read_too_early_with_both_cores_busy() {
    for engine in [Engine::Chromium, Engine::Firefox, Engine::WebKit] {
        let add = |runner: Runner<'static>, run: u32| {
            runner.test(run.to_string(), async move |session: &Session| {
                let page = session.page();
                open_form(page, "f.requestSubmit()").await?;
                match run % 2 {
                    0 => page.role("button").click().await?,
                    _ => page.css("input").press("Enter").await?,
                }
                assert_eq!(page.css(".error").count().await?, 1);
                Ok(())
            })
        };
        let runner = (0..80).fold(Runner::new(patient(engine)).workers(2), add);
        assert_eq!(
            under_load(runner.run()).await.unwrap().into_result().unwrap().counts().passed,
            80
        );
    }
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
async fn no_button_in_200_is_clicked_as_it_starts_to_slide_with_both_cores_busy() {
    let add = |runner: Runner<'static>, run: u32| {
        runner.test(run.to_string(), async |session: &Session| {
            let page = session.page();
            page.set_content(
                "<button id=b onclick='document.title = this.getAnimations().length'>Go</button>
                 <script>b.animate({ marginLeft: ['600px', '0'] }, 1000)</script>",
            )
            .await?;
            page.role("button").click().await?;
            assert_eq!(page.title().await?, "0");
            Ok(())
        })
    };
    let runner = (0..200).fold(Runner::new(patient(Engine::Chromium)).workers(10), add);
    assert_eq!(under_load(runner.run()).await.unwrap().into_result().unwrap().counts().passed, 200);
}

async fn nothing_is_absent_from_the_browsers_error_page(page: &Page) -> Outcome {
    let broken = site::broken_url();
    page.goto("/next").await?;
    page.set_content(&format!("<a href={broken}>Go</a>")).await?;
    page.role("link").click().await?;
    for step in [page.css(".error").expect_hidden(), page.expect_url(&broken)] {
        assert_says(
            step.timeout(GLANCE).await.unwrap_err(),
            "the browser shows its own error page",
        );
    }
    assert_eq!(page.goto(&broken).await.unwrap_err().kind(), ErrorKind::Navigation);
    page.goto("/").await?;
    Ok(page.css(".error").expect_hidden().await?)
}

async fn a_click_survives_the_overlay_that_its_press_opens_from_a_timer(page: &Page) -> Outcome {
    page.set_content(
        "<button onmousedown='setTimeout(() => lid.hidden = false)' onclick='document.title += `hit`'>Go</button>
         <p id=lid hidden style='position: fixed; inset: 0; margin: 0'></p>",
    )
    .await?;
    let clicked = page.role("button").click().timeout(GLANCE * 3).await;
    // WebKit may lose the click, and the step must then say so.
    assert_eq!(clicked.is_ok(), page.title().await? == "hit");
    assert!(clicked.is_ok() || page.runtime().starts_with("webkit"), "{clicked:?}");
    Ok(())
}

async fn keys_have_their_codes_and_shift_changes_them(page: &Page) -> Outcome {
    page.set_content(
        "<input onkeydown='event.key.length > 1 || seen.push([event.key, event.code, event.keyCode].join(` `))'>
         <script>seen = []</script>",
    )
    .await?;
    for keys in ["Control+/", "Shift+1", "Shift+KeyA", "?"] {
        page.css("input").press(keys).await?;
    }
    let seen: Vec<String> = page.evaluate("seen").await?;
    assert_eq!(seen, ["/ Slash 191", "! Digit1 49", "A KeyA 65", "? Slash 191"]);
    page.css("input").type_text(" ok").await?;
    Ok(page.css("input").expect_value("!A? ok").await?)
}

async fn the_page_answers_each_key_before_the_next(page: &Page) -> Outcome {
    let digit = "<input maxlength=1 oninput='setTimeout(() => this.nextSibling?.focus())'>";
    page.set_content(&digit.repeat(6)).await?;
    page.css("input").first().type_text("314159").await?;
    let code = "[...document.querySelectorAll('input')].map((input) => input.value).join('')";
    assert_eq!(page.evaluate::<String>(code).await?, "314159");
    Ok(())
}

async fn the_history_goes_both_ways(page: &Page) -> Outcome {
    page.goto("/").await?;
    page.role("link").click().await?;
    page.go_back().await?;
    assert_eq!(page.title().await?, "Home");
    page.go_forward().await?;
    assert_eq!(page.title().await?, "Next");
    assert_says(page.go_forward().timeout(GLANCE).await.unwrap_err(), "still at the same entry");
    Ok(())
}

/// Left to itself, WebKit freezes the script with its page, and Firefox runs it again in the next.
async fn a_script_ends_when_its_page_gives_way_to_one_from_the_history(page: &Page) -> Outcome {
    page.goto("/").await?;
    page.role("link").click().await?;
    let endless = page.evaluate::<()>("new Promise(() => history.back())");
    assert_eq!(endless.await.unwrap_err().kind(), ErrorKind::Protocol);
    Ok(page.expect_title("Home").await?)
}

#[tokio::test]
async fn frames_work_in_processes_of_their_own() {
    let options = patient(Engine::Chromium).arg("--site-per-process");
    let case = with_browser(options, async |session| {
        let page = session.page();
        let inner = "<input type=file><label>Card <input></label><p style=height:900px></p>
            <button onclick='fetch(`/echo`).then(() => { throw new Error(`far`) })'>Pay</button>";
        page.route("**/inner", ztrial_browser::Stub::html(inner)).await?;
        page.goto("/next").await?;
        let source = site::other_url("/inner");
        page.set_content(&format!("<p style=height:2000px></p><iframe src={source}></iframe>"))
            .await?;
        let (frame, asked) = (page.css("iframe"), page.wait_for_response("**/echo"));
        frame.label("Card").fill("4242").await?;
        frame.css("[type=file]").upload(["Cargo.toml"]).await?;
        frame.role("button").named("Pay").click().await?;
        assert_says(asked.await?.text().await?, "GET");
        assert_eq!(
            frame.css("[type=file]").evaluate::<String>("(it) => it.files[0].name").await?,
            "Cargo.toml"
        );
        frame.label("Card").expect_value("4242").await?;
        eventually("the error is reported", || page.errors().unwrap().concat().contains("far"));
        Ok(())
    });
    case.await.unwrap();
}

#[tokio::test]
#[ignore = "needs Shoelace; `cargo xtask verify --setup --full` runs it"]
async fn shoelaces_components_are_found_by_their_text() {
    let base = site::serve_files(npm_package("@shoelace-style/shoelace/cdn"));
    for engine in [Engine::Chromium, Engine::Firefox] {
        on_page(engine, async |page| {
            page.route("**/form", ztrial_browser::Stub::html(
                "<link rel=stylesheet href=/themes/light.css><script type=module src=/shoelace.js></script>
                 <sl-input label=Name></sl-input><sl-checkbox>Agree</sl-checkbox>
                 <sl-select label=Size><sl-option value=s>Small</sl-option><sl-option value=l>Large</sl-option></sl-select>
                 <sl-button onclick='done.show()'>Save</sl-button>
                 <sl-dialog id=done label=Done><b>Saved</b> for good</sl-dialog>",
            )).await?;
            page.goto(&format!("{base}/form")).await?;
            page.label("Name").fill("Ada").await?;
            page.text("Agree").click().await?;
            page.role("checkbox").named("Agree").expect_checked(true).await?;
            page.role("combobox").named("Size").click().await?;
            page.text("Large").click().await?;
            page.role("combobox").expect_value("Large").await?;
            page.text("Saved").expect_hidden().await?;
            page.text("Save").click().await?;
            page.text("Saved").expect_visible().await?;
            page.text("Saved for good").expect_visible().await?;
            Ok(page.role("button").named("Close").click().await?)
        })
        .await;
    }
}
