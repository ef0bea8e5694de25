//! Serves each case's page at `/NUMBER/`, and its files beside that.
//!
//! Any request may have the query keys `delay=MS`, `status=CODE`, `redirect=FILE`, `attachment=NAME`
//! and `stall=MS`, which pauses at `<!--stall-->`. The file `echo` tells what was asked. In pages and
//! steps, `{{here}}` is the case's URL, `{{other}}` is the same on another site, and `{{broken}}` is
//! a server that closes every connection.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Method, Response, Uri};
use futures_util::{StreamExt, stream};

use super::corpus::Case;
use crate::site;

pub(super) struct Server {
    pub(super) cases: Vec<Case>,
    base: OnceLock<String>,
    broken: String,
}

impl Server {
    pub(super) fn start(cases: Vec<Case>) -> Arc<Self> {
        let server = Arc::new(Self { cases, base: OnceLock::new(), broken: site::broken_url() });
        let own = Arc::clone(&server);
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let tested = headers.get("x-test").map_or("", |value| value.to_str().unwrap());
            own.answer(&uri, format!("{method} {body} x-test={tested}")).await
        };
        server.base.set(site::serve(Router::new().fallback(answer))).unwrap();
        server
    }

    pub(super) fn fill_in(&self, number: usize, text: &str) -> String {
        let here = format!("{}/{number}/", self.base.get().unwrap());
        let other = here.replace("127.0.0.1", "localhost");
        text.replace("{{here}}", &here)
            .replace("{{other}}", &other)
            .replace("{{broken}}", &self.broken)
    }

    pub(super) fn steps(&self, number: usize) -> Vec<Vec<String>> {
        let fill_in = |step: &Vec<String>| step.iter().map(|it| self.fill_in(number, it)).collect();
        self.cases[number].steps.iter().map(fill_in).collect()
    }

    async fn answer(&self, uri: &Uri, echo: String) -> Response<Body> {
        let pairs = uri.query().unwrap_or_default().split('&');
        let query: HashMap<&str, &str> = pairs.filter_map(|pair| pair.split_once('=')).collect();
        let time = |key| Duration::from_millis(query.get(key).map_or(0, |ms| ms.parse().unwrap()));
        tokio::time::sleep(time("delay")).await;

        let Some((kind, text)) = self.file(uri.path(), echo) else {
            return Response::builder().status(404).body("Not found".into()).unwrap();
        };
        let mut response = Response::builder().header("content-type", kind);
        if let Some(name) = query.get("attachment") {
            response =
                response.header("content-disposition", format!("attachment; filename={name}"));
        }
        if let Some(file) = query.get("redirect") {
            return response.status(303).header("location", *file).body(Body::empty()).unwrap();
        }
        let response = response.status(*query.get("status").unwrap_or(&"200"));
        let Some((start, rest)) = text.split_once("<!--stall-->") else {
            return response.body(text.into()).unwrap();
        };
        let parts = [(Duration::ZERO, start.to_owned()), (time("stall"), rest.to_owned())];
        let send = async |(pause, part)| {
            tokio::time::sleep(pause).await;
            Ok::<String, Infallible>(part)
        };
        response.body(Body::from_stream(stream::iter(parts).then(send))).unwrap()
    }

    /// Its content type and its text.
    fn file(&self, path: &str, echo: String) -> Option<(&'static str, String)> {
        let (number, name) = path[1..].split_once('/')?;
        let number: usize = number.parse().ok()?;
        let case = self.cases.get(number)?;
        let text = match name {
            "echo" => return Some(("text/plain", echo)),
            "" => self.fill_in(number, &case.html),
            _ => self.fill_in(number, case.files.get(name)?),
        };
        Some(match name.rsplit('.').next() {
            Some("js") => ("text/javascript", text),
            Some("json") => ("application/json", text),
            Some("css") => ("text/css", text),
            Some("txt") => ("text/plain", text),
            _ => ("text/html", format!("<!doctype html><meta charset=utf-8>{text}")),
        })
    }
}
