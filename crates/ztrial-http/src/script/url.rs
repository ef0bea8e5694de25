//! The one spelling of origins and paths, so that comparing text is enough.

use http::Uri;

const MAX_DELEGATED_ORIGINS: usize = 32;

/// `None` for a URI that is only a path.
pub(crate) fn origin_of(uri: &Uri) -> Option<String> {
    let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host()?);
    let mut origin = [scheme, "://", host].concat();
    origin.make_ascii_lowercase();
    match (scheme, uri.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) | (_, None) => Some(origin),
        (_, Some(port)) => Some(format!("{origin}:{port}")),
    }
}

/// The path and the query. An empty query is no query.
pub(crate) fn target_of(uri: &Uri) -> &str {
    match (uri.query(), uri.path_and_query()) {
        (Some(query), Some(both)) if !query.is_empty() => both.as_str(),
        _ => uri.path(),
    }
}

pub(super) fn check_origin(origin: &str) -> Result<(), String> {
    let uri = origin.parse::<Uri>().ok();
    let web = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    match web.as_ref().and_then(origin_of) {
        Some(canonical) if canonical == origin => Ok(()),
        Some(canonical) => Err(format!("write the origin as {canonical:?}")),
        None => Err("an origin looks like \"https://api.example\"".into()),
    }
}

pub(super) fn check_delegated(origins: &[String], own: &str) -> Result<(), String> {
    if origins.len() > MAX_DELEGATED_ORIGINS {
        return Err(format!("it takes at most {MAX_DELEGATED_ORIGINS} origins"));
    }
    if origins.iter().any(|origin| origin == own) {
        return Err(format!("{own} is the fake's own origin"));
    }
    origins.iter().try_for_each(|origin| check_origin(origin))
}

/// Refuses what a client would rewrite before sending, since such a route could never match.
pub(crate) fn check_path(path: &str, query: Option<&str>) -> Result<(), String> {
    if !path.starts_with('/') || path.starts_with("//") {
        return Err("a path starts with one `/`".into());
    }
    let unsent = |text: &str, special: &str| {
        text.chars().find(|&c| !c.is_ascii_graphic() || special.contains(c))
    };
    if let Some(c) = unsent(path, "\"#<>\\`{}").or_else(|| unsent(query?, "\"#<>'")) {
        let encoded: String = c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
        return Err(format!("clients do not send {c:?} in a path; write it as {encoded}"));
    }
    let is_dots = |segment: &str| {
        [".", "..", "%2e", ".%2e", "%2e.", "%2e%2e"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(segment))
    };
    if path.split('/').any(is_dots) {
        return Err("clients resolve `.` and `..` before they send a path".into());
    }
    if query == Some("") {
        return Err("the query is empty; leave out the `?`".into());
    }
    Ok(())
}

/// Browsers drop tabs and read `\` as `/`, so either could turn a path into `//host`.
pub(super) fn is_local(location: &[u8]) -> bool {
    location.starts_with(b"/")
        && !location.starts_with(b"//")
        && !location.iter().any(|byte| matches!(byte, b'\\' | b'\t'))
}
