//! A layer's one way to the target. The guards on writes, time and size are all here.

mod curl;
mod facts;
pub(super) mod inputs;
pub(super) mod reach;
mod request;
mod site;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::Method;
use serde_json::Value;

use self::facts::Facts;
pub(super) use self::site::{Site, Traffic};
use super::call::Call;
use super::endpoint::{Endpoint, is_mutating};
use super::envelope::{Envelope, Meaning};
use super::headers::Identity;
use super::media::Syntax;
use super::rule::Role;
use super::settings::Settings;
use super::transport::{Bounds, Reply, Silence, Streaming};
use crate::document::excerpt;
use crate::schema::Fixture;
use crate::verdict::{Proof, Unmet};

/// A results document refuses longer text.
const MAX_ATTACHED: usize = 1000;

/// One endpoint, as a [`Layer`](crate::Layer) sees it.
pub struct Probe<'a> {
    pub(super) site: &'a Site,
    pub(super) settings: &'a Settings,
    pub(super) endpoint: &'a Endpoint,
    number: usize,
    /// Values for the first parameters of its path, when it works for another endpoint's check.
    given_path: Vec<Value>,
    facts: Mutex<Facts>,
}

/// Why a request has no answer.
pub(super) enum NoAnswer {
    /// It was not sent, or the target is gone.
    NotSent(Unmet),
    /// The service broke off, or panicked.
    Broken(String),
    /// The time ran out.
    Late(String),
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

    /// Sends a request, and reads the whole answer. If the rate limiter refuses it and the sweep has
    /// a [`Reset`](crate::Reset), it resets and tries once more.
    ///
    /// No answer is a failure. A signed-in write that is not allowed is a skip, and is not sent.
    pub async fn send(&self, call: &Call) -> Result<Reply, Unmet> {
        self.try_send(call).await.map_err(|no_answer| self.unanswered(no_answer, call))
    }

    /// A failure that gives `problem`, the answer and a `curl` line, with credentials masked.
    pub fn fail(&self, problem: &str, call: &Call, reply: &Reply) -> Unmet {
        self.show(reply);
        let body = self.settings.headers.mask(&String::from_utf8_lossy(reply.body()));
        let answer = format!("{} {}", reply.status(), excerpt(&body, 160));
        self.failure(&format!("{problem}\nanswer: {}", answer.trim_end()), call)
    }

    /// Puts `value` into the row's `metadata`, which reports always show. The sweep's credentials are
    /// masked in it, and a value of more than 1,000 bytes is cut and becomes text.
    pub fn attach(&self, key: &str, value: impl Into<Value>) {
        let masked = self.settings.headers.mask(&value.into().to_string());
        let whole = serde_json::from_str(&masked).ok().filter(|_| masked.len() <= MAX_ATTACHED);
        let value = whole.unwrap_or_else(|| excerpt(&masked, MAX_ATTACHED).into());
        self.facts().metadata.insert(excerpt(key, MAX_ATTACHED), value);
    }

    pub(super) fn new(site: &'a Site, number: usize) -> Self {
        let (settings, endpoint) = (&site.settings, &site.endpoints[number]);
        Self { site, settings, endpoint, number, given_path: Vec::new(), facts: Mutex::default() }
    }

    pub(super) fn take_facts(&self) -> Facts {
        std::mem::take(&mut self.facts())
    }

    /// Makes `reply` the one whose status and error code the row has. Otherwise it is the last.
    pub(super) fn show(&self, reply: &Reply) {
        let code = self.settings.envelope.error_code(reply);
        let mut facts = self.facts();
        facts.http_status = Some(reply.status().as_u16());
        facts.error_code = code.map(|code| excerpt(&self.settings.headers.mask(&code), 200));
    }

    pub(super) fn traffic(&self) -> Traffic {
        self.site.state(self.number).traffic
    }

    pub(super) async fn try_send(&self, call: &Call) -> Result<Reply, NoAnswer> {
        let reply = self.exchange(call).await?;
        if self.meaning(&reply) == Meaning::Limited
            && self.reset().await.map_err(NoAnswer::NotSent)?
        {
            return self.exchange(call).await;
        }
        Ok(reply)
    }

    /// Sends a request, and takes a limiter's refusal for an answer.
    pub(super) async fn send_once(&self, call: &Call) -> Result<Reply, Unmet> {
        self.exchange(call).await.map_err(|no_answer| self.unanswered(no_answer, call))
    }

    /// How many bytes follow the head of the answer, or `None` if the transport cannot tell.
    pub(super) async fn bytes_after_head(&self, call: &Call) -> Result<Option<usize>, Unmet> {
        let Some(request) = self.request(call) else { return Ok(None) };
        let sent = self.settings.target.bytes_after_head(request, self.bounds(call)).await;
        sent.map_err(|silence| self.unanswered(self.no_answer(silence), call))
    }

    pub(super) fn unanswered(&self, no_answer: NoAnswer, call: &Call) -> Unmet {
        match no_answer {
            NoAnswer::NotSent(unmet) => unmet,
            NoAnswer::Broken(why) | NoAnswer::Late(why) => {
                let mut facts = self.facts();
                (facts.http_status, facts.error_code) = (None, None);
                self.failure(&why, call)
            }
        }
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
            Err(silence) => Err(Unmet::Failed(format!("the reset failed: {silence}"))),
        }
    }

    /// The part that the endpoint plays. ZeruxJS gives some paths one by default.
    pub(super) fn role(&self) -> Option<Role> {
        let by_path =
            Role::at(&self.endpoint.path).filter(|_| self.settings.envelope == Envelope::ZeruxJs);
        self.endpoint.rule.role.or(by_path)
    }

    pub(super) fn meaning(&self, reply: &Reply) -> Meaning {
        if self.role() == Some(Role::FormAction) && reply.status() == 303 {
            return Meaning::Success;
        }
        self.settings.envelope.meaning(reply)
    }

    /// The same, but a redirect that the inventory names is the handler's own success.
    pub(super) fn reached_meaning(&self, reply: &Reply) -> Meaning {
        match self.meaning(reply) {
            Meaning::Redirect if self.endpoint.names_status(reply.status()) => Meaning::Success,
            meaning => meaning,
        }
    }

    /// Fails on a 5xx, or a broken envelope.
    pub(super) fn require_sound(&self, call: &Call, reply: &Reply) -> Result<Meaning, Unmet> {
        match self.unsoundness(call, reply) {
            Some(problem) => Err(self.fail(&problem, call, reply)),
            None => Ok(self.meaning(reply)),
        }
    }

    pub(super) fn unsoundness(&self, call: &Call, reply: &Reply) -> Option<String> {
        if self.meaning(reply) == Meaning::Crash {
            return Some("the service answered with a server error".into());
        }
        // Those two statuses come from the HTTP server, before the application sees the request.
        if call.method == Method::HEAD || matches!(reply.status().as_u16(), 414 | 431) {
            return None;
        }
        self.settings.envelope.check(reply, self.role(), &self.accepted_types(call)).err()
    }

    async fn exchange(&self, call: &Call) -> Result<Reply, NoAnswer> {
        let settings = self.settings;
        let is_signed_in = matches!(call.identity, Identity::SignedIn | Identity::Forger)
            && settings.headers.is_signed_in();
        if is_signed_in && is_mutating(&call.method) && !settings.allow_writes {
            let reason = "a signed-in write needs --allow-writes";
            return Err(NoAnswer::NotSent(Unmet::Skipped(reason.into())));
        }
        let Some(request) = self.request(call) else {
            return Err(NoAnswer::NotSent(
                self.unreached("its inputs make no valid request".into()),
            ));
        };
        if let Some(outage) = self.site.outage.get() {
            return Err(NoAnswer::NotSent(Unmet::Unavailable(outage.clone())));
        }
        let sent = tokio::time::Instant::now();
        let reply = settings.target.send(request, self.bounds(call)).await;
        let meaning = reply.as_ref().ok().map(|reply| self.meaning(reply));
        if meaning != Some(Meaning::Limited) {
            let traffic = &mut self.site.state(self.number).traffic;
            let is_usual = is_signed_in || !settings.headers.is_signed_in();
            match meaning {
                _ if !is_usual => traffic.of_strangers += 1,
                Some(Meaning::Success | Meaning::Redirect) => traffic.usual += 1,
                _ => traffic.refused += 1,
            }
            traffic.since.get_or_insert(sent);
        }
        if call.method == Method::DELETE && meaning == Some(Meaning::Success) {
            self.site.records.note_deletion(&call.path().unwrap_or_default());
        }
        reply.inspect(|reply| self.show(reply)).map_err(|silence| self.no_answer(silence))
    }

    fn bounds(&self, call: &Call) -> Bounds {
        let mut declared = self.endpoint.responses.iter().flat_map(|response| &response.content);
        let may_stream = self.endpoint.responses.is_empty()
            || declared
                .any(|content| matches!(Syntax::of(&content.media_type), Syntax::Sequence(_)));
        let streaming = if may_stream { call.streaming } else { Streaming::Never };
        Bounds { time: self.settings.timeout, bytes: self.settings.max_body, streaming }
    }

    fn no_answer(&self, silence: Silence) -> NoAnswer {
        match silence {
            Silence::Unreachable(why) => NoAnswer::NotSent(self.outage(why)),
            Silence::Broken(why) => NoAnswer::Broken(why),
            Silence::Late(why) => NoAnswer::Late(why),
        }
    }

    fn failure(&self, text: &str, call: &Call) -> Unmet {
        let target = &self.settings.target;
        let origin = (target.proof() == Proof::Network).then(|| target.origin());
        let line = self.request(call).map(|request| curl::line(&request, origin.as_deref()));
        Unmet::Failed(self.settings.headers.mask(&format!("{text}\n{}", line.unwrap_or_default())))
    }

    fn outage(&self, why: String) -> Unmet {
        Unmet::Unavailable(self.site.outage.get_or_init(|| why).clone())
    }

    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Probe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Probe").field(&self.endpoint.to_string()).finish()
    }
}
