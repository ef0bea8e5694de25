//! Speaks HTTP on one connection, and turns the engine's errors into what a client can see.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};

use super::wire::{Metered, Wire, WireBody};
#[cfg(feature = "websocket")]
use crate::engine::Talk;
use crate::engine::{Engine, Transport, answer};
use crate::rehome::Secure;
use crate::{Error, ErrorCode};

const DISCARD_LIMIT: Duration = Duration::from_secs(1);
/// Well past any limit of a fake, so that the fake and not hyper refuses a request.
const HTTP2_HEADER_BYTES: u32 = 1 << 20;

/// `secure` is given for a connection under TLS.
pub(super) async fn serve<S>(engine: Arc<Engine>, stream: S, secure: Option<Secure>)
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let wire = Arc::new(Wire::default());
    let service = service_fn(|mut request: Request<Incoming>| {
        if let Some(secure) = secure.clone() {
            request.extensions_mut().insert(secure);
        }
        respond(engine.clone(), wire.clone(), request)
    });
    let mut builder = Builder::new(engine.tasks.clone());
    builder.http2().max_header_list_size(HTTP2_HEADER_BYTES).max_concurrent_streams(None);
    let stream = TokioIo::new(Metered::new(stream, &wire));
    let connection = builder.serve_connection_with_upgrades(stream, service);
    let ended =
        tokio::select!(biased; ended = connection => ended, () = wire.severed.notified() => Ok(()));
    if let Err(error) = ended
        && error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse)
    {
        let detail = format!("a request came that cannot be read: {error}");
        engine.ledger().record_fault(&ErrorCode::UnhandledRequest.because(detail));
    }
    let upgraded = crate::lock(&wire.upgraded).take();
    if let Some(conversation) = upgraded {
        conversation.await;
    }
}

/// An error makes hyper drop the connection, or reset the stream under HTTP/2.
async fn respond(
    engine: Arc<Engine>,
    wire: Arc<Wire>,
    request: Request<Incoming>,
) -> Result<Response<Either<WireBody, Full<Bytes>>>, Error> {
    let (mut parts, mut body) = request.into_parts();
    let is_head = parts.method == Method::HEAD;
    // Taken out in any case, since closures and captured requests must not hold the connection.
    #[cfg_attr(not(feature = "websocket"), expect(unused_variables))]
    let upgrade = parts.extensions.remove::<hyper::upgrade::OnUpgrade>();
    let request = Request::from_parts(parts, &mut body);
    let error = match answer(engine, request, Transport::Loopback).await {
        Ok(response) => {
            #[cfg(feature = "websocket")]
            if let Some((upgrade, talk)) =
                upgrade.zip(response.extensions().get::<Arc<Talk>>().cloned())
            {
                let conversation = async move { super::websocket::converse(upgrade, &talk).await };
                *crate::lock(&wire.upgraded) = Some(Box::pin(conversation));
            }
            return Ok(response.map(|body| Either::Left(WireBody::new(body, wire))));
        }
        Err(error) => error,
    };
    let (status, text) = match error.code() {
        ErrorCode::ScriptedNetworkFailure => {
            wire.severed.notify_one();
            return pending().await;
        }
        ErrorCode::RequestTimeout | ErrorCode::FixtureClosed | ErrorCode::ClientDisconnected => {
            return Err(error);
        }
        ErrorCode::RequestBodyLimit => {
            (StatusCode::PAYLOAD_TOO_LARGE, "HTTP fake request rejected")
        }
        ErrorCode::RequestHeaderLimit => {
            (StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "HTTP fake request rejected")
        }
        ErrorCode::RecordingFailed => (StatusCode::BAD_GATEWAY, "HTTP fake request failed"),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "HTTP fake request failed"),
    };
    // A client that is still sending would see a reset, and never this response.
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = tokio::time::timeout(DISCARD_LIMIT, discard).await;

    // Under HTTP/2, hyper would send a body for `HEAD`.
    let text = if is_head { "" } else { text };
    let mut response = Response::new(Either::Right(Full::from(text)));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert("x-ztrial-error", HeaderValue::from_static(error.code().as_str()));
    Ok(response)
}
