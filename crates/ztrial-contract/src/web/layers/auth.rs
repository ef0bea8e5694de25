//! A guarded endpoint refuses a stranger.

use async_trait::async_trait;

use super::{Layer, never_reached};
use crate::verdict::skip;
use crate::web::Probe;
use crate::web::envelope::Meaning;
use crate::{Passed, Verdict};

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
        let call = probe.sample().as_stranger();
        let reply = probe.send(&call).await?;
        match probe.require_sound(&call, &reply)? {
            Meaning::NotSignedIn | Meaning::Forbidden => Ok(Passed::new()),
            Meaning::Success => Err(probe.fail("a stranger was let in", &call, &reply)),
            meaning @ (Meaning::Limited | Meaning::Redirect | Meaning::BadCsrfToken) => {
                never_reached("its guard", meaning, &reply)
            }
            Meaning::NotFound if is_found_when_signed_in(probe).await => {
                Ok(Passed::noting("it hides from a stranger with 404"))
            }
            _ => Err(probe.fail(
                "a stranger got past where the guard should answer 401 or 403",
                &call,
                &reply,
            )),
        }
    }
}

async fn is_found_when_signed_in(probe: &Probe<'_>) -> bool {
    probe.settings.headers.is_signed_in()
        && probe
            .send(&probe.sample())
            .await
            .is_ok_and(|reply| probe.meaning(&reply) == Meaning::Success)
}
