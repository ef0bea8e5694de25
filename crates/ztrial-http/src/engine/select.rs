//! Finds a request's route, and uses up that route's next reply.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use http::Request;

use super::Engine;
use crate::miss::{self, Candidate};
use crate::script::{Matcher, Step};
use crate::{Call, Error, ErrorCode, Reply, Route};

/// The route's index, and the reply.
pub(super) fn select(
    engine: &Engine,
    routes: &[Arc<Route>],
    request: &Request<Bytes>,
) -> Result<(usize, Arc<Reply>), Error> {
    let mut passed_over = Vec::new();
    for (index, route) in routes.iter().enumerate() {
        if !route.is_addressed_by(request.method(), request.uri()) {
            continue;
        }
        let request = &*route.with_parameters(request);
        let is_unmet = |matcher: &&Matcher| !matcher.accepts(request);
        let unmet = shielded(route, || route.matchers.iter().filter(is_unmet).collect())?;
        let candidate = Candidate { index, route, unmet };
        if candidate.unmet.is_empty()
            && let Some(step) = take_step(engine, &candidate, &passed_over, request)?
        {
            shielded(route, || engine.inputs())??;
            return Ok((index, reply_of(step, route, engine, request)?));
        }
        passed_over.push(candidate);
    }
    Err(miss::explain(request, routes, &passed_over))
}

fn take_step<'a>(
    engine: &Engine,
    &Candidate { index, route, .. }: &Candidate<'a>,
    passed_over: &[Candidate<'a>],
    request: &Request<Bytes>,
) -> Result<Option<&'a Step>, Error> {
    let at = engine.now();
    let mut ledger = engine.ledger();
    let Some(step) = route.step(ledger.calls_by_route[index]) else { return Ok(None) };
    if engine.limits().calls.is_some_and(|most| ledger.calls.len() >= most) {
        ledger.record_refusal(index);
        return Err(engine.limits().too_many_calls());
    }
    for spent in passed_over.iter().filter(|earlier| earlier.unmet.is_empty()) {
        if spent.route.is_exceeded_by_a_call_to(route, ledger.calls_by_route[index]) {
            ledger.record_refusal(spent.index);
        }
    }
    ledger.record_call(Call { route: index, method: request.method().clone(), at });
    Ok(Some(step))
}

fn reply_of(
    step: &Step,
    route: &Route,
    engine: &Engine,
    request: &Request<Bytes>,
) -> Result<Arc<Reply>, Error> {
    let reply = match step {
        Step::Fixed(reply) => return Ok(reply.clone()),
        Step::Computed(compute) => shielded(route, || compute(request))?,
    };
    reply.validate(engine.limits(), request.method().as_str()).map_err(|cause| {
        ErrorCode::InvalidScript.because(format!("{route} computed an invalid reply: {cause}"))
    })?;
    Ok(Arc::new(reply))
}

/// Turns a panic in the user's closure into an error, which fails the check on any thread.
fn shielded<T>(route: &Route, call: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let message = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        ErrorCode::InvalidScript.because(format!("a closure of {route} panicked: {message}"))
    })
}
