//! What jobs need for themselves, and so which of them can run side by side.

use std::num::NonZeroUsize;

use crate::model::{GroupId, Settings, Suite, Threads};

/// What a job needs for itself while it runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim<'a> {
    /// `None` for a job that runs no test.
    pub(super) package: Option<&'a str>,
    pub(super) room: Room,
    pub(super) group: Option<GroupId>,
    /// How many jobs it counts as.
    pub(super) weight: NonZeroUsize,
}

/// What must not run beside a job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Room {
    Shared,
    /// The rest of its package, apart from the other doctests.
    PackageForDoctests,
    WholePackage,
    WholeRun,
}

impl<'a> Claim<'a> {
    pub(super) const TO_COMPILE: Self =
        Self { package: None, room: Room::Shared, group: None, weight: NonZeroUsize::MIN };

    pub(super) fn of(suite: &'a Suite, settings: &Settings) -> Self {
        let (room, weight) = match settings.handling.threads() {
            Threads::Count(count) => (room_for(suite, settings), count),
            Threads::All => (Room::WholeRun, NonZeroUsize::MAX),
        };
        Self { package: Some(&suite.target.package), room, group: settings.group, weight }
    }

    /// How many such jobs can run at once, out of `jobs`.
    pub(super) fn most_at_once(&self, jobs: usize) -> usize {
        let in_group = self.group.map_or(usize::MAX, |group| group.max_concurrent.get());
        if self.room == Room::Shared { (jobs.min(in_group) / self.weight).max(1) } else { 1 }
    }

    /// Whether the `running` jobs leave it enough of the run's `jobs`.
    pub(super) fn has_threads_beside(&self, running: &[Self], jobs: usize) -> bool {
        self.fits_among(running.iter(), jobs)
    }

    /// Whether they leave it its room, and enough of its group.
    pub(super) fn has_room_beside(&self, running: &[Self]) -> bool {
        let clashes_with = |other: &Self| match self.room.max(other.room) {
            Room::Shared => false,
            Room::PackageForDoctests => other.package == self.package && other.room != self.room,
            Room::WholePackage => other.package == self.package,
            Room::WholeRun => true,
        };
        let has_room_in = |group: GroupId| {
            let members = running.iter().filter(|other| other.group == Some(group));
            self.fits_among(members, group.max_concurrent.get())
        };
        !running.iter().any(clashes_with) && self.group.is_none_or(has_room_in)
    }

    /// A job that weighs more than there are places takes them all.
    fn fits_among<'b>(&self, others: impl Iterator<Item = &'b Self>, places: usize) -> bool
    where
        'a: 'b,
    {
        let taken_by = |claim: &Self| claim.weight.get().min(places);
        others.map(taken_by).fold(taken_by(self), usize::saturating_add) <= places
    }
}

fn room_for(suite: &Suite, settings: &Settings) -> Room {
    // Those two ask only for what Cargo does, and that runs doctests side by side.
    let follows_cargo = settings.needs_whole_binary || suite.target.has_static_locks;
    if !settings.needs_whole_package {
        Room::Shared
    } else if suite.is_doctests() && follows_cargo {
        Room::PackageForDoctests
    } else {
        Room::WholePackage
    }
}
