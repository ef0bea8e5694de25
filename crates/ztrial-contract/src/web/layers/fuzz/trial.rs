//! Sends one case, and judges its answer.

use super::cases::{Slot, Validity};
use crate::schema::{Fit, Formats};
use crate::verdict::Unmet;
use crate::web::call::Call;
use crate::web::conformance;
use crate::web::endpoint::Place;
use crate::web::envelope::Meaning;
use crate::web::probe::{NoAnswer, Probe};
use crate::web::transport::Reply;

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

/// How a sound answer compares with what the inventory promises for an input of this `validity`.
pub(super) fn fit(
    probe: &Probe,
    validity: Validity,
    usual: Baseline,
    call: &Call,
    reply: &Reply,
) -> Fit {
    let (settings, meaning, status) = (probe.settings, probe.meaning(reply), reply.status());
    let is_refused = matches!(status.as_u16(), 400 | 422) && usual.meaning == Meaning::Success;
    let is_valid = matches!(validity, Validity::Valid | Validity::AtAnEdge);
    match (validity, meaning) {
        (Validity::Forbidden, Meaning::Success) => {
            Fit::Misfit("an invalid fixture was accepted".into())
        }
        (Validity::Invalid, Meaning::Success) if settings.is_strict => {
            Fit::Misfit("input that its schema forbids was accepted".into())
        }
        (Validity::AtAnEdge, _) if settings.is_strict && is_refused => {
            Fit::Misfit("a value that its schema allows was refused".into())
        }
        _ if !usual.is_as_described && meaning == usual.meaning => Fit::Fits,
        // A service that takes junk may well give it back.
        (_, Meaning::Success) if !is_valid => Fit::Fits,
        _ => fit_to_its_description(probe, is_valid, call, reply),
    }
}

fn fit_to_its_description(probe: &Probe, is_valid: bool, call: &Call, reply: &Reply) -> Fit {
    let (settings, meaning, status) = (probe.settings, probe.meaning(reply), reply.status());
    // A router, a guard or a limiter in front of the endpoint answers for itself.
    let is_from_outside = meaning.is_by_guard()
        || matches!(meaning, Meaning::Limited | Meaning::NotFound | Meaning::Redirect)
        || matches!(status.as_u16(), 304 | 406 | 413..=415 | 431);
    let is_its_own = !is_from_outside && (settings.is_strict || meaning == Meaning::Success);
    let Some(response) = probe.endpoint.response(status) else {
        let is_missing = is_its_own && !probe.endpoint.responses.is_empty();
        return if is_missing {
            Fit::Misfit("the inventory does not list this status".into())
        } else {
            Fit::Fits
        };
    };
    // A framework often refuses bad input in its own words, before the handler could.
    let is_described = response.status == status.as_str()
        && (response.unread.is_some() || !conformance::descriptions(response, reply).is_empty());
    let is_routed = is_valid && call.path().is_some_and(|path| !path.contains('%'));
    let is_a_refusal = meaning == Meaning::Rejected || (meaning == Meaning::NotFound && is_routed);
    if !(is_its_own || is_described && is_a_refusal) {
        return Fit::Fits;
    }
    match conformance::check(response, &call.method, reply, &settings.schemas) {
        Fit::BadFormat(problem) if settings.formats == Formats::Checked => Fit::Misfit(problem),
        // Only `contract` reads a stream.
        Fit::Unchecked(_) if reply.is_cut() => Fit::Fits,
        Fit::BadFormat(_) => Fit::Fits,
        fit => fit,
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
