//! Refuses options that cannot work.

use super::unmatched::unmatched_name;
use crate::error::OptionsError;
use crate::model::{
    Expression, HarnessArgs, HarnessKind, Isolation, Override, Plan, Predicate, RunOptions,
    Selection, Subject, Workspace,
};

/// The checks that need no build.
pub(crate) fn check_options(
    workspace: &Workspace,
    selection: &Selection,
    options: &RunOptions,
) -> Result<(), OptionsError> {
    if selection.ignored_modes().any(|mode| mode != selection.ignored_mode()) {
        return Err(OptionsError::TwoIgnoredModes);
    }
    let mut groups = options.overrides.iter().filter_map(|entry| entry.group.as_ref());
    let is_known =
        |group: &String| options.groups.contains_key(group) || group == Override::NO_GROUP;
    if let Some(unknown) = groups.find(|group| !is_known(group)) {
        return Err(OptionsError::UnknownGroup(unknown.clone()));
    }
    if let Some(empty) = options.setups.iter().find(|setup| setup.command.is_empty()) {
        return Err(OptionsError::EmptySetup(empty.name.clone()));
    }

    let is_group = |predicate: &Predicate| matches!(predicate, Predicate::Named(Subject::Group, _));
    for expression in configured_expressions(selection, options) {
        forbid(
            expression,
            is_group,
            "`group` cannot stand here, since overrides decide the groups",
        )?;
    }
    for expression in default_expressions(selection, options) {
        let is_default = |predicate: &Predicate| matches!(predicate, Predicate::Default);
        forbid(expression, is_default, "the default filter cannot refer to itself")?;
    }
    let unmatched = |expression| unmatched_name(expression, workspace, options);
    selection.expressions.iter().find_map(unmatched).map_or(Ok(()), |error| Err(error.into()))
}

/// Every expression but those that select for this very run.
pub(crate) fn configured_expressions<'a>(
    selection: &'a Selection,
    options: &'a RunOptions,
) -> impl Iterator<Item = &'a Expression> {
    let of_overrides = options.overrides.iter().flat_map(|entry| &entry.filter);
    let of_setups = options.needs().flat_map(|need| &need.filter);
    default_expressions(selection, options).chain(of_overrides).chain(of_setups)
}

fn default_expressions<'a>(
    selection: &'a Selection,
    options: &'a RunOptions,
) -> impl Iterator<Item = &'a Expression> {
    let of_overrides = options.overrides.iter().flat_map(|entry| &entry.default_expression);
    selection.default_expression.iter().chain(of_overrides)
}

fn forbid(
    expression: &Expression,
    is_forbidden: impl Fn(&Predicate) -> bool,
    cause: &str,
) -> Result<(), OptionsError> {
    let mut predicates = expression.root().predicates().into_iter();
    match predicates.find(|(predicate, _)| is_forbidden(predicate)) {
        Some((_, place)) => Err(expression.error(cause, place).into()),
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
