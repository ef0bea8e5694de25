//! The flags that `run` and `list` share.

mod cargo;
mod libtest;
mod running;
mod selection;

pub(crate) use libtest::{LibtestDisplay, LibtestFormat};
pub(crate) use running::RunFlags;
pub(crate) use selection::SelectionFlags;
