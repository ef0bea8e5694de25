//! Whether a version's recorded exposures are spread as its weights say.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::catalog::History;
use crate::{Definition, Migration, Weight};

/// Below this, Pearson's test gives no sound answer.
const LEAST_EXPECTED: f64 = 5.0;

/// The result of [`Evaluator::sample_ratio`](crate::Evaluator::sample_ratio). It serialises as
/// `ztrial experiment ratio` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SampleRatio {
    experiment: String,
    version: u32,
    verdict: RatioVerdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    p_value: Option<f64>,
    variants: Vec<Share>,
}

/// One variant's exposures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The variant's name.
    pub name: String,
    /// How many were recorded.
    pub observed: u64,
    /// How many its weight would give, of all that were recorded.
    pub expected: f64,
}

/// What the exposures show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RatioVerdict {
    /// Chance explains the spread.
    Balanced,
    /// It does not, so subjects are lost or added unevenly, and the experiment's results are suspect.
    Mismatch,
    /// There is no telling: some variant expects fewer than 5 exposures.
    TooFew,
    /// There is no telling: the version preserves subjects who were allocated under other weights.
    MixedWeights,
}

impl SampleRatio {
    /// A p-value below this is a mismatch. A sound experiment has one in a check out of 1,000.
    pub const THRESHOLD: f64 = 0.001;

    /// What the exposures show.
    pub fn verdict(&self) -> RatioVerdict {
        self.verdict
    }

    /// The chance of a spread at least this uneven, by Pearson's chi-squared test, if there is a telling.
    pub fn p_value(&self) -> Option<f64> {
        self.p_value
    }

    /// The version's variants in their order, and then any other name that was recorded.
    pub fn variants(&self) -> &[Share] {
        &self.variants
    }

    pub(crate) fn new(
        history: &History,
        definition: &Definition,
        mut counts: BTreeMap<String, u64>,
    ) -> Self {
        let total = counts.values().sum::<u64>() as f64;
        let mut variants = Vec::new();
        for variant in definition.variants() {
            let name = variant.name().to_string();
            let expected = total * f64::from(variant.weight().get()) / f64::from(Weight::TOTAL);
            variants.push(Share { observed: counts.remove(&name).unwrap_or(0), name, expected });
        }
        variants.extend(counts.into_iter().map(|(name, observed)| Share {
            name,
            observed,
            expected: 0.0,
        }));

        let (verdict, p_value) = match p_value(&variants) {
            _ if has_mixed_weights(history, definition) => (RatioVerdict::MixedWeights, None),
            None => (RatioVerdict::TooFew, None),
            Some(p_value) if p_value < Self::THRESHOLD => (RatioVerdict::Mismatch, Some(p_value)),
            Some(p_value) => (RatioVerdict::Balanced, Some(p_value)),
        };
        let (experiment, version) = (definition.id().to_string(), definition.version().get());
        Self { experiment, version, verdict, p_value, variants }
    }
}

fn has_mixed_weights(history: &History, definition: &Definition) -> bool {
    let weights = |definition: &Definition| -> BTreeMap<_, _> {
        let used = definition.variants().iter().filter(|variant| variant.weight().get() > 0);
        used.map(|variant| (variant.name().clone(), variant.weight().get())).collect()
    };
    let so_far = &history.versions()[..definition.version().get() as usize];
    let last_fresh =
        so_far.iter().rposition(|it| it.migration() != Migration::Preserve).unwrap_or(0);
    so_far[last_fresh..].iter().any(|earlier| weights(earlier) != weights(definition))
}

/// `None` if there are too few exposures.
fn p_value(shares: &[Share]) -> Option<f64> {
    if shares.iter().any(|share| share.expected == 0.0 && share.observed > 0) {
        return Some(0.0);
    }
    let used: Vec<_> = shares.iter().filter(|share| share.expected > 0.0).collect();
    if used.is_empty() || used.iter().any(|share| share.expected < LEAST_EXPECTED) {
        return None;
    }
    let deviation =
        |share: &&Share| (share.observed as f64 - share.expected).powi(2) / share.expected;
    Some(chi_squared_tail(used.iter().map(deviation).sum(), used.len() - 1))
}

/// The chance of at least `statistic`. For whole degrees of freedom that is a finite sum.
fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    if freedom == 0 || statistic == 0.0 {
        return 1.0;
    }
    let half = statistic / 2.0;
    let start = if freedom % 2 == 1 { libm::erfc(half.sqrt()) } else { 0.0 };
    let powers = (freedom % 2..freedom).step_by(2).map(|twice| twice as f64 / 2.0);
    let terms = powers.map(|power| (power * half.ln() - half - libm::lgamma(power + 1.0)).exp());
    (start + terms.sum::<f64>()).min(1.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tail_is_that_of_the_tables() {
        for (statistic, freedom, expected) in [
            (3.841, 1, 0.05),
            (10.828, 1, 0.001),
            (13.816, 2, 0.001),
            (7.815, 3, 0.05),
            (3.357, 4, 0.5),
            (37.697, 15, 0.001),
        ] {
            let found = super::chi_squared_tail(statistic, freedom);
            assert!((found / expected - 1.0).abs() < 0.001, "{statistic}, {freedom}: {found}");
        }
    }
}
