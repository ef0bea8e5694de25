//! Applies Cargo's flags for packages and targets to an archive, where there is no Cargo to do so.

use ztrial_engine::{BuildOptions, Manifest, Pattern, Target, TargetChoice, TargetKind};

use crate::error::Fault;

/// A name that fits nothing is an error, as it is to Cargo.
pub(crate) fn narrow(manifest: &mut Manifest, options: &BuildOptions) -> Result<(), Fault> {
    let lacks = |what: String| Fault::Usage(format!("the archive has no tests of {what}"));
    let is_of = |name: &String, target: &Target| fits(name, target.package());
    if let Some(name) =
        options.packages.iter().find(|name| !manifest.targets().any(|it| is_of(name, it)))
    {
        return Err(lacks(format!("a package `{name}`")));
    }
    manifest.retain(|target| {
        let is_named = options.packages.iter().any(|name| is_of(name, target));
        let is_excluded = options.exclude.iter().any(|name| is_of(name, target));
        (is_named || options.workspace || options.packages.is_empty()) && !is_excluded
    });

    for choice in &options.targets {
        if let Some((kind, Some(name))) = kind_and_name(choice)
            && !manifest.targets().any(|target| is_chosen(choice, target))
        {
            return Err(lacks(format!("a {} target `{name}`", kind.as_str())));
        }
    }
    if !options.targets.is_empty() {
        manifest.retain(|target| options.targets.iter().any(|choice| is_chosen(choice, target)));
    }
    Ok(())
}

fn is_chosen(choice: &TargetChoice, target: &Target) -> bool {
    match kind_and_name(choice) {
        Some((kind, name)) => {
            target.kind() == kind && name.is_none_or(|name| fits(name, target.name()))
        }
        None => target.kind() != TargetKind::Doc,
    }
}

/// `None` for a choice of every kind but the doctests.
fn kind_and_name(choice: &TargetChoice) -> Option<(TargetKind, Option<&String>)> {
    Some(match choice {
        TargetChoice::Lib => (TargetKind::Lib, None),
        TargetChoice::Bin(name) => (TargetKind::Bin, Some(name)),
        TargetChoice::Bins => (TargetKind::Bin, None),
        TargetChoice::Test(name) => (TargetKind::Test, Some(name)),
        TargetChoice::Example(name) => (TargetKind::Example, Some(name)),
        TargetChoice::Examples => (TargetKind::Example, None),
        TargetChoice::Bench(name) => (TargetKind::Bench, Some(name)),
        TargetChoice::Benches => (TargetKind::Bench, None),
        TargetChoice::Doc => (TargetKind::Doc, None),
        _ => return None,
    })
}

fn fits(pattern: &str, name: &str) -> bool {
    Pattern::whole(pattern).is_ok_and(|pattern| pattern.matches(name))
}
