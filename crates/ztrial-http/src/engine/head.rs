//! What HTTP adds to a response's head, or takes from its body, whatever the script says.

use http::header::{CONTENT_LENGTH, HeaderValue};
use http::request::Parts;
use http::{Method, Response};

use crate::body::Source;
use crate::script::cors::{self, Cors};
use crate::script::forbids_content;

/// What has to be remembered of a request for that.
pub(super) struct Rules {
    is_head: bool,
    allowed_origin: Option<HeaderValue>,
}

impl Rules {
    pub(super) fn of(request: &Parts, cors: &Cors) -> Self {
        let allowed_origin = cors.allowed_origin(&request.headers);
        Self { is_head: request.method == Method::HEAD, allowed_origin }
    }

    pub(super) fn apply(self, response: Response<Source>) -> Response<Option<Source>> {
        let (mut head, source) = response.into_parts();
        let has_content = !forbids_content(head.status);
        // RFC 9110, section 8.6: the length that `GET` would have had, or none.
        if let Some(length) = source.whole_length().filter(|_| self.is_head && has_content) {
            head.headers.entry(CONTENT_LENGTH).or_insert(length.into());
        }
        if let Some(origin) = self.allowed_origin {
            cors::allow(origin, &mut head.headers);
        }
        Response::from_parts(head, (has_content && !self.is_head).then_some(source))
    }
}
