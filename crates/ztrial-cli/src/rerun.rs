//! Writes the commands that run a failed test again.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use crate::engine::Row;
use crate::plan::{Plan, SuiteId, TestId};
use crate::session::Session;

/// Longer lists of names go into a file.
const MAX_INLINE_BYTES: usize = 200;

pub(crate) struct Reruns<'a> {
    session: &'a Session,
    plan: &'a Plan,
    /// The file of names for each batch, by its first test. `None` if it could not be written.
    files: HashMap<TestId, Option<PathBuf>>,
}

impl<'a> Reruns<'a> {
    pub(crate) fn new(session: &'a Session, plan: &'a Plan) -> Self {
        Self { session, plan, files: HashMap::new() }
    }

    /// Each command with its heading.
    pub(crate) fn commands(&mut self, row: &Row) -> Vec<(&'static str, String)> {
        let Some(suite) = row.suite else { return Vec::new() };
        let alone = row.test.map(|test| self.exactly(&[test])).unwrap_or_default();
        let mut commands = vec![("Rerun", self.command(suite, alone))];
        if let (Some(test), Some(company)) = (row.test, &row.company)
            && let Some(selection) = self.batch_selection(test, company)
        {
            commands.push((
                "With batch",
                self.command(suite, [vec!["-j1".into()], selection].concat()),
            ));
        }
        commands
    }

    /// The command that runs these tests of one suite, one after another.
    pub(crate) fn in_one_process(&self, tests: &[TestId]) -> String {
        self.command(self.plan[tests[0]].suite, [vec!["-j1".into()], self.exactly(tests)].concat())
    }

    fn batch_selection(&mut self, test: TestId, company: &[TestId]) -> Option<Vec<OsString>> {
        let up_to = &company[..=company.binary_search(&test).ok()?];
        let mut lengths = up_to.iter().scan(0, |bytes, &test| {
            *bytes += self.plan[test].name.len() + 1;
            Some(*bytes)
        });
        if lengths.all(|bytes| bytes <= MAX_INLINE_BYTES) {
            return Some(self.exactly(up_to));
        }
        let number = self.files.len() + 1;
        let file = self.files.entry(company[0]).or_insert_with(|| {
            let directory = self.session.project.state_directory();
            let path = directory.join(format!("batch-{number}.txt"));
            let names: String =
                company.iter().flat_map(|&test| [&self.plan[test].name, "\n"]).collect();
            fs::create_dir_all(directory).and_then(|()| fs::write(&path, names)).ok()?;
            let here = std::env::current_dir().unwrap_or_default();
            Some(path.strip_prefix(here).unwrap_or(&path).to_owned())
        });
        Some(vec!["--names-from".into(), file.clone()?.into()])
    }

    fn exactly(&self, tests: &[TestId]) -> Vec<OsString> {
        let name = |&test: &TestId| match &self.plan[test].name {
            name if name.starts_with('-') => format!("--match={name}").into(),
            name => name.into(),
        };
        std::iter::once("--exact".into()).chain(tests.iter().map(name)).collect()
    }

    fn command(&self, suite: SuiteId, selection: Vec<OsString>) -> String {
        let (Session { selection: chosen, flags, .. }, target) =
            (self.session, &self.plan[suite].target);
        let mut words: Vec<OsString> = vec!["ztrial".into(), "run".into()];
        words.extend(chosen.cargo.rerun_args(&target.package));
        words.extend(target.selection_args());
        words.extend(chosen.config.iter().flat_map(|path| ["--config".into(), path.into()]));
        words.extend(
            flags.timeout.iter().flat_map(|ms| ["--timeout".into(), ms.get().to_string().into()]),
        );
        words.extend(
            (chosen.names.ignored || chosen.names.include_ignored)
                .then(|| "--include-ignored".into()),
        );
        words.extend(selection);
        let quote = |word: &OsString| {
            let word = word.to_string_lossy();
            shlex::Quoter::new().allow_nul(true).quote(&word).unwrap_or_default().into_owned()
        };
        words.iter().map(quote).collect::<Vec<_>>().join(" ")
    }
}
