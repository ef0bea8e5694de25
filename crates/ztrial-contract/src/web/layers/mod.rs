//! The checks that a sweep makes of each endpoint.

mod auth;
mod contract;
mod csrf;
mod fuzz;
mod rate_limit;
mod zeruxjs;

use async_trait::async_trait;

pub(super) use self::zeruxjs::NO_SUCH_PATH;
use super::envelope::Meaning;
use super::{Probe, Reply};
use crate::{Unmet, Verdict};

/// One check, made of every endpoint. Its rows are named `NAME > METHOD PATH`.
#[async_trait]
pub trait Layer: Send + Sync {
    /// The name by which rows, `layers` and skip lists know it.
    fn name(&self) -> &str;

    /// Whether the endpoint gets a row at all.
    fn applies(&self, _probe: &Probe<'_>) -> bool {
        true
    }

    /// Checks one endpoint. A panic is a failure.
    async fn check(&self, probe: &Probe<'_>) -> Verdict;
}

/// In running order. `fuzz` is last, since it would use up the allowance that `rate-limit` counts.
pub(super) fn built_in() -> Vec<Box<dyn Layer>> {
    vec![
        Box::new(contract::Contract),
        Box::new(auth::Auth),
        Box::new(rate_limit::RateLimit),
        Box::new(csrf::Csrf),
        Box::new(zeruxjs::ZeruxJs),
        Box::new(fuzz::Fuzz),
    ]
}

/// The skip of a check that something stopped before its `subject`.
fn never_reached<T>(
    probe: &Probe,
    subject: &str,
    meaning: Meaning,
    reply: &Reply,
) -> Result<T, Unmet> {
    let why = match meaning {
        _ if meaning.is_by_guard() => "a guard refused it",
        Meaning::Limited => "the rate limiter refused it",
        Meaning::Redirect => "redirects are not followed",
        Meaning::NotFound => "nothing was found; give it a path that exists",
        _ => "its input was refused; give it one that is valid",
    };
    probe.show(reply);
    let reason = format!("never reached {subject} ({}): {why}", reply.status().as_u16());
    Err(probe.unreached(reason))
}

/// The end of a check that the inventory asks for, and that could not be made.
fn unchecked<T>(subject: &str, why: &str) -> Result<T, Unmet> {
    Err(Unmet::Unavailable(format!("{subject} could not be checked: {why}")))
}
