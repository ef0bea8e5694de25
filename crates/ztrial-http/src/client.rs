//! The transport in process.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::Empty;
use ztrial_schema::{BoxError, BoxFuture};

use crate::engine::{Engine, Transport, answer};
use crate::{Body, Error, ErrorCode};

/// Sends requests to a fake without a socket. Give it to the code under test as its transport: it
/// is cheap to clone, and is a `tower::Service`. It follows no redirect.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Engine>);

impl Client {
    /// Sends `request`, whose URI is a path or has the fake's origin.
    ///
    /// # Errors
    /// No route takes it, the script fails it, it passes a limit, or the fake closes.
    pub fn fetch<B>(
        &self,
        request: Request<B>,
    ) -> impl Future<Output = Result<Response<Body>, Error>> + use<B>
    where
        B: http_body::Body<Error: Into<BoxError>>,
    {
        answer(self.0.clone(), request, Transport::InProcess)
    }

    /// Sends a `GET` for `uri`.
    ///
    /// # Errors
    /// As [`Client::fetch`], or `uri` is not one.
    pub fn get(&self, uri: &str) -> impl Future<Output = Result<Response<Body>, Error>> + use<> {
        let (client, uri) = (self.clone(), uri.parse::<Uri>());
        async move {
            let mut request = Request::new(Empty::<Bytes>::new());
            *request.uri_mut() = uri.map_err(|error| {
                let error = ErrorCode::UnhandledRequest.because(format!("not a URI: {error}"));
                client.0.ledger().record_fault(&error);
                error
            })?;
            client.fetch(request).await
        }
    }
}

impl<B> tower_service::Service<Request<B>> for Client
where
    B: http_body::Body<Data: Send, Error: Into<BoxError> + Send> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Error;
    type Future = BoxFuture<Result<Response<Body>, Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        Box::pin(self.fetch(request))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.0.settings.origin()).finish()
    }
}
