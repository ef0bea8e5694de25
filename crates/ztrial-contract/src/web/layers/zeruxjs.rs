//! What a ZeruxJS application promises beyond the shape of its errors.

use async_trait::async_trait;
use serde_json::json;

use super::{Layer, never_reached};
use crate::web::endpoint::{JSON, MULTIPART, is_json};
use crate::web::envelope::Meaning;
use crate::web::{Call, Envelope, Probe, Role};
use crate::{Passed, Verdict};

pub(super) struct ZeruxJs;

#[async_trait]
impl Layer for ZeruxJs {
    fn name(&self) -> &str {
        "zeruxjs"
    }

    fn applies(&self, probe: &Probe<'_>) -> bool {
        let takes_json = probe.endpoint.body.as_ref().is_some_and(|it| is_json(&it.media_type));
        probe.settings.envelope == Envelope::ZeruxJs && (takes_json || role(probe).is_some())
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let valid = probe.sample();
        let cases = match role(probe) {
            Some(Role::Health) => return check_health(probe).await,
            Some(Role::Diagnostics) => vec![("a stranger", valid.as_stranger(), 403)],
            Some(Role::Gateway) => {
                let forwarded = [("x-forwarded-for", "192.0.2.1"), ("forwarded", "for=192.0.2.1")];
                forwarded
                    .map(|(name, it)| ("a forwarded request", valid.clone().header(name, it), 403))
                    .into()
            }
            Some(Role::FormAction) => vec![
                ("a valid form", valid.clone(), 303),
                ("JSON", valid.clone().json(&json!({})), 415),
                ("a multipart form", valid.clone().encoded(MULTIPART, &json!({})), 415),
                ("another origin", valid.clone().header("origin", "https://example.test"), 403),
                ("a token without its session", valid.as_stranger(), 403),
            ],
            None => vec![
                ("malformed JSON", valid.clone().raw(JSON, "{\"a\":".into()), 400),
                ("a body over 1 MiB", valid.json(&json!("a".repeat(1 << 20))), 413),
            ],
        };
        for (what, call, status) in cases {
            expect(probe, what, &call, status).await?;
        }
        Ok(Passed::new())
    }
}

fn role(probe: &Probe) -> Option<Role> {
    let path = probe.endpoint.path();
    let is_gateway = matches!(path, "/rpc" | "/mcp" | "/events") || path.starts_with("/trpc/");
    probe.endpoint.rule.role.or(is_gateway.then_some(Role::Gateway))
}

async fn expect(probe: &Probe<'_>, what: &str, call: &Call, status: u16) -> Verdict {
    let reply = probe.send(call).await?;
    match probe.require_sound(call, &reply)? {
        _ if reply.status() == status => Ok(Passed::new()),
        meaning if meaning.is_by_guard() || meaning == Meaning::Limited => {
            never_reached(probe, "its handler", meaning, &reply)
        }
        _ => Err(probe.fail(&format!("{what} must get {status}"), call, &reply)),
    }
}

async fn check_health(probe: &Probe<'_>) -> Verdict {
    let call = probe.sample();
    let reply = probe.send(&call).await?;
    let word = if reply.status() == 503 { "unavailable" } else { "ok" };
    let caching = reply.headers().get("cache-control").and_then(|it| it.to_str().ok());
    if !matches!(reply.status().as_u16(), 200 | 503)
        || reply.json() != Some(json!({"status": word}))
    {
        let problem = r#"health is {"status":"ok"} with 200, or {"status":"unavailable"} with 503"#;
        return Err(probe.fail(problem, &call, &reply));
    }
    if !caching.is_some_and(|it| it.contains("no-store")) {
        return Err(probe.fail("health needs Cache-Control: no-store", &call, &reply));
    }
    Ok(Passed::new())
}
