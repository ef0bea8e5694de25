//! Starts a target as Cargo would, provided that it is still the one that was built.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use ztrial_schema::{Deadline, EventWriter};

use super::shelf::Shelves;
use crate::build::Freshness;
use crate::model::{Ending, Invocation, Policy, Target, TargetKind};
use crate::process::{self, Order, Scratch, Stop, Subject, Supervisor, Trace, Tracer, Watch};

/// What all the processes of a listing or a run share.
#[derive(Clone, Copy)]
pub(crate) struct Launcher<'a> {
    pub(crate) supervisor: &'a Supervisor<'a>,
    pub(crate) freshness: &'a Freshness,
    pub(crate) shelves: &'a Shelves,
    /// `None` if results are not to be kept.
    pub(crate) tracer: Option<&'a Tracer>,
    pub(crate) stop: &'a Stop,
    pub(crate) policy: &'a Policy,
    /// Where tests leave screenshots and their like.
    pub(crate) artifacts: &'a Path,
    /// For the log: why tests run again, if they do. It ends a sentence.
    pub(crate) occasion: &'static str,
}

impl Launcher<'_> {
    /// The target's command, with no arguments of the engine's yet.
    pub(super) fn command(&self, target: &Target) -> Command {
        self.command_for(&target.invocation)
    }

    pub(super) fn command_for(&self, invocation: &Invocation) -> Command {
        let mut command = process::command_for(invocation);
        // When this run is itself a test of an outer one, that run's files and limits are not for
        // its tests.
        command.env_remove(EventWriter::EVENTS_VARIABLE).env_remove(EventWriter::LOG_VARIABLE);
        command.env_remove(Deadline::LIMIT_VARIABLE).env_remove(Deadline::DEBUGGER_VARIABLE);
        command.env(EventWriter::ARTIFACTS_VARIABLE, self.artifacts);
        command
    }

    /// A trace for one of the target's processes, if those are traced. The length of `log` tells
    /// which test is running.
    pub(super) fn trace(&self, target: &Target, log: Option<&Path>) -> Option<Arc<Trace>> {
        let is_compiler = target.kind == TargetKind::Doc;
        Some(self.tracer?.trace(Subject { log: log.map(Path::to_owned), is_compiler }))
    }

    pub(super) fn scratch(&self) -> &Scratch {
        self.supervisor.scratch()
    }

    /// The ending of a process whose temporary files could not be made.
    pub(super) fn scratch_trouble(&self, error: &io::Error) -> Ending {
        Ending::MachineTrouble(self.scratch().explain(error))
    }

    /// `ending`, unless the temporary directory is full, which is then the likelier cause.
    pub(super) fn or_scratch_trouble(&self, ending: Ending) -> Ending {
        self.scratch().check_room().map_or_else(|error| self.scratch_trouble(&error), |()| ending)
    }

    /// As [`Supervisor::supervise`], but ends with [`Ending::Rebuilt`] instead of running the files
    /// of another build.
    pub(super) fn supervise(
        &self,
        target: &Target,
        order: Order<'_>,
        mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> Ending {
        let trace = order.trace.clone();
        let has_same_executable = || self.freshness.has_same_executable(&target.files);
        if !has_same_executable() || !self.freshness.has_same_companions(&target.files) {
            return Ending::Rebuilt;
        }
        // It may have been replaced between that look and the start.
        let mut was_same_at_start = None;
        let ending = self.supervisor.supervise(order, self.stop, |output, watch| {
            if *was_same_at_start.get_or_insert_with(has_same_executable) {
                watcher(output, watch)
            } else {
                ControlFlow::Break(())
            }
        });
        if let Some((tracer, trace)) = self.tracer.zip(trace) {
            tracer.conclude(&trace, &ending);
        }
        if was_same_at_start.unwrap_or_else(has_same_executable) { ending } else { Ending::Rebuilt }
    }

    /// Whether a process that has just ended may have opened a file of another build as it ran.
    pub(super) fn was_rebuilt_meanwhile(&self, target: &Target) -> bool {
        // A runner opens the executable when it pleases.
        (target.has_runner && !self.freshness.has_same_executable(&target.files))
            || !self.freshness.has_same_companions(&target.files)
    }
}
