//! Tells which requests a route or a wait is for.

use std::fmt::Write;

use crate::error::{Error, ErrorKind, Result};
use crate::text::{Text, matching};

const ANY_ORIGIN: &str = "[^:/]+://[^/]*";

#[derive(Clone)]
pub(crate) struct RequestPattern {
    /// As the user wrote it.
    pub(crate) given: Text,
    method: Option<String>,
    url: Text,
}

impl RequestPattern {
    /// A whole text is a glob, with an optional method before it. One that starts with `/` is for
    /// `base_url`, or for any origin if that is empty.
    pub(crate) fn new(given: Text, base_url: &str) -> Result<Self> {
        let Some(whole) = given.whole() else {
            given.validate()?;
            return Ok(Self { url: given.clone(), method: None, given });
        };
        let is_method = |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase());
        let (method, glob) = match whole.trim().split_once(' ') {
            Some((word, rest)) if is_method(word) => (Some(word.to_owned()), rest.trim_start()),
            _ => (None, whole.trim()),
        };
        let start = match glob.starts_with('/') {
            true if base_url.is_empty() => ANY_ORIGIN.into(),
            true => escaped(base_url),
            false if glob.starts_with("**") || glob.contains(':') => String::new(),
            false => return Err(misfit(glob, "must start with `/`, `**` or a scheme")),
        };
        // A browser ends a bare origin with a slash.
        let is_origin = glob.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
        let end = if is_origin { "/?" } else { "" };
        let url = given.replaced_by(matching(format!("^{start}{}{end}$", translated(glob)?)));
        Ok(Self { given, method, url })
    }

    /// For a glob, a URL's query counts only if the glob has one.
    pub(crate) fn fits(&self, method: &str, url: &str) -> bool {
        let ignores_query = self.given.whole().is_some_and(|glob| !glob.contains('?'));
        let url = url.split_once('?').filter(|_| ignores_query).map_or(url, |(start, _)| start);
        self.method.as_deref().is_none_or(|wanted| wanted == method) && self.url.fits(url)
    }
}

/// The regular expression for a glob.
fn translated(glob: &str) -> Result<String> {
    let (mut regex, mut rest, mut is_in_braces) = (String::new(), glob, false);
    while let Some(next) = rest.chars().next() {
        let (length, part) = match next {
            '/' if rest.starts_with("/**/") => (4, "/(?:.*/)?".into()),
            '*' if rest.starts_with("**") => (2, ".*".into()),
            '*' => (1, "[^/]*".into()),
            '{' | '}' if is_in_braces == (next == '{') => {
                return Err(misfit(glob, "has braces that do not pair up"));
            }
            '{' | '}' => {
                is_in_braces = !is_in_braces;
                (1, if is_in_braces { "(?:" } else { ")" }.into())
            }
            ',' if is_in_braces => (1, "|".into()),
            _ => (next.len_utf8(), escaped(&rest[..next.len_utf8()])),
        };
        regex.push_str(&part);
        rest = &rest[length..];
    }
    if is_in_braces { Err(misfit(glob, "has braces that do not pair up")) } else { Ok(regex) }
}

/// Matches `text` as it stands in a URL, where spaces and what is not ASCII are percent-encoded.
fn escaped(text: &str) -> String {
    text.bytes().fold(String::new(), |mut regex, byte| {
        let _ = match byte {
            _ if byte.is_ascii_alphanumeric() => write!(regex, "{}", char::from(byte)),
            _ if byte.is_ascii_graphic() => write!(regex, "\\x{byte:02x}"),
            _ => write!(regex, "%{byte:02X}"),
        };
        regex
    })
}

fn misfit(glob: &str, why: &str) -> Error {
    ErrorKind::InvalidInput.because(format!("the URL pattern {glob:?} {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::containing;

    #[test]
    fn a_pattern_fits_the_requests_that_it_describes() {
        let cases: [(Text, &str, bool); 18] = [
            ("/api/items".into(), "GET http://shop.test/api/items?page=2", true),
            ("/api/items".into(), "GET http://other.test/api/items", false),
            ("/api/items".into(), "GET http://shop.test/api/items/1", false),
            ("/api/items?page=1".into(), "GET http://shop.test/api/items?page=2", false),
            ("/api/*".into(), "GET http://shop.test/api/items", true),
            ("/api/*".into(), "GET http://shop.test/api/items/1", false),
            ("/api/**".into(), "GET http://shop.test/api/items/1", true),
            ("/api/**/1".into(), "GET http://shop.test/api/1", true),
            ("**/*.{png,jpg}".into(), "GET https://cdn.test/a/b.jpg", true),
            ("**/*.{png,jpg}".into(), "GET https://cdn.test/a/bxjpg", false),
            ("**/orders".into(), "GET http://shop.test/login?next=/orders", false),
            ("POST /orders".into(), "POST http://shop.test/orders", true),
            ("POST /orders".into(), "GET http://shop.test/orders", false),
            ("https://pay.test".into(), "GET https://pay.test/", true),
            ("/thé vert".into(), "GET http://shop.test/th%C3%A9%20vert", true),
            (Text::from("/API").ignoring_case(), "GET http://shop.test/api", true),
            (containing("page=2"), "GET http://shop.test/?page=2", true),
            (matching(r"/items/\d+$"), "GET http://shop.test/items/x", false),
        ];
        for (given, request, fits) in cases {
            let (method, url) = request.split_once(' ').unwrap();
            let pattern = RequestPattern::new(given.clone(), "http://shop.test").unwrap();
            assert_eq!(pattern.fits(method, url), fits, "{given} and {request}");
        }
        assert!(RequestPattern::new("/a".into(), "").unwrap().fits("GET", "https://any.test:1/a"));
    }

    #[test]
    fn a_pattern_that_could_fit_nothing_is_refused() {
        for given in ["api/items".into(), "".into(), "/{a".into(), "/a}".into(), matching("(")] {
            let error = RequestPattern::new(given.clone(), "").err();
            assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::InvalidInput), "{given}");
        }
    }
}
