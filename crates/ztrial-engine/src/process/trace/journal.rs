//! Decides what each deed of a traced process makes an input, and what keeps its results from
//! being kept.
//!
//! A deed is seen before it is done, and its outcome never. So it is judged by what it finds.

use std::path::Path;
use std::sync::Arc;

use rustix::fs::Access;

use super::deed::{Act, Deed, Named};
use super::names::has_passing_name;
use super::route::{self, Destination};
use super::sightings::{Role, Sightings, shown};
use super::sockets::Sockets;
use super::tracee::Tracee;
use crate::files::{Identity, interpreter_of, is_the_kernels, is_writable};
use crate::model::{Aspect, Disturbance, Evidence, Mark, Obstacle};
use crate::process::credentials::mode_mask_of;
use crate::process::trace_setting::{Subject, TraceSetting};

/// These hold nothing, or only chance. A test has no terminal of its own to find at `/dev/tty`.
const HARMLESS_DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];
/// A script's interpreter may be a script, as far as Linux allows.
const MOST_INTERPRETERS: usize = 5;

pub(super) struct Journal {
    setting: Arc<TraceSetting>,
    is_compiler: bool,
    forgoes_privileges: bool,
    sightings: Sightings,
    sockets: Sockets,
    has_appended: bool,
    /// The first.
    pub(super) disturbance: Option<(Mark, Disturbance)>,
}

impl Journal {
    pub(super) fn new(
        setting: Arc<TraceSetting>,
        subject: Subject,
        forgoes_privileges: bool,
    ) -> Self {
        Self {
            sightings: Sightings::new(Arc::clone(&setting.reader), subject.log),
            setting,
            is_compiler: subject.is_compiler,
            forgoes_privileges,
            sockets: Sockets::default(),
            has_appended: false,
            disturbance: None,
        }
    }

    pub(super) fn record(&mut self, tracee: Tracee, deed: Deed) {
        match deed {
            Deed::Use(named, Act::Execute) => self.execute(tracee, named),
            Deed::Use(named, act) => {
                if let Some(place) = self.follow(tracee, &named) {
                    self.act_on(tracee, &place, act);
                }
            }
            // Any other file was noted in full when it was opened.
            Deed::Measure(descriptor) if self.has_appended => {
                if let Ok(absolute) = tracee.absolute(descriptor, "".into()) {
                    self.record(tracee, Deed::Use(Named { absolute, follows: false }, Act::Stat));
                }
            }
            Deed::Measure(_) => {}
            Deed::Rename { from, to, replaces } => self.rename(tracee, &from, &to, replaces),
            Deed::Bind(descriptor) => self.sockets.bind(tracee, descriptor),
            Deed::Reach(descriptor, address) => {
                self.sockets.reach(tracee, descriptor, address, || self.sightings.mark());
            }
            Deed::Hinder(obstacle) => self.hinder(obstacle),
            Deed::Disturb(disturbance) => self.disturb(disturbance),
        }
    }

    pub(super) fn hinder(&mut self, obstacle: Obstacle) {
        self.sightings.hinder(obstacle);
    }

    pub(super) fn into_evidence(mut self) -> Evidence {
        for (mark, address) in self.sockets.into_foreign() {
            self.sightings.hinder_at(mark, Obstacle::ReachedServer(address));
        }
        self.sightings.into_evidence()
    }

    fn disturb(&mut self, disturbance: Disturbance) {
        self.disturbance.get_or_insert((self.sightings.mark(), disturbance));
        self.hinder(Obstacle::Disturbed(disturbance));
    }

    fn follow(&mut self, tracee: Tracee, named: &Named) -> Option<Destination> {
        route::follow(named, tracee, &self.setting.exempt, &mut self.sightings)
    }

    fn act_on(&mut self, tracee: Tracee, place: &Destination, act: Act) {
        let Destination { path, found, is_own } = place;
        if *is_own || self.adopts_appended(tracee, path, act) {
            return;
        }
        let opens =
            matches!(act, Act::Read | Act::Overwrite(_) | Act::Append { .. } | Act::Update { .. });
        let is_special = |it: Identity| !(it.is_file() || it.is_directory() || it.is_link());
        if found.is_some_and(is_special) {
            if act == Act::Call {
                self.hinder(Obstacle::ReachedServer(path.display().to_string()));
            } else if opens && !HARMLESS_DEVICES.iter().any(|device| path == Path::new(device)) {
                self.hinder(Obstacle::UsedDevice(shown(path)));
            }
        }
        let (aspect, role) = self.meaning(tracee, place, act);
        if act == Act::RemoveDirectory {
            // It has emptied what it had listed.
            self.sightings.set_role(path, role);
        }
        self.sightings.note(path, aspect, *found);
        self.sightings.set_role(path, role);
        self.has_appended |= role == Role::Appended;
        let is_made = role == Role::Own && found.is_none();
        if (is_made && has_passing_name(path, tracee))
            || (act == Act::Make && self.is_artifact(path))
        {
            self.sightings.withdraw(path);
        }
    }

    /// What counts of the path, and what the process has then done to it.
    fn meaning(&self, tracee: Tracee, place: &Destination, act: Act) -> (Aspect, Role) {
        let Destination { path, found, .. } = place;
        let is_file = found.is_some_and(|found| found.is_file());
        let in_full = if is_file { Aspect::Content } else { Aspect::Entry };
        let has_room = |creates: bool| match found {
            Some(file) => is_writable(path, file) && !is_the_kernels(path),
            None => creates,
        };
        match act {
            Act::Probe | Act::Call => (Aspect::Entry, Role::Untouched),
            // To read some of the kernel's files is to take something out of them.
            Act::Stat if is_the_kernels(path) => (Aspect::Entry, Role::Untouched),
            Act::Execute if is_file => (Aspect::Program, Role::Untouched),
            Act::Stat | Act::Read | Act::Execute => (in_full, Role::Untouched),
            Act::List if self.is_compiler && is_cargos_deps(path) => (in_full, Role::Untouched),
            Act::List => (Aspect::Listing, Role::Untouched),
            Act::Make | Act::Update { creates: true } if found.is_none() => {
                (Aspect::Vacancy, Role::Own)
            }
            Act::Make => (Aspect::Entry, Role::Untouched),
            Act::Replace if has_room(true) => (Aspect::Room(None), Role::Own),
            Act::Overwrite(asked) if has_room(asked.is_some()) => {
                // A file that is there keeps its mode, which the process may go on to rely on.
                let mode = asked.and_then(|asked| Some(asked & !mode_mask_of(tracee.0)?));
                let is_as_if_new = |mode: &u32| found.is_none_or(|it| it.is_as_if_made_with(*mode));
                let room = mode.filter(is_as_if_new).map(|mode| Aspect::Room(Some(mode)));
                (room.unwrap_or(Aspect::Entry), Role::Own)
            }
            Act::Append { creates: true } if has_room(true) => (Aspect::Room(None), Role::Appended),
            Act::Append { creates: false } if has_room(false) => (Aspect::Entry, Role::Appended),
            _ if found.is_none() => (Aspect::Entry, Role::Untouched),
            Act::RemoveDirectory => (Aspect::Listing, Role::Touched),
            _ => (in_full, Role::Touched),
        }
    }

    /// A file that the process began by appending is its own once it looks at it, but only in a
    /// run that finds none there.
    fn adopts_appended(&mut self, tracee: Tracee, path: &Path, act: Act) -> bool {
        let began_it = self
            .sightings
            .node(path)
            .is_some_and(|node| node.role == Role::Appended && node.first_found.is_none());
        let looks = !matches!(act, Act::Append { .. } | Act::Overwrite(Some(_)) | Act::Replace);
        if began_it && looks {
            self.sightings.note(path, Aspect::Vacancy, None);
            self.sightings.set_role(path, Role::Own);
            if has_passing_name(path, tracee) {
                self.sightings.withdraw(path);
            }
        }
        began_it && looks
    }

    /// The kernel opens a program's interpreter with no call of the process's.
    fn execute(&mut self, tracee: Tracee, mut named: Named) {
        for _ in 0..=MOST_INTERPRETERS {
            let Some(place) = self.follow(tracee, &named) else { return };
            self.act_on(tracee, &place, Act::Execute);
            let Some(program) = place.found.filter(Identity::is_file) else { return };
            if self.forgoes_privileges && grants_privileges(&place.path, &program) {
                self.disturb(Disturbance::Privileges);
            }
            let Some(interpreter) = interpreter_of(&place.path) else { return };
            let Ok(absolute) = tracee.absolute(libc::AT_FDCWD, interpreter) else { return };
            named = Named { absolute, follows: true };
        }
    }

    fn rename(&mut self, tracee: Tracee, from: &Named, to: &Named, replaces: bool) {
        let (source, target) = (self.follow(tracee, from), self.follow(tracee, to));
        for place in source.iter().chain(&target) {
            // What lies in it would be read under a name that it does not keep.
            if !place.is_own && place.found.is_some_and(|found| found.is_directory()) {
                self.hinder(Obstacle::ChangedOwnInput(shown(&place.path)));
            }
        }
        if let Some(source) = &source {
            self.act_on(tracee, source, Act::Alter);
        }
        let Some(target) = target else { return };
        let moved = source.and_then(|source| source.found).filter(Identity::is_file);
        let act = match target.found {
            _ if replaces && moved.is_some_and(|file| can_be_moved(&file, &target.path)) => {
                Act::Replace
            }
            None => Act::Make,
            Some(_) => Act::Alter,
        };
        self.act_on(tracee, &target, act);
    }

    fn is_artifact(&self, path: &Path) -> bool {
        let artifacts = self.setting.artifacts.as_ref();
        artifacts.is_some_and(|root| path.starts_with(root) || root.starts_with(path))
    }
}

/// A doctest may list a directory of the project that has the same name.
fn is_cargos_deps(path: &Path) -> bool {
    path.ends_with("deps") && path.with_file_name(".fingerprint").is_dir()
}

/// If the move failed, the process could go on to read what it meant to replace.
fn can_be_moved(file: &Identity, target: &Path) -> bool {
    let directory = target.parent().unwrap_or(target);
    let found = Identity::at(directory).unwrap_or_default();
    found.is_some_and(|found| found.device == file.device)
        && rustix::fs::access(directory, Access::WRITE_OK).is_ok()
}

fn grants_privileges(path: &Path, program: &Identity) -> bool {
    program.mode & (libc::S_ISUID | libc::S_ISGID) != 0
        || rustix::fs::getxattr(path, "security.capability", &mut [0; 64]).is_ok()
}
