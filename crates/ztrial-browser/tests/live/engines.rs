//! One suite, on every engine.

use serde_json::{Value, json};
use ztrial_browser::{Answer, click, run_e2e, visit};

use crate::*;

on_engines! {
    [chromium Chromium, firefox Firefox, webkit WebKit]
    locators_find_what_dom_finds
    a_form_gets_real_input
    navigation_is_followed
    values_cross_as_data
    a_restless_button_is_clicked_once
    the_third_row_of_a_sliding_list_gets_the_click
    a_click_that_would_go_astray_is_held_back
    a_timeout_says_what_it_saw
    dialogs_are_answered
    a_second_tab_stalls_nothing
    the_console_is_kept_or_unsupported
}

async fn locators_find_what_dom_finds(page: &Page) -> Outcome {
    page.set_content(sample::HTML).await?;
    check_sample!(page, .await);
    let several = page.role("listitem").click().await.unwrap_err();
    assert_says(
        several,
        "role(\"listitem\") matches 2 elements; narrow it, or use nth:\n  <li> \"Tea x\"",
    );
    assert_eq!(page.css("li >").count().await.unwrap_err().kind(), ErrorKind::Script);
    assert_says(page.css("h1").fill("x").await.unwrap_err(), "is not a text field");

    page.set_content("<p id=host>Inner</p><script>host.attachShadow({mode: 'open'}).innerHTML = '<button onclick=this.remove()><slot></button>'</script>").await?;
    page.role("button").named("Inner").click().await?;
    Ok(page.role("button").expect_count(0).await?)
}

async fn a_form_gets_real_input(page: &Page) -> Outcome {
    page.set_content(
        "<input id=a value=old><textarea></textarea><div contenteditable>old</div><input type=date>
         <div style=height:3000px></div><label><input type=checkbox hidden>Agree</label>
         <select><option>One<option value=2>Two</select><input type=file hidden><b onmouseenter='this.innerText=`over`'>out</b>
         <script>seen = []; a.oninput = a.onkeydown = (it) => seen.push(it.isTrusted)</script>",
    )
    .await?;
    let (field, text) = (page.css("#a"), "é😀 '\"</script>");
    field.fill(text).await?;
    for key in ["Home", "Shift+ArrowRight", "x", "End", "+", "Backspace", "Z"] {
        field.press(key).await?;
    }
    field.expect_value("x😀 '\"</script>Z").await?;
    field.fill("").await?;
    page.css("b").press("x").await?;
    field.expect_value("").await?;
    assert!(page.evaluate::<bool>("seen.length > 7 && seen.every(Boolean)").await?);
    assert_says(field.press("Entre").await.unwrap_err(), "\"Entre\" is no key");

    for (selector, value) in [("textarea", "two\nlines"), ("[type=date]", "2030-01-02")] {
        page.css(selector).fill(value).await?;
        page.css(selector).expect_value(value).await?;
    }
    page.css("[contenteditable]").fill("new").await?;
    page.css("[contenteditable]").expect_text("new").await?;
    page.label("Agree").check().await?;
    page.label("Agree").check().await?;
    page.label("Agree").expect_checked(true).await?;
    page.label("Agree").uncheck().await?;
    page.role("combobox").select("Two").await?;
    page.role("combobox").expect_value("2").await?;
    page.css("b").hover().await?;
    page.css("b").expect_text("over").await?;
    page.css("[type=file]").upload(["Cargo.toml"]).await?;
    let uploaded: String =
        page.evaluate("document.querySelector('[type=file]').files[0].text()").await?;
    assert_eq!(uploaded, include_str!("../../Cargo.toml"));
    assert!(page.screenshot().await?.starts_with(b"\x89PNG"));
    Ok(())
}

async fn navigation_is_followed(page: &Page) -> Outcome {
    run_e2e([
        visit(page, "/"),
        click(page, "a"),
        page.expect_title("Next"),
        page.expect_url("/next"),
    ])
    .await?;
    page.goto("/next#part").await?;
    page.evaluate::<i32>("window.kept = 1").await?;
    page.reload().await?;
    assert_eq!(page.evaluate::<Option<i32>>("window.kept").await?, None);
    page.goto("/").await?;
    page.role("textbox").fill("a b").await?;
    page.role("textbox").press("Enter").await?;
    page.expect_url(containing("/next?q=a+b")).await?;
    page.goto("/strict").await?;
    page.css("input").fill("under a policy").await?;
    assert_says(click(page, "#absent").await.unwrap_err(), "Element not found: #absent");
    assert_eq!(visit(page, "file:///").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    Ok(())
}

async fn values_cross_as_data(page: &Page) -> Outcome {
    let value = json!({"__proto__": [1, "');alert(1)//\u{2028}"]});
    assert_eq!(page.evaluate_with::<Value>("async (it) => it // same", &value).await?, value);
    assert_eq!(
        page.evaluate::<String>("'😀'.slice(0, 1) + '\\\\ud83d';").await?,
        "\u{fffd}\\ud83d"
    );
    assert_says(
        page.evaluate::<()>("Promise.reject(new Error('no'))").await.unwrap_err(),
        "threw Error: no",
    );
    for broken in ["1 +* 2", "'text'"] {
        assert_eq!(page.evaluate::<i32>(broken).await.unwrap_err().kind(), ErrorKind::Script);
    }
    assert_eq!(page.evaluate::<[u32; 2]>("[innerWidth, innerHeight]").await?, [1280, 720]);
    Ok(())
}

/// Its button appears late, moves, is covered, and is then replaced.
const RESTLESS: &str = "<div id=box></div><output>0</output><script>{
    const after = (ms) => new Promise((done) => setTimeout(done, ms * (0.5 + Math.random())));
    const render = () => box.innerHTML = '<button onclick=\"document.querySelector(`output`).value++\">Go</button>';
    (async () => {
        await after(100); render();
        await box.animate({translate: ['0 0', '200px 100px']}, {duration: 150, fill: 'forwards'}).finished;
        const cover = document.body.appendChild(document.createElement('p'));
        cover.style = 'position: fixed; inset: 0; margin: 0'; cover.onclick = () => document.title = 'astray';
        await after(100); cover.remove();
        for (let times = 0; times < 5; times++) { await after(30); render() }
        window.calm = document.body.dataset.calm = 'yes';
    })() }</script>";

async fn a_restless_button_is_clicked_once(page: &Page) -> Outcome {
    let button = page.role("button").named("Go");
    page.set_content(RESTLESS).await?;
    button.click().await?;
    page.css("body").expect_attribute("data-calm", "yes").await?;
    assert_eq!((&*page.css("output").read_text().await?, &*page.title().await?), ("1", ""));
    // The locator is older than this button.
    page.evaluate::<String>("box.innerHTML = box.innerHTML").await?;
    button.click().await?;
    assert_eq!(page.css("output").read_text().await?, "2");
    Ok(())
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
async fn a_restless_button_passes_100_runs_with_both_cores_busy() {
    let add = |runner: Runner<'static>, run: u32| {
        runner.test(run.to_string(), async |it| a_restless_button_is_clicked_once(it.page()).await)
    };
    let summary =
        under_load((0..100).fold(Runner::new(patient(Engine::Chromium)), add).run()).await;
    assert_eq!(summary.unwrap().into_result().unwrap().counts().passed, 100);
}

async fn the_third_row_of_a_sliding_list_gets_the_click(page: &Page) -> Outcome {
    page.set_content(
        "<style>@keyframes slide { from { translate: 0 -120px } } ul { animation: slide 600ms linear } li { height: 40px }</style>
         <ul onclick='document.title += event.target.innerText'><li>1<li>2<li>3<li>4<li>5<li>6</ul>",
    )
    .await?;
    page.role("listitem").nth(2).click().await?;
    assert_eq!(page.title().await?, "3");
    Ok(())
}

async fn a_click_that_would_go_astray_is_held_back(page: &Page) -> Outcome {
    // The cover comes with the mouse, after every check, and goes by itself.
    page.set_content(
        "<button id=b onclick='document.title += `b`'>Go</button>
         <p id=cover hidden style='position: fixed; inset: 0; margin: 0' onclick='document.title += `cover`'></p>
         <i onmousedown='document.title += `i`; this.outerHTML = this.outerHTML'>Renews itself</i>
         <script>b.addEventListener('mousemove', () => { cover.hidden = false; setTimeout(() => cover.hidden = true, 300) }, {once: true})</script>",
    )
    .await?;
    page.css("#b").click().await?;
    page.css("i").click().await?;
    assert_eq!(page.title().await?, "bi");
    Ok(())
}

async fn a_timeout_says_what_it_saw(page: &Page) -> Outcome {
    page.set_content(
        "<style>@keyframes pulse { to { scale: 1.5 } } #p { margin: 50px; animation: pulse 1.3s linear infinite }</style>
         <button id=p onclick='document.title = `hit`'>Pulse</button><button id=d disabled>Off</button><button id=h hidden></button>
         <div style='position: relative'><button id=c>Under</button><p id=lid style='position: absolute; inset: 0; margin: 0'>Lid</p></div>
         <div id=boxless style='display: contents'>Failed</div>",
    )
    .await?;
    let steps = [
        (page.css("#p").click(), "waiting to click css(\"#p\"); last seen: it kept moving"),
        (page.css("#d").click(), "it is disabled"),
        (page.css("#c").click(), "it is covered by <p#lid> \"Lid\""),
        (page.css("#h").hover(), "it is hidden"),
        (page.css("#boxless").expect_hidden(), "visible"),
        (
            page.css("#d").expect_text("On"),
            "to have text \"On\"; last seen: its text is \"Off\" (at crates/ztrial-browser/tests/live/engines.rs",
        ),
    ];
    for (step, words) in steps {
        assert_says(step.timeout(GLANCE).await.unwrap_err(), words);
    }
    page.css("#p").click().allow_moving().await?;
    Ok(page.expect_title("hit").await?)
}

async fn dialogs_are_answered(page: &Page) -> Outcome {
    page.set_content(
        "<button onclick='out.value = confirm(`Sure?`)'>Ask</button><output id=out></output>",
    )
    .await?;
    page.role("button").click().await?;
    page.css("output").expect_text("false").await?;
    page.on_dialog(
        |it| if it.message == "Name?" { Answer::Type("Ada".into()) } else { Answer::Accept },
    );
    page.role("button").click().await?;
    page.css("output").expect_text("true").await?;
    assert_eq!(page.evaluate::<String>("prompt('Name?')").await?, "Ada");
    assert_eq!(
        page.dialogs().iter().map(|it| &*it.message).collect::<Vec<_>>(),
        ["Sure?", "Sure?", "Name?"]
    );
    Ok(())
}

async fn a_second_tab_stalls_nothing(page: &Page) -> Outcome {
    page.goto("/").await?;
    page.evaluate::<String>("document.cookie = 'same=context'").await?;
    let other = page.new_tab().await?;
    other.goto("/next").await?;
    page.role("link").click().await?;
    page.expect_title("Next").await?;
    assert_eq!(other.evaluate::<String>("document.cookie").await?, "same=context");
    Ok(())
}

async fn the_console_is_kept_or_unsupported(page: &Page) -> Outcome {
    if page.runtime().starts_with("webkit:") {
        assert_eq!(page.console().unwrap_err().kind(), ErrorKind::Unsupported);
        return Ok(());
    }
    page.set_content("<script>console.warn('low', 3); throw new Error('broken')</script>").await?;
    eventually("the error is reported", || !page.errors().unwrap().is_empty());
    assert_says(&page.errors()?[0], "Error: broken");
    let console: Vec<_> = page.console()?.into_iter().map(|it| (it.level, it.text)).collect();
    assert_eq!(console, [("warn".into(), "low 3".into())]);
    Ok(())
}

#[tokio::test]
async fn cookies_and_storage_never_cross_cases() {
    let case = async |session: &ztrial_browser::Session| {
        session.page().goto("/").await?;
        let script = "() => { const seen = document.cookie + localStorage.length + sessionStorage.length;
                      document.cookie = 'a=1; max-age=999'; localStorage.a = sessionStorage.a = 1; return seen }";
        assert_eq!(session.page().evaluate::<String>(script).await?, "00");
        Ok(())
    };
    for engine in [Engine::Chromium, Engine::Firefox, Engine::WebKit] {
        let _turn = turn(engine).await;
        let runner = Runner::new(shared(engine).await)
            .workers(2)
            .test("a", case)
            .test("b", case)
            .test("c", case);
        assert_eq!(runner.run().await.unwrap().into_result().unwrap().counts().passed, 3);
    }
}
