//! Other people's crates behave as they do under `cargo test`.

use std::collections::HashSet;
use std::path::Path;

use crate::project::{Project, Run, fixture};

#[test]
fn popular_testing_crates_give_the_same_verdicts() {
    let project = Project::copy_of(&fixture("projects/ecosystem"));
    let run = project.json("--locked -j4").exits(1).has(&[
        "tests::first: passed",
        "tests::second: passed",
        "third: passed",
        "current: passed",
        "one: failed",
        "three: failed",
        "two: failed",
        "passes with spaces: passed",
        "[tidy] fails: failed",
        "left out: skipped (declared-skip)",
        "a_constructor_ran: passed",
        "a_forked_property_aborts: failed",
        "a_forked_property_holds: passed",
        "a_program_is_refused: passed",
        "a_task_is_joined: passed",
        "an_async_test_fails: failed",
    ]);
    let run = run.says("the file is untidy");
    let place = run.row("one").location().unwrap().clone();
    let line =
        project.read(place.file()).lines().nth(place.line() as usize - 1).unwrap().to_owned();
    assert_eq!(place.file(), "snapshots/src/lib.rs");
    assert!(line.contains("new 1"), "{line}");

    // insta offers for review only the pending snapshots that have the last one's run ID.
    let pending = project.read("snapshots/src/.lib.rs.pending-snap");
    let entries =
        pending.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let run_ids: HashSet<String> = entries.map(|entry| entry["run_id"].to_string()).collect();
    assert_eq!(run_ids.len(), 1);
    assert!(["new 1", "new 2", "new 3"].iter().all(|text| pending.contains(text)));

    let by_cargo = Run::of(project.command("cargo").args(["test", "--locked", "--no-fail-fast"]));
    let without_kind = |(name, status): (String, _)| (name.replace("[tidy] ", ""), status);
    let by_cargo: HashSet<_> = by_cargo.cargo_verdicts().into_iter().map(without_kind).collect();
    for verdict in run.verdicts().into_iter().map(without_kind) {
        assert!(by_cargo.contains(&verdict), "{verdict:?} is not among {by_cargo:?}");
    }
}

#[test]
#[ignore = "downloads and builds two crates; `cargo xtask verify --full` runs it"]
fn crates_from_the_registry_give_the_same_verdicts() {
    let fetcher =
        Project::new("").manifest("[dependencies]\nitertools = '=0.14.0'\nsemver = '=1.0.27'");
    let metadata =
        cargo_metadata::MetadataCommand::new().current_dir(fetcher.path("")).exec().unwrap();
    for name in ["semver", "itertools"] {
        let package = metadata.packages.iter().find(|package| package.name == name).unwrap();
        let project = Project::copy_of(Path::new(package.manifest_path.parent().unwrap()));
        let by_cargo = Run::of(project.command("cargo").args(["test", "--no-fail-fast"]));
        let expected = by_cargo.cargo_verdicts();
        assert!(expected.iter().any(|(name, _)| name.starts_with("src/")), "{}", by_cargo.stderr);
        assert_eq!(project.json("").verdicts(), expected, "{name}");
    }
}
