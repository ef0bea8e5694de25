//! Reads a catalog's file.

use std::path::Path;

use ztrial_experiments::Catalog;

use crate::error::Fault;
use crate::input::parse_file;

/// The largest valid catalog is under half a mebibyte.
pub(super) const MAX_MEBIBYTES: u64 = 8;

pub(super) fn read_catalog(path: &Path) -> Result<Catalog, Fault> {
    parse_file(path, MAX_MEBIBYTES, Catalog::from_json)
}
