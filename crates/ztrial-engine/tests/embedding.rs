//! The engine inside plain `#[test]`s, on real projects.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use tempfile::TempDir;
use ztrial_engine::{
    BuildOptions, Cancellation, Cause, Engine, Error, Event, OptionsError, Outcome, Override,
    RunOptions, Selection,
};

/// A package whose library is `source`, and the options that build it.
fn project(source: &str) -> (TempDir, BuildOptions) {
    let directory = TempDir::new().unwrap();
    let manifest =
        "[package]\nname = 'app'\nedition = '2024'\n[lib]\npath = 'lib.rs'\ndoctest = false";
    fs::write(directory.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.path().join("lib.rs"), source).unwrap();
    let mut options = BuildOptions::default();
    options.directory = Some(directory.path().to_owned());
    options.target_dir = Some("target".into());
    (directory, options)
}

fn causes(outcome: &Outcome) -> Vec<(&str, Cause)> {
    outcome.rows().iter().map(|row| (row.result().name(), row.cause())).collect()
}

#[test]
fn one_listing_runs_nothing_and_serves_several_runs() {
    let (directory, build) = project(
        r#"#[test] fn a() { std::fs::write("ran", "").unwrap() }
        #[test] fn b() { std::process::exit(0) }
        #[test] #[ignore = "cancelled"] fn c() {}"#,
    );
    let (everything, options) = (Selection::default(), RunOptions::default());
    let engine = Engine::new().unwrap();
    let manifest = engine.build(&build, drop).unwrap();
    let catalog = engine.list(&manifest, &everything, &options, drop).unwrap();
    let listed: Vec<_> = catalog.tests().map(|(target, name)| (target.suite(), name)).collect();
    assert_eq!(listed, [("app", "a"), ("app", "b"), ("app", "c")]);
    assert!(!directory.path().join("ran").exists());

    let run = |selection: &Selection| {
        engine.run(&engine.select(&catalog, selection, &options, drop).unwrap(), drop).unwrap()
    };
    let expected = [("a", Cause::Verdict), ("b", Cause::Exited), ("c", Cause::IgnoredWithReason)];
    assert_eq!(causes(&run(&everything)), expected);
    let mut failed = Selection::default();
    failed.failed = true;
    assert_eq!(causes(&run(&failed)), [("b", Cause::Exited)]);
}

#[test]
fn another_thread_can_follow_the_events_and_cancel() {
    let (_directory, build) =
        project("#[test] fn a() {} #[test] fn b() { loop { std::thread::park() } }");
    let cancellation = Cancellation::new();
    let engine = Engine::with_cancellation(cancellation.clone()).unwrap();
    let (sender, events) = mpsc::channel();
    let follower = std::thread::spawn(move || {
        let mut finished = Vec::new();
        while let Ok(event) = events.recv_timeout(Duration::from_secs(300)) {
            if let Event::Finished(result, _) = event {
                finished.push(format!("{} {}", result.name(), result.status()));
                cancellation.cancel();
            }
        }
        finished
    });
    let observer = move |event| sender.send(event).unwrap();
    let outcome =
        engine.test(&build, &Selection::default(), &RunOptions::default(), observer).unwrap();
    assert_eq!(follower.join().unwrap(), ["a passed", "b environment-unavailable"]);
    assert_eq!(causes(&outcome), [("a", Cause::Verdict), ("b", Cause::Cancelled)]);
    assert!(outcome.was_cancelled() && !outcome.is_green());
    assert!(matches!(engine.build(&build, drop), Err(Error::Cancelled)));
}

#[test]
fn errors_tell_a_failed_build_from_bad_options() {
    let (_directory, mut build) = project("compile_error!(\"not today\");");
    let engine = Engine::new().unwrap();
    let test = |build: &BuildOptions, options: &RunOptions| {
        engine.test(build, &Selection::default(), options, drop).unwrap_err()
    };
    let error = test(&build, &RunOptions::default());
    assert!(
        matches!(&error, Error::Build { messages } if messages.contains("not today")),
        "{error:?}"
    );

    let mut in_no_group = Override::default();
    in_no_group.group = Some("absent".into());
    let mut options = RunOptions::default();
    options.overrides.push(in_no_group);
    let error = test(&build, &options);
    assert!(matches!(error, Error::Options(OptionsError::UnknownGroup(_))), "{error:?}");

    build.features.push("absent".into());
    let error = test(&build, &RunOptions::default());
    assert!(
        matches!(&error, Error::Refused { messages } if messages.contains("absent")),
        "{error:?}"
    );
}
