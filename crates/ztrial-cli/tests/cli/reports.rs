//! What reaches stdout and exported files.

use ztrial_schema::{Event, EventKind};

use crate::project::Project;

const SOURCE: &str = r#"
    #[test] fn good() {}
    #[test] #[ignore = "needs a database"] fn later() {}
    #[test] fn secret() { println!("{}-out", "hunter2"); panic!("{}-{}", "hunter2", "x".repeat(9000)) }"#;
const EXPORT: &str = "--export json,junit,csv,tap --out made/here --events events.jsonl";
const FILES: [&str; 5] = [
    "made/here/ztrial.results.json",
    "made/here/ztrial.junit.xml",
    "made/here/ztrial.results.csv",
    "made/here/ztrial.tap",
    "events.jsonl",
];

#[test]
fn failure_text_goes_to_stderr_and_reasons_go_everywhere() {
    let project = Project::new(SOURCE);
    let run = project.run(EXPORT).exits(1).says("hunter2-out").says("needs a database");
    let run = run.says("the JUnit report holds no failure text");
    assert!(run.stdout.starts_with("app\n✓ good (") && !run.stdout.contains("hunter2"));
    for text in FILES.map(|file| project.read(file)) {
        assert!(text.contains("needs a database") && !text.contains("hunter2"), "{text}");
    }
    let events = project.read("events.jsonl");
    let kinds = events.lines().map(|line| Event::from_json(line.as_bytes()).unwrap().into_kind());
    assert_eq!(kinds.filter(|kind| matches!(kind, EventKind::Finished { .. })).count(), 3);
}

#[test]
fn disclosed_text_is_clipped_visibly() {
    let project = Project::new(SOURCE);
    let run = project.json(EXPORT).exits(1);
    assert!(!run.stderr.contains("holds no failure text"));
    let row = run.row("secret");
    assert!(row.error().unwrap().message().contains("x [... clipped ...] x"));
    assert!(row.output().unwrap().starts_with("hunter2-out\n"));
    assert_eq!(row.location().unwrap().line(), 4);
    assert_eq!(project.read(FILES[0]), run.stdout);
}

#[test]
fn an_export_that_cannot_be_written_spoils_only_a_green_run() {
    let project = Project::new(SOURCE).file("real/ci.tap", "earlier");
    std::os::unix::fs::symlink("real", project.path("link")).unwrap();
    let export = "--export tap,csv --out link --name ci";
    project.run(&format!("good {export}")).exits(2).says("OUTPUT_EXISTS");
    assert_eq!(project.read("real/ci.tap"), "earlier");
    assert!(project.read("real/ci.results.csv").contains("good"));
    project.run(export).exits(1).says("OUTPUT_EXISTS");
    project.run(&format!("good {export} --overwrite")).exits(0).says("Wrote link/ci.tap");
    assert!(project.read("real/ci.tap").contains("ok 1 - good"));
    project.run("good --export tap --out Cargo.toml").exits(2).says("cannot use the directory");
}
