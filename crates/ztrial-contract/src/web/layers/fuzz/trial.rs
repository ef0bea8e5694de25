//! Sends one case, and judges its answer.

use super::cases::{Slot, Validity};
use crate::Unmet;
use crate::schema::{Fit, Formats};
use crate::web::endpoint::Place;
use crate::web::envelope::Meaning;
use crate::web::probe::NoAnswer;
use crate::web::{Call, Probe, Reply, conformance};

pub(super) struct Finding {
    pub(super) fault: Fault,
    pub(super) problem: String,
    pub(super) call: Call,
    pub(super) reply: Option<Reply>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    /// A 5xx, or a broken envelope.
    Unsound,
    BrokeOff,
    Stalled,
    /// The answer is not what the inventory promises for this input.
    Undescribed,
}

/// A request, as it was sent, and an answer that is sound.
pub(super) type Outcome = Result<(Call, Reply), Finding>;

/// Sends `call` to things that exist now, since an earlier case may have deleted those that it names.
pub(super) async fn try_out(
    probe: &Probe<'_>,
    mut call: Call,
    slot: &Slot,
) -> Result<Outcome, Unmet> {
    probe.prepare().await;
    let is_stale =
        |key: &(Place, String)| key.0 == Place::Path && *slot != Slot::Input(key.clone());
    call.inputs.extend(probe.sample().inputs.into_iter().filter(|(key, _)| is_stale(key)));
    let reply = probe.try_send(&call).await;
    outcome(probe, call, reply)
}

pub(super) fn outcome(
    probe: &Probe,
    call: Call,
    reply: Result<Reply, NoAnswer>,
) -> Result<Outcome, Unmet> {
    let (fault, problem, reply) = match reply {
        Ok(reply) => match probe.unsoundness(&call, &reply) {
            Some(problem) => (Fault::Unsound, problem, Some(reply)),
            None => return Ok(Ok((call, reply))),
        },
        Err(NoAnswer::NotSent(unmet)) => return Err(unmet),
        Err(NoAnswer::Broken(why)) => (Fault::BrokeOff, why, None),
        Err(NoAnswer::Late(why)) => (Fault::Stalled, why, None),
    };
    Ok(Err(Finding { fault, problem, call, reply }))
}

/// What the valid request got.
#[derive(Clone, Copy)]
pub(super) struct Baseline {
    pub(super) meaning: Meaning,
    /// If its answer is not as described, `contract` says so, and each case would only repeat that.
    pub(super) is_as_described: bool,
}

/// What is wrong with a sound answer to an input of this `validity`.
pub(super) fn problem(
    probe: &Probe,
    validity: Validity,
    usual: Baseline,
    call: &Call,
    reply: &Reply,
) -> Option<String> {
    let (settings, meaning, status) = (probe.settings, probe.meaning(reply), reply.status());
    let is_refused = matches!(status.as_u16(), 400 | 422) && usual.meaning == Meaning::Success;
    match (validity, meaning) {
        (Validity::Forbidden, Meaning::Success) => {
            return Some("an invalid fixture was accepted".into());
        }
        (Validity::Invalid, Meaning::Success) if settings.is_strict => {
            return Some("input that its schema forbids was accepted".into());
        }
        (Validity::AtAnEdge, _) if settings.is_strict && is_refused => {
            return Some("a value that its schema allows was refused".into());
        }
        _ if !usual.is_as_described && meaning == usual.meaning => return None,
        (Validity::Valid | Validity::AtAnEdge, _) => {}
        // A service that takes junk may well give it back.
        (_, Meaning::Success) => return None,
        _ => {}
    }
    // A router, a guard or a limiter in front of the endpoint answers for itself.
    let is_from_outside = meaning.is_by_guard()
        || matches!(meaning, Meaning::Limited | Meaning::NotFound | Meaning::Redirect)
        || matches!(status.as_u16(), 304 | 406 | 413..=415 | 431);
    let is_its_own = !is_from_outside && (settings.is_strict || meaning == Meaning::Success);
    let Some(response) = probe.endpoint.response(status) else {
        let is_listed_elsewhere = !probe.endpoint.responses.is_empty();
        return (is_its_own && is_listed_elsewhere)
            .then(|| "the inventory does not list this status".into());
    };
    // A framework often refuses bad input in its own words, before the handler could.
    let is_described = response.status == status.as_str()
        && !conformance::descriptions(response, reply).is_empty();
    let is_a_described_refusal = is_described && meaning == Meaning::Rejected;
    if !is_its_own && !is_a_described_refusal {
        return None;
    }
    match conformance::check(response, &call.method, reply, &settings.schemas) {
        Fit::Misfit(problem) => Some(problem),
        Fit::BadFormat(problem) if settings.formats == Formats::Checked => Some(problem),
        _ => None,
    }
}

impl Finding {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let status = |finding: &Self| finding.reply.as_ref().map(Reply::status);
        self.fault == other.fault && status(self) == status(other)
    }

    /// The problem, the answer and a `curl` line.
    pub(super) fn text(&self, probe: &Probe) -> String {
        let unmet = match &self.reply {
            Some(reply) => probe.fail(&self.problem, &self.call, reply),
            None => probe.unanswered(NoAnswer::Broken(self.problem.clone()), &self.call),
        };
        unmet.into_text()
    }
}
