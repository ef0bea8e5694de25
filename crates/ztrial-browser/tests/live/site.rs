//! The pages that need an origin.

use std::net::TcpListener;
use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;

pub(crate) const APP: &str = "// é😀\nfunction called(a) { return a ? 1 : 2 }\nfunction never() { return 3 }\ncalled(window.twice); window.twice = true";

pub(crate) fn url(path: &str) -> String {
    static BASE: LazyLock<String> = LazyLock::new(|| serve(site()));
    format!("{}{path}", *BASE)
}

/// Returns the base URL.
pub(crate) fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            axum::serve(listener.try_into().map(|it: tokio::net::TcpListener| it).unwrap(), router)
                .await
        })
    });
    base
}

fn site() -> Router {
    let page =
        |html: &'static str| get(move || async move { Html(format!("<!doctype html>{html}")) });
    let frames = || async {
        let other = url("/").replace("127.0.0.1", "localhost");
        Html(format!(
            "<iframe src={other}></iframe><div style=height:9000px></div><iframe loading=lazy src=/never></iframe>\
             <script>onload = () => document.title = 'loaded'</script>"
        ))
    };
    let slow = || async {
        tokio::time::sleep(Duration::from_secs(35)).await;
        Html("<title>at last</title>")
    };
    let strict =
        || async { ([("content-security-policy", "default-src 'none'")], Html("<input>")) };
    Router::new()
        .route(
            "/",
            page(
                "<title>Home</title><form action=/next><input name=q></form><a href=/next>Next</a>",
            ),
        )
        .route("/next", page("<title>Next</title>"))
        .route("/app", page("<script src=/app.js></script><script src=/app.js></script>"))
        .route("/app.js", get(async || ([("content-type", "text/javascript; charset=utf-8")], APP)))
        .route("/popup", page("<script>opener.document.title = confirm('from the popup')</script>"))
        .route("/empty", get(async || StatusCode::NO_CONTENT))
        .route("/never", get(std::future::pending::<()>))
        .route("/slow", get(slow))
        .route("/frames", get(frames))
        .route("/strict", get(strict))
}
