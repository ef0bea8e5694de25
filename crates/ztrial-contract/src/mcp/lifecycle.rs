//! The checks that take a stateful tool through its phases.

use serde_json::{Value, json};

use super::fixtures::{Entry, Fixture, Transition};
use super::output::{Output, require};
use super::session::Session;
use super::tool::Tool;
use crate::verdict::{Passed, Proof, Unmet, Verdict, skip};

const PHASES: [&str; 6] =
    ["unknown", "queued", "running", "first-progress", "repeated-progress", "terminal"];

impl<'a> Tool<'a> {
    pub(super) async fn replay(&mut self) -> Verdict {
        let transitions = self.transitions()?;
        if !transitions.iter().map(|it| &it.phase).eq(PHASES) {
            return Err(Unmet::Failed(format!("the phases must be {}", PHASES.join(", "))));
        }
        let mut phases = Vec::new();
        for Transition { phase, input, expected, text, .. } in transitions {
            let output = self.session.call(self.name, &json!(input)).await?;
            self.identity.read(self.session).await;
            if let Some(expected) = expected {
                require(&output.value(), expected, &format!("phase {phase}"))?;
            }
            if output.text.trim().is_empty() {
                return Err(Unmet::Failed(format!("phase {phase} gave no text")));
            }
            output.require_text(text.as_deref().unwrap_or_default(), &format!("phase {phase}"))?;
            phases.push(output);
        }
        self.phases = phases;
        Ok(Passed::new())
    }

    pub(super) fn replayed(&self) -> Result<&[Output], Unmet> {
        self.transitions()?;
        if self.phases.is_empty() {
            skip("lifecycle-replay did not pass")
        } else {
            Ok(&self.phases)
        }
    }

    pub(super) fn live_progress(&self) -> Verdict {
        let mut pairs = self.transitions()?.iter().zip(self.replayed()?);
        if pairs.clone().all(|(wanted, _)| wanted.progress == 0) {
            return skip("no phase expects progress");
        }
        match pairs.find(|(wanted, found)| found.progress < wanted.progress) {
            Some((wanted, found)) => Err(Unmet::Failed(format!(
                "phase {} sent {} of {} progress notifications before its result",
                wanted.phase, found.progress, wanted.progress
            ))),
            None => Ok(Passed::new()),
        }
    }

    pub(super) fn entry(&self, entry: Option<&Entry>, noun: &str) -> Verdict {
        let Entry { phase, path, expected } = part(entry, noun)?;
        let (_, result) = self.phase(phase.as_deref().unwrap_or("terminal"))?;
        require(at(&result, path)?, expected, path)
    }

    pub(super) async fn idempotency(&mut self) -> Verdict {
        let wanted = part(self.fixture.lifecycle.state.idempotency.as_ref(), "idempotency")?;
        let (transition, first) = self.phase(&wanted.phase)?;
        let again = self.session.call(self.name, &json!(transition.input)).await?.value();
        require(
            at(&again, &wanted.revision_path)?,
            at(&first, &wanted.revision_path)?,
            "the revision",
        )?;
        require(at(&again, &wanted.replayed_path)?, &json!(true), &wanted.replayed_path)
    }

    pub(super) async fn budget(&mut self) -> Verdict {
        let wanted = part(self.fixture.lifecycle.state.budget.as_ref(), "budget")?;
        let (_, terminal) = self.phase("terminal")?;
        let refusal = self.session.call(self.name, &json!(wanted.input)).await?.value();
        require(at(&refusal, &wanted.code_path)?, &wanted.expected_code, &wanted.code_path)?;
        require(
            at(&refusal, &wanted.revision_path)?,
            at(&terminal, &wanted.revision_path)?,
            "the revision",
        )
    }

    pub(super) fn catalog(&self) -> Verdict {
        let wanted = part(self.fixture.lifecycle.state.catalog.as_ref(), "catalog")?;
        let Some(manifest) = self.manifest else { return skip("there is no manifest") };
        match &manifest.state {
            Some(state) if state == wanted => Ok(Passed::new()),
            _ => Err(Unmet::Failed(format!(
                "the manifest has no state `{}` with the lifetime {}",
                wanted.id, wanted.lifetime
            ))),
        }
    }

    fn transitions(&self) -> Result<&'a [Transition], Unmet> {
        self.fixture
            .lifecycle
            .transitions
            .as_deref()
            .map_or_else(|| skip("the fixture has no lifecycle transitions"), Ok)
    }

    fn phase(&self, name: &str) -> Result<(&'a Transition, Value), Unmet> {
        let found =
            self.transitions()?.iter().zip(self.replayed()?).find(|(it, _)| it.phase == name);
        found
            .map(|(it, output)| (it, output.value()))
            .ok_or_else(|| Unmet::Failed(format!("there is no phase `{name}`")))
    }
}

/// `restart` is how the one restart went, once some tool has needed it.
pub(super) async fn durability(
    session: &mut Session,
    restart: &mut Option<Result<(), Unmet>>,
    tool: &str,
    fixture: &Fixture,
) -> Verdict {
    let wanted = part(fixture.lifecycle.state.durability.as_ref(), "durability")?;
    if session.server.proof() == Proof::Network {
        return skip("a server at a URL cannot be restarted");
    }
    if restart.is_none() {
        session.stop().await;
        *restart = Some(session.connect().await.map(drop));
    }
    if let Some(Err(Unmet::Unavailable(why))) = restart {
        return Err(Unmet::Failed(format!("the restart failed: {why}")));
    }
    require(
        &session.call(tool, &json!(wanted.input)).await?.value(),
        &wanted.expected,
        "the result after a restart",
    )
}

fn part<'a, T>(part: Option<&'a T>, noun: &str) -> Result<&'a T, Unmet> {
    part.map_or_else(|| skip(format!("the fixture has no lifecycle.state.{noun}")), Ok)
}

fn at<'a>(result: &'a Value, pointer: &str) -> Result<&'a Value, Unmet> {
    result.pointer(pointer).ok_or_else(|| {
        Unmet::Failed(format!("the result has nothing at the JSON pointer {pointer:?}"))
    })
}
