//! The flags that `run` and `list` share.

mod archive;
mod cargo;
mod coverage;
mod libtest;
mod nextest;
mod running;
mod selection;

pub(crate) use archive::ArchiveFlags;
pub(crate) use coverage::CoverageFlags;
pub(crate) use libtest::{LibtestDisplay, LibtestFormat};
pub(crate) use nextest::answer_to;
pub(crate) use running::RunFlags;
pub(crate) use selection::SelectionFlags;
