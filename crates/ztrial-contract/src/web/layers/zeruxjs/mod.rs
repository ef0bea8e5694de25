//! What a ZeruxJS application promises beyond the shape of its errors.

mod caching;
mod expect;
mod forms;
mod gateway;
mod graphql;

use async_trait::async_trait;
use http::Method;
use serde_json::json;

use self::expect::expect;
use super::layer::Layer;
use crate::verdict::{Passed, Verdict};
use crate::web::envelope::Envelope;
use crate::web::media::{JSON, Syntax};
use crate::web::probe::Probe;
use crate::web::rule::Role;

/// The path of the endpoint that a sweep adds, to see the application's 404.
pub(in crate::web) const NO_SUCH_PATH: &str = "/ztrial-no-such-path";

pub(super) struct ZeruxJs;

#[async_trait]
impl Layer for ZeruxJs {
    fn name(&self) -> &str {
        "zeruxjs"
    }

    fn applies(&self, probe: &Probe<'_>) -> bool {
        if probe.settings.envelope != Envelope::ZeruxJs {
            return false;
        }
        probe.role().is_some() || probe.endpoint.method == Method::GET || takes_json(probe)
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        match probe.role() {
            _ if probe.endpoint.path == NO_SUCH_PATH => {
                expect(probe, "an unknown path", &probe.sample(), &[404]).await?;
                Ok(Passed::new())
            }
            Some(Role::Health) => check_health(probe).await,
            Some(Role::Diagnostics) => {
                expect(probe, "a stranger", &probe.sample().as_stranger(), &[403]).await?;
                Ok(Passed::new())
            }
            Some(Role::Gateway) => gateway::check(probe).await,
            Some(Role::FormAction) => forms::check(probe).await,
            Some(Role::Graphql) => graphql::check(probe).await,
            None if takes_json(probe) => check_json_body(probe).await,
            Some(Role::Cached) | None => caching::check(probe).await,
        }
    }
}

fn takes_json(probe: &Probe) -> bool {
    probe.sample().body.is_some() && Syntax::of(&probe.media_type()) == Syntax::Json
}

async fn check_json_body(probe: &Probe<'_>) -> Verdict {
    expect(probe, "malformed JSON", &probe.sample().raw(JSON, "{\"a\":"), &[400]).await?;
    let large = probe.sample().raw_json(&json!({"a": "a".repeat(1 << 20)}));
    expect(probe, "a body over 1 MiB", &large, &[413]).await?;
    Ok(Passed::new())
}

async fn check_health(probe: &Probe<'_>) -> Verdict {
    let call = probe.sample();
    let reply = probe.send(&call).await?;
    let word = if reply.status() == 503 { "unavailable" } else { "ok" };
    if !matches!(reply.status().as_u16(), 200 | 503)
        || reply.json() != Some(json!({"status": word}))
    {
        let problem = r#"health is {"status":"ok"} with 200, or {"status":"unavailable"} with 503"#;
        return Err(probe.fail(problem, &call, &reply));
    }
    if !reply.has_cache_directive("no-store") {
        return Err(probe.fail("health needs Cache-Control: no-store", &call, &reply));
    }
    caching::check_head(probe, &call).await
}
