//! Puts the fake's origin in place of a real service's, so that a client which follows a link in a
//! response stays on the fake.

use bytes::Bytes;
use http::Request;
use http::header::{HOST, HeaderMap, HeaderValue};
use http::uri::Authority;
use memchr::memmem;

use crate::Reply;
use crate::text::as_text;

/// Marks a request that came over TLS.
#[derive(Clone)]
pub(crate) struct Secure;

pub(crate) struct Rehoming<'a> {
    pub(crate) from: &'a str,
    pub(crate) to: String,
}

/// The origin under which a client on loopback has reached the fake.
pub(crate) fn origin_as_addressed(request: &Request<Bytes>) -> Option<String> {
    let scheme = if request.extensions().get::<Secure>().is_some() { "https" } else { "http" };
    let from_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
    let authority = request.uri().authority().cloned().or_else(from_header)?;
    Some(format!("{scheme}://{authority}"))
}

impl Rehoming<'_> {
    pub(crate) fn reply(&self, reply: &Reply) -> Reply {
        let mut reply = reply.clone();
        self.headers(&mut reply.headers);
        for chunk in &mut reply.chunks {
            chunk.data = self.body(&chunk.data);
        }
        reply
    }

    pub(crate) fn headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            let replaced = replace(value.as_bytes(), self.from, &self.to);
            if let Some(replaced) = replaced.and_then(|it| HeaderValue::try_from(it).ok()) {
                *value = replaced;
            }
        }
    }

    /// Only text is changed: a binary format may count its bytes.
    pub(crate) fn body(&self, body: &Bytes) -> Bytes {
        if as_text(body).is_none() {
            return body.clone();
        }
        let plain = replace(body, self.from, &self.to).map_or_else(|| body.clone(), Bytes::from);
        // Some encoders of JSON escape each slash.
        let [from, to] = [self.from, &self.to].map(|origin| origin.replace('/', "\\/"));
        replace(&plain, &from, &to).map_or(plain, Bytes::from)
    }
}

/// `None` if there is nothing to replace.
fn replace(text: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in memmem::find_iter(text, from) {
        let end = start + from.len();
        let is_another_origin = match text[end..] {
            [b'.' | b':', next, ..] => next.is_ascii_alphanumeric(),
            [next, ..] => next.is_ascii_alphanumeric() || next == b'-',
            [] => false,
        };
        if !is_another_origin {
            replaced.extend([&text[copied..start], to.as_bytes()].concat());
            copied = end;
        }
    }
    (copied > 0).then(|| [&replaced, &text[copied..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_origin_itself_is_replaced() {
        let rehoming = Rehoming { from: "https://a.test", to: "http://fake".into() };
        let text = r"https://a.test/x https:\/\/a.test\/y https://a.test:8 https://a.test.org https://a.tests https://a.test.";
        let expected = r"http://fake/x http:\/\/fake\/y https://a.test:8 https://a.test.org https://a.tests http://fake.";
        assert_eq!(rehoming.body(&text.into()), expected);
        assert_eq!(rehoming.body(&"\0https://a.test".into()), "\0https://a.test");
    }
}
