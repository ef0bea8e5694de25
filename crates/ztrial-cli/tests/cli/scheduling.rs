//! What starts when. Tests that must overlap wait for one another, so nothing here is timed.

use crate::project::Project;

const HELPERS: &str = r#"
pub fn note(name: &str) {
    use std::io::Write;
    std::fs::File::options().create(true).append(true).open("log").unwrap().write_all(format!("{name}\n").as_bytes()).unwrap();
}
pub fn meet(name: &str, company: usize) {
    note(name);
    while std::fs::read_to_string("log").unwrap().lines().count() < company {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}
"#;

#[test]
fn the_test_that_was_longest_starts_first() {
    let quick: String =
        (0..6).map(|n| format!("#[test] fn q{n}() {{ note(\"quick\") }}\n")).collect();
    let project = Project::new(&format!("{HELPERS}{quick} #[test] fn z() {{ note(\"slow\") }}"))
        .file("ztrial.toml", "[groups.one]\nmaxConcurrent = 1\n[[overrides]]\nname = '*'\ngroup = 'one'\nisolate = 'test'")
        .file("target/ztrial/history.json", include_str!("../../../../fixtures/formats/history-v1.json"));
    project.json("--lib -j2").exits(0);
    assert!(project.read("log").starts_with("slow\nquick\n"));
}

#[test]
fn a_slow_test_is_remembered() {
    let project = Project::new(
        "#[test] fn nap() { std::thread::sleep(std::time::Duration::from_millis(1500)) }",
    );
    project.json("--lib").exits(0);
    let history: serde_json::Value =
        serde_json::from_str(&project.read("target/ztrial/history.json")).unwrap();
    assert!(history["suites"]["app"]["tests"]["nap"]["ms"].as_u64() > Some(0), "{history}");
}

#[test]
fn doctests_run_beside_the_rest() {
    let source = format!(
        "//! ```\n//! app::meet(\"doc\", 2);\n//! ```\n{HELPERS} #[test] fn unit() {{ meet(\"unit\", 2) }}"
    );
    assert_eq!(Project::new(&source).json("-j2 --timeout 120000").exits(0).rows().len(), 2);
}

#[test]
#[ignore = "needs idle cores"]
fn auto_starts_more_processes_than_cores_while_tests_wait() {
    let count = std::thread::available_parallelism().unwrap().get().min(60) * 2 + 1;
    let tests: String =
        (0..count).map(|n| format!("#[test] fn t{n}() {{ meet(\"t\", {count}) }}\n")).collect();
    let project = Project::new(&format!("{HELPERS}{tests}")).file("ztrial.toml", "jobs = 'auto'");
    project.json("--lib").exits(0).says("or more at a time");
    project.json("-j automatic").exits(2).says("above 0, auto, num-cpus");
}

#[test]
fn large_batches_run_each_selected_test_once_and_survive_a_crash() {
    let test = |n| {
        format!(
            "#[test] fn t{n:04}() {{ if {n} == 10 {{ std::process::abort() }} note(\"{n}\") }}\n"
        )
    };
    let project = Project::new(&format!("{HELPERS}{}", (0..900).map(test).collect::<String>()));
    let rows = project.json("--lib -j2 --skip t0555").exits(1).rows();
    let red: Vec<_> =
        rows.iter().filter(|row| !row.status().is_green()).map(|row| row.name()).collect();
    assert_eq!((rows.len(), red), (899, vec!["t0010"]));
    let mut ran: Vec<u32> = project.read("log").lines().map(|line| line.parse().unwrap()).collect();
    ran.sort_unstable();
    assert!(ran.into_iter().eq((0..900).filter(|n| ![10, 555].contains(n))));
}

#[test]
fn libtest_holds_the_output_of_a_talkative_test_only_while_it_passes() {
    let project = Project::new(
        r#"#[test] fn quiet() {}
        #[test] fn talks() {
            let is_held = std::env::args().all(|word| word != "--nocapture");
            std::fs::write("held", is_held.to_string()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(20));
            let end = std::fs::read_to_string("end").unwrap();
            let lines = if end == "pass" { 3000 } else { 1 };
            (0..lines).for_each(|_| println!("{:>1000}", "words"));
            assert!(end != "panic", "the cause");
            if end == "abort" { std::process::abort() }
        }"#,
    );
    let run = |end: &str, flags: &str| {
        std::fs::write(project.path("end"), end).unwrap();
        let row = project.json(&format!("--lib -j2 {flags}")).row("talks");
        (project.read("held") == "true", row)
    };
    let is_held = |end, flags| run(end, flags).0;
    assert_eq!(
        [is_held("pass", ""), is_held("pass", ""), is_held("pass", "")],
        [false, true, true]
    );
    assert!(!is_held("pass", "--show-output") && !is_held("pass", "-j1"));

    let (was_held, failure) = run("panic", "");
    assert!(
        was_held && failure.output().unwrap().trim_start().starts_with("words\n"),
        "{failure:?}"
    );
    assert_eq!(failure.error().unwrap().message(), "the cause");

    assert!(!is_held("pass", ""));
    let outputs = [(); 2].map(|()| run("abort", "").1.output().unwrap().to_owned());
    assert!(
        outputs[0].contains("the next run shows it") && outputs[1].contains("words"),
        "{outputs:?}"
    );
}
