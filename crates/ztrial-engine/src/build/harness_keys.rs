//! Reads `harness = false` from manifests. Cargo's messages do not tell of it.

use std::path::Path;

use toml::{Table, Value};

use super::configuration::read_table;
use crate::error::{Doing, Error};
use crate::model::{TargetKind, Workspace};

/// Whether any target of the workspace has a harness of its own.
pub(crate) fn has_own_harness(workspace: &Workspace) -> bool {
    workspace.manifest_paths().map(read_table).any(|manifest| {
        let kinds = ["lib", "bin", "test", "example", "bench"].into_iter();
        kinds.flat_map(|kind| declarations(&manifest, kind)).any(turns_libtest_off)
    })
}

pub(super) fn read_manifest(path: &Path) -> Result<Table, Error> {
    let text = std::fs::read_to_string(path);
    let manifest = text.and_then(|text| text.parse().map_err(std::io::Error::other));
    manifest.doing(format!("read {}", path.display()))
}

pub(super) fn uses_libtest(manifest: &Table, kind: TargetKind, name: &str) -> bool {
    let is_this_target = |declaration: &&Value| {
        kind == TargetKind::Lib || declaration.get("name").and_then(Value::as_str) == Some(name)
    };
    !declarations(manifest, kind.as_str()).iter().filter(is_this_target).any(turns_libtest_off)
}

fn declarations<'a>(manifest: &'a Table, kind: &str) -> &'a [Value] {
    match manifest.get(kind) {
        Some(Value::Array(several)) => several,
        Some(library) => std::slice::from_ref(library),
        None => &[],
    }
}

fn turns_libtest_off(declaration: &Value) -> bool {
    declaration.get("harness").and_then(Value::as_bool) == Some(false)
}
