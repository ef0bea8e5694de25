//! Refuses options that cannot work.

use crate::error::OptionsError;
use crate::model::{HarnessArgs, HarnessKind, Isolation, Plan, RunOptions, Selection};

/// The checks that need no project.
pub(crate) fn check_options(
    selection: &Selection,
    options: &RunOptions,
) -> Result<(), OptionsError> {
    if selection.ignored_modes().any(|mode| mode != selection.ignored_mode()) {
        return Err(OptionsError::TwoIgnoredModes);
    }
    let mut groups = options.overrides.iter().filter_map(|entry| entry.group.as_ref());
    match groups.find(|group| !options.groups.contains_key(*group)) {
        Some(unknown) => Err(OptionsError::UnknownGroup(unknown.clone())),
        None => Ok(()),
    }
}

/// For a project in which no target has a harness of its own. This needs no build.
pub(crate) fn check_for_libtest_alone(
    args: &HarnessArgs,
    options: &RunOptions,
) -> Result<(), OptionsError> {
    if let Some(flag) = args.unknown() {
        return Err(OptionsError::UnknownArgument(flag));
    }
    let mut isolations = options.overrides.iter().map(|entry| entry.isolation);
    let is_none = |isolation| isolation == Some(Isolation::None);
    check_fit(args, is_none(options.isolation) || isolations.any(is_none))
}

/// Checks that each harness with a selected test can be given the user's arguments.
pub(super) fn check_harness_args(plan: &Plan) -> Result<(), OptionsError> {
    for suite in &plan.suites {
        if !suite.selected.is_empty() && suite.protocol.harness != HarnessKind::Plain {
            check_fit(&plan.policy.harness_args, suite.is_unisolated())?;
        }
    }
    Ok(())
}

fn check_fit(args: &HarnessArgs, runs_whole: bool) -> Result<(), OptionsError> {
    if let Some(flag) = args.unfit_for_whole_binaries() {
        return Err(OptionsError::ArgumentBreaksVerdicts(flag.to_owned()));
    }
    match args.unfit_for_batches() {
        Some(flag) if !runs_whole => Err(OptionsError::ArgumentBreaksBatches(flag.to_owned())),
        _ => Ok(()),
    }
}
