//! Waits until a file of the project, or another input of its tests, is saved.
//!
//! It polls, which works on mounts and in containers too, and never looks into ignored directories.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use ignore::WalkBuilder;
use ztrial_engine::{Cancellation, InputWatch};

const POLL: Duration = Duration::from_millis(150);
/// An input that changes during more runs in a row than this is being written by some test.
const MOST_RUNS_IN_A_ROW: u32 = 2;

type Snapshot = BTreeMap<PathBuf, (SystemTime, u64)>;

#[derive(Default)]
pub(crate) struct Watcher {
    roots: Vec<PathBuf>,
    target_directory: PathBuf,
    before_run: Snapshot,
    /// What each source held when it last changed during a run.
    rewritten: HashMap<PathBuf, Option<Vec<u8>>>,
    /// The inputs that changed during the last run, and during how many in a row.
    restless: HashMap<PathBuf, u32>,
}

impl Watcher {
    /// Called before a run's tests, so that a source which is saved during them is seen. So is one
    /// that was saved since the build `began`.
    pub(crate) fn look_at(
        &mut self,
        roots: Vec<PathBuf>,
        target_directory: &Path,
        began: SystemTime,
    ) {
        if roots != self.roots {
            (self.roots, self.target_directory) = (roots, target_directory.into());
            self.before_run = self.scan();
            let build_so_far = began..=SystemTime::now();
            self.before_run.retain(|_, (saved, _)| !build_so_far.contains(saved));
        }
    }

    /// A file that changed, or `None` after an interrupt.
    pub(crate) fn wait(&mut self, inputs: &mut InputWatch, stop: &Cancellation) -> Option<PathBuf> {
        // Tests may write files too. So while they run only a source counts, and not if each run
        // gives it the same content.
        let is_source =
            |path: &&PathBuf| path.extension().is_some_and(|it| it == "rs" || it == "toml");
        let (mut last, mut changed) = (self.scan(), self.changed_during_run(inputs));
        for path in differences(&self.before_run, &last).filter(is_source) {
            let content = std::fs::read(path).ok();
            if self.rewritten.insert(path.clone(), content.clone()) != Some(content) {
                changed = Some(path.clone());
            }
        }
        let mut pause = POLL;
        loop {
            std::thread::sleep(pause);
            if stop.is_cancelled() {
                return None;
            }
            let (started, now) = (Instant::now(), self.scan());
            let changed_input = inputs.changes().into_iter().next();
            // A large tree gets at most a fifth of a core.
            pause = POLL.max(started.elapsed() * 4);
            let newly = differences(&last, &now).next().cloned().or(changed_input);
            for path in differences(&last, &now) {
                self.rewritten.remove(path);
            }
            last = now;
            // An editor or a checkout writes in bursts, so one quiet poll must pass.
            if changed.is_some() && newly.as_ref().is_none_or(|path| !is_source(&path)) {
                self.before_run = last;
                return changed;
            }
            changed = changed.or(newly);
        }
    }

    fn changed_during_run(&mut self, inputs: &mut InputWatch) -> Option<PathBuf> {
        let before = std::mem::take(&mut self.restless);
        for path in inputs.changes() {
            let runs = before.get(&path).map_or(1, |runs| runs + 1);
            self.restless.insert(path, runs);
        }
        let saved = self.restless.iter().find(|(_, runs)| **runs <= MOST_RUNS_IN_A_ROW);
        saved.map(|(path, _)| path.clone())
    }

    fn scan(&self) -> Snapshot {
        let walk = |root: &PathBuf| {
            let target_directory = self.target_directory.clone();
            let mut walk = WalkBuilder::new(root);
            walk.follow_links(true).hidden(false).parents(false).require_git(false).filter_entry(
                move |entry| !is_clutter(entry.path()) && entry.path() != target_directory,
            );
            walk.build().flatten()
        };
        let stamp = |entry: ignore::DirEntry| {
            let file = entry.path().metadata().ok().filter(|it| it.is_file())?;
            Some((entry.into_path(), (file.modified().ok()?, file.len())))
        };
        self.roots.iter().flat_map(walk).filter_map(stamp).collect()
    }
}

fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with('.') && name != ".cargo") || name.ends_with('~') || name == "node_modules"
}

fn differences<'a>(old: &'a Snapshot, new: &'a Snapshot) -> impl Iterator<Item = &'a PathBuf> {
    new.keys().chain(old.keys()).filter(|path| old.get(*path) != new.get(*path))
}
