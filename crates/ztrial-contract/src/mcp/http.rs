//! The Streamable HTTP transport: one POST for each message.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::message::{Incoming, MAX_MESSAGE, Sender};
use super::version::ProtocolVersion;
use crate::document::excerpt;
use crate::error::root_cause;

const SESSION: &str = "mcp-session-id";

type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// Where a server is, and what every request to it has.
#[derive(Clone)]
pub(super) struct Address {
    pub(super) client: Client,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
}

pub(super) struct Http {
    link: Link,
    /// Reads the answer to the latest request.
    reader: Option<AbortOnDropHandle<()>>,
}

/// What the tasks that read answers share with the transport.
#[derive(Clone)]
struct Link {
    address: Address,
    version: Option<ProtocolVersion>,
    session: Arc<OnceLock<HeaderValue>>,
    sender: Sender,
}

/// Where a stream of events that has broken off can be taken up again.
#[derive(Default)]
struct Bookmark {
    last_event: Option<String>,
    pause: Duration,
}

impl Http {
    pub(super) fn new(address: Address, sender: Sender) -> Self {
        Self {
            link: Link { address, version: None, session: Arc::default(), sender },
            reader: None,
        }
    }

    /// Names `version` in each later request.
    pub(super) fn speak(&mut self, version: ProtocolVersion) {
        self.link.version = Some(version);
    }

    /// A request's answer is read in the background. Anything else is only delivered.
    pub(super) async fn send(
        &mut self,
        message: &Value,
        mirrored: Vec<(String, String)>,
    ) -> Result<(), String> {
        let post = self.link.request(Method::POST).header(CONTENT_TYPE, "application/json");
        let post = mirrored.into_iter().fold(post, |post, (name, value)| post.header(name, value));
        let post = post.body(message.to_string());
        if let Some(id) = message.get("id").filter(|_| message.get("method").is_some()) {
            let exchange = self.link.clone().exchange(post, id.clone());
            self.reader = Some(AbortOnDropHandle::new(tokio::spawn(exchange)));
            return Ok(());
        }
        match self.link.deliver(post).await.map_err(|error| root_cause(&error))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }

    pub(super) fn has_a_session(&self) -> bool {
        self.link.session.get().is_some()
    }

    /// Closes the stream of the latest request.
    pub(super) fn hang_up(&mut self) {
        self.reader = None;
    }

    /// Ends the session, if there is one. A server need not allow that.
    pub(super) async fn close(mut self) {
        self.hang_up();
        if self.has_a_session() {
            let _ = self
                .link
                .deliver(self.link.request(Method::DELETE).timeout(Duration::from_secs(1)))
                .await;
        }
    }
}

impl Link {
    fn request(&self, method: Method) -> RequestBuilder {
        let mut headers = self.address.headers.clone();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(version) = self.version {
            headers.insert("mcp-protocol-version", HeaderValue::from_static(version.as_str()));
        }
        if let Some(session) = self.session.get() {
            headers.insert(SESSION, session.clone());
        }
        self.address.client.request(method, self.address.url.clone()).headers(headers)
    }

    /// Follows one redirect within the origin, as from `/mcp` to `/mcp/`.
    async fn deliver(&self, request: RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let (client, request) = (&self.address.client, request.build()?);
        let again = request.try_clone();
        let response = client.execute(request).await?;
        let location = response
            .headers()
            .get(LOCATION)
            .filter(|_| matches!(response.status().as_u16(), 307 | 308));
        let moved = location.and_then(|location| response.url().join(location.to_str().ok()?).ok());
        match again.zip(moved.filter(|url| url.origin() == self.address.url.origin())) {
            Some((mut again, url)) => {
                *again.url_mut() = url;
                client.execute(again).await
            }
            None => Ok(response),
        }
    }

    async fn exchange(self, post: RequestBuilder, id: Value) {
        let mut bookmark = Bookmark::default();
        let mut outcome = self.read(post, &id, &mut bookmark).await;
        // Up to 2025-11-25 a server may close a stream early, for the client to come back.
        let can_resume = self.version.is_none_or(|version| !version.is_stateless());
        while outcome.is_err()
            && let Some(last_event) = bookmark.last_event.take().filter(|_| can_resume)
        {
            tokio::time::sleep(bookmark.pause).await;
            let resumption = self.request(Method::GET).header("last-event-id", last_event);
            outcome = self.read(resumption, &id, &mut bookmark).await;
        }
        if let Err(why) = outcome {
            let _ = self.sender.send(Incoming::Ended { request: Some(id), why }).await;
        }
    }

    /// Passes on what one response holds, up to the answer to `id`.
    async fn read(
        &self,
        request: RequestBuilder,
        id: &Value,
        bookmark: &mut Bookmark,
    ) -> Result<(), String> {
        let response = self.deliver(request).await.map_err(|error| match error.is_connect() {
            true => format!(
                "cannot connect to {}: {}",
                self.address.url.authority(),
                root_cause(&error)
            ),
            false => format!("the answer broke off: {}", root_cause(&error)),
        })?;
        let (head, body) = http::Response::from(response).into_parts();
        if let Some(session) =
            head.headers.get(SESSION).filter(|_| head.status.is_success() && self.version.is_none())
        {
            self.session.get_or_init(|| session.clone());
        }
        let chunks = limited(body);
        let content_type =
            head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let is = |media_type| content_type.trim().to_ascii_lowercase().starts_with(media_type);
        if head.status.is_success() && is("text/event-stream") {
            return self.read_events(chunks, id, bookmark).await;
        }
        let bytes = chunks.try_collect::<Vec<_>>().await;
        let bytes = bytes.map_err(|error| format!("the answer broke off: {error}"))?.concat();
        let mut incoming = Incoming::parse(&bytes);
        // A server that cannot read a request does not know its ID.
        if let Incoming::Message(message) = &mut incoming
            && head.status == StatusCode::BAD_REQUEST
            && message["error"].is_object()
        {
            message["id"] = id.clone();
        }
        let is_from_a_guard = matches!(head.status.as_u16(), 401 | 403 | 429);
        if incoming.answers(id) && is("application/json") && !is_from_a_guard {
            return self.sender.send(incoming).await.map_err(|error| error.to_string());
        }
        let body = excerpt(&String::from_utf8_lossy(&bytes), 160);
        Err(format!("it answered {} as {content_type:?}: {body}", head.status))
    }

    async fn read_events(
        &self,
        chunks: Chunks,
        id: &Value,
        bookmark: &mut Bookmark,
    ) -> Result<(), String> {
        let mut events = SseByteStream::new(chunks);
        while let Some(event) = events.next().await {
            let event =
                event.map_err(|error| format!("its stream broke off: {}", root_cause(&error)))?;
            bookmark.last_event = event.id.or(bookmark.last_event.take());
            bookmark.pause = event.retry.map_or(bookmark.pause, Duration::from_millis);
            let is_message = event.event.is_none_or(|kind| kind == "message");
            let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) else {
                continue;
            };
            let incoming = Incoming::parse(data.as_bytes());
            let is_last = incoming.answers(id);
            if self.sender.send(incoming).await.is_err() || is_last {
                return Ok(());
            }
        }
        Err("its stream ended without the answer".into())
    }
}

/// The bytes of a body, with an error once there are too many.
fn limited(body: reqwest::Body) -> Chunks {
    let mut length = 0;
    let counted = body.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(root_cause(&error)))?;
        length += chunk.len();
        if length > MAX_MESSAGE {
            Err(io::Error::other("it has more than 16 MiB"))
        } else {
            Ok(chunk)
        }
    });
    counted.boxed()
}
