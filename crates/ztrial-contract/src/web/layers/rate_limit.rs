//! An endpoint with a limit of N takes N requests, and refuses the next.

use std::time::Duration;

use async_trait::async_trait;

use super::layer::{Layer, never_reached};
use crate::verdict::{Passed, Unmet, Verdict, skip};
use crate::web::call::Call;
use crate::web::envelope::Meaning;
use crate::web::probe::{Probe, Traffic};
use crate::web::rule::Limit;
use crate::web::transport::Reply;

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
        let counter = Counter { probe, call: probe.sample(), limit };
        if !probe.reset().await? {
            return counter.after(probe.traffic()).await;
        }
        let verdict = counter.after_reset().await;
        let reset = probe.reset().await;
        verdict.and_then(|passed| reset.map(|_| passed))
    }
}

struct Counter<'a> {
    probe: &'a Probe<'a>,
    call: Call,
    limit: u32,
}

impl Counter<'_> {
    async fn after_reset(&self) -> Verdict {
        match self.until_refused().await? {
            (taken, _) if taken == self.limit => Ok(Passed::new()),
            (taken, refusal) => Err(self.too_few(taken, "", &refusal)),
        }
    }

    /// Without a reset, the earlier layers have used some of the allowance.
    async fn after(&self, earlier: Traffic) -> Verdict {
        let (taken, refusal) = self.until_refused().await?;
        let mut used = earlier.usual + earlier.refused;
        // Strangers who have used up an allowance of their own would be limited either way.
        if (1..self.limit).contains(&earlier.of_strangers) && self.counts_strangers().await? {
            used += earlier.of_strangers;
        }
        self.probe.show(&refusal);
        match taken + used {
            total if total == self.limit && used == 0 => Ok(Passed::new()),
            total if total == self.limit => {
                Ok(Passed::noting(format!("counting {used} earlier requests of this sweep")))
            }
            total if total < self.limit => {
                let advice = "; if other traffic used the rest, give the sweep a reset";
                Err(self.too_few(total, advice, &refusal))
            }
            total if total - earlier.refused <= self.limit => Err(Unmet::Unavailable(
                "its limit holds only if it does not count the requests that it refused; give the sweep a reset".into(),
            )),
            total => {
                let span = earlier.since.map(|since| since.elapsed()).unwrap_or_default();
                self.in_one_window(total, span).await
            }
        }
    }

    /// It took `total` requests within `span`, which is too many unless a window ended meanwhile.
    /// If the limiter still refuses once as long again has passed, its window is longer than that.
    async fn in_one_window(&self, total: u32, span: Duration) -> Verdict {
        let (probe, limit) = (self.probe, self.limit);
        let unclear = || {
            let reason =
                format!("it took {total} requests for a limit of {limit}, perhaps in two windows");
            Unmet::Unavailable(format!("{reason}; give the sweep a reset"))
        };
        if span > probe.settings.timeout {
            return Err(unclear());
        }
        tokio::time::sleep(span.max(Duration::from_secs(1))).await;
        match self.until_refused().await? {
            (0, refusal) => {
                let problem = format!(
                    "it took more than its limit of {limit} requests: {total} in this sweep"
                );
                Err(probe.fail(&problem, &self.call, &refusal))
            }
            (taken, _) if taken == limit => Ok(Passed::noting("in a window of its own")),
            _ => Err(unclear()),
        }
    }

    /// How many requests it takes, and its refusal of the next. More than the limit is a failure.
    async fn until_refused(&self) -> Result<(u32, Reply), Unmet> {
        let (probe, mut taken) = (self.probe, 0);
        loop {
            let reply = probe.send_once(&self.call).await?;
            match probe.require_sound(&self.call, &reply)? {
                Meaning::Limited => return Ok((taken, reply)),
                meaning if meaning.is_by_guard() => {
                    return never_reached(probe, "the limiter", meaning, &reply);
                }
                _ if taken == self.limit => {
                    let problem = format!("it took more than its limit of {taken} requests");
                    return Err(probe.fail(&problem, &self.call, &reply));
                }
                _ => taken += 1,
            }
        }
    }

    /// With the allowance used up, a stranger is limited too only if both draw on the same one.
    async fn counts_strangers(&self) -> Result<bool, Unmet> {
        let reply = self.probe.send_once(&self.call.clone().as_stranger()).await?;
        Ok(self.probe.meaning(&reply) == Meaning::Limited)
    }

    fn too_few(&self, taken: u32, advice: &str, refusal: &Reply) -> Unmet {
        let problem = format!("it took only {taken} of {} requests{advice}", self.limit);
        self.probe.fail(&problem, &self.call, refusal)
    }
}
