//! Follows a path for a traced process. Each directory and link on the way is an input.

use std::path::{Component, Path, PathBuf};

use super::deed::Named;
use super::sightings::{Role, Sightings, shown};
use super::tracee::Tracee;
use crate::files::{Identity, Step, Visitor, walk};
use crate::model::{Aspect, Obstacle};

/// Where a path has led.
pub(super) struct Destination {
    pub(super) path: PathBuf,
    pub(super) found: Option<Identity>,
    /// The process has made it, or it only describes the process.
    pub(super) is_own: bool,
}

/// `None` if the path leads nowhere, or into one of the directories that are `exempt`.
pub(super) fn follow(
    named: &Named,
    tracee: Tracee,
    exempt: &[PathBuf],
    sightings: &mut Sightings,
) -> Option<Destination> {
    let path = &named.absolute;
    // Not even the way there counts, since the engine makes that when it needs it.
    let goes_straight = || path.components().all(|part| part != Component::ParentDir);
    if exempt.iter().any(|directory| path.starts_with(directory)) && goes_straight() {
        return None;
    }
    let mut route = Route { tracee, exempt, sightings, own_root: None, last: None };
    let end = walk(path, named.follows, &mut route)?;
    if route.last.as_ref().is_none_or(|last| last.path != end) {
        // It ends in `..`, or is the root.
        route.visit(&end, true);
    }
    route.last
}

struct Route<'a> {
    tracee: Tracee,
    exempt: &'a [PathBuf],
    sightings: &'a mut Sightings,
    /// The topmost path of the process's own that the route is in.
    own_root: Option<PathBuf>,
    last: Option<Destination>,
}

impl Visitor for Route<'_> {
    fn visit(&mut self, path: &Path, is_last: bool) -> Step {
        self.last = None;
        if self.exempt.iter().any(|directory| directory == path) {
            return Step::Abandon;
        }
        let in_proc = path.file_name().filter(|_| path.parent() == Some("/proc".as_ref()));
        let in_proc = in_proc.and_then(|name| name.to_str());
        if matches!(in_proc, Some("self" | "thread-self")) {
            // The real link would lead to the engine.
            return Step::Link(self.tracee.own_file(""));
        }

        self.own_root.take_if(|root| !path.starts_with(root));
        if self.own_root.is_none() {
            let node = self.sightings.node(path);
            let is_known_directory = node.is_some_and(|node| {
                node.role == Role::Untouched && node.first_found.is_some_and(|it| it.is_directory())
            });
            if is_known_directory && !is_last {
                return Step::Directory;
            }
            let is_own = node.is_some_and(|node| node.role == Role::Own)
                || in_proc.is_some_and(|name| self.tracee.goes_by(name))
                // A new terminal gets whichever number is free.
                || path == Path::new("/dev/pts");
            self.own_root = is_own.then(|| path.to_owned());
        }
        self.look_at(path, is_last)
    }
}

impl Route<'_> {
    fn look_at(&mut self, path: &Path, is_last: bool) -> Step {
        let Ok(found) = Identity::at(path) else {
            self.sightings.hinder(Obstacle::InputUnreadable(shown(path)));
            return Step::Abandon;
        };
        let is_own = self.own_root.is_some();
        let is_link = found.is_some_and(|found| found.is_link());
        if !is_own && (is_link || !is_last) {
            self.sightings.note(path, Aspect::Entry, found);
        }
        self.last = is_last.then(|| Destination { path: path.to_owned(), found, is_own });
        Step::at(path, found)
    }
}
