//! Explains why no route took a request.

mod diff;
mod difference;
mod secrets;

use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use http::Request;

use self::difference::Comparison;
use self::secrets::Secrets;
#[cfg(feature = "record")]
pub(crate) use self::secrets::hide_parameters;
pub(crate) use self::secrets::{is_credential, mask_target, shown_target};
use crate::script::Matcher;
use crate::script::cors::is_preflight;
use crate::script::fields::is_form;
use crate::{Error, ErrorCode, Route};

/// A route whose method and path fit, and the matchers of it that do not.
pub(crate) struct Candidate<'a> {
    pub(crate) index: usize,
    pub(crate) route: &'a Route,
    pub(crate) unmet: Vec<&'a Matcher>,
}

pub(crate) fn explain(
    request: &Request<Bytes>,
    routes: &[Arc<Route>],
    candidates: &[Candidate<'_>],
) -> Error {
    let target = shown_target(request.uri(), request.headers());
    let mut text = format!("no route accepted {} {target}", request.method());
    if is_preflight(request) {
        text +=
            "\n  it is a CORS preflight; allow its origin with `Script::cors` (\"cors\" in a file)";
    }
    let nearest = match candidates.iter().min_by_key(|candidate| candidate.unmet.len()) {
        Some(candidate) => Some((candidate.route, candidate.unmet.clone())),
        None => nearest_by_address(request, routes),
    };
    let Some((route, unmet)) = nearest else {
        return ErrorCode::UnhandledRequest.because(text + "\n  the fake has no routes");
    };
    let _ = write!(text, "\n  closest: {route}");
    let form = if is_form(request) { request.body() } else { &Bytes::new() };
    let secrets = Secrets::of(request.headers(), &route.matchers).with_fields_of(form);
    for line in differences(request, route, &unmet, &secrets).iter().flat_map(|it| it.lines()) {
        let _ = write!(text, "\n    {line}");
    }
    ErrorCode::UnhandledRequest.because(text)
}

fn nearest_by_address<'a>(
    request: &Request<Bytes>,
    routes: &'a [Arc<Route>],
) -> Option<(&'a Route, Vec<&'a Matcher>)> {
    // The distance costs the product of the lengths, and the start of a path tells enough.
    let start = |text: &str| text.chars().take(200).collect::<String>();
    let route = routes.iter().min_by_key(|route| {
        let path_differs = !route.has_path(request.uri());
        let distance =
            strsim::levenshtein(&start(&route.path), &start(route.compared(request.uri())));
        let distance = if route.has_target(request.uri()) { 0 } else { distance };
        (path_differs, distance, !route.has_method(request.method()))
    })?;
    // A closure is written for its own route's requests, so it sees no others.
    let unmet =
        |matcher: &&Matcher| !matches!(matcher, Matcher::Custom(..)) && !matcher.accepts(request);
    Some((route, route.matchers.iter().filter(unmet).collect()))
}

fn differences(
    request: &Request<Bytes>,
    route: &Route,
    unmet: &[&Matcher],
    secrets: &Secrets,
) -> Vec<String> {
    let mut found = Vec::new();
    if !route.has_method(request.method()) {
        found.push(format!("method: wanted {}, got {}", route.method, request.method()));
    }
    if !route.has_target(request.uri()) {
        let [wanted, got] =
            [&route.path, route.compared(request.uri())].map(|it| mask_target(&secrets.scrub(it)));
        found.push(match wanted == got {
            true => "path: a part that is not shown differs".into(),
            false => format!("path: wanted {wanted}, got {got}"),
        });
    }
    let comparison = Comparison { request, secrets };
    found.extend(unmet.iter().map(|matcher| comparison.difference(matcher)));
    if found.is_empty() {
        found.push(format!(
            "it has no reply left after {}; add one, or `Route::repeat` (\"repeat\" in a file)",
            route.steps.len()
        ));
    }
    found
}

/// How a WebSocket's message, as the body of a request, differs from what was wanted.
#[cfg(feature = "websocket")]
pub(crate) fn of_message(wanted: &Matcher, message: &Request<Bytes>) -> String {
    let secrets = Secrets::default();
    Comparison { request: message, secrets: &secrets }.difference(wanted).replace('\n', "\n  ")
}

#[cfg(feature = "websocket")]
pub(crate) fn quote(message: &[u8]) -> String {
    str::from_utf8(message).map_or_else(|_| diff::quote_bytes(message), diff::quote)
}
