//! The way of a request, up to the head of its response.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use bytes::{BufMut, Bytes, BytesMut};
use http::request::Parts;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use ztrial_schema::BoxError;

use super::head::Rules;
use super::select::select;
use super::{Engine, Operation, Transport};
use crate::body::Source;
use crate::miss::{is_credential, shown_target};
use crate::rehome::{Rehoming, origin_as_addressed};
use crate::script::{Failure, Limits, RouteTable, cors, origin_of};
use crate::{Body, Error, ErrorCode, Reply};

pub(crate) async fn answer<B>(
    engine: Arc<Engine>,
    request: Request<B>,
    transport: Transport,
) -> Result<Response<Body>, Error>
where
    B: http_body::Body<Error: Into<BoxError>>,
{
    let (parts, body) = request.into_parts();
    let rules = Rules::of(&parts, &engine.settings.cors);
    let mut operation = Operation::new(engine, &parts, transport);
    match respond(&mut operation, parts, body).await {
        Ok(response) => {
            if let Some(exchange) = &mut operation.exchange {
                exchange.status = Some(response.status());
            }
            Ok(rules.apply(response).map(|source| Body::new(operation, source)))
        }
        Err(error) => {
            operation.end(Some(&error));
            Err(error)
        }
    }
}

async fn respond<B>(
    operation: &mut Operation,
    parts: Parts,
    body: B,
) -> Result<Response<Source>, Error>
where
    B: http_body::Body<Error: Into<BoxError>>,
{
    let (engine, transport) = (operation.engine.clone(), operation.transport);
    let origin = (transport == Transport::InProcess).then(|| origin_of(&parts.uri)).flatten();
    let foreign = origin.filter(|it| it != engine.settings.origin());
    let delegate = foreign.map(|origin| {
        let delegate = engine.settings.delegate.as_ref();
        let allowed = delegate.filter(|delegate| delegate.origins().contains(&origin));
        allowed.ok_or_else(|| foreign_origin(&engine, &parts, &origin))
    });
    operation.is_unrouted = !matches!(delegate, Some(Ok(_)));
    operation.admit()?;
    if transport == Transport::Loopback {
        check_headers(&parts.headers, engine.limits())?;
    }
    let delegate = delegate.transpose()?;

    let body = operation.guard(read_body(body, engine.limits(), transport)).await?;
    let request = Request::from_parts(parts, body);
    if let Some(delegate) = delegate {
        return Ok(operation.guard(delegate.send(request)).await?.map(Source::delegated));
    }

    let routes = capture(&engine, &request);
    if let Some(response) = answer_preflight(&engine, &routes, &request) {
        return Ok(response);
    }
    #[cfg(feature = "record")]
    if let Some(recorder) = &engine.recorder {
        operation.is_unrouted = false;
        let own_origin = own_origin(operation, &request);
        return operation.guard(recorder.forward(request, own_origin)).await;
    }
    follow_script(operation, routes, request).await
}

async fn follow_script(
    operation: &mut Operation,
    routes: Arc<RouteTable>,
    mut request: Request<Bytes>,
) -> Result<Response<Source>, Error> {
    let engine = operation.engine.clone();
    let recorded_from = engine.settings.recorded_from.clone();
    let rehoming =
        recorded_from.map(|real| Rehoming { real, fake: own_origin(operation, &request) });
    if let Some(rehoming) = &rehoming {
        rehoming.request(&mut request);
    }
    // A closure that blocks must not stop the thread that every fake shares.
    let (route, mut reply) = if operation.transport == Transport::Loopback && routes.has_closures()
    {
        select_aside(operation, routes.clone(), request.clone()).await?
    } else {
        select(&engine, &routes, &request)?
    };
    operation.is_unrouted = false;
    if let Some(exchange) = &mut operation.exchange {
        exchange.route = Some(route);
    }
    if let Some(rehoming) = rehoming {
        reply = Arc::new(rehoming.reply(&reply));
    }
    #[cfg(feature = "websocket")]
    if let Some(conversation) = reply.conversation.clone().filter(|_| reply.failure.is_none()) {
        let acceptance = super::talk::accept(&request, &routes[route], operation.transport)?;
        let talk = super::Talk::begin(engine, routes[route].clone(), conversation);
        let mut response = play(operation, reply).await?;
        response.headers_mut().extend(acceptance);
        response.extensions_mut().insert(Arc::new(talk));
        return Ok(response);
    }
    // Its body may be large, and a reply may take long.
    drop(request);
    play(operation, reply).await
}

fn own_origin(operation: &Operation, request: &Request<Bytes>) -> String {
    let addressed =
        origin_as_addressed(request).filter(|_| operation.transport == Transport::Loopback);
    addressed.unwrap_or_else(|| operation.engine.settings.origin().into())
}

fn answer_preflight(
    engine: &Engine,
    routes: &RouteTable,
    request: &Request<Bytes>,
) -> Option<Response<Source>> {
    engine.settings.cors.allowed_origin(request.headers())?;
    let is_scripted =
        || routes.iter().any(|route| route.method == "OPTIONS" && route.has_target(request.uri()));
    if !cors::is_preflight(request) || is_scripted() {
        return None;
    }
    let mut response = Response::new(Source::scripted(Arc::new(Reply::ok())));
    *response.status_mut() = StatusCode::NO_CONTENT;
    *response.headers_mut() = cors::preflight_headers(request.headers());
    Some(response)
}

/// [`select`] on a thread of its own, which goes on if the client leaves.
async fn select_aside(
    operation: &mut Operation,
    routes: Arc<RouteTable>,
    request: Request<Bytes>,
) -> Selected {
    let engine = operation.engine.clone();
    // Its reply may be used up before this hears of it, and the request would then look stray.
    operation.is_unrouted = !engine.ledger().awaits(&operation.method, &operation.uri);
    let task = tokio::task::spawn_blocking(move || Unread {
        selected: Some(select(&engine, &routes, &request)),
        engine,
    });
    let lost = || ErrorCode::InvalidScript.because("a closure failed");
    let finished = async { task.await.map_err(|error| lost().caused_by(error)) };
    let mut unread = operation.guard(finished).await?;
    operation.is_unrouted = true;
    unread.selected.take().unwrap_or_else(|| Err(lost()))
}

type Selected = Result<(usize, Arc<Reply>), Error>;

/// Records a fault that nobody is left to hear of.
struct Unread {
    selected: Option<Selected>,
    engine: Arc<Engine>,
}

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(Err(error)) = &self.selected
            && error.code() != ErrorCode::CallRecordLimit
        {
            self.engine.ledger().record_fault(error);
        }
    }
}

async fn play(operation: &mut Operation, reply: Arc<Reply>) -> Result<Response<Source>, Error> {
    if !reply.delay.is_zero() {
        let sleep = operation.sleep(reply.delay);
        operation.guard(sleep).await?;
        operation.update(|activity| activity.sleeping = false);
    }
    match reply.failure {
        None => Ok(reply.head().map(|()| Source::scripted(reply))),
        Some(Failure::Network) => {
            Err(ErrorCode::ScriptedNetworkFailure.because("the script dropped the connection"))
        }
        Some(Failure::Stall) => poll_fn(|cx| operation.poll_guarded(cx, |it, _| it.stall())).await,
    }
}

/// Keeps the request if the script asks for that, and gives the routes as they now stand.
fn capture(engine: &Engine, request: &Request<Bytes>) -> Arc<RouteTable> {
    let mut ledger = engine.ledger();
    let has_room = engine.limits().calls.is_none_or(|most| ledger.captured.len() < most);
    if engine.settings.capture && has_room {
        let mut kept = request.clone();
        // Extensions can hold the connection, which must not outlive the fake.
        kept.extensions_mut().clear();
        for (name, value) in kept.headers_mut() {
            value.set_sensitive(value.is_sensitive() || is_credential(name.as_str()));
        }
        ledger.captured.push(kept);
    }
    ledger.routes.clone()
}

async fn read_body<B>(body: B, limits: &Limits, transport: Transport) -> Result<Bytes, Error>
where
    B: http_body::Body<Error: Into<BoxError>>,
{
    let mut body = pin!(body);
    let mut whole = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let code = match transport {
            Transport::InProcess => ErrorCode::RequestBodyFailed,
            Transport::Loopback => ErrorCode::ClientDisconnected,
        };
        let frame =
            frame.map_err(|it| code.because("the request's body broke off").caused_by(it))?;
        if let Ok(data) = frame.into_data() {
            if bytes::Buf::remaining(&data) > limits.body_bytes - whole.len() {
                return Err(limits.body_too_large());
            }
            whole.put(data);
        }
    }
    Ok(whole.freeze())
}

fn check_headers(headers: &HeaderMap, limits: &Limits) -> Result<(), Error> {
    let line_bytes = headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    let is_within = headers.len() <= limits.ceilings.request_headers
        && line_bytes.sum::<usize>() <= limits.ceilings.request_header_bytes;
    if is_within { Ok(()) } else { Err(limits.headers_too_large()) }
}

fn foreign_origin(engine: &Engine, request: &Parts, origin: &str) -> Error {
    ErrorCode::UnhandledRequest.because(format!(
        "no route accepted {} {origin}{}\n  the fake's origin is {}; \
         change it with `Script::origin`, or allow another with `Script::delegate`",
        request.method,
        shown_target(&request.uri, &request.headers),
        engine.settings.origin(),
    ))
}
