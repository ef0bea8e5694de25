//! Small pages with steps, of which each must pass or fail as it does under Playwright.

mod corpus;
mod server;
mod steps;

use std::process::Stdio;

use serde_json::{Value, json};
use ztrial_browser::Session;

use self::server::Server;
use self::steps::Run;
use crate::*;

#[tokio::test]
async fn every_page_has_its_outcome_on_chromium() {
    // Most of the time goes into waiting for a step to fail, so many workers help on two cores too.
    check(Engine::Chromium, 10).await;
}

#[tokio::test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
async fn every_page_has_its_outcome_on_firefox() {
    check(Engine::Firefox, 3).await;
}

#[test]
#[ignore = "needs Playwright; `cargo xtask verify --setup --full` runs it"]
fn every_page_has_its_outcome_under_playwright() {
    let server = Server::start(corpus::load());
    assert!(server.cases.len() >= 100);
    let expected = |case: &corpus::Case| case.expected(case.playwright.as_ref());
    let describe = |(number, case): (usize, &corpus::Case)| {
        let (url, limits) = (server.fill_in(number, "{{here}}"), case.limits(expected(case)));
        json!({"name": case.name, "url": url, "steps": server.steps(number), "limits": limits})
    };
    let cases: Value = server.cases.iter().enumerate().map(describe).collect();

    // Node looks for packages beside the script.
    let script = npm_package("playwright").with_file_name("../side_by_side.mjs");
    std::fs::write(&script, include_str!("playwright.mjs")).unwrap();
    let mut node = Command::new("node");
    node.arg(script).arg(output("which", &["chromium-headless-shell"]).trim());
    let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    serde_json::to_writer(node.stdin.take().unwrap(), &cases).unwrap();
    let outcomes: Vec<Value> =
        serde_json::from_slice(&node.wait_with_output().unwrap().stdout).unwrap();

    assert_eq!(outcomes.len(), server.cases.len());
    let differs = |(case, outcome): &(&_, &Value)| outcome["failsAt"] != json!(expected(case));
    let wrong = server.cases.iter().zip(&outcomes).filter(differs);
    let wrong: Vec<String> =
        wrong.map(|(case, outcome)| format!("{}: {outcome}", case.name)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

async fn check(engine: Engine, workers: usize) {
    let server = Server::start(corpus::load());
    let mut runner = Runner::new(patient(engine)).workers(workers);
    for (number, case) in server.cases.iter().enumerate() {
        let difference = case.firefox.as_ref().filter(|_| engine == Engine::Firefox);
        let (server, fails_at) = (&server, case.expected(difference));
        let body =
            async move |session: &Session| run(session.page(), server, number, fails_at).await;
        runner = runner.test(&case.name, body);
    }
    let summary = runner.run().await.unwrap();
    let failure =
        |row: &ztrial_schema::TestResult| Some(format!("{}: {}", row.name(), row.error()?));
    let failures: Vec<String> = summary.results().iter().filter_map(failure).collect();
    assert!(summary.counts().is_green(), "{}", failures.join("\n"));
}

async fn run(page: &Page, server: &Server, number: usize, fails_at: Option<usize>) -> Outcome {
    page.goto(&server.fill_in(number, "{{here}}")).await?;
    let mut run = Run { first_page: page.clone(), page: page.clone() };
    let limits = server.cases[number].limits(fails_at);
    for ((step, limit), place) in server.steps(number).iter().zip(limits).zip(1..) {
        let words: Vec<&str> = step.iter().map(String::as_str).collect();
        match (run.step(&words, Duration::from_millis(limit)).await, fails_at == Some(place)) {
            (Ok(()), false) => {}
            (Err(_), true) => return Ok(()),
            (Ok(()), true) => return Err(format!("step {place} passed: {words:?}").into()),
            (Err(error), false) => return Err(format!("step {place} failed: {error}").into()),
        }
    }
    assert_eq!(fails_at, None, "there is no such step");
    Ok(())
}
