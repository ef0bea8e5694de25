//! Finds out what a path holds now, by its content. Tracing and the result cache both ask.

mod checker;
mod identity;
mod input_watch;
mod program;
mod reader;
mod survey;
mod walk;

pub(crate) use checker::Checker;
pub(crate) use identity::{Identity, is_the_kernels};
pub use input_watch::InputWatch;
pub(crate) use program::{compiler_of, interpreter_of, object_files_in};
pub(crate) use reader::{Hashed, Reader, is_writable};
pub(crate) use survey::Survey;
pub(crate) use walk::{Step, Visitor, walk};
