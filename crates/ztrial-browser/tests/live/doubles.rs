//! A remote server, and failures that a real browser cannot be made to show.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::json;

use crate::*;

#[tokio::test]
async fn a_remote_webdriver_server_runs_a_case() {
    let profile = tempfile::tempdir().unwrap();
    let mut server = Command::new("chromedriver")
        .arg("--port=0")
        .env("TMPDIR", profile.path())
        .stdout(Stdio::piped())
        .spawn();
    let server = server.as_mut().expect("`cargo xtask verify --setup` installs chromedriver");
    let port = |line: String| Some(line.split_once("successfully on port ")?.1.replace('.', ""));
    let port = BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .find_map(port)
        .unwrap();
    let args = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
    ];
    let options = patient(Engine::Chromium)
        .remote(format!("http://127.0.0.1:{port}"), json!({"goog:chromeOptions": {"args": args}}));
    let outcome = with_browser(options.clone(), async |it| {
        it.page().goto("/").await?;
        it.page().role("textbox").fill("far").await?;
        it.page().role("link").click().await?;
        Ok(it.page().expect_title("Next").await?)
    });
    let outcome = outcome.await;
    server.kill().unwrap();
    server.wait().unwrap();
    outcome.unwrap();
    assert_eq!(
        with_browser(options, async |_| Ok(())).await.unwrap_err().status(),
        Status::Unavailable
    );
}

#[tokio::test]
async fn an_unknown_webdriver_error_fails_the_case_and_the_session_is_deleted() {
    static DELETED: AtomicUsize = AtomicUsize::new(0);
    let answer = async |method: Method, uri: Uri| {
        DELETED.fetch_add((method == Method::DELETE).into(), Ordering::Relaxed);
        match uri.path() {
            "/session/1/url" => (
                StatusCode::NOT_FOUND,
                Json(json!({"value": {"error": "odd", "message": "new to us"}})),
            ),
            _ => (StatusCode::OK, Json(json!({"value": {"sessionId": "1"}}))),
        }
    };
    let options =
        patient(Engine::Chromium).remote(site::serve(Router::new().fallback(answer)), json!({}));
    let failure =
        with_browser(options, async |it| Ok(it.page().goto("/").await?)).await.unwrap_err();
    assert_says(&failure, "odd: new to us");
    assert_eq!((failure.status(), DELETED.load(Ordering::Relaxed)), (Status::Failed, 1));
}

const ODD_BROWSER: &str = r#"#!/usr/bin/env python3
import json, os
unread = b""
while chunk := os.read(3, 9999):
    *commands, unread = (unread + chunk).split(b"\0")
    for command in commands:
        for message in [{"method": "Future.event", "params": 7},
                        {"method": "Target.attachedToTarget", "params": {"targetInfo": {"type": "hologram \ud83d"}}},
                        {"id": json.loads(command)["id"], "result": {"product": "Odd/1 \ud83d"}}]:
            os.write(4, json.dumps(message).encode() + b"\0")
"#;

#[tokio::test]
async fn unknown_events_cost_no_reply() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("odd");
    std::fs::write(&program, ODD_BROWSER).unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700)).unwrap();
    let browser = Browser::launch(&patient(Engine::Chromium).executable(program)).await.unwrap();
    browser.close().await.unwrap();
    assert_eq!(output("ps", &["-o", "pid=", "-p", &browser.process_id().unwrap().to_string()]), "");
}
