//! Which other origins' pages may call a fake, by the Fetch standard's CORS protocol.

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Request};

#[derive(Default)]
pub(crate) enum Cors {
    #[default]
    Off,
    AnyOrigin,
    Origins(Vec<String>),
}

pub(crate) fn is_preflight(request: &Request<Bytes>) -> bool {
    request.method() == Method::OPTIONS
        && request.headers().contains_key(header::ORIGIN)
        && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

impl Cors {
    /// The request's `Origin`, if that is allowed.
    pub(crate) fn allowed_origin(&self, request: &HeaderMap) -> Option<HeaderValue> {
        let origin = request.get(header::ORIGIN).filter(|origin| match self {
            Self::Off => false,
            Self::AnyOrigin => true,
            Self::Origins(origins) => origins.iter().any(|allowed| allowed == *origin),
        });
        origin.cloned()
    }
}

/// Allows whatever a preflight asks for. If that is wrong, the request itself is a miss, which
/// explains more than a refusal would.
pub(crate) fn preflight_headers(request: &HeaderMap) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (asked, allowed) in [
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        for value in request.get_all(asked) {
            headers.append(&allowed, value.clone());
        }
    }
    // A browser that outlives this fake must not keep its word.
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from(0));
    headers
}

/// Lets `origin` read the response, its headers too, unless the reply has a rule of its own.
pub(crate) fn allow(origin: HeaderValue, response: &mut HeaderMap) {
    if response.contains_key(header::ACCESS_CONTROL_ALLOW_ORIGIN) {
        return;
    }
    // `*` would not hold for a request with credentials.
    let names: Vec<&str> = response.keys().map(|name| name.as_str()).collect();
    let exposed = HeaderValue::try_from(names.join(", ")).ok().filter(|list| !list.is_empty());
    if let Some(exposed) = exposed {
        response.entry(header::ACCESS_CONTROL_EXPOSE_HEADERS).or_insert(exposed);
    }
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let credentials = response.entry(header::ACCESS_CONTROL_ALLOW_CREDENTIALS);
    credentials.or_insert(HeaderValue::from_static("true"));
    response.append(header::VARY, HeaderValue::from_static("origin"));
}
