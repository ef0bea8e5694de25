//! Requests for other origins, which go to a transport that the test supplies.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use ztrial_schema::{BoxError, BoxFuture};

use crate::{Error, ErrorCode};

pub(crate) type DelegatedBody = UnsyncBoxBody<Bytes, BoxError>;
type Sent = BoxFuture<Result<Response<DelegatedBody>, BoxError>>;

pub(crate) struct Delegate {
    origins: Vec<String>,
    transport: Box<dyn Fn(Request<Bytes>) -> Sent + Send + Sync>,
}

impl Delegate {
    pub(crate) fn new<F, B, E>(
        origins: Vec<String>,
        transport: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        let transport = move |request| -> Sent {
            let sent = transport(request);
            Box::pin(async {
                let response = sent.await.map_err(Into::into)?;
                Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
            })
        };
        Self { origins, transport: Box::new(transport) }
    }

    pub(crate) fn origins(&self) -> &[String] {
        &self.origins
    }

    pub(super) async fn send(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<DelegatedBody>, Error> {
        let failed = ErrorCode::DelegationFailed;
        let response = (self.transport)(request).await;
        let response =
            response.map_err(|it| failed.because("the transport failed").caused_by(it))?;
        match response.status().as_u16() {
            status @ (301 | 302 | 303 | 307 | 308) => Err(failed.because(format!(
                "the answer was a redirect ({status}), which could lead past the listed origins"
            ))),
            _ => Ok(response),
        }
    }
}
