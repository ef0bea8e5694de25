//! What a tracer is told, and why there may be none.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::files::Reader;

/// What holds for all the traces of a listing or a run.
pub(crate) struct TraceSetting {
    pub(crate) reader: Arc<Reader>,
    /// The engine's own directories. Nothing in them is an input.
    pub(crate) exempt: Vec<PathBuf>,
    /// Where tests leave screenshots and their like, under whatever name is free.
    pub(crate) artifacts: Option<PathBuf>,
}

/// What is particular to one traced process.
#[derive(Default)]
pub(crate) struct Subject {
    /// The file whose length gives its marks.
    pub(crate) log: Option<PathBuf>,
    /// It is rustc or rustdoc. Those list Cargo's `deps`, which any build adds to, but use only
    /// the libraries that they go on to open.
    pub(crate) is_compiler: bool,
}

/// Its text completes "because ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoTracing {
    #[error("tracing needs Linux 5.9 or later, on x86-64 or AArch64")]
    OtherSystem,
    #[error("ztrial runs under another tracer, or under WSL 2, which has one")]
    Nested,
    #[error("this system does not allow tracing with seccomp: {0}")]
    Refused(io::Error),
}
