//! Sends one request, and insists on its status.

use crate::verdict::Unmet;
use crate::web::call::Call;
use crate::web::envelope::Meaning;
use crate::web::layers::layer::never_reached;
use crate::web::probe::Probe;
use crate::web::transport::Reply;

/// `what` names the request, as in "malformed JSON". A guard's refusal is no failure.
pub(super) async fn expect(
    probe: &Probe<'_>,
    what: &str,
    call: &Call,
    statuses: &[u16],
) -> Result<Reply, Unmet> {
    check(probe, what, call, statuses, Meaning::is_by_guard).await
}

/// The same, once the valid request has got past the guards.
pub(super) async fn insist(
    probe: &Probe<'_>,
    what: &str,
    call: &Call,
    statuses: &[u16],
) -> Result<Reply, Unmet> {
    check(probe, what, call, statuses, |_| false).await
}

async fn check(
    probe: &Probe<'_>,
    what: &str,
    call: &Call,
    statuses: &[u16],
    excuses: fn(Meaning) -> bool,
) -> Result<Reply, Unmet> {
    let reply = probe.send(call).await?;
    match probe.require_sound(call, &reply)? {
        _ if statuses.contains(&reply.status().as_u16()) => Ok(reply),
        meaning if excuses(meaning) || meaning == Meaning::Limited => {
            never_reached(probe, "its handler", meaning, &reply)
        }
        _ => {
            let wanted: Vec<_> = statuses.iter().map(u16::to_string).collect();
            Err(probe.fail(&format!("{what} must get {}", wanted.join(" or ")), call, &reply))
        }
    }
}

/// For a refusal whose status the contract leaves open. `usual` is the valid request's answer, and
/// a refusal with the same status shows nothing.
pub(super) async fn expect_refusal(
    probe: &Probe<'_>,
    what: &str,
    call: &Call,
    usual: &Reply,
) -> Result<Reply, Unmet> {
    let reply = probe.send(call).await?;
    match probe.require_sound(call, &reply)? {
        meaning @ Meaning::Limited => never_reached(probe, "its handler", meaning, &reply),
        _ if reply.status().is_client_error() && reply.status() != usual.status() => Ok(reply),
        _ => Err(probe.fail(&format!("{what} must be refused"), call, &reply)),
    }
}
