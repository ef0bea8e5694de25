//! Finds the mistakes that no single value shows.

use std::collections::BTreeSet;

use super::keys::{Config, Override};
use super::nearest::nearest;
use super::profiles::{DEFAULT_PROFILE, lineage};

/// Checks every profile, so that a mistake in CI's is seen before it gets there.
pub(super) fn check(file: &Config) -> Result<(), String> {
    if file.inherits.is_some() {
        return Err("only a profile can have `inherits`".into());
    }
    check_table(file, &[file])?;
    for (name, profile) in &file.profiles {
        check_profile(file, name, profile)
            .map_err(|why| format!("in the profile `{name}`: {why}"))?;
    }
    Ok(())
}

/// This comes before all other checks, since a newer ztrial may know more keys.
pub(super) fn check_min_version(text: &str) -> Result<(), String> {
    const OWN: &str = env!("CARGO_PKG_VERSION");
    let wanted = semver::VersionReq::parse(&format!(">={}", text.trim()))
        .map_err(|_| format!("`minVersion` is `{text}`, and not a version such as {OWN}"))?;
    if OWN.parse().is_ok_and(|own| wanted.matches(&own)) {
        Ok(())
    } else {
        Err(format!("it needs ztrial {} or later, and this is {OWN}", text.trim()))
    }
}

fn check_profile(file: &Config, name: &str, profile: &Config) -> Result<(), String> {
    if !profile.profiles.is_empty() {
        return Err("it cannot have `profiles` of its own; `inherits` names another".into());
    }
    if name == DEFAULT_PROFILE && profile.inherits.is_some() {
        return Err("it cannot have `inherits`, since all others start from it".into());
    }
    let ancestors = lineage(file, name)?.into_iter().filter_map(|name| file.profiles.get(name));
    check_table(profile, &ancestors.chain([file]).collect::<Vec<_>>())
}

/// `in_force` are the tables whose groups it can name.
fn check_table(table: &Config, in_force: &[&Config]) -> Result<(), String> {
    if table.root.as_ref().is_some_and(|root| root.as_os_str().is_empty()) {
        return Err("`root` is empty".into());
    }
    let groups = in_force.iter().flat_map(|table| table.groups.keys()).map(String::as_str);
    let groups: BTreeSet<&str> = groups.collect();
    for (entry, number) in table.overrides.iter().zip(1..) {
        check_override(entry, &groups).map_err(|why| format!("override {number} {why}"))?;
    }
    let mut names = BTreeSet::new();
    match table.setup.iter().find(|script| !names.insert(&script.name)) {
        Some(script) => Err(format!("two set-up scripts are named `{}`", script.name)),
        None => Ok(()),
    }
}

/// The error completes a sentence about the override.
fn check_override(entry: &Override, groups: &BTreeSet<&str>) -> Result<(), String> {
    if !entry.chooses_tests() && entry.platform.is_none() {
        return Err("needs `match`, `name` or `suite`, or a `filter` or a `platform`".into());
    }
    if entry.default_filter.is_some() && entry.chooses_tests() {
        return Err("has `defaultFilter`, which goes only with `platform`".into());
    }
    let is_unknown =
        |group: &&str| !groups.contains(group) && *group != ztrial_engine::Override::NO_GROUP;
    let Some(group) = entry.group.as_deref().filter(is_unknown) else { return Ok(()) };
    let hint =
        nearest(group, groups.iter().copied()).map(|name| format!("; the nearest is `{name}`"));
    Err(format!("names `{group}`, which is not in `groups`{}", hint.unwrap_or_default()))
}
