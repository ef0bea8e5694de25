//! Turns a call into an HTTP request, with the sweep's headers and the body in its media type.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, ORIGIN};
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use serde_json::Value;

use super::Probe;
use crate::document::text_of;
use crate::web::call::{Call, Payload};
use crate::web::endpoint::{Place, is_mutating};
use crate::web::envelope::{Envelope, FORGED_REQUEST_ID};
use crate::web::media::{Body, FORM, JSON, Syntax, essence};
use crate::web::rule::Role;

impl<'a> Probe<'a> {
    /// `None` if a value cannot stand in a path or a header.
    pub(in crate::web) fn request(&self, call: &Call) -> Option<Request<Bytes>> {
        let (content_type, content) = self.content(call).unzip();
        let uri = self.settings.base_path.clone() + &call.target()?;
        let request = Request::builder().method(&call.method).uri(uri);
        let mut request = request.body(Bytes::from(content.unwrap_or_default())).ok()?;
        *request.headers_mut() = self.headers(call)?;
        if let Some(content_type) = content_type {
            request.headers_mut().insert(CONTENT_TYPE, content_type.try_into().ok()?);
        }
        // Most servers insist on a length for these, and the sweep's `curl` line must say the same.
        if request.body().is_empty() && is_mutating(&call.method) {
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        Some(request)
    }

    /// The `Accept` header that `call` goes with.
    pub(super) fn accepted_types(&self, call: &Call) -> String {
        let by_default = match self.role() {
            // As a browser submits a form.
            Some(Role::FormAction) => "text/html",
            _ => "application/json, application/problem+json, */*;q=0.5",
        };
        let own = call.input(Place::Header, ACCEPT.as_str()).map(text_of);
        let given = self
            .settings
            .headers
            .get(ACCEPT.as_str())
            .filter(|_| self.role() != Some(Role::FormAction));
        own.unwrap_or_else(|| given.unwrap_or(by_default).into())
    }

    /// Of the bodies that the endpoint takes, the one of the user's `Content-Type`, or else the first.
    pub(in crate::web) fn declared_body(&self) -> Option<&'a Body> {
        let (bodies, given) = (&self.endpoint.bodies, self.given_type().map(|it| essence(&it)));
        let exact = bodies.iter().find(|body| Some(&body.media_type) == given.as_ref());
        let alike =
            || bodies.iter().find(|body| Some(body.syntax()) == given.as_deref().map(Syntax::of));
        exact.or_else(alike).or(bodies.first())
    }

    /// The media type of its valid body.
    pub(in crate::web) fn media_type(&self) -> String {
        let declared = self.declared_body().map(|body| body.media_type.as_str());
        let by_default = match self.role() {
            Some(Role::FormAction) => FORM,
            _ => declared.unwrap_or(JSON),
        };
        self.given_type().unwrap_or(by_default.into())
    }

    fn given_type(&self) -> Option<String> {
        let mut of_rule = self.endpoint.rule.headers.iter();
        let of_rule = of_rule.find(|(name, _)| name.eq_ignore_ascii_case(CONTENT_TYPE.as_str()));
        let of_sweep = self.settings.headers.get(CONTENT_TYPE.as_str());
        of_rule.map(|(_, value)| text_of(value)).or(of_sweep.map(String::from))
    }

    /// The content type and the text of the body.
    fn content(&self, call: &Call) -> Option<(String, String)> {
        let own = call.input(Place::Header, CONTENT_TYPE.as_str()).map(text_of);
        Some(match call.body.as_ref()? {
            Payload::Raw { media_type, text } => (media_type.clone(), text.clone()),
            Payload::Json(value) => {
                let given = self.given_type().filter(|given| Syntax::of(given) == Syntax::Json);
                (own.or(given).unwrap_or(JSON.into()), value.to_string())
            }
            Payload::Data(value) => {
                let (usual, plain) = (self.media_type(), Body::new(JSON, Value::Null));
                let body = self.declared_body().unwrap_or(&plain);
                let (content_type, text) = body.encode(&usual, value, &self.settings.schemas);
                // A layer that sets the header wants the same body under another name.
                (own.filter(|own| *own != usual).unwrap_or(content_type), text)
            }
        })
    }

    fn headers(&self, call: &Call) -> Option<HeaderMap> {
        let (settings, mut headers) = (self.settings, HeaderMap::new());
        // A gateway lists the origins that it takes, and its own need not be among them.
        if self.role() != Some(Role::Gateway) {
            headers.insert(ORIGIN, settings.target.origin().try_into().ok()?);
        }
        if settings.envelope == Envelope::ZeruxJs {
            headers.insert("x-request-id", HeaderValue::from_static(FORGED_REQUEST_ID));
        }
        headers.extend(settings.headers.of(call.identity, &settings.csrf_header));
        headers.insert(ACCEPT, self.accepted_types(call).try_into().ok()?);
        for (name, text) in call.headers() {
            headers
                .try_insert(HeaderName::try_from(name).ok()?, text.trim().try_into().ok()?)
                .ok()?;
        }
        if call.cookies().next().is_some() {
            let session = headers.get(COOKIE);
            let given = session.and_then(|it| it.to_str().ok()).map(String::from);
            let all: Vec<_> = given.into_iter().chain(call.cookies()).collect();
            let mut cookies = HeaderValue::try_from(all.join("; ")).ok()?;
            cookies.set_sensitive(session.is_some_and(HeaderValue::is_sensitive));
            headers.insert(COOKIE, cookies);
        }
        Some(headers)
    }
}
