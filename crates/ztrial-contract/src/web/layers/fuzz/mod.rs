//! Bad input gets a refusal, never a server error.

mod cases;

use async_trait::async_trait;

use super::{Layer, never_reached};
use crate::web::envelope::Meaning;
use crate::web::{Probe, Role};
use crate::{Passed, Unmet, Verdict};

/// More would not fit a row's error text.
const MAX_FINDINGS: usize = 6;

pub(super) struct Fuzz;

#[async_trait]
impl Layer for Fuzz {
    fn name(&self) -> &str {
        "fuzz"
    }

    async fn check(&self, probe: &Probe<'_>) -> Verdict {
        let valid = probe.sample();
        let first = probe.send(&valid).await?;
        if probe.endpoint.rule.role == Some(Role::Health) && first.status() == 503 {
            return crate::verdict::skip("the service says that it is not healthy");
        }
        let usual = probe.require_sound(&valid, &first)?;
        let (cases, mut findings) = (cases::all(probe), Vec::<(&str, String)>::new());
        let (mut stopped, mut last_stop) = (0, (usual, first.clone()));
        let mut has_succeeded = false;
        for case in &cases {
            if findings.len() == MAX_FINDINGS || findings.iter().any(|(spot, _)| *spot == case.spot)
            {
                continue;
            }
            let reply = match probe.send(&case.call).await {
                Ok(reply) => reply,
                // A service that stalls would take the whole deadline for each further case.
                Err(Unmet::Failed(text)) => {
                    findings.push((&case.spot, text));
                    break;
                }
                Err(other) if findings.is_empty() => return Err(other),
                Err(_) => break,
            };
            let judged = match probe.require_sound(&case.call, &reply) {
                Ok(Meaning::Success) if case.must_be_refused => {
                    Err(probe.fail("an invalid fixture was accepted", &case.call, &reply))
                }
                judged => judged,
            };
            has_succeeded |= matches!(judged, Ok(Meaning::Success));
            match judged {
                Err(Unmet::Failed(text)) => findings.push((&case.spot, text)),
                Ok(meaning) if stops_short(meaning, usual) => {
                    (stopped, last_stop) = (stopped + 1, (meaning, reply))
                }
                _ => {}
            }
        }
        if !findings.is_empty() {
            let texts: Vec<_> = findings
                .iter()
                .map(|(spot, text)| format!("with a bad value in {spot}, {text}"))
                .collect();
            return Err(Unmet::Failed(texts.join("\n")));
        }
        // A parser in front of a guard may answer 400, which does not show that the handler ran.
        if usual.is_by_guard()
            || usual == Meaning::NotFound
            || (usual == Meaning::Rejected && !has_succeeded)
        {
            return never_reached(probe, "its handler", usual, &first);
        }
        match stopped {
            0 => Ok(Passed::new()),
            _ if stopped * 2 > cases.len() => {
                never_reached(probe, "its handler with most cases", last_stop.0, &last_stop.1)
            }
            _ => Ok(Passed::noting(format!(
                "{stopped} of {} cases did not reach the handler",
                cases.len()
            ))),
        }
    }
}

/// A 403 or a 404 for a bad value, where the valid request got through, is the handler's own answer.
fn stops_short(meaning: Meaning, usual: Meaning) -> bool {
    match meaning {
        Meaning::Limited | Meaning::NotSignedIn | Meaning::BadCsrfToken => true,
        Meaning::Redirect => usual == Meaning::Redirect,
        _ => false,
    }
}
