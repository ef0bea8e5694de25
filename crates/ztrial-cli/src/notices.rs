//! Tells the user where a run will not do what the command line seems to say.

use ztrial_engine::{Plan, PlannedTest};

use crate::pipeline::{Pipeline, Request};
use crate::project::NEXTEST_FILE;
use crate::terminal;

/// The variables that stand for nextest's flags.
const NEXTEST_VARIABLES: [(&str, &str); 8] = [
    ("NEXTEST_RETRIES", "--retries"),
    ("NEXTEST_TEST_THREADS", "-j"),
    ("NEXTEST_FLAKY_RESULT", "--flaky-result"),
    ("NEXTEST_NO_TESTS", "--no-tests"),
    ("NEXTEST_FAILURE_OUTPUT", "--failure-output"),
    ("NEXTEST_SUCCESS_OUTPUT", "--success-output"),
    ("NEXTEST_STATUS_LEVEL", "--status-level"),
    ("NEXTEST_FINAL_STATUS_LEVEL", "--final-status-level"),
];

/// Speaks of nextest's file, and of its other ways to be configured.
pub(crate) fn tell_of_nextest(request: &Request, pipeline: &Pipeline<'_>) {
    let (flags, project) = (&request.selection, &pipeline.project);
    if project.has_only_nextests_file() {
        terminal::hint(&format!(
            "ztrial does not read {NEXTEST_FILE}; `ztrial import nextest` converts it"
        ));
    }
    let is_missed =
        |name: &String| flags.profile().is_none() && project.config.profiles.contains_key(name);
    if let Some(name) = flags.cargo.profile.clone().filter(is_missed) {
        terminal::warning(&format!(
            "--profile is Cargo's; `-P {name}` chooses the configuration's profile"
        ));
    }
    if let Some(name) = std::env::var("NEXTEST_PROFILE").ok().filter(is_missed) {
        terminal::warning(&format!(
            "NEXTEST_PROFILE chooses nothing here; set ZTRIAL_PROFILE={name}"
        ));
    }
    // nextest sets some of them for its own tests.
    let is_within_nextest = std::env::var_os("NEXTEST").is_some();
    for (variable, flag) in NEXTEST_VARIABLES.iter().filter(|_| !is_within_nextest) {
        if std::env::var_os(variable).is_some() {
            terminal::warning(&format!("{variable} changes nothing here; use {flag}"));
        }
    }
}

/// Names each flag that an override ranks above.
pub(crate) fn tell_of_beaten_flags(request: &Request, pipeline: &Pipeline<'_>, plan: &Plan) {
    let (flags, options) = (&request.running, &pipeline.options);
    let check = |flag: &str, is_given: bool, differs: &dyn Fn(&PlannedTest<'_>) -> bool| {
        let mut beaten = plan.tests().take_while(|_| is_given).filter(differs);
        let Some(first) = beaten.next() else { return };
        let others = match beaten.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        terminal::warning(&format!(
            "an override in the configuration beats {flag} for `{}`{others}",
            first.name()
        ));
    };
    check("--timeout", flags.timeout.is_some(), &|test| Some(test.timeout()) != options.timeout);
    check("--retries", flags.retries.is_some(), &|test| Some(test.retries()) != options.retries);
    check("--isolate", flags.isolate.is_some(), &|test| test.isolation() != options.isolation);
    let flaky_flag = if flags.fail_flaky { "--fail-flaky" } else { "--flaky-result" };
    check(flaky_flag, flags.fails_flaky().is_some() && options.repeat.is_none(), &|test| {
        test.fails_flaky() != options.fail_flaky
    });
    check("--show-output", flags.harness.show_output, &|test| !test.keeps_output());
    check("--failure-output", flags.failure_output.is_some(), &|test| {
        test.handling().failure_output != options.handling.failure_output
    });
    check("--success-output", flags.success_output.is_some(), &|test| {
        test.handling().success_output != options.handling.success_output
    });
}
