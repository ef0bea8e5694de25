//! An endpoint with a limit of N takes N requests, and refuses the next.

use std::sync::atomic::Ordering;

use async_trait::async_trait;

use super::{Layer, never_reached};
use crate::verdict::skip;
use crate::web::Probe;
use crate::web::envelope::Meaning;
use crate::web::rule::Limit;
use crate::{Passed, Verdict};

pub(super) struct RateLimit;

#[async_trait]
impl Layer for RateLimit {
    fn name(&self) -> &str {
        "rate-limit"
    }

    fn applies(&self, probe: &Probe<'_>) -> bool {
        !matches!(probe.endpoint.rule.rate_limit, Some(Limit::None))
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let Some(Limit::Requests(limit)) = probe.endpoint.rule.rate_limit else {
            return skip("nothing says whether it has a limit");
        };
        let most = probe.settings.max_rate_limit;
        if limit > most {
            return skip(format!("its limit of {limit} is above maxRateLimit, {most}"));
        }
        if probe.endpoint.is_guarded() == Some(true) && !probe.settings.headers.is_signed_in() {
            return skip("it needs credentials, and the sweep has none");
        }
        let was_reset = probe.reset().await?;
        // Without a reset, the earlier layers may have used some of the allowance.
        let used = if was_reset { 0 } else { probe.sent.load(Ordering::Relaxed) };
        let verdict = count(probe, limit, used, was_reset).await;
        let reset = probe.reset().await;
        verdict.and_then(|passed| reset.map(|_| passed))
    }
}

async fn count(probe: &Probe<'_>, limit: u32, used: u32, was_reset: bool) -> Verdict {
    let (call, mut taken) = (probe.sample(), 0);
    loop {
        let reply = probe.send_once(&call).await?;
        let problem = match probe.require_sound(&call, &reply)? {
            meaning if meaning.is_by_guard() => {
                return never_reached(probe, "the limiter", meaning, &reply);
            }
            Meaning::Limited if taken == limit && used > 0 => {
                return Ok(Passed::noting(format!(
                    "not counting {used} earlier requests of this sweep; a reset makes it exact"
                )));
            }
            Meaning::Limited if taken == limit => return Ok(Passed::new()),
            Meaning::Limited if taken == 0 && used >= limit => {
                return skip("the earlier layers used up its allowance; give the sweep a reset");
            }
            Meaning::Limited if taken + used >= limit => {
                return Ok(Passed::noting(format!(
                    "counting {} earlier requests of this sweep",
                    limit - taken
                )));
            }
            Meaning::Limited if was_reset => format!("it took only {taken} of {limit} requests"),
            Meaning::Limited => format!(
                "it took only {taken} of {limit} requests; if other traffic used the rest, give the sweep a reset"
            ),
            _ if taken == limit => format!("it took more than its limit of {limit} requests"),
            _ => {
                taken += 1;
                continue;
            }
        };
        return Err(probe.fail(&problem, &call, &reply));
    }
}
