//! `fixtures/shop`, which uses every crate.

use std::path::Path;

use ztrial_schema::{Environment, Status};

use crate::project::{Project, Run, fixture};

#[test]
fn one_run_gives_one_report_and_a_missing_browser_is_not_green() {
    let project = Project::empty();
    let command = || {
        let mut command = project.ztrial("run --locked --reporter json --export html --out out --overwrite --include-artifact-paths --manifest-path");
        command.arg(fixture("shop/Cargo.toml"));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("shop"));
        command
    };
    let found = Run::of(&mut command()).exits(0);
    let rows = found.rows();
    assert!(rows.len() >= 7 && rows.iter().all(|row| row.status() == Status::Passed), "{rows:#?}");
    let page = rows.iter().find(|row| row.environment() == Environment::Browser).unwrap();
    let screenshot = page.artifacts()[0].path();
    assert!(std::fs::read(project.path("out").join(screenshot)).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(page.coverage_status(), "reported");
    assert!(project.read("out/ztrial.results.html").contains(screenshot));

    let without = Run::of(command().env("ZTRIAL_BROWSER_PATH", "/no/such/browser")).exits(2);
    assert_eq!(without.row(page.name()).status(), Status::Unavailable);
}
