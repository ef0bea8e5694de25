//! Finds the names and the overrides that fit nothing, which would otherwise go unnoticed.

use std::collections::HashSet;

use super::binary::Binary;
use super::condition::{Condition, Scope};
use super::shortlist::Shortlist;
use crate::model::{
    Catalog, Expression, ExpressionError, Override, Predicate, RunOptions, Selection, Subject,
    TargetKind, Workspace,
};

const KINDS: [&str; 7] = ["lib", "proc-macro", "bin", "test", "example", "bench", "doc"];

/// The first package, binary, kind or group that `expression` names and the workspace lacks.
pub(super) fn unmatched_name(
    expression: &Expression,
    workspace: &Workspace,
    options: &RunOptions,
) -> Option<ExpressionError> {
    let binaries = || Binary::all_in(workspace).map(|(binary, _)| binary);
    expression.root().predicates().into_iter().find_map(|(predicate, place)| {
        let Predicate::Named(subject, matcher) = predicate else { return None };
        let (is_known, cause) = match subject {
            Subject::Test => return None,
            Subject::Package | Subject::Deps | Subject::Rdeps => (
                workspace.members.iter().any(|member| matcher.matches(&member.name)),
                "no package of the workspace matches this",
            ),
            Subject::Binary => (
                binaries().any(|binary| matcher.matches(binary.name)),
                "no binary of the workspace matches this",
            ),
            Subject::BinaryId => (
                binaries().any(|binary| matcher.matches(&binary.id())),
                "no binary of the workspace has such an ID",
            ),
            Subject::Kind => (
                KINDS.iter().any(|kind| matcher.matches(kind)),
                "the kinds are lib, proc-macro, bin, test, example, bench and doc",
            ),
            Subject::Group => (
                matcher.matches(Override::NO_GROUP)
                    || options.groups.keys().any(|group| matcher.matches(group)),
                "no group matches this",
            ),
        };
        (!is_known).then(|| expression.error(cause, place))
    })
}

/// The conditions of each override that fits no listed test, and could fit none that was not listed.
pub(super) fn idle_among(
    overrides: &[Override],
    catalog: &Catalog,
    selection: &Selection,
    options: &RunOptions,
) -> Vec<String> {
    if overrides.is_empty() || catalog.suites.iter().any(|suite| suite.fault.is_some()) {
        return Vec::new();
    }
    let workspace = &catalog.workspace;
    let scope_of = |binary| Scope::new(workspace, selection, options, binary);
    let listed: Vec<Scope<'_>> =
        catalog.suites.iter().map(|suite| scope_of(Binary::of(&suite.target))).collect();
    let listed_suites: HashSet<&str> =
        catalog.suites.iter().map(|suite| suite.target.suite_without_platform()).collect();
    let (mut usual, mut unusual) = (Vec::new(), Vec::new());
    for (binary, is_tested) in Binary::all_in(workspace) {
        let is_usual = is_tested && !(selection.no_doctests && binary.kind == TargetKind::Doc);
        if !listed_suites.contains(binary.suite[0].as_str()) {
            if is_usual { &mut usual } else { &mut unusual }.push(scope_of(binary));
        }
    }

    let in_use = fitting_a_listed_test(overrides, catalog, &listed);
    let is_idle = |entry: &&Override| {
        let may_fit = |scopes: &[Scope<'_>]| {
            scopes.iter().any(|scope| scope.of_override_anywhere(entry).may_hold())
        };
        // That has a warning of its own.
        let has_wrong_name =
            entry.filter.iter().any(|filter| unmatched_name(filter, workspace, options).is_some());
        // Any name could be an example's, so those count only for an override that is about them.
        let is_about_others = may_fit(&usual) || (may_fit(&unusual) && !may_fit(&listed));
        let is_for_here = listed.iter().any(|scope| scope.is_on(&entry.platform));
        is_for_here && !has_wrong_name && !is_about_others
    };
    let unused = overrides.iter().zip(in_use).filter(|(_, is_in_use)| !is_in_use);
    unused.map(|(entry, _)| entry).filter(is_idle).filter_map(conditions_of).collect()
}

/// For each override, whether it does. `scopes` are those of the catalog's suites.
fn fitting_a_listed_test<'a>(
    overrides: &'a [Override],
    catalog: &Catalog,
    scopes: &[Scope<'a>],
) -> Vec<bool> {
    let mut fits = vec![false; overrides.len()];
    for (scope, suite) in scopes.iter().zip(&catalog.suites) {
        let if_undecided = |(entry, &is_known): (&'a Override, &bool)| {
            if is_known { Condition::Fixed(false) } else { scope.of_override(entry) }
        };
        let undecided = overrides.iter().zip(&fits).map(if_undecided);
        let shortlist = Shortlist::new(undecided, suite.tests.len());
        for place in suite.tests.iter().flat_map(|test| shortlist.fitting(&test.name)) {
            fits[place] = true;
        }
    }
    fits
}

fn conditions_of(entry: &Override) -> Option<String> {
    let patterns = entry.suite.iter().chain(&entry.names).map(ToString::to_string);
    let on_one_line =
        |filter: &Expression| filter.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    let parts: Vec<String> = patterns.chain(entry.filter.iter().map(on_one_line)).collect();
    (!parts.is_empty()).then(|| format!("`{}`", parts.join("` and `")))
}
