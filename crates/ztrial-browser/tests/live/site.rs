//! The pages that need an origin.

use std::net::TcpListener;
use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{Html, Redirect};
use axum::routing::{any, get};

pub(crate) const APP: &str = "// é😀\nfunction called(a) { return a ? 1 : 2 }\nfunction never() { return 3 }\ncalled(window.twice); window.twice = true";

pub(crate) fn url(path: &str) -> String {
    static BASE: LazyLock<String> = LazyLock::new(|| serve(site()));
    format!("{}{path}", *BASE)
}

/// The same page as [`url`] gives, on another site.
pub(crate) fn other_url(path: &str) -> String {
    url(path).replace("127.0.0.1", "localhost")
}

/// That of a server which closes every connection at once.
pub(crate) fn broken_url() -> String {
    static URL: LazyLock<String> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || listener.incoming().for_each(drop));
        url
    });
    URL.clone()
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
        let other = other_url("/");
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
    let declined = || async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Html("<title>Declined</title><p class=error>Declined</p>")
    };
    let echo = |method: Method, headers: HeaderMap, body: String| async move {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        axum::Json(serde_json::json!({
            "method": method.as_str(), "body": body, "test": header("x-test"), "cookie": header("cookie"),
            "language": header("accept-language"), "agent": header("user-agent"),
        }))
    };
    let login =
        ([("set-cookie", "session=s3cret; HttpOnly; SameSite=Lax")], Html("<title>In</title>"));
    let script = |text: &'static str| get(([("content-type", "text/javascript")], text));
    Router::new()
        .route("/declined", any(declined))
        .route("/echo", any(echo))
        .route("/login", get(login))
        .route("/moved", get(Redirect::to("/next")))
        .route("/missing", get((StatusCode::NOT_FOUND, Html("<h1>No such page</h1>"))))
        .route("/broken", page("<script src=/broken.js></script><script src=/missing></script>"))
        .route("/broken.js", script("\nlet = = 1"))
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

/// Returns the base URL.
pub(crate) fn serve_files(directory: std::path::PathBuf) -> String {
    let answer = async move |uri: axum::http::Uri| {
        let kind = match uri.path().rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css",
            Some("js" | "jsx") => "text/javascript",
            _ => "application/octet-stream",
        };
        let file = std::fs::read(directory.join(&uri.path()[1..]));
        file.map(|bytes| ([("content-type", kind)], bytes)).map_err(|_| StatusCode::NOT_FOUND)
    };
    serve(Router::new().fallback(answer))
}
