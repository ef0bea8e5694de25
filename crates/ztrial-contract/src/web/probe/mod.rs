//! A layer's one way to the target. The guards on writes, time and size are all here.

mod curl;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ORIGIN};
use http::{HeaderName, HeaderValue, Method, Request};
use serde_json::Value;

use super::endpoint::{JSON, Parameter, Place};
use super::envelope::{FORGED_REQUEST_ID, Meaning};
use super::headers::{Headers, Identity};
use super::schema::{Sampler, Schemas};
use super::target::{Bounds, Silence};
use super::{Call, Endpoint, Envelope, Fixture, Reply, Reset, Target};
use crate::document::excerpt;
use crate::verdict::skip;
use crate::{Proof, Unmet};

/// What all the checks of a sweep share.
pub(super) struct Settings {
    pub(super) target: Target,
    pub(super) base_path: String,
    pub(super) schemas: Schemas,
    pub(super) fixtures: BTreeMap<String, Fixture>,
    pub(super) envelope: Envelope,
    pub(super) headers: Headers,
    pub(super) allow_writes: bool,
    pub(super) require_reached: bool,
    pub(super) timeout: Duration,
    pub(super) max_body: usize,
    pub(super) reset: Option<Reset>,
    pub(super) csrf_header: String,
    pub(super) csrf_status: u16,
    pub(super) max_rate_limit: u32,
    pub(super) seed: u64,
    pub(super) fuzz_cases: usize,
    /// Set once the target cannot be reached, so that no later check waits for it.
    pub(super) outage: OnceLock<String>,
    /// The first endpoint that took a valid, signed-in request for a stranger's.
    pub(super) signed_out_at: OnceLock<String>,
}

/// One endpoint, as a [`Layer`](crate::Layer) sees it.
pub struct Probe<'a> {
    pub(super) settings: &'a Settings,
    pub(super) endpoint: &'a Endpoint,
    /// The requests that this sweep has sent to the endpoint.
    pub(super) sent: &'a AtomicU32,
}

impl<'a> Probe<'a> {
    /// The endpoint.
    pub fn endpoint(&self) -> &'a Endpoint {
        self.endpoint
    }

    /// The fixture of a type.
    pub fn fixture(&self, type_name: &str) -> Option<&'a Fixture> {
        self.settings.fixtures.get(type_name)
    }

    /// A valid, signed-in request: the endpoint's inputs, and samples for what else it requires.
    pub fn sample(&self) -> Call {
        let (endpoint, rule) = (self.endpoint, &self.endpoint.rule);
        let mut call = Call::to(endpoint);
        if let Some(body) = &endpoint.body {
            call.files = self.sampler().file_fields(&body.schema);
        }
        for parameter in self.parameters().filter(|it| it.required) {
            call = call.with(parameter, Some(&self.sampler().sample(&parameter.schema)));
        }
        for (place, given) in
            [(Place::Path, &rule.path), (Place::Query, &rule.query), (Place::Header, &rule.headers)]
        {
            for (name, value) in given {
                let declared =
                    endpoint.parameters.iter().find(|it| (it.place, &it.name) == (place, name));
                call = call.with(
                    declared.unwrap_or(&Parameter::new(name, place, Value::Null)),
                    Some(value),
                );
            }
        }
        match self.body() {
            Some((media_type, body)) => call.encoded(media_type, &body),
            None => call,
        }
    }

    /// Sends a request, and reads the whole answer. If the rate limiter refuses it and the sweep has
    /// a [`Reset`], it resets and tries once more.
    ///
    /// No answer is a failure. A signed-in write that is not allowed is a skip, and is not sent.
    pub async fn send(&self, call: &Call) -> Result<Reply, Unmet> {
        let reply = self.send_once(call).await?;
        if self.meaning(&reply) == Meaning::Limited && self.reset().await? {
            return self.send_once(call).await;
        }
        Ok(reply)
    }

    /// A failure that gives `problem`, the answer and a `curl` line, with credentials masked.
    pub fn fail(&self, problem: &str, call: &Call, reply: &Reply) -> Unmet {
        let body = self.settings.headers.mask(&String::from_utf8_lossy(reply.body()));
        let answer = format!("{} {}", reply.status(), excerpt(&body, 160));
        self.failure(&format!("{problem}\nanswer: {}", answer.trim_end()), call)
    }

    pub(super) async fn send_once(&self, call: &Call) -> Result<Reply, Unmet> {
        let settings = self.settings;
        let is_signed_in = matches!(call.identity, Identity::SignedIn | Identity::Forger)
            && settings.headers.is_signed_in();
        if is_signed_in && !call.method.is_safe() && !settings.allow_writes {
            return skip("a signed-in write needs --allow-writes");
        }
        let Some(request) = self.request(call) else {
            return Err(self.unreached("its inputs make no valid request".into()));
        };
        if let Some(outage) = settings.outage.get() {
            return Err(Unmet::Unavailable(outage.clone()));
        }
        let mut declared = self.endpoint.responses.iter().flat_map(|it| &it.content);
        let allows_events =
            self.endpoint.responses.is_empty() || declared.any(|it| it.0 == "text/event-stream");
        let bounds = Bounds { time: settings.timeout, bytes: settings.max_body, allows_events };
        self.sent.fetch_add(1, Ordering::Relaxed);
        settings.target.send(request, bounds).await.map_err(|silence| match silence {
            Silence::Unreachable(why) => self.outage(why),
            Silence::Broken(why) => self.failure(&why, call),
        })
    }

    /// The end of a check that did not get to its subject.
    pub(super) fn unreached(&self, reason: String) -> Unmet {
        if self.settings.require_reached {
            Unmet::Unavailable(reason)
        } else {
            Unmet::Skipped(reason)
        }
    }

    /// Clears the rate limiter, and says whether there is a way to.
    pub(super) async fn reset(&self) -> Result<bool, Unmet> {
        let Some(reset) = &self.settings.reset else { return Ok(false) };
        match reset.run(&self.settings.target, &self.settings.base_path).await {
            Ok(()) => Ok(true),
            Err(Silence::Unreachable(why)) => Err(self.outage(why)),
            Err(Silence::Broken(why)) => Err(Unmet::Failed(format!("the reset failed: {why}"))),
        }
    }

    pub(super) fn meaning(&self, reply: &Reply) -> Meaning {
        self.settings.envelope.meaning(reply)
    }

    /// Fails on a 5xx, or a broken envelope.
    pub(super) fn require_sound(&self, call: &Call, reply: &Reply) -> Result<Meaning, Unmet> {
        let meaning = self.meaning(reply);
        if meaning == Meaning::Crash {
            return Err(self.fail("the service answered with a server error", call, reply));
        }
        // Those two statuses come from the HTTP server, before the application sees the request.
        if call.method != Method::HEAD && !matches!(reply.status().as_u16(), 414 | 431) {
            self.settings
                .envelope
                .check(reply)
                .map_err(|problem| self.fail(&problem, call, reply))?;
        }
        Ok(meaning)
    }

    pub(super) fn sampler(&self) -> Sampler<'a> {
        Sampler { schemas: &self.settings.schemas, fixtures: &self.settings.fixtures }
    }

    /// The parameters that are input, which those that frame or sign a request are not.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &'a Parameter> {
        let reserved = [
            "accept",
            "authorization",
            "connection",
            "content-length",
            "content-type",
            "cookie",
            "host",
            "transfer-encoding",
        ];
        let (headers, csrf_header) = (&self.settings.headers, &self.settings.csrf_header);
        self.endpoint.parameters.iter().filter(move |it| {
            let name = it.name.to_lowercase();
            match it.place {
                Place::Header => {
                    !(reserved.contains(&&*name) || headers.has(&name) || name == *csrf_header)
                }
                Place::Cookie => !headers.has("cookie"),
                Place::Path | Place::Query => true,
            }
        })
    }

    /// The valid body and its media type.
    pub(super) fn body(&self) -> Option<(&'a str, Value)> {
        let (declared, given) = (self.endpoint.body.as_ref(), self.endpoint.rule.body.clone());
        let body = given.or_else(|| Some(self.sampler().sample(&declared?.schema)))?;
        Some((declared.map_or(JSON, |it| &it.media_type), body))
    }

    /// `None` if a value cannot stand in a path or a header.
    pub(super) fn request(&self, call: &Call) -> Option<Request<Bytes>> {
        let settings = self.settings;
        let content = call.body.as_ref().map(|(_, content)| Bytes::from(content.clone()));
        let request = Request::builder()
            .method(&call.method)
            .uri(settings.base_path.clone() + &call.target()?);
        let mut request = request.body(content.unwrap_or_default()).ok()?;
        let headers = request.headers_mut();
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, application/problem+json, */*;q=0.5"),
        );
        headers.insert(ORIGIN, settings.target.origin().try_into().ok()?);
        if settings.envelope == Envelope::ZeruxJs {
            headers.insert("x-request-id", HeaderValue::from_static(FORGED_REQUEST_ID));
        }
        headers.extend(settings.headers.of(call.identity, &settings.csrf_header));
        for (name, text) in call.headers() {
            headers
                .try_insert(HeaderName::try_from(name).ok()?, text.trim().try_into().ok()?)
                .ok()?;
        }
        // Most servers insist on a length for these, and the sweep's `curl` line must say the same.
        if request.body().is_empty() && !call.method.is_safe() {
            request.headers_mut().insert(http::header::CONTENT_LENGTH, 0.into());
        }
        Some(request)
    }

    fn failure(&self, text: &str, call: &Call) -> Unmet {
        let (target, text) = (&self.settings.target, self.settings.headers.mask(text));
        let origin = (target.proof() == Proof::Network).then(|| target.origin());
        let line = self.request(call).map(|request| curl::line(&request, origin.as_deref()));
        Unmet::Failed(format!("{text}\n{}", line.unwrap_or_default()))
    }

    fn outage(&self, why: String) -> Unmet {
        Unmet::Unavailable(self.settings.outage.get_or_init(|| why).clone())
    }
}

impl fmt::Debug for Probe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Probe").field(&self.endpoint.to_string()).finish()
    }
}
