//! The routes of one context.

use std::sync::Mutex;

use ztrial_schema::BoxError;

use super::handler::Handler;
use super::pattern::RequestPattern;
use crate::io::lock;
use crate::model::network::{Request, Stub, Verdict, header, validate_headers};
use crate::text::Text;

/// The newest is last, and is asked first.
#[derive(Default)]
pub(crate) struct Routes(Mutex<Vec<(RequestPattern, Handler)>>);

impl Routes {
    pub(crate) fn add(&self, pattern: RequestPattern, handler: Handler) {
        lock(&self.0).push((pattern, handler));
    }

    /// Says whether there was a route with this pattern.
    pub(crate) fn remove(&self, given: &Text) -> bool {
        let removed: Vec<_> =
            lock(&self.0).extract_if(.., |route| route.0.given == *given).collect();
        !removed.is_empty()
    }

    pub(crate) fn clear(&self) {
        // They are dropped without the lock, since dropping a page may come back here.
        let _routes = std::mem::take(&mut *lock(&self.0));
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(crate) async fn decide(&self, request: Request) -> Result<Verdict, BoxError> {
        let Some(handler) = self.take_handler(&request) else { return Ok(Verdict::Pass) };
        let origin = request.header("origin").map(str::to_owned);
        if let Some(method) = preflighted_method(&request) {
            let names = request.header("access-control-request-headers").unwrap_or_default();
            let leave = Stub::empty(204).with_header("access-control-allow-methods", method);
            let leave = leave.with_header("access-control-allow-headers", names);
            return Ok(Verdict::Answer(open_to(origin, leave)));
        }
        Ok(match (handler.decide)(request).await? {
            Verdict::Answer(stub) => {
                validate_headers(&stub.headers)?;
                if !(200..600).contains(&stub.status) {
                    return Err(format!("{} is not a response's status", stub.status).into());
                }
                Verdict::Answer(open_to(origin, stub))
            }
            Verdict::Change(changed) => {
                validate_headers(&changed.headers)?;
                Verdict::Change(changed)
            }
            other => other,
        })
    }

    /// A preflight is for the route of the request that follows it, and does not use that route up.
    fn take_handler(&self, request: &Request) -> Option<Handler> {
        let preflighted = preflighted_method(request);
        let method = preflighted.unwrap_or(&request.method);
        let mut routes = lock(&self.0);
        let (_, handler) = routes.iter_mut().rev().find(|(pattern, handler)| {
            handler.times != Some(0) && pattern.fits(method, &request.url)
        })?;
        if preflighted.is_none() {
            handler.times = handler.times.map(|times| times - 1);
        }
        Some(handler.clone())
    }
}

/// The method that a CORS preflight asks leave for, if `request` is one.
pub(crate) fn preflighted_method(request: &Request) -> Option<&str> {
    request.header("access-control-request-method").filter(|_| request.method == "OPTIONS")
}

/// Lets `origin` read the response, unless that has a rule of its own.
fn open_to(origin: Option<String>, stub: Stub) -> Stub {
    const RULE: &str = "access-control-allow-origin";
    match origin.filter(|_| header(&stub.headers, RULE).is_none()) {
        Some(origin) => {
            stub.with_header(RULE, origin).with_header("access-control-allow-credentials", "true")
        }
        None => stub,
    }
}
