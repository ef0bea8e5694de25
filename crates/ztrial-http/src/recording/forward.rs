//! Sends one request on to the recorded origin, and its response back.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Request, Response};
use tokio_util::task::AbortOnDropHandle;
use ztrial_schema::BoxError;

use super::Recorder;
use super::relay::Relay;
use super::tape::{Delivery, Recorded, Unanswered};
use crate::body::Source;
use crate::miss::shown_target;
use crate::rehome::Rehoming;
use crate::script::part::essence;
use crate::script::{forbids_content, target_of};
use crate::{Error, ErrorCode, Reply, io};

/// These concern one connection, by RFC 9110, section 7.6.1, or advertise another way to the origin.
const NOT_PASSED_ON: [&str; 9] = [
    "alt-svc",
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Nothing but the origin is ever reached: no proxy, and no target of a redirect.
pub(super) fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()
}

impl Recorder {
    pub(crate) async fn forward(
        &self,
        mut request: Request<Bytes>,
        own_origin: String,
    ) -> Result<Response<Source>, Error> {
        let rehoming = Rehoming { real: self.origin.clone(), fake: own_origin };
        rehoming.request(&mut request);
        request.extensions_mut().clear();
        let target = self.without_credentials(&shown_target(request.uri(), request.headers()));
        let shown = format!("{} {target}", request.method());

        let mut unanswered = Unanswered { tape: &self.tape, request: Some(request.clone()) };
        let outcome = self.exchange(request, rehoming).await;
        unanswered.request = None;
        outcome.map_err(|error| {
            let causes =
                std::iter::successors(Some(&*error as &dyn std::error::Error), |it| it.source());
            let causes = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
            let detail = format!("cannot record {shown} from {}: {causes}", self.origin);
            ErrorCode::RecordingFailed.because(detail)
        })
    }

    async fn exchange(
        &self,
        request: Request<Bytes>,
        rehoming: Rehoming,
    ) -> Result<Response<Source>, BoxError> {
        let mut upstream = self.send(&request).await?;
        let mut head = Response::new(());
        *head.status_mut() = upstream.status();
        *head.headers_mut() = response_headers(&upstream, request.method());
        let has_body = request.method() != Method::HEAD && !forbids_content(head.status());
        if has_body {
            ensure_readable(head.headers())?;
        }

        let content_type = head.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let is_stream =
            has_body && content_type.is_some_and(|it| essence(it) == "text/event-stream");
        let source = if is_stream {
            // It may never end, so the client gets it as it comes.
            let response = head.clone().map(|()| Vec::new());
            let place =
                self.tape.push(Recorded { request, response, delivery: Delivery::OpenStream });
            let tape = self.tape.clone();
            let rehoming = rehoming.clone();
            Relay { upstream, tape, place, rehoming, unfinished_line: Vec::new() }.into_source()
        } else {
            let mut body = Vec::new();
            while let Some(chunk) = upstream.chunk().await.map_err(reqwest::Error::without_url)? {
                self.tape.make_room(chunk.len()).map_err(|error| error.detail().to_owned())?;
                body.extend_from_slice(&chunk);
            }
            let relayed = has_body.then(|| rehoming.body(&Bytes::copy_from_slice(&body)));
            let response = head.clone().map(|()| body);
            self.tape.push(Recorded { request, response, delivery: Delivery::Whole });
            Source::scripted(Arc::new(relayed.into_iter().fold(Reply::ok(), Reply::body)))
        };
        rehoming.headers(head.headers_mut());
        Ok(head.map(|()| source))
    }

    async fn send(&self, request: &Request<Bytes>) -> Result<reqwest::Response, BoxError> {
        let target = target_of(request.uri());
        // Only a path that starts so is sure to end the origin's name.
        if !target.starts_with('/') || request.method() == Method::CONNECT {
            return Err("the fake is not a proxy".into());
        }
        if request.headers().contains_key(header::SEC_WEBSOCKET_KEY) {
            return Err("WebSockets are not recorded".into());
        }
        ensure_readable(request.headers())?;
        self.tape.make_room(request.body().len()).map_err(|error| error.detail().to_owned())?;

        let mut headers = end_to_end(request.headers());
        headers.remove(header::HOST);
        headers.remove(header::EXPECT);
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let url = format!("{}{target}", self.origin);
        let sending = self.client.request(request.method().clone(), url).headers(headers);
        let sending = sending.body(request.body().clone());
        // The caller may have no runtime, and the connection must outlive any that it has.
        let sent = AbortOnDropHandle::new(io::runtime()?.spawn(async { sending.send().await }));
        Ok(sent.await?.map_err(reqwest::Error::without_url)?)
    }
}

fn ensure_readable(headers: &HeaderMap) -> Result<(), BoxError> {
    match headers.get(header::CONTENT_ENCODING) {
        Some(coding) if coding != "identity" => {
            Err("the body is compressed, so credentials in it could not be masked".into())
        }
        _ => Ok(()),
    }
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let lines = headers.get_all(header::CONNECTION).iter().flat_map(HeaderValue::to_str);
    let named = lines.flat_map(|line| line.split(',')).map(str::trim);
    let mut kept = headers.clone();
    for name in named.chain(NOT_PASSED_ON).flat_map(HeaderName::try_from) {
        kept.remove(name);
    }
    kept
}

fn response_headers(upstream: &reqwest::Response, method: &Method) -> HeaderMap {
    let mut headers = end_to_end(upstream.headers());
    // The fake gives its own, unless no body is there to be measured.
    if method != Method::HEAD || forbids_content(upstream.status()) {
        headers.remove(header::CONTENT_LENGTH);
    }
    // It would hold for every server on this host.
    headers.remove(header::STRICT_TRANSPORT_SECURITY);
    if let header::Entry::Occupied(mut cookies) = headers.entry(header::SET_COOKIE) {
        cookies.iter_mut().for_each(free_from_domain);
    }
    headers
}

/// A client drops a cookie that names another domain than the fake's.
fn free_from_domain(cookie: &mut HeaderValue) {
    let is_domain =
        |attribute: &[u8]| attribute.trim_ascii().to_ascii_lowercase().starts_with(b"domain=");
    let parts = cookie.as_bytes().split(|&byte| byte == b';').enumerate();
    let kept = parts.filter(|&(at, part)| at == 0 || !is_domain(part)).map(|(_, part)| part);
    if let Ok(freed) = HeaderValue::from_bytes(&Vec::from_iter(kept).join(&b';')) {
        *cookie = freed;
    }
}
