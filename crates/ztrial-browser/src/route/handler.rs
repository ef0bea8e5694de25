//! What a route does with its requests.

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body::Body;
use http_body_util::{BodyExt, Full, Limited};
use tower_service::Service;
use ztrial_schema::{BoxError, BoxFuture};

use crate::io::lock;
use crate::model::network::{Request, Stub, Verdict};

/// A browser is given a response in one message.
const MOST_BODY_BYTES: usize = 64 << 20;

type Decide = dyn Fn(Request) -> BoxFuture<Result<Verdict, BoxError>> + Send + Sync;

/// What [`Page::route`](crate::Page::route) does with a request. A [`Stub`] is one too.
///
/// Closures and services run on the thread that talks to browsers, so they must not block. If one
/// returns an error, the request fails. If it panics, so does the case.
#[derive(Clone)]
#[must_use]
pub struct Handler {
    pub(super) decide: Arc<Decide>,
    /// How many more requests it takes, if not all.
    pub(super) times: Option<u32>,
}

impl Handler {
    /// Fails the request, as a broken connection does.
    pub fn fail() -> Self {
        Self::new(async |_| Ok(Verdict::Fail))
    }

    /// Sends what `change` makes of the request in its place.
    pub fn change(change: impl Fn(Request) -> Request + Send + Sync + 'static) -> Self {
        Self::new(move |request| std::future::ready(Ok(Verdict::Change(change(request)))))
    }

    /// Answers with what `answer` makes of the request, which may take its time.
    pub fn answer<F>(answer: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Stub, BoxError>> + Send + 'static,
    {
        Self::new(move |request| {
            let answered = answer(request);
            async { answered.await.map(Verdict::Answer) }
        })
    }

    /// Has a `tower::Service` answer, such as an axum `Router` or the client of a `ztrial-http`
    /// fake. It gets a path and a `Host` header, as a server does. Its response must end, and be at
    /// most 64 MiB.
    pub fn service<S, B>(service: S) -> Self
    where
        S: Service<http::Request<Full<Bytes>>, Response = http::Response<B>>
            + Clone
            + Send
            + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        // The lock only spares the service from being `Sync`.
        let service = Mutex::new(service);
        Self::answer(move |request| {
            let mut service = lock(&service).clone();
            async move {
                std::future::poll_fn(|task| service.poll_ready(task)).await.map_err(Into::into)?;
                let request = to_http(request)?;
                let response = service.call(request).await.map_err(Into::into)?;
                from_http(response).await
            }
        })
    }

    /// Takes only the first `times` requests. Later ones go to older routes, or to the network.
    pub fn times(self, times: u32) -> Self {
        Self { times: Some(times), ..self }
    }

    fn new<F>(decide: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        Self { decide: Arc::new(move |request| Box::pin(decide(request))), times: None }
    }
}

impl From<Stub> for Handler {
    fn from(stub: Stub) -> Self {
        Self::new(move |_| std::future::ready(Ok(Verdict::Answer(stub.clone()))))
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").field("times", &self.times).finish_non_exhaustive()
    }
}

fn to_http(request: Request) -> Result<http::Request<Full<Bytes>>, BoxError> {
    let uri: http::Uri = request.url.parse()?;
    let host = uri.authority().map(ToString::to_string).unwrap_or_default();
    // The browser does not decompress a response that no server sent.
    let request = request.without_header("accept-encoding").with_header("host", host);
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    let mut built = http::Request::builder().method(&*request.method).uri(path);
    for (name, value) in &request.headers {
        built = built.header(name, value);
    }
    Ok(built.body(request.body.into())?)
}

async fn from_http<B>(response: http::Response<B>) -> Result<Stub, BoxError>
where
    B: Body<Error: Into<BoxError>>,
{
    let (head, body) = response.into_parts();
    let pair = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let body = Limited::new(body, MOST_BODY_BYTES).collect().await?.to_bytes();
    let headers = head.headers.iter().map(pair).collect();
    Ok(Stub { status: head.status.as_u16(), headers, body: body.into() })
}
