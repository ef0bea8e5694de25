//! Starts, watches and ends processes. All platform code and all `unsafe` is in here.

#[cfg(not(unix))]
compile_error!("ztrial's engine needs a Unix system");

mod brake;
mod child;
mod command;
mod credentials;
mod descriptors;
mod gate;
mod guardian;
mod helper;
mod inspect;
mod log;
mod memory;
mod output;
mod pipe_flags;
mod recorder;
mod remnant;
mod scratch;
mod stop;
mod supervisor;
mod table;
mod threads;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_endian = "little",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_trace.rs"
)]
mod trace;
mod trace_setting;
mod watch;

pub(crate) use brake::Brake;
pub(crate) use command::{LIBRARY_PATH_VARIABLE, TiedChild, command_for, output_of, variable_of};
pub(crate) use credentials::credentials;
pub(crate) use descriptors::most_processes;
pub(crate) use gate::GatedLog;
pub(crate) use guardian::Guardian;
pub use helper::serve_as_helper;
pub(crate) use memory::release_freed_memory;
pub(crate) use output::OutputRoute;
pub(crate) use recorder::{Record, Recorder};
pub(crate) use remnant::Remnant;
pub(crate) use scratch::{Scratch, ScratchFile};
pub use stop::Cancellation;
pub(crate) use stop::Stop;
pub(crate) use supervisor::{Order, Parting, Supervisor};
pub(crate) use threads::side_by_side;
pub(crate) use trace::{Trace, Tracer};
pub(crate) use trace_setting::{NoTracing, Subject, TraceSetting};
pub(crate) use watch::Watch;
