//! What a build made.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::Support;
use super::instrumented::InstrumentedBuild;
use super::target::Target;
use super::workspace::Workspace;

/// The test targets of one build, in Cargo's order.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) targets: Vec<Arc<Target>>,
    pub(crate) executables: Vec<PathBuf>,
    pub(crate) support: Support,
    pub(crate) attachment: Option<PathBuf>,
    pub(crate) instrumented: Option<InstrumentedBuild>,
}

impl Manifest {
    /// The workspace that was built.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The targets that `cargo test` would run.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = &Target> {
        self.targets.iter().map(Arc::as_ref)
    }

    /// The test executables, and the programs that they may start.
    pub fn executables(&self) -> &[PathBuf] {
        &self.executables
    }

    /// What it takes to read the counts, if the build was [instrumented](crate::Instrumentation).
    pub fn instrumented(&self) -> Option<&InstrumentedBuild> {
        self.instrumented.as_ref()
    }

    /// Of an archive, the unpacked [`ArchiveOptions::attachment`](crate::ArchiveOptions).
    pub fn attachment(&self) -> Option<&Path> {
        self.attachment.as_deref()
    }

    /// Leaves out the targets that `keep` says no to.
    pub fn retain(&mut self, mut keep: impl FnMut(&Target) -> bool) {
        self.targets.retain(|target| keep(target));
    }
}
