//! The steps of selection, in their order.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::binary::Binary;
use super::check::{check_harness_args, check_options, configured_expressions};
use super::condition::Scope;
use super::names::NameFilter;
use super::settings::{SuiteSettings, group_name};
use super::shard;
use super::unmatched::{idle_among, unmatched_name};
use crate::error::{Error, OptionsError};
use crate::model::{
    Catalog, HarnessKind, Ignored, Need, Override, Plan, PlannedTest, Policy, RunOptions,
    Selection, Sharing, Suite, Target, TestId, Warning,
};
use crate::store::History;

/// Whether the selection depends on which tests are ignored, of every harness.
pub(crate) fn needs_ignored(selection: &Selection) -> bool {
    let may_narrow = selection.narrows() || selection.default_expression.is_some();
    match selection.ignored_mode() {
        Ignored::Only => true,
        Ignored::Skip => selection.shard.is_some() && may_narrow,
        Ignored::Include => false,
    }
}

pub(crate) fn select(
    catalog: &Catalog,
    selection: &Selection,
    options: &RunOptions,
    history: &History,
    warn: &mut dyn FnMut(Warning),
) -> Result<Plan, Error> {
    check_options(&catalog.workspace, selection, options)?;
    if needs_ignored(selection) && !catalog.knows_ignored {
        return Err(OptionsError::IgnoredNotListed.into());
    }

    let mut plan = Plan::of_everything(catalog);
    plan.policy = Arc::new(Policy::new(selection, options));
    let filter = NameFilter::new(selection);
    // A listing that failed may hold the names, and fails the run by itself.
    if catalog.suites.iter().all(|suite| suite.fault.is_none()) {
        filter.check(catalog, warn)?;
    }
    plan = plan.narrowed(|test| {
        filter.selects(plan.suite_of(test).protocol.harness, &plan[test].name)
            && fits_ignored_mode(&plan, test)
            && !plan.suite_of(test).target.lacks(&plan[test].name)
    });

    let Applied { left_out_by_default: tests, overrides_in_use } =
        apply_expressions_and_settings(&mut plan, selection);
    warn_of_what_fits_nothing(catalog, selection, options, &overrides_in_use, warn);
    let suites = catalog.unlisted_by_default;
    if tests + suites > 0 {
        warn(Warning::DefaultLeavesOut { tests, suites });
    }
    let is_part_of_its_target = |suite: &Suite| {
        suite.target.archived.as_ref().is_some_and(|archived| archived.only.is_some())
    };
    let is_narrowed =
        selection.narrows() || tests + suites > 0 || plan.suites.iter().any(is_part_of_its_target);
    if plan.is_empty() && !selection.allow_empty {
        return Err(if is_narrowed { Error::NothingSelected } else { Error::NoTests });
    }
    if plan.is_empty() {
        warn(Warning::NothingToRun);
    }
    share_setups_within_whole_binaries(&mut plan);
    add_pasts(&mut plan, history);
    for suite in plan.suites.iter_mut().filter(|_| !options.wrapper.is_empty()) {
        wrap(suite, options);
    }
    check_harness_args(&plan)?;

    if selection.failed {
        plan = only_failures(plan);
    }
    if options.is_debugged() && plan.test_count() > 1 {
        let title = |test: PlannedTest<'_>| format!("{} {}", test.target().suite, test.name());
        return Err(OptionsError::SeveralToDebug(plan.tests().map(title).collect()).into());
    }
    let must_run_a_test = !selection.allow_empty && (is_narrowed || selection.failed);
    let Some(shard) = selection.shard else { return Ok(Plan { must_run_a_test, ..plan }) };
    // A shard cannot tell this from its own rows, since it may by chance get only ignored tests.
    let are_all_ignored =
        plan.test_count() > 0 && plan.selected().all(|test| plan.will_ignore(test));
    if must_run_a_test && are_all_ignored {
        return Err(Error::OnlyIgnored);
    }
    Ok(shard::part_of(&plan, shard))
}

fn warn_of_what_fits_nothing(
    catalog: &Catalog,
    selection: &Selection,
    options: &RunOptions,
    overrides_in_use: &BTreeSet<usize>,
    warn: &mut dyn FnMut(Warning),
) {
    for expression in configured_expressions(selection, options) {
        if let Some(error) = unmatched_name(expression, &catalog.workspace, options) {
            warn(Warning::UnmatchedName(error));
        }
    }
    let placed = options.overrides.iter().enumerate();
    let unused = placed.filter(|(place, _)| !overrides_in_use.contains(place));
    let unused: Vec<Override> = unused.map(|(_, entry)| entry.clone()).collect();
    for conditions in idle_among(&unused, catalog, selection, options) {
        warn(Warning::IdleOverride(conditions));
    }
    for setup in &options.setups {
        let as_override = |need: &Need| Override {
            filter: need.filter.clone(),
            platform: need.platform.clone(),
            ..Override::default()
        };
        let needs: Vec<Override> = setup.needs.iter().map(as_override).collect();
        for conditions in idle_among(&needs, catalog, selection, options) {
            warn(Warning::IdleSetup { name: setup.name.clone(), conditions });
        }
    }
}

fn fits_ignored_mode(plan: &Plan, test: TestId) -> bool {
    // Such a target is given the flag, and may have ignored tests of its own.
    let decides_for_itself = plan.suite_of(test).protocol.harness == HarnessKind::Plain;
    plan.policy.ignored != Ignored::Only || plan[test].is_ignored || decides_for_itself
}

struct Applied {
    /// How many tests only the default expression leaves out.
    left_out_by_default: usize,
    /// By their places.
    overrides_in_use: BTreeSet<usize>,
}

/// The two go together, since an expression can ask for a test's group.
fn apply_expressions_and_settings(plan: &mut Plan, selection: &Selection) -> Applied {
    let options = &plan.policy.options;
    let tests = Arc::make_mut(&mut plan.listed);
    let mut left_out_by_default = 0;
    let mut overrides_in_use = BTreeSet::new();
    for suite in &mut plan.suites {
        let scope = Scope::new(&plan.workspace, selection, options, Binary::of(&suite.target));
        let (asked_for, allowed) = (scope.asked_for(), scope.allowed());
        let mut settings =
            SuiteSettings::new(&plan.policy, &suite.target, &scope, suite.selected.len());
        suite.selected.retain(|&TestId(at)| {
            let test = &mut tests[at];
            test.settings = settings.of(&test.name);
            let group = group_name(options, &test.settings);
            let is_asked_for = asked_for.holds(&test.name, group);
            let is_selected = is_asked_for && allowed.holds(&test.name, group);
            left_out_by_default += usize::from(is_asked_for && !is_selected);
            is_selected
        });
        overrides_in_use.extend(settings.overrides_in_use());

        // Under Cargo too, each of those has a process of its own.
        let has_its_own = suite.is_doctests() || suite.protocol.harness == HarnessKind::Plain;
        let needs_whole_binary = |&TestId(at): &TestId| tests[at].settings.needs_whole_binary;
        if !has_its_own && suite.selected.iter().any(needs_whole_binary) {
            suite.protocol.sharing = Sharing::Whole;
        }
    }
    Applied { left_out_by_default, overrides_in_use }
}

/// Such a binary runs all its tests or none, so it must not start without a script that one needs.
fn share_setups_within_whole_binaries(plan: &mut Plan) {
    for suite in plan.suites.iter().filter(|suite| suite.is_unisolated()) {
        let to_run = suite.selected.iter().filter(|&&test| !plan.will_ignore(test));
        let needed: BTreeSet<usize> =
            to_run.flat_map(|&test| &plan[test].settings.setups).copied().collect();
        for &TestId(at) in suite.selected.iter().filter(|_| !needed.is_empty()) {
            let settings = &mut Arc::make_mut(&mut plan.listed)[at].settings;
            Arc::make_mut(settings).setups = needed.iter().copied().collect();
        }
    }
}

fn add_pasts(plan: &mut Plan, history: &History) {
    let tests = Arc::make_mut(&mut plan.listed);
    for suite in &mut plan.suites {
        for &TestId(at) in &suite.selected {
            tests[at].past = history.past(&suite.target, &tests[at].name);
        }
        suite.broken_in = history.broken_in(&suite.target);
    }
}

/// From here on the wrapper counts as a target runner, whose exit can find fault with a test.
fn wrap(suite: &mut Suite, options: &RunOptions) {
    let target = Target::clone(&suite.target);
    let invocation = target.invocation.behind(&options.wrapper);
    suite.target = Arc::new(Target { invocation, has_runner: true, ..target });
    if suite.protocol.sharing != Sharing::Whole {
        suite.protocol.sharing = Sharing::ProcessForEach;
    }
}

fn only_failures(plan: Plan) -> Plan {
    let red = plan.narrowed(|test| plan[test].past.was_red);
    // A watch of no tests could never turn red again.
    if red.is_empty() && plan.policy.options.failures_first { plan } else { red }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ztrial_schema::Shard;

    use super::*;
    use crate::model::{HarnessArgs, Isolation, Pattern, samples};

    fn catalog() -> Catalog {
        samples::catalog(&[
            ("app", &["add", "add_more", "ignored_add", "sub"]),
            ("app::plain", &["plain"]),
            ("app::doc", &["f (line 1)", "g (line 5)"]),
        ])
    }

    fn plan_with(selection: &Selection, options: &RunOptions) -> Result<Plan, Error> {
        select(&catalog(), selection, options, &History::default(), &mut drop)
    }

    fn names(selection: &Selection) -> String {
        match plan_with(selection, &RunOptions::default()) {
            Ok(plan) => plan.tests().map(|test| test.name()).collect::<Vec<_>>().join(", "),
            Err(error) => error.to_string(),
        }
    }

    fn filtered(filters: &[&str]) -> Selection {
        Selection {
            filters: filters.iter().map(|&text| text.into()).collect(),
            ..Default::default()
        }
    }

    fn after_dashes(line: &str) -> Selection {
        Selection { harness_args: HarnessArgs::new(line.split(' ')), ..Selection::default() }
    }

    #[test]
    fn filters_select_as_libtest_does() {
        assert_eq!(names(&filtered(&["more", "su"])), "add_more, sub");
        assert_eq!(names(&Selection { exact: true, ..filtered(&["add"]) }), "add");
        assert_eq!(names(&Selection { skip: vec!["_".into()], ..filtered(&["add"]) }), "add");
        assert_eq!(names(&filtered(&["nothing"])), "no test matches the filter");
    }

    #[test]
    fn a_plain_target_runs_whenever_it_has_arguments_to_judge_for_itself() {
        assert_eq!(names(&after_dashes("sub")), "sub, plain");
        assert_eq!(names(&after_dashes("--ignored")), "ignored_add, plain");
        assert_eq!(names(&after_dashes("sub --skip lai")), "sub, plain");
        assert_eq!(names(&filtered(&["sub"])), "sub");
    }

    #[test]
    fn the_default_filter_gives_way_to_any_other() {
        let with_default = |selection| Selection { default_filter: Some("su".into()), ..selection };
        assert_eq!(names(&with_default(Selection::default())), "sub");
        assert_eq!(names(&with_default(filtered(&["more"]))), "add_more");
    }

    #[test]
    fn what_may_surprise_is_warned_of_and_an_unknown_name_is_refused() {
        let mut warnings = Vec::new();
        let selection = after_dashes("add typo --skip plain");
        let mut warn = |warning| warnings.push(warning);
        select(&catalog(), &selection, &RunOptions::default(), &History::default(), &mut warn)
            .unwrap();
        let expected =
            [Warning::UnmatchedFilter("typo".into()), Warning::SkippedWhole("app::plain".into())];
        assert_eq!(warnings, expected);

        let named = Some(["add".into(), "renamed".into()].into());
        let refusal = names(&Selection { names: named, ..Selection::default() });
        assert_eq!(refusal, "the selected targets have no test named `renamed`");
    }

    #[test]
    fn shards_make_the_whole_and_keep_a_whole_process_together() {
        let options = RunOptions { isolation: Some(Isolation::None), ..RunOptions::default() };
        for count in 1..6 {
            let mut total = 0;
            for index in 1..=count {
                let shard = Shard::new(index, count).ok();
                let plan =
                    plan_with(&Selection { shard, ..Selection::default() }, &options).unwrap();
                let is_undivided = |suite: &_| {
                    crate::model::Suite::is_wholly_selected(suite) || suite.selected.is_empty()
                };
                assert!(plan.suites.iter().all(is_undivided));
                total += plan.test_count();
            }
            assert_eq!(total, 7);
        }
        let only_ignored = Selection { shard: Shard::new(1, 2).ok(), ..filtered(&["ignored"]) };
        assert_eq!(names(&only_ignored), "every test that matches the filter is ignored");
    }

    #[test]
    fn the_first_override_that_sets_a_value_wins_over_the_runs() {
        let for_name = |pattern| Override {
            names: vec![Pattern::whole(pattern).unwrap()],
            ..Override::default()
        };
        let options = RunOptions {
            retries: Some(1),
            overrides: vec![
                Override { retries: Some(3), ..for_name("add") },
                Override {
                    retries: Some(2),
                    timeout: Some(Duration::from_secs(1)),
                    ..for_name("add*")
                },
            ],
            ..RunOptions::default()
        };
        let plan = plan_with(&filtered(&["add", "sub"]), &options).unwrap();
        let settings = plan.selected().map(|test| &plan[test].settings);
        let values: Vec<_> = settings.map(|of| (of.retries, of.timeout.as_secs())).collect();
        assert_eq!(values, [(3, 1), (2, 1), (1, 600), (1, 600)]);
    }

    #[test]
    fn a_flag_that_breaks_batches_is_refused_unless_none_is_selected() {
        let shuffled = |filter| Selection { filters: vec![filter], ..after_dashes("--shuffle") };
        assert!(names(&shuffled("sub".into())).starts_with("`--shuffle` cannot be passed on"));
        assert_eq!(names(&shuffled("plain".into())), "plain");
        let whole = RunOptions { isolation: Some(Isolation::None), ..RunOptions::default() };
        assert_eq!(plan_with(&shuffled("sub".into()), &whole).unwrap().test_count(), 1);
    }
}
