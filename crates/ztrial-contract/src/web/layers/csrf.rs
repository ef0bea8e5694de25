//! A write that has the session's cookie is refused without the right token.

use async_trait::async_trait;
use serde_json::Value;

use super::layer::{Layer, never_reached};
use crate::document::members;
use crate::verdict::{Passed, Verdict, skip};
use crate::web::call::Call;
use crate::web::envelope::{Envelope, Meaning};
use crate::web::headers::Identity;
use crate::web::probe::Probe;
use crate::web::transport::Reply;

pub(super) struct Csrf;

#[async_trait]
impl Layer for Csrf {
    fn name(&self) -> &str {
        "csrf"
    }

    fn applies(&self, probe: &Probe<'_>) -> bool {
        let endpoint = probe.endpoint;
        let by_cookie = endpoint.takes_cookie || probe.settings.headers.has("cookie");
        endpoint.is_mutating()
            && endpoint.rule.csrf.unwrap_or(endpoint.is_guarded() == Some(true) && by_cookie)
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let (headers, header) = (&probe.settings.headers, &probe.settings.csrf_header);
        if !headers.has("cookie") {
            return skip("it needs a Cookie header with a session");
        }
        let (bare, wrong) = (forged(probe, None), forged(probe, Some("ztrial-wrong-token")));
        let mut names_its_cause = false;
        for (call, token) in [(bare, "no"), (wrong, "a wrong")] {
            let reply = probe.send(&call).await?;
            match probe.require_sound(&call, &reply)? {
                _ if is_refusal(probe, &reply) => names_its_cause |= is_blamed_by(&reply),
                meaning @ (Meaning::NotSignedIn | Meaning::Forbidden | Meaning::Limited) => {
                    return never_reached(probe, "the CSRF guard", meaning, &reply);
                }
                _ => {
                    let status = probe.settings.csrf_status;
                    let problem =
                        format!("a write with {token} CSRF token was not refused with {status}");
                    return Err(probe.fail(&problem, &call, &reply));
                }
            }
        }
        if !headers.has(header) && token_fields(&probe.sample()).is_empty() {
            let unclear =
                format!("its refusal may have another cause; give a valid {header} header");
            return if names_its_cause { Ok(Passed::new()) } else { Err(probe.unreached(unclear)) };
        }
        let call = probe.sample();
        let reply = probe.send(&call).await?;
        match probe.require_sound(&call, &reply)? {
            _ if is_refusal(probe, &reply) => Err(probe
                .unreached("it refuses the given token too, so its refusals show nothing".into())),
            meaning @ (Meaning::NotSignedIn | Meaning::Limited) => {
                never_reached(probe, "the CSRF guard with the given token", meaning, &reply)
            }
            _ => Ok(Passed::new()),
        }
    }
}

/// The valid request as another site would make it, with `token` or with none.
fn forged(probe: &Probe, token: Option<&str>) -> Call {
    let mut call = probe.sample();
    call.identity = Identity::Forger;
    if let Some(Value::Object(mut body)) = call.data().cloned() {
        for name in token_fields(&call) {
            body.remove(&name);
            body.extend(token.map(|token| (name, token.into())));
        }
        call = call.with_data(Some(body.into()));
    }
    token.iter().fold(call, |call, token| call.header(&probe.settings.csrf_header, token))
}

/// A form has its token in a field.
fn token_fields(call: &Call) -> Vec<String> {
    let names = call.data().into_iter().flat_map(members).map(|(name, _)| name);
    names.filter(|name| mentions_csrf(name)).cloned().collect()
}

fn mentions_csrf(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("csrf") || text.contains("xsrf")
}

/// Whether a refusal names CSRF as its cause.
pub(super) fn is_blamed_by(reply: &Reply) -> bool {
    mentions_csrf(&String::from_utf8_lossy(reply.body()))
}

fn is_refusal(probe: &Probe, reply: &Reply) -> bool {
    reply.status() == probe.settings.csrf_status
        && (probe.settings.envelope != Envelope::LuckyStack
            || probe.meaning(reply) == Meaning::BadCsrfToken)
}
