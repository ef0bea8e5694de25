//! Says in full why each test of a plan would run again.

use std::collections::HashSet;

use super::key::{Ingredients, Key};
use super::records::{Record, Records, record_names};
use super::stock::Stock;
use crate::files::Checker;
use crate::model::{Aspect, Explanation, Input, Reason, Suite, TestId};

pub(crate) fn explain(stock: &Stock<'_>) -> Vec<Explanation> {
    let checker = &mut stock.checker();
    let mut explanations = Vec::new();
    for (id, suite) in stock.plan.suites() {
        let lacks_a_record = suite.selected.iter().any(|&test| stock.record_of(test).is_none());
        let key = stock.keys[id.0].as_ref().filter(|_| lacks_a_record);
        let others = key.map(|key| Others::load(stock, suite, key));
        let explain = |&test: &TestId| explain_test(stock, test, others.as_ref(), checker);
        let mut of_suite: Vec<Explanation> = suite.selected.iter().map(explain).collect();
        if suite.is_unisolated() && of_suite.iter().any(|it| !it.reasons.is_empty()) {
            for explanation in of_suite.iter_mut().filter(|it| it.reasons.is_empty()) {
                explanation.reasons.push(Reason::RunsWithItsBinary);
            }
        }
        explanations.append(&mut of_suite);
    }
    explanations
}

/// What is kept of a suite under other keys than its present one, from the latest.
struct Others<'a> {
    present: Ingredients,
    suite: &'a Suite,
    names: Vec<String>,
    records: Vec<Records>,
}

impl<'a> Others<'a> {
    fn load(stock: &Stock<'_>, suite: &'a Suite, key: &Key) -> Self {
        let (family, own) = (Records::family_of(key), Records::file_name(key));
        let files = stock.cache.directory.by_last_use().into_iter().map(|(name, _)| name);
        let files = files.filter(|name| name.starts_with(&family) && *name != own);
        let records = files.filter_map(|name| Records::load(stock.cache, &name, key)).collect();
        Self { present: key.ingredients(), suite, names: record_names(stock.plan, suite), records }
    }

    /// The test's latest record, and how the key has changed since.
    fn latest_of(&self, test: TestId) -> Option<(&Record, Vec<Reason>)> {
        let name = &self.names[test.0 - self.suite.listed.start];
        self.records.iter().find_map(|records| {
            let record = records.by_name.get(name)?;
            Some((record, self.present.changes_since(&records.ingredients)))
        })
    }
}

fn explain_test(
    stock: &Stock<'_>,
    test: TestId,
    others: Option<&Others<'_>>,
    checker: &mut Checker<'_>,
) -> Explanation {
    let mut record = stock.record_of(test);
    let reasons = match (stock.reason_to_run(test, checker), record) {
        (Some(Reason::Input(..)), Some(record)) => {
            let change =
                |input: Input| checker.change_of(&input).map(|now| Reason::Input(input, now));
            inputs_of(record).into_iter().filter_map(change).collect()
        }
        (Some(Reason::NothingKept), _)
            if let Some((latest, changes)) = others.and_then(|others| others.latest_of(test)) =>
        {
            record = Some(latest);
            changes
        }
        (reason, _) => Vec::from_iter(reason),
    };
    Explanation {
        suite: stock.plan.suite_of(test).target.suite.clone(),
        name: stock.plan[test].name.to_string(),
        reasons,
        inputs: without_the_way(record.map(inputs_of).unwrap_or_default()),
    }
}

/// Leaves out the directories that only lead to other inputs. `inputs` are sorted.
fn without_the_way(inputs: Vec<Input>) -> Vec<Input> {
    let leads_on = |(input, next): (&Input, &Input)| {
        input.aspect == Aspect::Entry && next.path.starts_with(&input.path)
    };
    let ends = inputs.iter().zip(inputs.iter().skip(1)).filter(|&pair| !leads_on(pair));
    ends.map(|(input, _)| input).chain(inputs.last()).cloned().collect()
}

/// Sorted, and without those that another includes.
fn inputs_of(record: &Record) -> Vec<Input> {
    let is_full = |input: &Input| input.aspect.is_full();
    let in_full: HashSet<_> =
        record.basis.inputs().filter(|it| is_full(it)).map(|it| &it.path).collect();
    let adds_something = |input: &&Input| is_full(input) || !in_full.contains(&input.path);
    let mut inputs: Vec<Input> = record.basis.inputs().filter(adds_something).cloned().collect();
    inputs.sort_by(|one, other| one.path.cmp(&other.path));
    inputs.dedup();
    inputs
}
