//! A valid request gets an answer with a described status, envelope and body.

use async_trait::async_trait;
use http::Method;

use super::{Layer, never_reached};
use crate::validator::Validator;
use crate::verdict::skip;
use crate::web::endpoint::{Response, is_json};
use crate::web::envelope::Meaning;
use crate::web::{Call, Probe, Reply, Role};
use crate::{Passed, Verdict};

pub(super) struct Contract;

#[async_trait]
impl Layer for Contract {
    fn name(&self) -> &str {
        "contract"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let (endpoint, call) = (probe.endpoint, probe.sample());
        let reply = probe.send(&call).await?;
        if endpoint.rule.role == Some(Role::Health) && reply.status() == 503 {
            return skip("the service says that it is not healthy");
        }
        let (meaning, status) = (probe.require_sound(&call, &reply)?, reply.status());
        if meaning == Meaning::NotSignedIn && probe.settings.headers.is_signed_in() {
            probe.settings.signed_out_at.get_or_init(|| endpoint.to_string());
        }
        let described = endpoint.response(status);
        let is_named = described.is_some_and(|it| it.status == status.as_str());
        let is_fair_miss =
            meaning == Meaning::NotFound && endpoint.has_invented_path() && status == 404;
        if meaning == Meaning::NotFound && !is_fair_miss && !is_named {
            return Err(probe.fail("the service does not have this endpoint", &call, &reply));
        }
        let is_from_outside = meaning.is_by_guard() || meaning == Meaning::Limited || is_fair_miss;
        match described {
            Some(response) => check_body(probe, response, &call, &reply)?,
            None if is_from_outside || endpoint.responses.is_empty() => Passed::new(),
            None => {
                return Err(probe.fail("the inventory does not list this status", &call, &reply));
            }
        };
        let is_form_success = endpoint.rule.role == Some(Role::FormAction) && status == 303;
        match meaning {
            Meaning::Success => Ok(Passed::new()),
            Meaning::Redirect if is_named || is_form_success => Ok(Passed::new()),
            _ => never_reached(probe, "its success path", meaning, &reply),
        }
    }
}

fn check_body(probe: &Probe, response: &Response, call: &Call, reply: &Reply) -> Verdict {
    if let Some(name) = response.headers.iter().find(|name| !reply.headers().contains_key(*name)) {
        return Err(probe.fail(&format!("the required header {name} is missing"), call, reply));
    }
    let is_bodiless =
        call.method == Method::HEAD || matches!(reply.status().as_u16(), 204 | 205 | 304);
    if response.content.is_empty() || is_bodiless {
        return Ok(Passed::new());
    }
    let (fail, found) = (|problem: &str| Err(probe.fail(problem, call, reply)), reply.media_type());
    let family = format!("{}/*", found.split('/').next().unwrap_or_default());
    let described = [&found, &family, "*/*"]
        .into_iter()
        .find_map(|it| response.content.iter().find(|(kind, _)| kind == it));
    let Some((kind, schema)) = described else {
        let listed: Vec<_> = response.content.iter().map(|(kind, _)| kind.as_str()).collect();
        return fail(&format!("the content type is {found:?}, not {}", listed.join(" or ")));
    };
    if !is_json(&found) {
        // A wildcard fits a login page as well as the object that its schema describes.
        let refuses_text = |schema| {
            let text = String::from_utf8_lossy(reply.body()).into();
            let validator = Validator::new(&probe.settings.schemas.bundle(schema).0);
            validator.is_ok_and(|it| it.check(&text).is_err())
        };
        if kind.ends_with('*') && schema.as_ref().is_some_and(refuses_text) {
            return skip(format!("its answer is {found:?}, which its schema cannot be checked on"));
        }
        return Ok(Passed::new());
    }
    let Some(body) = reply.json() else { return fail("the body is not JSON") };
    let Some(schema) = schema else { return Ok(Passed::new()) };
    let (schema, is_whole) = probe.settings.schemas.bundle(schema);
    match Validator::new(&schema).map(|validator| validator.check(&body)) {
        Err(why) => skip(format!("its response schema is not valid: {why}")),
        // A stand-in that accepts anything would upset `oneOf` and `not`.
        Ok(Err(_))
            if !is_whole
                && ["\"oneOf\":", "\"not\":"].iter().any(|it| schema.to_string().contains(it)) =>
        {
            skip(UNFOLLOWED)
        }
        Ok(Err(mismatch)) => fail(&format!("the body does not fit its schema {mismatch}")),
        Ok(Ok(())) if !is_whole => skip(UNFOLLOWED),
        Ok(Ok(())) => Ok(Passed::new()),
    }
}

const UNFOLLOWED: &str = "part of its response schema is in another document, or is no schema";
