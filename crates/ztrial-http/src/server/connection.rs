//! Speaks HTTP on one connection, and turns the engine's errors into what a client can see.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};

use super::wire::{Metered, Wire, WireBody};
use crate::engine::{Engine, Transport, answer};
use crate::{Error, ErrorCode};

const DISCARD_LIMIT: Duration = Duration::from_secs(1);

pub(super) async fn serve<S>(engine: Arc<Engine>, stream: S)
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let wire = Arc::new(Wire::default());
    let service = service_fn(|request| respond(engine.clone(), wire.clone(), request));
    let builder = Builder::new(engine.tasks.clone());
    let connection = builder.serve_connection(TokioIo::new(Metered::new(stream, &wire)), service);
    let ended =
        tokio::select!(biased; ended = connection => ended, () = wire.severed.notified() => Ok(()));
    if let Err(error) = ended
        && error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse)
    {
        let detail = format!("a request came that cannot be read: {error}");
        engine.ledger().record_fault(&ErrorCode::UnhandledRequest.because(detail));
    }
}

/// An error makes hyper drop the connection, or reset the stream under HTTP/2.
async fn respond(
    engine: Arc<Engine>,
    wire: Arc<Wire>,
    request: Request<Incoming>,
) -> Result<Response<Either<WireBody, Full<Bytes>>>, Error> {
    let (parts, mut body) = request.into_parts();
    let error =
        match answer(engine, Request::from_parts(parts, &mut body), Transport::Loopback).await {
            Ok(response) => return Ok(response.map(|body| Either::Left(WireBody::new(body, wire)))),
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
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "HTTP fake request failed"),
    };
    // A client that is still sending would see a reset, and never this response.
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = tokio::time::timeout(DISCARD_LIMIT, discard).await;

    let mut response = Response::new(Either::Right(Full::from(text)));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert("x-ztrial-error", HeaderValue::from_static(error.code().as_str()));
    Ok(response)
}
