//! Decides what a run adds to the cache.

use std::io;
use std::path::Path;

use ztrial_schema::{Status, TestResult};

use super::artifacts;
use super::directory::Writer;
use super::key::settings_of;
use super::records::{Record, Records, Verdict, record_names};
use super::stock::Stock;
use crate::files::Checker;
use crate::model::{Cause, Obstacle, Row, Suite, Testimony};

/// `rows` are in the plan's order, and their artifacts are in `artifacts_root`.
pub(crate) fn keep(stock: &Stock<'_>, rows: &[Row], artifacts_root: &Path) -> io::Result<()> {
    let is_news = |row: &Row| row.testimony.is_some() && !row.is_reused;
    if !rows.iter().any(is_news) {
        return Ok(());
    }
    let writer = &stock.cache.directory.writer()?;
    let mut keeper = Keeper { stock, writer, checker: stock.checker(), artifacts_root };
    for rows in rows.chunk_by(|one, next| one.suite == next.suite) {
        let Some(id) = rows[0].suite.filter(|_| rows.iter().any(is_news)) else { continue };
        let (suite, Some(key)) = (&stock.plan[id], &stock.keys[id.0]) else { continue };
        // Doctests are linked as they run, and a test may have had Cargo replace a library.
        if stock.key_of(suite).is_some_and(|now| now.digest == key.digest) {
            let has_fault = rows.iter().any(|row| row.test.is_none());
            let new = keeper.records_of(suite, rows.iter().filter(|row| is_news(row)), has_fault);
            Records::add(stock.cache, writer, key, new)?;
        }
    }
    writer.trim();
    Ok(())
}

struct Keeper<'a> {
    stock: &'a Stock<'a>,
    writer: &'a Writer<'a>,
    checker: Checker<'a>,
    artifacts_root: &'a Path,
}

impl Keeper<'_> {
    /// A process that has failed in a way that no test explains must be started again, so no pass
    /// of a suite that `has_fault` counts.
    fn records_of<'r>(
        &mut self,
        suite: &Suite,
        rows: impl Iterator<Item = &'r Row>,
        has_fault: bool,
    ) -> Vec<(String, Record)> {
        let names = record_names(self.stock.plan, suite);
        let named_record = |row: &Row| {
            let (test, testimony) = (row.test?, row.testimony.as_ref()?);
            let basis = testimony.basis()?;
            let verdict = match self.checker.first_change(&self.stock.declared_for(test)) {
                _ if has_fault => Verdict::NotPassed,
                Some(input) => hindered(Obstacle::InputChanged(input.path.to_path_buf())),
                None => self.verdict_of(row, testimony),
            };
            let record = Record { settings: settings_of(self.stock.plan, test), basis, verdict };
            Some((names[test.0 - suite.listed.start].clone(), record))
        };
        rows.filter_map(named_record).collect()
    }

    fn verdict_of(&self, row: &Row, testimony: &Testimony) -> Verdict {
        let result = &row.result;
        let is_first_try_pass = result.status() == Status::Passed
            && row.cause == Cause::Verdict
            && result.attempts() == 1
            && !result.is_flaky();
        let is_left_out = row.was_left_out() && !row.was_stopped();
        match testimony.obstacle().cloned() {
            _ if !is_first_try_pass && !is_left_out => Verdict::NotPassed,
            Some(obstacle) => {
                Verdict::Hindered { obstacle, is_its_own: testimony.is_itself_hindered() }
            }
            None if is_left_out => Verdict::LeftOut(Box::new(result.clone().with_output(None))),
            None => self.pass(result),
        }
    }

    fn pass(&self, result: &TestResult) -> Verdict {
        let row = result.clone().with_suite(None).with_file(None).with_output(None);
        if row == TestResult::new(row.name(), Status::Passed).with_duration(row.duration()) {
            return Verdict::Passed(row.duration().get());
        }
        match artifacts::keep(self.writer, &row, self.artifacts_root) {
            Ok(artifacts) => Verdict::PassedWith { row: Box::new(row), artifacts },
            Err(_) => hindered(Obstacle::ArtifactUnkept),
        }
    }
}

fn hindered(obstacle: Obstacle) -> Verdict {
    Verdict::Hindered { obstacle, is_its_own: true }
}
