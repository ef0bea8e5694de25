//! Waits until a file of the project is saved.
//!
//! It polls, which works on mounts and in containers too, and never looks into ignored directories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use ignore::WalkBuilder;

use crate::engine::Stop;

const POLL: Duration = Duration::from_millis(150);

type Snapshot = BTreeMap<PathBuf, (SystemTime, u64)>;

pub(crate) struct Watcher {
    roots: Vec<PathBuf>,
    /// What a run writes itself.
    outputs: Vec<PathBuf>,
    before_run: Snapshot,
}

impl Watcher {
    /// Made before a run, so that it sees a source that is saved during it.
    pub(crate) fn new(roots: Vec<PathBuf>, outputs: Vec<PathBuf>) -> Self {
        let mut watcher = Self { roots, outputs, before_run: Snapshot::new() };
        watcher.before_run = watcher.scan();
        watcher
    }

    /// A file that changed, or `None` after an interrupt.
    pub(crate) fn wait(&mut self, stop: &Stop) -> Option<PathBuf> {
        // Tests may write files too, so only a source counts while they run.
        let is_source =
            |path: &&PathBuf| path.extension().is_some_and(|it| it == "rs" || it == "toml");
        let mut last = self.scan();
        let mut changed = differences(&self.before_run, &last).find(is_source).cloned();
        let mut pause = POLL;
        loop {
            std::thread::sleep(pause);
            if stop.is_interrupted() {
                return None;
            }
            let (started, now) = (Instant::now(), self.scan());
            // A large tree gets at most a fifth of a core.
            pause = POLL.max(started.elapsed() * 4);
            let newly = differences(&last, &now).next().cloned();
            last = now;
            // An editor or a checkout writes in bursts, so one quiet poll must pass.
            if changed.is_some() && newly.as_ref().is_none_or(|path| !is_source(&path)) {
                self.before_run = last;
                return changed;
            }
            changed = changed.or(newly);
        }
    }

    fn scan(&self) -> Snapshot {
        let walk = |root: &PathBuf| {
            let outputs = self.outputs.clone();
            let mut walk = WalkBuilder::new(root);
            walk.hidden(false).parents(false).require_git(false).filter_entry(move |entry| {
                !is_clutter(entry.path()) && !outputs.iter().any(|output| output == entry.path())
            });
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
