//! `thirty_cases WORKERS`: opens a form, fills, clicks and checks, 30 times. Prints the seconds.

use std::io::Write;
use std::time::{Duration, Instant};

use axum::response::Html;
use ztrial_browser::{Options, Runner, Session};
use ztrial_schema::BoxError;

const FORM: &str = "<!doctype html><label>Name <input id=who></label>\
    <button onclick=\"out.value = 'Hello ' + who.value\">Greet</button><output id=out></output>";

async fn greets(session: &Session) -> Result<(), BoxError> {
    let page = session.page();
    page.goto("/").await?;
    page.label("Name").fill("Ada").await?;
    page.role("button").named("Greet").click().await?;
    Ok(page.css("output").expect_text("Hello Ada").await?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let workers = std::env::args().nth(1).map_or(Ok(1), |text| text.parse())?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let options = Options::new().base_url(format!("http://{}", listener.local_addr()?));
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(async || Html(FORM))).into_future(),
    );

    let started = Instant::now();
    let options = options.executable("chromium-headless-shell").timeout(Duration::from_secs(30));
    let runner =
        (0..30).fold(Runner::new(options), |runner, n| runner.test(format!("case {n}"), greets));
    let summary = runner.workers(workers).run().await?.into_result()?;
    assert_eq!(summary.counts().passed, 30);
    Ok(writeln!(std::io::stdout(), "{}", started.elapsed().as_secs_f64())?)
}
