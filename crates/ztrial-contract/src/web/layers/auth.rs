//! A guarded endpoint refuses a stranger.

use async_trait::async_trait;

use super::csrf;
use super::layer::{Layer, never_reached};
use crate::verdict::{Passed, Verdict, skip};
use crate::web::envelope::Meaning;
use crate::web::headers::Identity;
use crate::web::probe::Probe;

pub(super) struct Auth;

#[async_trait]
impl Layer for Auth {
    fn name(&self) -> &str {
        "auth"
    }

    fn applies(&self, probe: &Probe<'_>) -> bool {
        probe.endpoint.is_guarded() != Some(false)
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        if probe.endpoint.is_guarded().is_none() {
            return skip("nothing says whether it needs credentials");
        }
        let (mut call, settings) = (probe.sample().as_stranger(), probe.settings);
        let mut reply = probe.send(&call).await?;
        // A CSRF guard in front would refuse a stranger whether or not anything checks who they are.
        let is_unclear =
            matches!(probe.meaning(&reply), Meaning::Forbidden | Meaning::BadCsrfToken);
        if is_unclear && probe.endpoint.is_mutating() && settings.headers.has(&settings.csrf_header)
        {
            call.identity = Identity::StrangerWithToken;
            reply = probe.send(&call).await?;
        }
        match probe.require_sound(&call, &reply)? {
            Meaning::Forbidden if probe.endpoint.is_mutating() && csrf::is_blamed_by(&reply) => {
                never_reached(probe, "its guard", Meaning::BadCsrfToken, &reply)
            }
            Meaning::NotSignedIn | Meaning::Forbidden => refuses_an_impostor(probe).await,
            Meaning::Success => Err(probe.fail("a stranger was let in", &call, &reply)),
            meaning @ (Meaning::Limited | Meaning::Redirect | Meaning::BadCsrfToken) => {
                never_reached(probe, "its guard", meaning, &reply)
            }
            Meaning::NotFound if is_found_when_signed_in(probe).await => {
                Ok(Passed::noting("it hides from a stranger with 404"))
            }
            Meaning::NotFound => Err(probe.fail("a stranger got 404, not 401 or 403; if that is meant to hide it, give credentials and pathParameters that find it", &call, &reply)),
            _ => Err(probe.fail(
                "a stranger got past where the guard should answer 401 or 403",
                &call,
                &reply,
            )),
        }
    }
}

async fn refuses_an_impostor(probe: &Probe<'_>) -> Verdict {
    if !(probe.settings.is_strict && probe.settings.headers.is_signed_in()) {
        return Ok(Passed::new());
    }
    let mut call = probe.sample();
    call.identity = Identity::Impostor;
    let reply = probe.send(&call).await?;
    match probe.require_sound(&call, &reply)? {
        Meaning::Success => Err(probe.fail("made-up credentials were let in", &call, &reply)),
        meaning @ Meaning::Limited => never_reached(probe, "its guard", meaning, &reply),
        _ => Ok(Passed::new()),
    }
}

async fn is_found_when_signed_in(probe: &Probe<'_>) -> bool {
    probe.settings.headers.is_signed_in()
        && probe
            .send(&probe.sample())
            .await
            .is_ok_and(|reply| probe.meaning(&reply) == Meaning::Success)
}
