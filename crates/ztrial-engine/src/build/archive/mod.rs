//! An archive: a build's tests and all that they need to run, in one gzipped tar file.

mod contents;
mod index;
mod pack;
mod relocate;
mod tarball;
mod unpack;
mod variables;

pub(crate) use pack::Packing;
pub(crate) use unpack::unpack;
