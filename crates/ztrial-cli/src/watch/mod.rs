//! Waits until a file of the project, or another input of its tests, is saved.

mod keyboard;
mod suspicion;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use ztrial_engine::{Cancellation, InputWatch};

use self::keyboard::Keyboard;
pub(crate) use self::suspicion::Aftermath;
use self::suspicion::{Suspicion, is_source};
use self::tree::{Snapshot, Tree, differences};

const POLL: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(crate) struct Watcher {
    tree: Tree,
    /// The files as they were when last looked at.
    known: Snapshot,
    after_tests: Suspicion,
    /// A run whose build failed says nothing of what tests write.
    after_builds: Suspicion,
    keyboard: Keyboard,
}

/// Why a wait has ended.
pub(crate) enum Wake {
    Change(PathBuf),
    Enter,
    Interrupt,
}

impl Watcher {
    /// Called before a run's tests, so that a file which is saved during them is seen. So is one
    /// that was saved since the build `began`.
    pub(crate) fn look_at(
        &mut self,
        roots: Vec<PathBuf>,
        target_directory: &Path,
        began: SystemTime,
    ) {
        if roots != self.tree.roots {
            self.tree = Tree { roots, target_directory: target_directory.into() };
            self.known = self.tree.scan();
            let build_so_far = began..=SystemTime::now();
            // Cargo itself writes the lock file as a build begins.
            self.known
                .retain(|path, (saved, _)| !build_so_far.contains(saved) || is_lock_file(path));
        }
    }

    /// Called after a run. `reports` are the files that ztrial itself wrote.
    pub(crate) fn review(
        &mut self,
        inputs: &mut InputWatch,
        reports: &[PathBuf],
        have_tests_run: bool,
    ) -> Aftermath {
        let before = std::mem::replace(&mut self.known, self.tree.scan());
        let mut changed = differences(&before, &self.known);
        for report in reports.iter().filter_map(|path| path.canonicalize().ok()) {
            changed.remove(&report);
        }
        changed.extend(inputs.changes());

        let is_in_one =
            |path: &&PathBuf| before.contains_key(*path) != self.known.contains_key(*path);
        let came_or_went: BTreeSet<PathBuf> = changed.iter().filter(is_in_one).cloned().collect();
        changed.retain(|path| !(is_lock_file(path) && came_or_went.contains(path)));
        let suspicion = if have_tests_run { &mut self.after_tests } else { &mut self.after_builds };
        suspicion.judge(changed, &came_or_went)
    }

    /// `changed` is what [`Self::review`] has found already.
    pub(crate) fn wait(
        &mut self,
        mut changed: Option<PathBuf>,
        inputs: &mut InputWatch,
        stop: &Cancellation,
    ) -> Wake {
        // ztrial's own messages may go to a file in the project.
        let reviewed = std::mem::replace(&mut self.known, self.tree.scan());
        let mut since_review = differences(&reviewed, &self.known).into_iter();
        let is_known = |path: &Path| self.after_tests.knows(path) || self.after_builds.knows(path);
        changed = changed.or(since_review.find(|path| is_source(path) || !is_known(path)));

        let mut pause = POLL;
        loop {
            let has_enter = self.keyboard.has_enter_within(pause);
            if stop.is_cancelled() {
                return Wake::Interrupt;
            }
            let started = Instant::now();
            let before = std::mem::replace(&mut self.known, self.tree.scan());
            let saved = differences(&before, &self.known);
            for path in &saved {
                self.after_tests.forget(path);
                self.after_builds.forget(path);
            }
            let newly = saved.into_iter().chain(inputs.changes()).next();
            // A large tree gets at most a fifth of a core.
            pause = POLL.max(started.elapsed() * 4);

            // An editor or a checkout writes in bursts, so one quiet poll must pass.
            let is_quiet = newly.as_deref().is_none_or(|path| !is_source(path));
            match changed {
                _ if has_enter => return Wake::Enter,
                Some(path) if is_quiet => return Wake::Change(path),
                _ => changed = changed.or(newly),
            }
        }
    }
}

fn is_lock_file(path: &Path) -> bool {
    path.ends_with("Cargo.lock")
}
