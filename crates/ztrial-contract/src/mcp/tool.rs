//! The checks of one tool, and what the earlier ones leave for the later.

use serde_json::Value;

use super::fixtures::{Compat, Fixture, Manifest};
use super::identity::Identity;
use super::output::Output;
use super::schema::ToolSchema;
use super::session::Session;
use crate::schema::{Fit, Formats};
use crate::verdict::{Passed, Unmet, Verdict, skip};

pub(super) const UNKNOWN_KEY: &str = "ztrialUnknownKey";

#[derive(Clone, Copy)]
pub(super) enum Check {
    Sweep,
    RoundTrip,
    Compat,
    VersionSkew,
    NegativeInputs,
    Cancellation,
    Replay,
    PhaseRoundTrip,
    PhaseCompat,
    LiveProgress,
    Journal,
    Notice,
    Idempotency,
    Budget,
    Catalog,
}

pub(super) const CHECKS: [(&str, Check); 15] = [
    ("sweep", Check::Sweep),
    ("serialized-round-trip", Check::RoundTrip),
    ("compat-probe", Check::Compat),
    ("version-skew", Check::VersionSkew),
    ("negative-inputs", Check::NegativeInputs),
    ("cancellation", Check::Cancellation),
    ("lifecycle-replay", Check::Replay),
    ("lifecycle-serialized-round-trip", Check::PhaseRoundTrip),
    ("lifecycle-compat-probe", Check::PhaseCompat),
    ("live-progress-before-terminal", Check::LiveProgress),
    ("state-journal", Check::Journal),
    ("state-notice", Check::Notice),
    ("state-idempotency", Check::Idempotency),
    ("state-budget", Check::Budget),
    ("state-catalog", Check::Catalog),
];

pub(super) struct Tool<'a> {
    pub(super) session: &'a mut Session,
    pub(super) identity: &'a mut Identity,
    pub(super) manifest: Option<&'a Manifest>,
    pub(super) formats: Formats,
    pub(super) name: &'a str,
    /// Its entry in the server's listing.
    pub(super) listed: &'a Value,
    pub(super) fixture: &'a Fixture,
    /// For each input, once `sweep` has passed.
    pub(super) outputs: Vec<Output>,
    /// For each phase, once `lifecycle-replay` has passed.
    pub(super) phases: Vec<Output>,
}

impl Tool<'_> {
    pub(super) async fn check(&mut self, check: Check) -> Verdict {
        match check {
            Check::Sweep => self.sweep().await,
            Check::RoundTrip => self.round_trip(self.swept()?),
            Check::Compat => self.compat(&self.swept()?[..1]),
            Check::VersionSkew => self.version_skew(),
            Check::NegativeInputs => self.negative_inputs().await,
            Check::Cancellation => self.cancellation().await,
            Check::Replay => self.replay().await,
            Check::PhaseRoundTrip => self.round_trip(self.replayed()?),
            Check::PhaseCompat => self.compat(self.replayed()?),
            Check::LiveProgress => self.live_progress(),
            Check::Journal => self.entry(self.fixture.lifecycle.state.journal.as_ref(), "journal"),
            Check::Notice => self.entry(self.fixture.lifecycle.state.notice.as_ref(), "notice"),
            Check::Idempotency => self.idempotency().await,
            Check::Budget => self.budget().await,
            Check::Catalog => self.catalog(),
        }
    }

    /// An input that `sweep` has shown to succeed.
    pub(super) fn proven_input(&self) -> Result<Value, Unmet> {
        self.swept().map(|_| self.fixture.inputs().swap_remove(0))
    }

    fn swept(&self) -> Result<&[Output], Unmet> {
        if self.outputs.is_empty() { skip("sweep did not pass") } else { Ok(&self.outputs) }
    }

    async fn sweep(&mut self) -> Verdict {
        let mut outputs = Vec::new();
        for input in self.fixture.inputs() {
            let output = self.session.call(self.name, &input).await?;
            if output.structured.is_none() && !self.listed["outputSchema"].is_null() {
                return Err(Unmet::Failed(
                    "it has an output schema, but gave no structuredContent".into(),
                ));
            }
            outputs.push(output);
        }
        outputs.first().map(|first| self.fixture.require_expected(first)).transpose()?;
        self.outputs = outputs;
        if self.outputs.is_empty() {
            skip("the fixture has only a lifecycle")
        } else {
            Ok(Passed::new())
        }
    }

    fn output_schema(&self) -> Result<ToolSchema, Unmet> {
        match &self.listed["outputSchema"] {
            Value::Null => skip("it has no output schema"),
            schema => ToolSchema::read(schema)
                .map_err(|why| Unmet::Failed(format!("its output schema is not usable: {why}"))),
        }
    }

    /// The results crossed the wire as JSON, in memory too.
    fn round_trip(&self, outputs: &[Output]) -> Verdict {
        self.all_fit(
            outputs.iter().map(|it| it.structured.as_ref().unwrap_or(&Value::Null)),
            "result",
        )
    }

    fn version_skew(&self) -> Verdict {
        match self.fixture.previous_results.as_slice() {
            [] => skip("the fixture has no previousResults"),
            _ if self.listed["outputSchema"].is_null() => Err(Unmet::Unavailable(
                "it has no output schema to hold previousResults against".into(),
            )),
            results => self.all_fit(results.iter(), "previous result"),
        }
    }

    fn all_fit<'v>(&self, values: impl Iterator<Item = &'v Value>, noun: &str) -> Verdict {
        let (schema, mut passed) = (self.output_schema()?, Passed::new());
        for (value, number) in values.zip(1..) {
            match schema.check(value) {
                Fit::Fits => {}
                Fit::BadFormat(how) if self.formats == Formats::Noted => {
                    passed =
                        Passed::noting(format!("{noun} {number} does not fit its format {how}"));
                }
                Fit::BadFormat(how) | Fit::Misfit(how) => {
                    return Err(Unmet::Failed(format!(
                        "{noun} {number} does not fit the output schema {how}"
                    )));
                }
                Fit::Unchecked(why) => return Err(Unmet::Unavailable(why)),
            }
        }
        Ok(passed)
    }

    fn compat(&self, outputs: &[Output]) -> Verdict {
        let schema = self.output_schema()?;
        let policy = self.fixture.result_compat.ok_or_else(|| {
            Unmet::Failed("the fixture needs resultCompat: additive or closed".into())
        })?;
        for mut result in outputs.iter().map(Output::value) {
            if schema.refuses(&result) || !result.is_object() {
                return skip("the result is not an object that fits the output schema");
            }
            result[UNKNOWN_KEY] = true.into();
            match (policy, !schema.refuses(&result)) {
                (Compat::Additive, false) => {
                    return Err(Unmet::Failed(
                        "it is declared additive, but its schema refuses an unknown key".into(),
                    ));
                }
                (Compat::Closed, true) => {
                    return Err(Unmet::Failed(
                        "it is declared closed, but its schema accepts an unknown key".into(),
                    ));
                }
                _ => {}
            }
        }
        Ok(Passed::new())
    }
}
