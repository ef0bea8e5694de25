//! A valid request gets an answer with a described status, envelope and body.

use async_trait::async_trait;
use http::Method;

use super::layer::{Layer, never_reached, require_open, unchecked};
use crate::schema::{Fit, Formats};
use crate::verdict::{Passed, Unmet, Verdict};
use crate::web::call::Call;
use crate::web::conformance;
use crate::web::envelope::Meaning;
use crate::web::media::{EVENTS, essence};
use crate::web::probe::Probe;
use crate::web::probe::inputs::Origin;
use crate::web::probe::reach::Attempt;
use crate::web::records::{Key, Standing};
use crate::web::transport::{Reply, Streaming};

pub(super) struct Contract;

#[async_trait]
impl Layer for Contract {
    fn name(&self) -> &str {
        "contract"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let endpoint = probe.endpoint;
        let Attempt { call, origins, reply } = probe.send_valid(streaming(probe)).await;
        let reply = reply.map_err(|no_answer| probe.unanswered(no_answer, &call))?;
        require_open(probe, &reply)?;
        let (meaning, status) = (probe.require_sound(&call, &reply)?, reply.status());
        if meaning == Meaning::NotSignedIn && probe.settings.headers.is_signed_in() {
            probe.site.signed_out_at.get_or_init(|| endpoint.to_string());
        }
        if matches!(status.as_u16(), 404 | 410)
            && let Some(maker) = maker_of_subject(probe, &origins)
        {
            return Err(probe.fail(
                &format!("what {maker} has just made is not found"),
                &call,
                &reply,
            ));
        }

        let described = endpoint.response(status);
        let is_named = endpoint.names_status(status);
        let is_a_guess = origins.iter().any(|origin| !matches!(origin, Origin::Given));
        let is_fair_miss = meaning == Meaning::NotFound && is_a_guess && status == 404;
        if meaning == Meaning::NotFound && !is_fair_miss && !is_named {
            return Err(probe.fail("the service does not have this endpoint", &call, &reply));
        }
        let is_from_outside = meaning.is_by_guard() || meaning == Meaning::Limited || is_fair_miss;
        let fit = match described {
            Some(response) => {
                conformance::check(response, &call.method, &reply, &probe.settings.schemas)
            }
            None if is_from_outside || endpoint.responses.is_empty() => Fit::Fits,
            None => Fit::Misfit("the inventory does not list this status".into()),
        };
        let has_succeeded = probe.reached_meaning(&reply) == Meaning::Success;
        let note = match fit {
            Fit::Misfit(problem) => return Err(probe.fail(&problem, &call, &reply)),
            Fit::BadFormat(problem) if probe.settings.formats == Formats::Checked => {
                return Err(probe.fail(&problem, &call, &reply));
            }
            Fit::Unchecked(why) => return unchecked("its answer", &why),
            _ if !has_succeeded => {
                return never_reached(probe, "its success path", meaning, &reply);
            }
            Fit::BadFormat(problem) => Some(probe.settings.headers.mask(&problem)),
            Fit::Fits => None,
        };
        let is_real = origins.last().is_some_and(|origin| !matches!(origin, Origin::Invented));
        let removes_it = call.method == Method::DELETE && endpoint.rule.soft_delete != Some(true);
        if removes_it && probe.endpoint.names_one_thing() {
            return Ok(Passed(require_gone(probe, is_real, &call, &reply).await?.or(note)));
        }
        Ok(Passed(note))
    }
}

fn streaming(probe: &Probe) -> Streaming {
    let mut described = probe.endpoint.responses.iter().flat_map(|response| &response.content);
    let needs_items = described.any(|content| {
        essence(&content.media_type) == EVENTS
            && conformance::describes_items(content, &probe.settings.schemas)
    });
    if needs_items { Streaming::Start } else { Streaming::HeadOnly }
}

/// The endpoint that has made the very thing that this GET reads, if that is beyond doubt.
fn maker_of_subject(probe: &Probe, origins: &[Origin]) -> Option<String> {
    let Origin::Learnt(Key::Linked(..) | Key::Under(_), record) = origins.last()? else {
        return None;
    };
    let maker = &probe.site.endpoints[record.source];
    let is_certain = record.standing == Standing::Certain && maker.is_mutating();
    let is_complete = !origins.iter().any(|origin| matches!(origin, Origin::Invented));
    let reads_it = probe.endpoint.method == Method::GET && probe.endpoint.names_one_thing();
    (is_certain && is_complete && reads_it).then(|| maker.to_string())
}

/// Reads what `deletion` has deleted. It gives a note if there is no telling. `is_real` says that
/// the key is no mere sample.
async fn require_gone(
    probe: &Probe<'_>,
    is_real: bool,
    deletion: &Call,
    answer: &Reply,
) -> Result<Option<String>, Unmet> {
    let Some(reader) = probe.sibling(&Method::GET, deletion) else { return Ok(None) };
    if answer.status() == 202 {
        return Ok(Some("it deletes later, so the result was not read".into()));
    }
    if !reader.may_help() {
        return Ok(Some(format!("{} is left out, so the result was not read", reader.endpoint)));
    }
    let call = reader.sample();
    let reply = reader.send(&call).await?;
    let problem = match reader.unsoundness(&call, &reply) {
        Some(problem) => format!("for what was deleted, {problem}"),
        None => match reader.meaning(&reply) {
            // A service may answer for any key, as a mock does.
            Meaning::Success if !is_real && !probe.settings.is_strict => {
                return Ok(Some("the made-up key that it deleted can still be read".into()));
            }
            Meaning::Success => "what was deleted is still there; if that is meant, give the rule `softDelete: true`".into(),
            meaning @ (Meaning::Limited | Meaning::NotSignedIn) => {
                return never_reached(probe, "what was deleted", meaning, &reply);
            }
            _ => return Ok(None),
        },
    };
    probe.show(&reply);
    Err(reader.fail(&problem, &call, &reply))
}
