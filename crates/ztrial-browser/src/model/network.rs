//! Requests, and the replies that a test makes up for them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{ErrorKind, Result};

/// Names and values, in order. A name may come several times.
pub(crate) type Headers = Vec<(String, String)>;

/// A request of a page.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Request {
    pub(crate) method: String,
    pub(crate) url: String,
    pub(crate) headers: Headers,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    /// The method, such as `POST`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The whole URL, without its fragment.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The first header with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// Every header that the browser has told of.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// The body. It lacks the content of files that were uploaded from the disk.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The body, read as JSON.
    ///
    /// # Errors
    /// It is not JSON of that type.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json_of(&self.url, &self.body)
    }

    /// The same request with another method.
    pub fn with_method(self, method: impl Into<String>) -> Self {
        Self { method: method.into(), ..self }
    }

    /// The same request to another URL. The page does not learn of the change.
    pub fn with_url(self, url: impl Into<String>) -> Self {
        Self { url: url.into(), ..self }
    }

    /// The same request with this header in place of any of that name.
    pub fn with_header(self, name: &str, value: impl Into<String>) -> Self {
        let mut request = self.without_header(name);
        request.headers.push((name.into(), value.into()));
        request
    }

    /// The same request with no header of this name.
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self
    }

    /// The same request with another body.
    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }.without_header("content-length")
    }
}

/// A response that a test makes up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Stub {
    /// The status code.
    pub status: u16,
    /// The headers, in order.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Stub {
    /// Status 200, with this body.
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type".into(), content_type.into())];
        Self { status: 200, headers, body: body.into() }
    }

    /// Status 200, with this page.
    pub fn html(html: impl Into<String>) -> Self {
        Self::new("text/html; charset=utf-8", html.into())
    }

    /// Status 200, with this value as JSON.
    ///
    /// # Errors
    /// The value has no JSON form.
    pub fn json(value: impl Serialize) -> Result<Self> {
        let body = serde_json::to_vec(&value);
        Ok(Self::new("application/json", body.map_err(|it| ErrorKind::InvalidInput.because(it))?))
    }

    /// This status, with no body.
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new() }
    }

    /// The same with another status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// The same with one more header.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(crate) fn reason_phrase(&self) -> &'static str {
        let status = http::StatusCode::from_u16(self.status).ok();
        status.and_then(|status| status.canonical_reason()).unwrap_or("Unknown")
    }
}

/// What is to become of a request that a driver holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on as it is.
    Pass,
    /// This one goes in its place.
    Change(Request),
    /// It gets this response, and no server sees it.
    Answer(Stub),
    /// It fails as if the connection had broken.
    Fail,
}

pub(crate) fn header<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, value)| &**value)
}

/// Refuses what a browser would, and a value that would smuggle in another header.
pub(crate) fn validate_headers(headers: &Headers) -> Result {
    let is_valid = |(name, value): &&(String, String)| {
        http::HeaderName::try_from(name).is_ok() && http::HeaderValue::try_from(value).is_ok()
    };
    match headers.iter().find(|header| !is_valid(header)) {
        Some((name, _)) => Err(ErrorKind::InvalidInput
            .because(format!("the header {name:?} has a character that HTTP does not allow"))),
        None => Ok(()),
    }
}

pub(crate) fn json_of<T: DeserializeOwned>(url: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        ErrorKind::Mismatch
            .because(format!("the body for {url} is not the JSON asked for: {error}"))
    })
}
