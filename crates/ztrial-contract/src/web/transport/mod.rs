//! Where requests go. Nothing here follows a redirect, uses a proxy or reads without a bound.

mod head;
mod reply;

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::HOST;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::Full;
use tower_service::Service;
use url::Url;

pub use self::reply::Reply;
pub(super) use self::reply::{Bounds, Silence, Streaming};
use self::reply::{BoxError, broken, read};
use super::headers::Headers;
use crate::document;
use crate::error::{Error, root_cause};
use crate::rows;
use crate::verdict::Proof;

type Exchange = BoxFuture<'static, Result<Reply, Silence>>;

/// The service to sweep: a base URL, or a `tower::Service` in this process.
#[derive(Clone)]
pub struct Target(Transport);

#[derive(Clone)]
enum Transport {
    Network(Url, reqwest::Client),
    InProcess(Arc<dyn Fn(Request<Bytes>, Bounds) -> Exchange + Send + Sync>),
}

impl Target {
    /// A base URL on loopback, such as `http://127.0.0.1:3000/v1`. Any other host is refused.
    pub fn url(base_url: &str) -> Result<Self, Error> {
        let target = Self::remote(base_url)?;
        if target.is_loopback() { Ok(target) } else { Err(Error::NotLoopback(target.origin())) }
    }

    /// A base URL on any host. A sweep sends junk and writes: use it only on a service of your own.
    pub fn remote(base_url: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::Setting(format!("the URL {problem}"));
        let url =
            Url::parse(base_url).map_err(|error| refuse(&format!("is malformed: {error}")))?;
        match url.scheme() {
            "http" => {}
            "https" if cfg!(feature = "tls") => {}
            "https" => return Err(refuse("needs the `tls` feature")),
            _ => return Err(refuse("must start with http:// or https://")),
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("holds credentials; give them as a header"));
        }
        // A new connection for each request, as its `curl` line will have. A kept one that the
        // server closes at the wrong moment would read as a failure.
        let client = reqwest::Client::builder().pool_max_idle_per_host(0);
        #[cfg(feature = "tls")]
        let client = client.tls_built_in_root_certs(url.scheme() == "https");
        let client = client.no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        let client =
            client.map_err(|error| refuse(&format!("gives no client: {}", root_cause(&error))))?;
        Ok(Self(Transport::Network(url, client)))
    }

    /// A service such as an axum `Router`, called without a socket. A panic in it fails the check.
    pub fn service<S, B>(service: S) -> Self
    where
        S: Service<Request<Full<Bytes>>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        Self(Transport::InProcess(Arc::new(move |request, bounds| {
            let mut service = service.clone();
            let exchange = async move {
                std::future::poll_fn(|cx| service.poll_ready(cx)).await.map_err(broken)?;
                let response = service.call(request.map(Full::new)).await.map_err(broken)?;
                read(response, bounds).await
            };
            exchange.boxed()
        })))
    }

    /// What a sweep of this target proves.
    pub fn proof(&self) -> Proof {
        match self.0 {
            Transport::Network(..) => Proof::Network,
            Transport::InProcess(_) => Proof::InProcess,
        }
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> String {
        match &self.0 {
            Transport::Network(url, _) => url.origin().ascii_serialization(),
            Transport::InProcess(_) => "http://localhost".into(),
        }
    }

    /// The text at this very URL, such as an OpenAPI document: at most 64 MiB, within 30 s.
    pub async fn download(&self, headers: &[(&str, &str)]) -> Result<String, Error> {
        let mut given = Headers::default();
        headers.iter().try_for_each(|(name, value)| given.add(name, value))?;
        let mut request = self.request_to_itself(Bytes::new())?;
        *request.headers_mut() = given.all();
        let bounds = Bounds {
            time: Duration::from_secs(30),
            bytes: document::MAX_BYTES,
            streaming: Streaming::Never,
        };
        let reply =
            self.send(request, bounds).await.map_err(|it| Error::Download(it.to_string()))?;
        if reply.status() != StatusCode::OK {
            return Err(Error::Download(format!("the answer is {}", reply.status())));
        }
        String::from_utf8(reply.body().into())
            .map_err(|_| Error::Download("it is not UTF-8".into()))
    }

    /// Its URL, against which a document's references are resolved.
    pub(crate) fn location(&self) -> Url {
        let in_process = || Url::parse("http://localhost/").expect("this URL is well formed");
        self.url_part(Url::clone).unwrap_or_else(in_process)
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn client(&self) -> Option<reqwest::Client> {
        let Transport::Network(_, client) = &self.0 else { return None };
        Some(client.clone())
    }

    /// The same transport for another URL, if that is of the same origin.
    pub(super) fn at(&self, url: &Url) -> Option<Self> {
        let Transport::Network(own, client) = &self.0 else { return None };
        let is_plain = url.username().is_empty() && url.password().is_none();
        (is_plain && own.origin() == url.origin())
            .then(|| Self(Transport::Network(url.clone(), client.clone())))
    }

    pub(super) fn request_to_itself(&self, body: Bytes) -> Result<Request<Bytes>, Error> {
        let uri = self.url_part(|url| &url.as_str()[self.origin().len()..]).unwrap_or("/");
        Request::builder()
            .uri(uri)
            .body(body)
            .map_err(|it| Error::Setting(format!("the URL is malformed: {it}")))
    }

    /// The base URL's path, without a final slash.
    pub(super) fn base_path(&self) -> Result<&str, Error> {
        if self.url_part(Url::query).flatten().is_some() {
            return Err(Error::Setting("a base URL has no query".into()));
        }
        Ok(self.url_part(Url::path).unwrap_or_default().trim_end_matches('/'))
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.host().is_none_or(|host| {
            host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        })
    }

    /// Tells a host that swallows connections from an endpoint that stalls.
    pub(super) async fn reach(&self, time: Duration) -> Result<(), Silence> {
        let Some(address) = self.host().zip(self.url_part(Url::port_or_known_default).flatten())
        else {
            return Ok(());
        };
        match tokio::time::timeout(time, tokio::net::TcpStream::connect(address)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => Err(self.unreachable(&error)),
            Err(elapsed) => Err(self.unreachable(&elapsed)),
        }
    }

    /// The request's URI is a path and a query.
    pub(super) async fn send(
        &self,
        mut request: Request<Bytes>,
        bounds: Bounds,
    ) -> Result<Reply, Silence> {
        let exchange = match &self.0 {
            Transport::InProcess(call) => {
                request.headers_mut().entry(HOST).or_insert(HeaderValue::from_static("localhost"));
                let length = HeaderValue::from(request.body().len());
                if !request.body().is_empty() {
                    request.headers_mut().insert(http::header::CONTENT_LENGTH, length);
                }
                call(request, bounds)
            }
            Transport::Network(_, client) => {
                let (head, body) = request.into_parts();
                let url = format!("{}{}", self.origin(), head.uri);
                let (this, sent) = (
                    self.clone(),
                    client.request(head.method, url).headers(head.headers).body(body).send(),
                );
                Box::pin(async move {
                    match sent.await {
                        Ok(response) => read(Response::from(response), bounds).await,
                        Err(error) if error.is_connect() => Err(this.unreachable(&error)),
                        Err(error) => Err(broken(error)),
                    }
                })
            }
        };
        // As a task, so that a panic stays inside it. The set aborts it when dropped.
        let mut tasks = tokio::task::JoinSet::new();
        tasks.spawn(exchange);
        match tokio::time::timeout(bounds.time, tasks.join_next()).await {
            Ok(Some(Ok(reply))) => reply,
            Ok(Some(Err(error))) if error.is_panic() => Err(Silence::Broken(format!(
                "the service panicked: {}",
                rows::message(&*error.into_panic())
            ))),
            _ => Err(bounds.late()),
        }
    }

    fn url_part<'a, T>(&'a self, part: impl FnOnce(&'a Url) -> T) -> Option<T> {
        match &self.0 {
            Transport::Network(url, _) => Some(part(url)),
            Transport::InProcess(_) => None,
        }
    }

    fn host(&self) -> Option<&str> {
        Some(self.url_part(Url::host_str)??.trim_matches(['[', ']']))
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Silence {
        Silence::Unreachable(format!("cannot connect to {}: {}", self.origin(), root_cause(error)))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.proof()).field(&self.origin()).finish()
    }
}
