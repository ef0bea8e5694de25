//! Refuses Cargo settings that ztrial would override without having seen them.
//!
//! Only Cargo's own files and variables are searched for the runner, the target and the flags. One
//! that came by `--config` or `include` would be lost, and the tests would run without it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::read_table;
use crate::error::Fault;

/// `flagged` are the values of `--cargo-config`. Rustflags count only if ztrial sets its own.
pub(super) fn refuse(
    directory: &Path,
    flagged: &[String],
    sets_rustflags: bool,
) -> Result<(), Fault> {
    let check = |table: &Table, source: &str| match hidden_key(table, sets_rustflags) {
        None => Ok(()),
        Some((key, instead)) => Err(Fault::Usage(format!(
            "{source} cannot set {key}; use {instead} or .cargo/config.toml"
        ))),
    };
    let mut included = Vec::new();
    for path in cargo_config2::Walk::new(directory) {
        included.extend(includes(&read_table(&path), &path.with_file_name("")));
    }
    for value in flagged {
        let path = directory.join(value);
        let (table, base) = match path.is_file() {
            true => (read_table(&path), path.with_file_name("")),
            false => (value.parse().unwrap_or_default(), directory.into()),
        };
        check(&table, "--cargo-config")?;
        included.extend(includes(&table, &base));
    }
    let mut seen = HashSet::new();
    while let Some(path) = included.pop() {
        if path.canonicalize().is_ok_and(|real| seen.insert(real)) {
            let table = read_table(&path);
            check(&table, &format!("the included {}", path.display()))?;
            included.extend(includes(&table, &path.with_file_name("")));
        }
    }
    Ok(())
}

fn includes(table: &Table, base: &Path) -> Vec<PathBuf> {
    let entries = table.get("include").and_then(Value::as_array).into_iter().flatten();
    entries.filter_map(|it| Some(base.join(it.get("path").unwrap_or(it).as_str()?))).collect()
}

/// What the table sets, and what to use for it instead.
fn hidden_key(table: &Table, sets_rustflags: bool) -> Option<(&'static str, &'static str)> {
    let in_build = |key| table.get("build").is_some_and(|build| build.get(key).is_some());
    let targets = table.get("target").and_then(Value::as_table);
    let in_target = |key| targets.is_some_and(|all| all.values().any(|one| one.get(key).is_some()));
    let has_rustflags = in_build("rustflags") || in_target("rustflags");
    let keys = [
        (in_target("runner"), "a runner", "CARGO_TARGET_<TRIPLE>_RUNNER"),
        (in_build("target"), "build.target", "--target"),
        (in_build("rustdoc"), "build.rustdoc", "RUSTDOC"),
        (sets_rustflags && has_rustflags, "rustflags under --coverage", "RUSTFLAGS"),
    ];
    keys.into_iter().find_map(|(is_set, key, instead)| is_set.then_some((key, instead)))
}
