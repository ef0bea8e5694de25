//! Explains why no route took a request.

mod diff;
mod secrets;

use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use http::Request;

use self::secrets::Secrets;
pub(crate) use self::secrets::{is_credential, mask_target, shown_target};
use crate::script::{Matcher, query_pairs};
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
    let nearest = match candidates.iter().min_by_key(|candidate| candidate.unmet.len()) {
        Some(candidate) => Some((candidate.route, candidate.unmet.clone())),
        None => nearest_by_address(request, routes),
    };
    let Some((route, unmet)) = nearest else {
        return ErrorCode::UnhandledRequest.because(text + "\n  the fake has no routes");
    };
    let _ = write!(text, "\n  closest: {route}");
    let secrets = Secrets::of(request.headers(), &route.matchers);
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
        let path_differs = route.path.split('?').next() != Some(request.uri().path());
        let distance = strsim::levenshtein(&start(&route.path), &start(route.compared(request)));
        (path_differs, distance, route.method != request.method().as_str())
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
    if route.method != request.method().as_str() {
        found.push(format!("method: wanted {}, got {}", route.method, request.method()));
    }
    if route.path != route.compared(request) {
        let [wanted, got] =
            [&route.path, route.compared(request)].map(|it| mask_target(&secrets.scrub(it)));
        found.push(match wanted == got {
            true => "path: a part that is not shown differs".into(),
            false => format!("path: wanted {wanted}, got {got}"),
        });
    }
    found.extend(unmet.iter().map(|matcher| difference(matcher, request, secrets)));
    if found.is_empty() {
        found.push(format!(
            "it has no reply left after {}; add one, or `Route::repeat` (\"repeat\" in a file)",
            route.steps.len()
        ));
    }
    found
}

fn difference(matcher: &Matcher, request: &Request<Bytes>, secrets: &Secrets) -> String {
    let text = |bytes: &[u8]| secrets.scrub(&String::from_utf8_lossy(bytes));
    let parameter = |name: &str, wanted: Vec<&[u8]>| {
        let pairs = query_pairs(request);
        let got = values_of(name, &pairs);
        (got != wanted).then(|| named_values("query", name, &wanted, &got, secrets))
    };
    match matcher {
        Matcher::Header(name, wanted) => {
            let got: Vec<_> =
                request.headers().get_all(name).iter().map(|it| it.as_bytes()).collect();
            named_values("header", name.as_str(), &[wanted], &got, secrets)
        }
        Matcher::QueryIncludes(name, value) => {
            parameter(name, vec![value.as_bytes()]).unwrap_or_default()
        }
        Matcher::Query(wanted) => {
            let got = query_pairs(request);
            let mut names: Vec<&String> = wanted.iter().chain(&got).map(|pair| &pair.0).collect();
            names.sort();
            names.dedup();
            let lines =
                names.into_iter().filter_map(|name| parameter(name, values_of(name, wanted)));
            lines.take(8).collect::<Vec<_>>().join("\n")
        }
        Matcher::Body(wanted) => {
            format!("body: {}", diff::texts(&text(wanted), &text(request.body())))
        }
        Matcher::BodyIncludes(wanted) => {
            let [wanted, got] =
                [wanted.as_bytes(), request.body()].map(|it| diff::quote(&text(it)));
            format!("body: wanted it to include {wanted}, got {got}")
        }
        Matcher::Json(wanted) | Matcher::JsonIncludes(wanted) => {
            match matcher.comparable_json(wanted, request.body()) {
                Ok(got) => {
                    let [wanted, got] = [wanted.clone(), got].map(|mut value| {
                        value.sort_all_objects();
                        secrets.scrub(&format!("{value:#}"))
                    });
                    format!("JSON body: {}", diff::texts(&wanted, &got))
                }
                Err(error) => {
                    format!("body: not JSON ({error}): {}", diff::quote(&text(request.body())))
                }
            }
        }
        Matcher::Custom(description, _) => format!("not true: {description}"),
    }
}

fn values_of<'a>(name: &str, pairs: &'a [(String, String)]) -> Vec<&'a [u8]> {
    pairs.iter().filter(|pair| pair.0 == name).map(|pair| pair.1.as_bytes()).collect()
}

fn named_values(
    kind: &str,
    name: &str,
    wanted: &[&[u8]],
    got: &[&[u8]],
    secrets: &Secrets,
) -> String {
    let list = |values: &[&[u8]], hidden: &str| match values {
        [] => "none".into(),
        _ if is_credential(name) => hidden.into(),
        _ => {
            let quote =
                |value: &&[u8]| diff::quote(&secrets.scrub(&String::from_utf8_lossy(value)));
            values.iter().take(8).map(quote).collect::<Vec<_>>().join(" and ")
        }
    };
    let (wanted, got) = (list(wanted, "a credential"), list(got, "another value"));
    format!("{kind} {}: wanted {wanted}, got {got}", secrets.scrub(name).escape_debug())
}
