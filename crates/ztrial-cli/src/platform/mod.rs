//! Everything about processes and signals that differs between systems.

#[cfg(not(unix))]
compile_error!("ztrial's runner needs a Unix system");

mod process_table;
mod unix;

pub(crate) use process_table::{ProcessCensus, kill_tree};
pub(crate) use unix::{
    Process, catch_interrupts, link_program, replace_process, signal_name, terminal_width,
};
