//! What a GET says to caches, and that a HEAD has no body.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::Method;
use sha2::{Digest, Sha256};

use crate::verdict::{Passed, Unmet, Verdict};
use crate::web::call::Call;
use crate::web::envelope::Meaning;
use crate::web::layers::layer::never_reached;
use crate::web::media::EVENTS;
use crate::web::probe::Probe;
use crate::web::rule::Role;
use crate::web::transport::Reply;

/// The contract names the hash, and not how much of it a tag has.
const SHORTEST_TAG: usize = 8;

pub(super) async fn check(probe: &Probe<'_>) -> Verdict {
    let call = probe.sample();
    let reply = probe.send(&call).await?;
    let meaning = probe.require_sound(&call, &reply)?;
    if !matches!(meaning, Meaning::Success | Meaning::Redirect) {
        return never_reached(probe, "its success path", meaning, &reply);
    }
    if reply.media_type() == EVENTS {
        return check_stream(probe, &call, &reply).map(|()| Passed::new());
    }
    let is_cached = reply.header("cache-control").is_some() && reply.header("vary").is_some();
    if probe.role() == Some(Role::Cached) && !is_cached {
        return Err(probe.fail("a cached answer needs Cache-Control and Vary", &call, &reply));
    }
    if reply.has_cache_directive("public") && is_the_users_own(probe, &call, &reply).await? {
        return Err(probe.fail("a user's own data must not be `public`", &call, &reply));
    }
    if let Some(tag) = reply.header("etag").filter(|_| is_cached) {
        check_tag(probe, tag, &call, &reply).await?;
    }
    let verdict = check_head(probe, &call).await?;
    probe.show(&reply);
    Ok(verdict)
}

pub(super) fn check_stream(probe: &Probe, call: &Call, reply: &Reply) -> Result<(), Unmet> {
    let is_marked =
        reply.has_cache_directive("no-store") && reply.has_cache_directive("no-transform");
    if reply.media_type() == EVENTS && !is_marked {
        return Err(probe.fail(
            "a stream needs Cache-Control: no-store, no-transform",
            call,
            reply,
        ));
    }
    Ok(())
}

pub(super) async fn check_head(probe: &Probe<'_>, get: &Call) -> Verdict {
    let call = get.clone().method(Method::HEAD);
    let reply = probe.send(&call).await?;
    if reply.status() != 503 || probe.role() != Some(Role::Health) {
        probe.require_sound(&call, &reply)?;
    }
    match probe.bytes_after_head(&call).await? {
        Some(0) if probe.meaning(&reply) == Meaning::NotFound => {
            Ok(Passed::noting("it does not take HEAD"))
        }
        Some(0) => Ok(Passed::new()),
        Some(_) => Err(probe.fail("HEAD must give no body", &call, &reply)),
        None => Ok(Passed::noting("over HTTPS, a body after HEAD cannot be seen")),
    }
}

async fn is_the_users_own(probe: &Probe<'_>, call: &Call, reply: &Reply) -> Result<bool, Unmet> {
    if !probe.settings.headers.is_signed_in() {
        return Ok(false);
    }
    let to_a_stranger = probe.send(&call.clone().as_stranger()).await?;
    match probe.meaning(&to_a_stranger) {
        meaning if meaning.is_by_guard() || probe.endpoint.is_guarded() == Some(true) => Ok(true),
        // Unless it differs each time anyway.
        Meaning::Success if to_a_stranger.body() != reply.body() => {
            Ok(probe.send(call).await?.body() == reply.body())
        }
        _ => Ok(false),
    }
}

async fn check_tag(probe: &Probe<'_>, tag: &str, call: &Call, reply: &Reply) -> Result<(), Unmet> {
    let hash = Sha256::digest(reply.body());
    let hexadecimal: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    let spellings =
        [hexadecimal, BASE64_STANDARD_NO_PAD.encode(hash), BASE64_URL_SAFE_NO_PAD.encode(hash)];
    if !spellings.iter().any(|spelling| tag.contains(&spelling[..SHORTEST_TAG])) {
        return Err(probe.fail("the ETag must come from the content's SHA-256", call, reply));
    }
    let with_another = call.clone().header("if-none-match", "\"ztrial-another-tag\"");
    let answer = probe.send(&with_another).await?;
    probe.require_sound(&with_another, &answer)?;
    if answer.status() == 304 {
        return Err(probe.fail("another ETag must not get 304", &with_another, &answer));
    }
    let with_its_own = call.clone().header("if-none-match", tag);
    let answer = probe.send(&with_its_own).await?;
    probe.require_sound(&with_its_own, &answer).map(drop)
}
