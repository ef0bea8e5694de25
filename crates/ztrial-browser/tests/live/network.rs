//! Routes, and waiting for requests.

use axum::Router;
use axum::extract::Path;
use axum::routing::post;
use serde_json::{Value, json};
use ztrial_browser::{Handler, Stub};

use crate::*;

on_engines! {
    [chromium Chromium, firefox Firefox]
    routes_stub_change_and_fail_requests
    a_tower_service_answers_for_another_site
    requests_and_responses_can_be_waited_for_and_read
    a_step_that_navigates_gives_its_response
    popups_share_routes_and_may_close_themselves
}

/// The response's text, or the name of the error.
async fn fetch(page: &Page, url: &str, init: Value) -> Result<String, ztrial_browser::Error> {
    let script = "([url, init]) => fetch(url, init).then((it) => it.text(), (error) => error.name)";
    page.evaluate_with(script, (url, init)).await
}

async fn routes_stub_change_and_fail_requests(page: &Page) -> Outcome {
    page.goto("/").await?;
    page.route("/items", Stub::json(["tea"])?).await?;
    page.route("/items", Handler::fail().times(1)).await?;
    assert_eq!(fetch(page, "/items?page=1", json!({})).await?, "TypeError");
    assert_eq!(fetch(page, "/items?page=1", json!({})).await?, r#"["tea"]"#);

    let change = |request: ztrial_browser::Request| {
        let body = [request.body(), b" and more"].concat();
        request.with_method("PUT").with_header("X-Test", "1").with_body(body)
    };
    page.route("POST /echo", Handler::change(change)).await?;
    let echo = fetch(page, "/echo", json!({"method": "POST", "body": "é"})).await?;
    let echo: Value = serde_json::from_str(&echo)?;
    assert_eq!([&echo["method"], &echo["test"], &echo["body"]], ["PUT", "1", "é and more"]);

    page.unroute("/items").await?;
    assert_eq!(fetch(page, "/items", json!({})).await?, "");
    assert_says(page.unroute("/items").await.unwrap_err(), "there is no route \"/items\"");
    let smuggling = page.set_headers([("x-test", "1\r\nhost: elsewhere")]).await.unwrap_err();
    assert_eq!(smuggling.kind(), ErrorKind::InvalidInput);
    Ok(())
}

async fn a_tower_service_answers_for_another_site(page: &Page) -> Outcome {
    let charge = async |Path(id): Path<u32>, axum::Json(order): axum::Json<Value>| {
        format!("charged {} for order {id}", order["cents"])
    };
    let provider = Router::new().route("/orders/{id}", post(charge));
    page.route(site::other_url("/orders/*"), Handler::service(provider)).await?;
    page.goto("/").await?;
    // JSON to another site needs a preflight, which the router knows nothing of.
    let init = json!({"method": "POST", "headers": {"content-type": "application/json"}, "body": r#"{"cents":350}"#});
    assert_eq!(fetch(page, &site::other_url("/orders/7"), init).await?, "charged 350 for order 7");

    page.route("/down", Handler::answer(async |_| Err("the till is shut".into()))).await?;
    assert_eq!(fetch(page, "/down", json!({})).await?, "TypeError");
    let miss = page.text("Paid").expect_visible().timeout(SHORT).await.unwrap_err();
    assert_says(miss, "/down: its route: the till is shut");
    Ok(())
}

async fn requests_and_responses_can_be_waited_for_and_read(page: &Page) -> Outcome {
    page.goto("/").await?;
    page.set_headers([("x-test", "extra")]).await?;
    let (request, response) =
        (page.wait_for_request("POST /echo"), page.wait_for_response("POST /echo"));
    fetch(page, "/echo", json!({})).await?;
    fetch(page, "/echo?n=1", json!({"method": "POST", "body": "[1]"})).await?;
    let (request, response) = (request.await?, response.await?);
    assert_eq!((request.url(), request.json::<Vec<u8>>()?), (&*site::url("/echo?n=1"), vec![1]));
    assert_eq!(
        (response.status(), response.header("Content-Type")),
        (200, Some("application/json"))
    );
    assert_eq!(response.json::<Value>().await?["test"], "extra");
    let late = page.wait_for_response("/echo").timeout(SHORT).await.unwrap_err();
    assert_says(late, "one came before this wait was made");
    Ok(())
}

async fn a_step_that_navigates_gives_its_response(page: &Page) -> Outcome {
    let missing = page.goto("/missing").response().await?;
    assert_eq!((missing.status(), &*missing.text().await?), (404, "<h1>No such page</h1>"));
    let moved = page.goto("/moved").response().await?;
    assert_eq!((moved.status(), moved.url()), (200, &*site::url("/next")));
    assert_says(
        page.goto("/next#part").response().await.unwrap_err(),
        "asked no server for a page",
    );
    page.goto("/").await?;
    assert_eq!(page.role("link").click().response().await?.url(), site::url("/next"));
    Ok(())
}

async fn popups_share_routes_and_may_close_themselves(page: &Page) -> Outcome {
    let consent =
        "<button onclick='opener.document.title = `granted`; self.close()'>Allow</button>";
    page.route("/consent", Stub::html(consent)).await?;
    page.goto("/").await?;
    page.set_content("<button onclick='window.open(`/consent`)'>Sign in</button>").await?;
    let popup = page.wait_for_popup();
    page.role("button").click().await?;
    let popup = popup.await?;
    assert_eq!(popup.url().await?, site::url("/consent"));
    popup.role("button").named("Allow").click().await?;
    popup.expect_closed().await?;
    assert_eq!(popup.css("button").expect_hidden().await.unwrap_err().kind(), ErrorKind::Closed);
    Ok(page.expect_title("granted").await?)
}

#[tokio::test]
async fn a_request_goes_to_another_url_or_its_case_fails() {
    let redirected = async |engine| {
        let _turn = turn(engine).await;
        let case = with_browser(shared(engine).await, async |session| {
            let page = session.page();
            page.goto("/").await?;
            page.route("/old", Handler::change(|request| request.with_url(site::url("/next"))))
                .await?;
            Ok(fetch(page, "/old", json!({})).await?)
        });
        case.await
    };
    assert_says(redirected(Engine::Chromium).await.unwrap().into_value(), "<title>Next</title>");
    assert_says(redirected(Engine::Firefox).await.unwrap_err(), "URL is unsupported on firefox");
}

#[tokio::test]
async fn a_handler_that_panics_fails_its_case() {
    let case = with_browser(shared(Engine::Chromium).await, async |session| {
        let page = session.page();
        page.goto("/").await?;
        page.route("/echo", Handler::change(|_| panic!("no such request was expected"))).await?;
        Ok(fetch(page, "/echo", json!({})).await?)
    });
    assert_says(case.await.unwrap_err(), "no such request was expected");
}

#[tokio::test]
async fn webkit_says_what_it_cannot_do() {
    on_page(Engine::WebKit, async |page| {
        page.set_content("<iframe srcdoc='<p>Inside'></iframe>").await?;
        let errors = [
            page.css("iframe").css("p").expect_hidden().await.err(),
            page.route("/a", Handler::fail()).await.err(),
            page.set_offline(true).await.err(),
            page.wait_for_request("/a").await.err(),
            page.wait_for_popup().await.err(),
            page.wait_for_download().await.err(),
            page.goto("/").response().await.err(),
            page.storage_state().await.err(),
        ];
        assert_eq!(errors.map(|error| error.unwrap().kind()), [ErrorKind::Unsupported; 8]);
        Ok(())
    })
    .await;
}
