//! `ztrial fake`, with a real browser as its client.

use std::rc::Rc;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use ztrial_browser::{Options, with_browser};

use crate::fake::Serving;
use crate::project::Project;

const FORM: &str = r#"<link rel="icon" href="data:,">
<form method="post" action="/photos" enctype="multipart/form-data">
  <input name="title" value="Cat"> <input type="file" name="photo"> <button>Send</button>
</form>"#;

/// Every request of it goes to another origin.
const CALLS: &str = "async (api) => {
    const bytes = await (await fetch(`${api}/bytes`)).arrayBuffer();
    const head = await fetch(`${api}/bytes`, { method: 'HEAD' });
    const put = await fetch(`${api}/users/7`, {
        method: 'PUT',
        credentials: 'include',
        headers: { 'x-tenant': 'acme' },
        body: new URLSearchParams({ name: 'Ada L' }),
    });
    const socket = new WebSocket(`${api.replace('http', 'ws')}/feed`);
    socket.onmessage = (message) => socket.send(`got ${message.data}`);
    const closed = await new Promise((resolve) => (socket.onclose = resolve));
    return [[...new Uint8Array(bytes)], head.headers.get('content-length'), put.headers.get('x-id'), closed.code];
}";

fn serve(routes: &Value, bytes: &[u8]) -> (Rc<Project>, Serving) {
    let project = Project::empty().file("routes.json", routes.to_string()).file("cat.png", bytes);
    let project = Rc::new(project);
    let fake = Serving::start_in(&project, "");
    (project, fake)
}

#[tokio::test]
async fn a_page_follows_a_redirect_uploads_fetches_and_talks() {
    let bytes = Vec::from_iter(0..=255_u8);
    let page = |html: &str| json!([{"headers": {"content-type": "text/html"}, "body": html}]);
    let photo =
        json!({"name": "photo", "fileName": "cat.png", "contentType": "image/png", "body": "meow"});
    let site = json!({"defaultLimits": false, "routes": [
        {"path": "/form", "responses": page(FORM)},
        {
            "method": "POST", "path": "/photos",
            "match": {"multipart": [{"name": "title", "body": "Cat"}, photo]},
            "responses": [{"status": 303, "location": "/thanks"}],
        },
        {"path": "/thanks", "responses": page(r#"<link rel="icon" href="data:,"><h1>Thanks</h1>"#)},
    ]});
    let (files, site) = serve(&site, b"meow");
    let talk = json!([{"send": "tea"}, {"expect": "got tea"}, {"close": {"code": 4000}}]);
    let api = json!({"defaultLimits": false, "cors": [site.url], "routes": [
        {"path": "/authorize", "responses": [{"status": 302, "location": format!("{}/form", site.url)}]},
        {"path": "/bytes", "responses": [{"bodyFile": "cat.png"}]},
        {"method": "HEAD", "path": "/bytes", "responses": [{"bodyFile": "cat.png"}]},
        {
            "method": "PUT", "path": "/users/{id}",
            "match": {"headers": {"x-tenant": "acme"}, "form": {"name": "Ada L"}},
            "responses": [{"headers": {"x-id": "7"}}],
        },
        {"path": "/feed", "responses": [{"webSocket": talk}]},
    ]});
    let (_files, api) = serve(&api, &bytes);

    let case = with_browser(Options::new().timeout(Duration::from_secs(180)), async |session| {
        let page = session.page();
        page.goto(&format!("{}/authorize", api.url)).await?;
        page.css("[type=file]").upload([files.path("cat.png")]).await?;
        page.role("button").named("Send").click().await?;
        page.role("heading").expect_text("Thanks").await?;
        let seen: Value = page.evaluate_with(CALLS, &api.url).await?;
        assert_eq!(seen, json!([bytes, "256", "7", 4000]));
        Ok(())
    });
    case.await.unwrap();
    site.stop(Signal::INT).exits(0);
    api.stop(Signal::INT).exits(0).says("OPTIONS /users/7 -> 204");
}
