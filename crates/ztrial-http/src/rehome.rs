//! Puts the fake's origin in place of a real service's, so that a client which follows a link in a
//! response stays on the fake.

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST, HeaderMap, HeaderValue};
use http::uri::Authority;
use http::{Request, Uri};
use memchr::memmem;

use crate::Reply;
use crate::script::target_of;
use crate::text::as_text;

/// Marks a request that came over TLS.
#[derive(Clone)]
pub(crate) struct Secure;

#[derive(Clone)]
pub(crate) struct Rehoming {
    pub(crate) real: String,
    pub(crate) fake: String,
}

/// The origin under which a client on loopback has reached the fake.
pub(crate) fn origin_as_addressed(request: &Request<Bytes>) -> Option<String> {
    let scheme = if request.extensions().get::<Secure>().is_some() { "https" } else { "http" };
    let from_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
    let authority = request.uri().authority().cloned().or_else(from_header)?;
    Some(format!("{scheme}://{authority}"))
}

impl Rehoming {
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
            let replaced = self.body(&Bytes::copy_from_slice(value.as_bytes()));
            if let Ok(replaced) = HeaderValue::from_maybe_shared(replaced) {
                *value = replaced;
            }
        }
    }

    pub(crate) fn body(&self, body: &Bytes) -> Bytes {
        replace_in_text(body, &self.real, &self.fake)
    }

    /// The other way round, for a link that the client sends back. The fake's port is in no recording.
    pub(crate) fn request(&self, request: &mut Request<Bytes>) {
        let body = replace_in_text(request.body(), &self.fake, &self.real);
        if body.len() != request.body().len() {
            request.headers_mut().insert(CONTENT_LENGTH, body.len().into());
        }
        *request.body_mut() = body;

        let target = Bytes::copy_from_slice(target_of(request.uri()).as_bytes());
        let replaced = replace_in_text(&target, &self.fake, &self.real);
        if replaced != target
            && let Ok(uri) = Uri::from_maybe_shared(replaced)
        {
            *request.uri_mut() = uri;
        }
    }
}

/// Only text is changed: a binary format may count its bytes.
fn replace_in_text(body: &Bytes, from: &str, to: &str) -> Bytes {
    let spellings: [fn(&str) -> String; 3] = [
        str::to_owned,
        // Some encoders of JSON escape each slash.
        |origin| origin.replace('/', "\\/"),
        |origin| form_urlencoded::byte_serialize(origin.as_bytes()).collect(),
    ];
    let mut body = body.clone();
    if as_text(&body).is_some() {
        for spell in spellings {
            body = replace(&body, &spell(from), &spell(to)).map_or(body, Bytes::from);
        }
    }
    body
}

/// `None` if there is nothing to replace.
fn replace(text: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in memmem::find_iter(text, from) {
        let end = start + from.len();
        let is_another_origin = match text[end..] {
            [b'.' | b':', next, ..] | [b'%', b'3', b'A', next, ..] => next.is_ascii_alphanumeric(),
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
        let rehoming = Rehoming { real: "https://a.test".into(), fake: "http://fake".into() };
        let text = r"https://a.test/x https:\/\/a.test\/y https://a.test:8 https://a.test.org https://a.tests https://a.test.";
        let expected = r"http://fake/x http:\/\/fake\/y https://a.test:8 https://a.test.org https://a.tests http://fake.";
        assert_eq!(rehoming.body(&text.into()), expected);
        assert_eq!(rehoming.body(&"\0https://a.test".into()), "\0https://a.test");
    }
}
