//! Keeps the history in a file, which several runs may write at once and any may be killed over.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::history::History;
use super::lock::lock_file;
use crate::model::{Plan, Row, RunId, SuiteId, TestId, Workspace};

const MAX_BYTES: u64 = 256 << 20;
/// Failures are saved as they come, unless that would take more than this part of the time.
const SAVING_SHARE: u32 = 10;

pub(crate) struct HistoryFile {
    directory: PathBuf,
}

impl HistoryFile {
    pub(crate) fn of(workspace: &Workspace) -> Self {
        Self { directory: workspace.state_directory() }
    }

    pub(crate) fn load(&self) -> History {
        match fs::metadata(self.path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => History::default(),
            Ok(file) if file.is_file() && file.len() <= MAX_BYTES => {
                History::from_json(&fs::read(self.path()).unwrap_or_default())
            }
            _ => History::damaged(),
        }
    }

    /// Changes the history as it is now, while no other run can.
    pub(crate) fn update(&self, change: impl FnOnce(&mut History)) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let _lock = lock_file(&self.directory.join("history.lock"))?;
        let before = self.load();
        let mut history = before.clone();
        change(&mut history);
        if history != before {
            // A reader sees the old file or the new one, and never a part.
            let mut file = NamedTempFile::new_in(&self.directory)?;
            file.write_all(&serde_json::to_vec(&history)?)?;
            file.persist(self.path())?;
        }
        Ok(())
    }

    fn path(&self) -> PathBuf {
        self.directory.join("history.json")
    }
}

/// Writes one run into the history: each failure soon after it happens, and all else at the end.
pub(crate) struct HistoryWriter<'a> {
    file: HistoryFile,
    plan: &'a Plan,
    run: RunId,
    /// Each is a test's, or else its process's.
    unsaved_failures: Vec<(SuiteId, Option<TestId>)>,
    next_save: Instant,
    talkative: Vec<TestId>,
}

impl<'a> HistoryWriter<'a> {
    pub(crate) fn new(plan: &'a Plan) -> Self {
        Self {
            file: HistoryFile::of(&plan.workspace),
            plan,
            run: RunId(RandomState::new().hash_one(std::process::id()) as u32),
            unsaved_failures: Vec::new(),
            next_save: Instant::now(),
            talkative: Vec::new(),
        }
    }

    /// Takes note of a row as it is settled.
    pub(crate) fn note(&mut self, row: &Row) {
        if let Some(suite) = row.suite.filter(|_| !row.is_green() && !row.was_stopped()) {
            self.unsaved_failures.push((suite, row.test));
            self.save_failures();
        }
    }

    /// Takes note of a test that seems to have failed. The end of the run corrects that, if need be.
    pub(crate) fn suspect(&mut self, test: TestId) {
        self.unsaved_failures.push((self.plan[test].suite, Some(test)));
        self.save_failures();
    }

    pub(crate) fn note_talkative(&mut self, test: TestId) {
        self.talkative.push(test);
    }

    /// Call this now and then, so that no failure stays unsaved for long.
    pub(crate) fn save_failures(&mut self) {
        let started = Instant::now();
        if self.unsaved_failures.is_empty() || started < self.next_save {
            return;
        }
        let plan = self.plan;
        let failures = std::mem::take(&mut self.unsaved_failures);
        // The end of the run tries again, and reports what is wrong.
        let _ = self.file.update(|history| {
            for (suite, test) in failures {
                let name = test.map(|test| plan[test].name.as_ref());
                history.add_failure(&plan[suite].target, name, self.run);
            }
        });
        // Waiting for another run's lock is no reason to wait longer still.
        let pause = (started.elapsed() * SAVING_SHARE).min(Duration::from_secs(1));
        self.next_save = Instant::now() + pause;
    }

    pub(crate) fn finish(self, rows: &[Row]) -> io::Result<()> {
        self.file.update(|history| {
            history.add_run(self.plan, rows, self.run);
            for &test in &self.talkative {
                history.mark_talkative(&self.plan.suite_of(test).target, &self.plan[test].name);
            }
        })
    }
}
