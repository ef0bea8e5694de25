//! What a layer is, and the endings that all of them share.

use async_trait::async_trait;

use crate::verdict::{Unmet, Verdict, skip};
use crate::web::envelope::Meaning;
use crate::web::probe::Probe;
use crate::web::rule::Role;
use crate::web::transport::Reply;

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

/// The skip of a check that something stopped before its `subject`.
pub(super) fn never_reached<T>(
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
pub(super) fn unchecked<T>(subject: &str, why: &str) -> Result<T, Unmet> {
    Err(Unmet::Unavailable(format!("{subject} could not be checked: {why}")))
}

/// Skips an endpoint that gives its role's own answer for "not now" or "not you".
pub(super) fn require_open(probe: &Probe, reply: &Reply) -> Result<(), Unmet> {
    match (probe.role(), reply.status().as_u16()) {
        (Some(Role::Health), 503) => skip("the service says that it is not healthy"),
        (Some(Role::Diagnostics), 403) => skip("the sweep may not see the diagnostics"),
        _ => Ok(()),
    }
}
