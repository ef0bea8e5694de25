//! The paths that a process has looked at, and whether each has stayed as it was found.
//!
//! A file is hashed only once the process has ended, so that the test does not wait for that.
//! Its identity then shows whether it is still what the test saw.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{Identity, Reader, is_the_kernels};
use crate::model::{Aspect, Evidence, Input, Mark, Obstacle, State};

const MOST_INPUTS: usize = 250_000;
const MOST_BYTES: u64 = 4 << 30;

pub(super) struct Sightings {
    reader: Arc<Reader>,
    log: Option<PathBuf>,
    nodes: HashMap<Arc<Path>, Node>,
    in_order: Vec<Sighting>,
    obstacles: Vec<(Mark, Obstacle)>,
}

pub(super) struct Node {
    /// What was there before the process did anything to it.
    pub(super) first_found: Option<Identity>,
    pub(super) role: Role,
    /// The places of its sightings in the order.
    sightings: Vec<usize>,
}

/// What the process has done to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Untouched,
    /// It may have changed what was there.
    Touched,
    /// It has written to the file, but has learnt nothing of what that held.
    Appended,
    /// All that is there and below is its own making.
    Own,
}

struct Sighting {
    path: Arc<Path>,
    aspect: Aspect,
    mark: Mark,
    /// `None` for a file that is yet to be hashed.
    state: Option<State>,
    is_withdrawn: bool,
}

impl Sightings {
    pub(super) fn new(reader: Arc<Reader>, log: Option<PathBuf>) -> Self {
        Self { reader, log, nodes: HashMap::new(), in_order: Vec::new(), obstacles: Vec::new() }
    }

    /// Without its log, what a process does now counts for all of its tests.
    pub(super) fn mark(&self) -> Mark {
        self.log.as_ref().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len())
    }

    pub(super) fn node(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(path)
    }

    /// Call this before the process does what the role says. No path becomes untouched again.
    pub(super) fn set_role(&mut self, path: &Path, role: Role) {
        let Some(node) = self.nodes.get_mut(path).filter(|_| role != Role::Untouched) else {
            return;
        };
        node.role = role;
        for &at in &node.sightings {
            let Sighting { aspect, state, .. } = &mut self.in_order[at];
            state.get_or_insert_with(|| self.reader.state_of(path, *aspect, node.first_found));
        }
    }

    /// Makes it no input what was, or was not, at the path.
    pub(super) fn withdraw(&mut self, path: &Path) {
        for &at in self.nodes.get(path).map_or(&[][..], |node| &node.sightings) {
            let sighting = &mut self.in_order[at];
            sighting.is_withdrawn |= !sighting.aspect.is_full();
        }
    }

    pub(super) fn hinder(&mut self, obstacle: Obstacle) {
        self.hinder_at(self.mark(), obstacle);
    }

    /// `found` is what is at the path now.
    pub(super) fn note(&mut self, path: &Path, aspect: Aspect, found: Option<Identity>) {
        let Some(node) = self.nodes.get(path) else { return self.add(path, aspect, found) };
        let earlier = node.sightings.iter().find(|&&at| self.in_order[at].aspect == aspect);
        if node.role == Role::Touched {
            // All else of it was noted before it was touched.
            if aspect == Aspect::Listing && earlier.is_none() {
                self.add(path, aspect, found);
            }
            return;
        }
        let is_as_it_was = is_unchanged(path, aspect, node.first_found, found);
        let earlier_state = earlier.map(|&at| self.in_order[at].state);
        if earlier_state.is_none() {
            self.add(path, aspect, found);
        }
        let has_other_names = aspect == Aspect::Listing
            && earlier_state.is_some_and(|state| state != Some(self.state(path, aspect, found)));
        if !is_as_it_was || has_other_names {
            self.hinder(self.change_of(path));
        }
    }

    /// Call this once the process has ended.
    pub(super) fn into_evidence(mut self) -> Evidence {
        let mut inputs = Vec::new();
        let mut counts: Vec<(Mark, usize)> = Vec::new();
        let mut bytes = 0;
        for sighting in std::mem::take(&mut self.in_order) {
            if sighting.is_withdrawn {
                continue;
            }
            let Sighting { path, aspect, mark, .. } = &sighting;
            if sighting.state.is_none() {
                bytes += self.nodes[path].first_found.map_or(0, |file| file.length);
            }
            if bytes > MOST_BYTES {
                self.hinder_at(*mark, Obstacle::TooManyInputs);
            } else if path.to_str().is_none() {
                self.hinder_at(*mark, Obstacle::Untraceable("a path that is not UTF-8".into()));
            } else {
                let state = self.final_state(&sighting);
                inputs.push(Input { path: Arc::clone(path), aspect: *aspect, state });
                counts.pop_if(|(last, _)| last == mark);
                counts.push((*mark, inputs.len()));
            }
        }
        Evidence { inputs: inputs.into(), counts, obstacles: self.obstacles }
    }

    fn add(&mut self, path: &Path, aspect: Aspect, found: Option<Identity>) {
        if self.in_order.len() == MOST_INPUTS {
            return self.hinder(Obstacle::TooManyInputs);
        }
        let can_wait =
            |file: Identity| file.is_file() && !file.is_recent() && !is_the_kernels(path);
        let waits =
            matches!(aspect, Aspect::Content | Aspect::Program) && found.is_some_and(can_wait);
        let state = (!waits).then(|| self.state(path, aspect, found));
        let path: Arc<Path> = path.into();
        let new = || Node { first_found: found, role: Role::Untouched, sightings: Vec::new() };
        let node = self.nodes.entry(Arc::clone(&path)).or_insert_with(new);
        node.sightings.push(self.in_order.len());
        let mark = self.mark();
        self.in_order.push(Sighting { path, aspect, mark, state, is_withdrawn: false });
    }

    fn state(&self, path: &Path, aspect: Aspect, found: Option<Identity>) -> State {
        let is_new = |node: &Node| {
            node.first_found.is_none() && matches!(node.role, Role::Own | Role::Appended)
        };
        match found {
            Some(directory) if aspect == Aspect::Listing => {
                self.reader.listing(path, &directory, |entry| self.node(entry).is_some_and(is_new))
            }
            _ => self.reader.state_of(path, aspect, found),
        }
    }

    /// Adds an obstacle, unless the input is still as the test saw it.
    fn final_state(&mut self, sighting: &Sighting) -> State {
        let Sighting { path, aspect, mark, state: seen, .. } = sighting;
        if *aspect == Aspect::Vacancy {
            // If something is left there, the result holds only where that has been removed.
            return State::Missing;
        }
        let found = Identity::at(path).unwrap_or_default();
        let state = self.state(path, *aspect, found);
        let node = &self.nodes[path];
        // A process that leaves its inputs as it found them will do the same next time.
        let may_have_put_back = matches!(node.role, Role::Touched | Role::Own);
        let has_changed = seen.is_some_and(|seen| seen != state)
            || !(may_have_put_back || is_unchanged(path, *aspect, node.first_found, found));
        if has_changed {
            let change = self.change_of(path);
            // A watch must not wake for the test's own doing, and must for anybody else's.
            let is_own_doing = matches!(change, Obstacle::ChangedOwnInput(_));
            self.hinder_at(*mark, change);
            return if is_own_doing { state } else { State::Unknown };
        }
        if state == State::Unknown {
            self.hinder_at(*mark, Obstacle::InputUnreadable(shown(path)));
        }
        state
    }

    fn change_of(&self, path: &Path) -> Obstacle {
        match self.node(path).map(|node| node.role) {
            None | Some(Role::Untouched) => Obstacle::InputChanged(shown(path)),
            Some(_) => Obstacle::ChangedOwnInput(shown(path)),
        }
    }

    /// One is enough for each test.
    pub(super) fn hinder_at(&mut self, mark: Mark, obstacle: Obstacle) {
        if let Err(place) = self.obstacles.binary_search_by_key(&mark, |(known, _)| *known) {
            self.obstacles.insert(place, (mark, obstacle));
        }
    }
}

/// The path in a form that can be stored.
pub(super) fn shown(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

/// This also sees a change that has been undone.
fn is_unchanged(
    path: &Path,
    aspect: Aspect,
    then: Option<Identity>,
    now: Option<Identity>,
) -> bool {
    if matches!(aspect, Aspect::Room(_)) {
        return true;
    }
    let (Some(then), Some(now)) = (then, now) else { return then == now };
    let counts_content = matches!(aspect, Aspect::Content | Aspect::Program) && then.is_file();
    if (counts_content || then.is_link()) && !is_the_kernels(path) {
        then == now
    } else {
        then.mode == now.mode
    }
}
