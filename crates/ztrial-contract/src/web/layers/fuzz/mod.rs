//! Bad input gets a refusal, never a server error, and unusual input a described answer.

mod cases;
mod shrink;
mod trial;

use async_trait::async_trait;

use self::cases::{Case, Slot, Validity};
use self::shrink::shrink;
use self::trial::{Baseline, Fault, Finding, Outcome};
use super::layer::{Layer, never_reached, require_open, unchecked};
use crate::schema::Fit;
use crate::verdict::{Passed, Unmet, Verdict};
use crate::web::call::Call;
use crate::web::endpoint::Place;
use crate::web::envelope::Meaning;
use crate::web::probe::Probe;
use crate::web::probe::reach::Attempt;
use crate::web::transport::{Reply, Streaming};

/// More would not fit a row's error text.
const MAX_FINDINGS: usize = 6;

pub(super) struct Fuzz;

/// What the cases of one endpoint came to.
#[derive(Default)]
struct Tally {
    /// At most one for each spot, with that spot's name.
    findings: Vec<(String, Finding)>,
    sent: usize,
    successes: usize,
    /// The successes of input that the schemas forbid.
    tolerated: usize,
    /// The answers that came from before the handler.
    stops: Vec<Reply>,
    /// Why an answer could not be held against its schema.
    unchecked: Option<String>,
}

#[async_trait]
impl Layer for Fuzz {
    fn name(&self) -> &str {
        "fuzz"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let Attempt { call, reply, .. } = probe.send_valid(Streaming::HeadOnly).await;
        reply.iter().try_for_each(|reply| require_open(probe, reply))?;
        let (valid, first) = match trial::outcome(probe, call, reply)? {
            Ok(exchange) => exchange,
            Err(finding) => {
                return Err(Unmet::Failed(
                    shrink(probe, &Slot::Nowhere, finding).await.text(probe),
                ));
            }
        };
        let usual = probe.reached_meaning(&first);
        let mut baseline = Baseline { meaning: usual, is_as_described: true };
        baseline.is_as_described =
            !matches!(trial::fit(probe, Validity::Valid, baseline, &valid, &first), Fit::Misfit(_));
        let tally = run(probe, cases::all(probe, &valid), baseline).await?;
        if !tally.findings.is_empty() {
            // Backwards, so that the row has the status of the first.
            let each = tally.findings.iter().rev();
            let mut texts: Vec<_> = each
                .map(|(spot, finding)| {
                    format!("with a bad value in {spot}, {}", finding.text(probe))
                })
                .collect();
            texts.reverse();
            return Err(Unmet::Failed(texts.join("\n")));
        }
        probe.show(&first);
        if let Some(why) = unread_input(probe) {
            return unchecked("its input", why);
        }
        if let Some(why) = &tally.unchecked {
            return unchecked("an answer", why);
        }
        // A parser in front of a guard may answer 400, which does not show that the handler ran.
        let is_refused = usual == Meaning::Rejected && tally.successes == 0;
        if usual.is_by_guard() || usual == Meaning::NotFound || is_refused {
            return never_reached(probe, "its handler", usual, &first);
        }
        tally.verdict(probe)
    }
}

async fn run(probe: &Probe<'_>, cases: Vec<Case>, usual: Baseline) -> Result<Tally, Unmet> {
    let mut tally = Tally::default();
    for case in cases {
        if tally.findings.iter().any(|(spot, _)| *spot == case.spot) {
            continue;
        }
        let outcome = match send(probe, &case, usual.meaning).await {
            Ok(outcome) => outcome,
            Err(unmet) if tally.findings.is_empty() => return Err(unmet),
            Err(_) => break,
        };
        let finding = match outcome {
            Ok((call, reply)) => tally.judge(probe, case.validity, usual, call, reply),
            Err(finding) => Some(finding),
        };
        let Some(finding) = finding else { continue };
        // A service that stalls would take the whole deadline for each further case.
        let has_stalled = finding.fault == Fault::Stalled;
        tally.findings.push((case.spot, shrink(probe, &case.slot, finding).await));
        if has_stalled || tally.findings.len() == MAX_FINDINGS {
            break;
        }
    }
    Ok(tally)
}

/// An earlier case may have renamed or used up the thing in the path, and then a new one is made.
async fn send(probe: &Probe<'_>, case: &Case, usual: Meaning) -> Result<Outcome, Unmet> {
    let outcome = trial::try_out(probe, case.call.clone(), &case.slot).await?;
    let is_lost =
        outcome.as_ref().is_ok_and(|(_, reply)| matches!(reply.status().as_u16(), 404 | 410));
    let is_in_the_path = matches!(case.slot, Slot::Input((Place::Path, _)));
    if is_lost && !is_in_the_path && usual == Meaning::Success && probe.renew().await {
        return trial::try_out(probe, case.call.clone(), &case.slot).await;
    }
    Ok(outcome)
}

impl Tally {
    /// Counts a sound answer, unless it is a finding.
    fn judge(
        &mut self,
        probe: &Probe,
        validity: Validity,
        usual: Baseline,
        call: Call,
        reply: Reply,
    ) -> Option<Finding> {
        match trial::fit(probe, validity, usual, &call, &reply) {
            Fit::Misfit(problem) => {
                return Some(Finding {
                    fault: Fault::Undescribed,
                    problem,
                    call,
                    reply: Some(reply),
                });
            }
            Fit::Unchecked(why) => self.unchecked = Some(why),
            Fit::Fits | Fit::BadFormat(_) => {}
        }
        self.sent += 1;
        // A 403 or a 404 for a bad value, where the valid request got through, is the handler's own.
        match probe.reached_meaning(&reply) {
            Meaning::Success => {
                self.successes += 1;
                self.tolerated += usize::from(validity == Validity::Invalid);
            }
            Meaning::Limited | Meaning::NotSignedIn | Meaning::BadCsrfToken => {
                self.stops.push(reply)
            }
            Meaning::Redirect if usual.meaning == Meaning::Redirect => self.stops.push(reply),
            _ => {}
        }
        None
    }

    fn verdict(&self, probe: &Probe) -> Verdict {
        let (sent, stopped, tolerated) = (self.sent, self.stops.len(), self.tolerated);
        match self.stops.last() {
            Some(last) if stopped * 2 > sent => {
                never_reached(probe, "its handler with most cases", probe.meaning(last), last)
            }
            Some(_) => {
                Ok(Passed::noting(format!("{stopped} of {sent} cases did not reach the handler")))
            }
            None if tolerated > 0 => Ok(Passed::noting(format!(
                "it accepted {tolerated} of {sent} cases though its schemas forbid them"
            ))),
            None => Ok(Passed::new()),
        }
    }
}

/// Why no bad values could be made for a part of its input.
fn unread_input<'a>(probe: &Probe<'a>) -> Option<&'a str> {
    let of_body = probe.declared_body().map(|body| &body.schema);
    let mut schemas = probe.parameters().map(|parameter| &parameter.schema).chain(of_body);
    let in_a_schema = schemas.find_map(|schema| probe.settings.schemas.gap_in(schema));
    probe.endpoint.unread_input.as_deref().or(in_a_schema)
}
