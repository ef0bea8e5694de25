//! A red run explains itself: in its reports, in JUnit for other programs, and in a CI job's log.

use std::os::unix::fs::PermissionsExt;

use roxmltree::Node;
use ztrial_schema::{Activity, Document, Environment, TestResult};

use crate::project::{Project, Run, ZTRIAL};
use crate::targets::installed;

/// A panic, a crash, an early exit and a test that passes on its third try.
pub(crate) const TROUBLE: &str = r#"
    #[test] fn panics() { panic!("the total is off by {}", 1) }
    #[test] fn crashes() { eprintln!("closing the {}", "till"); std::process::abort() }
    #[test] fn exits() { std::process::exit(0) }
    #[test] #[ignore = "needs a database"] fn later() {}
    #[test] fn wobbles() {
        let tries = std::fs::read("target/tries").unwrap_or_default().len() + 1;
        std::fs::write("target/tries", vec![0; tries % 3]).unwrap();
        assert!(tries == 3, "the gateway was busy on try {tries}");
    }"#;

fn troubled() -> Project {
    Project::new("#[test] fn fine() {}")
        .file("tests/checkout.rs", TROUBLE)
        .file("ztrial.toml", "retries = 2")
}

fn child<'a>(parent: Node<'a, 'a>, name: &str) -> Node<'a, 'a> {
    parent.descendants().find(|node| node.attribute("name") == Some(name)).unwrap()
}

fn messages<'a>(case: Node<'a, 'a>, element: &str) -> Vec<&'a str> {
    let fitting = case.children().filter(|node| node.has_tag_name(element));
    fitting.map(|node| node.attribute("message").unwrap()).collect()
}

#[test]
fn a_document_has_each_attempt_each_place_and_its_run() {
    let project = troubled();
    project.shell("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm a");
    let commit = Run::of(project.command("git").args(["rev-parse", "HEAD"])).stdout;
    let run = project.json("").exits(1).says("busy on try 1").says("busy on try 2");
    let message = |attempt: &TestResult| attempt.error().unwrap().message().to_owned();
    let failures: Vec<String> = run.row("wobbles").failed_attempts().iter().map(message).collect();
    assert_eq!(failures, ["the gateway was busy on try 1", "the gateway was busy on try 2"]);
    assert_eq!(run.row("panics").failed_attempts().len(), 2);
    for name in ["crashes", "exits"] {
        assert_eq!(run.row(name).location().unwrap().file(), "tests/checkout.rs");
    }

    let document = Document::from_json(run.stdout.as_bytes()).unwrap();
    let [info] = document.runs() else { panic!("{}", run.stdout) };
    let rustc = Run::of(project.command("rustc").arg("-V")).stdout;
    assert_eq!(
        (info.project(), info.commit(), info.toolchain(), info.has_uncommitted_changes()),
        (Some("app"), Some(commit.trim()), Some(rustc.trim()), false)
    );
    assert!(info.started_at().elapsed().unwrap().as_secs() < 3600);
    let failed = info.timeline().iter().filter(|span| span.activity() == Activity::FailedAttempt);
    assert_eq!(failed.filter(|span| span.name() == Some("wobbles")).count(), 2);

    let edited = project.file("ztrial.toml", "").json("fine").exits(0).stdout;
    assert!(Document::from_json(edited.as_bytes()).unwrap().runs()[0].has_uncommitted_changes());
}

#[test]
fn a_project_that_git_ignores_has_no_commit_of_gits() {
    let project = Project::empty()
        .file(".gitignore", "unpacked")
        .file("unpacked/app/Cargo.toml", "[package]\nname = 'app'")
        .file("unpacked/app/src/lib.rs", "#[test] fn a() {}");
    project.shell("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm a");
    let mut command =
        project.ztrial("--lib --reporter json --manifest-path unpacked/app/Cargo.toml");
    let run = Run::of(command.env("GITHUB_SHA", "abcdef0")).exits(0);
    assert_eq!(
        Document::from_json(run.stdout.as_bytes()).unwrap().runs()[0].commit(),
        Some("abcdef0")
    );
}

#[test]
fn the_timeline_has_scripts_doctests_and_the_slow_test() {
    let source = "//! ```\n//! let _ = 1;\n//! ```\n\
                  #[test] fn sleeps() { std::thread::sleep(std::time::Duration::from_millis(300)) }";
    let project = Project::new(source)
        .file("ztrial.toml", "[[setup]]\nname = 'db'\ncommand = ['true']\nteardown = ['true']");
    let document = Document::from_json(project.json("").exits(0).stdout.as_bytes()).unwrap();
    let timeline = document.runs()[0].timeline();
    let place = |activity| timeline.iter().position(|span| span.activity() == activity).unwrap();
    let order =
        [Activity::Listing, Activity::SetUp, Activity::Compiling, Activity::Teardown].map(place);
    assert!(order.is_sorted(), "{timeline:#?}");
    let slow = timeline.iter().find(|span| span.name() == Some("sleeps")).unwrap();
    let row = document.results().iter().find(|row| row.name() == "sleeps").unwrap();
    assert!((slow.duration().get() - row.duration().get()).abs() <= 2.0, "{timeline:#?}");
}

#[test]
fn each_report_that_withholds_the_text_names_the_flag_also_after_a_merge() {
    let project = troubled();
    let formats = "html,markdown,junit-suites,pretty,json";
    project.run(&format!("--export {formats} --out first")).exits(1);
    project
        .run(&format!("report first/ztrial.results.json --export {formats},csv --out merged"))
        .exits(0)
        .says("holds no failure text; --include-errors adds it");
    for directory in ["first", "merged"] {
        for file in ["results.html", "summary.md", "junit-suites.xml", "pretty.txt", "results.json"]
        {
            let text = project.read(&format!("{directory}/ztrial.{file}"));
            assert!(text.contains("--include-errors"), "{file}: {text}");
            assert!(
                !["off by", "the till", "gateway"].iter().any(|secret| text.contains(secret)),
                "{text}"
            );
        }
    }
}

#[test]
fn junit_suites_has_suites_files_attempts_and_unique_names() {
    let project = troubled();
    project.run("--include-errors --export json --out . --name one").exits(1);
    project.run("--include-errors --export json --out . --name two --lib").exits(0);
    let export =
        "report one.results.json two.results.json --export junit-suites --out . --overwrite";
    project.run(export).exits(0);
    let text = project.read("ztrial.junit-suites.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let suite = child(xml.root(), "app::checkout");
    let attributes =
        ["tests", "failures", "skipped", "file"].map(|name| suite.attribute(name).unwrap());
    assert_eq!(attributes, ["5", "3", "1", "tests/checkout.rs"]);
    humantime::parse_rfc3339(suite.attribute("timestamp").unwrap()).unwrap();
    assert_eq!(messages(child(suite, "panics"), "failure"), ["the total is off by 1"]);
    assert_eq!(messages(child(suite, "panics"), "rerunFailure").len(), 2);
    assert_eq!(
        messages(child(suite, "wobbles"), "flakyFailure"),
        ["the gateway was busy on try 1", "the gateway was busy on try 2"]
    );
    assert_eq!(child(xml.root(), "fine (2)").attribute("file"), None);

    Run::of(project.ztrial(export).env("GITLAB_CI", "true")).exits(0);
    let text = project.read("ztrial.junit-suites.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    assert_eq!(child(xml.root(), "fine").attribute("file"), Some("src/lib.rs"));
}

#[test]
#[ignore = "needs Jenkins's schema and junitparser"]
fn junit_suites_fits_jenkinss_schema_and_another_parser_reads_its_totals() {
    let project = troubled().file("tests/db.rs", "#[test] fn migrates() {}").file(
        "ztrial.toml",
        "retries = 2\n[[setup]]\nname = 'db'\nfilter = 'test(migrates)'\ncommand = ['false']",
    );
    let totals = "import junitparser, sys\n\
        report = junitparser.JUnitXml.fromfile(sys.argv[1])\n\
        stated = report.tests, report.failures, report.errors\n\
        for suite in report: suite.update_statistics()\n\
        report.update_statistics()\n\
        print(stated, (report.tests, report.failures, report.errors, report.skipped))";
    for flag in ["", "--include-errors"] {
        let run =
            project.run(&format!("--export junit-suites --out . --overwrite {flag}")).exits(1);
        assert!(
            run.stdout.contains("2 passed, 3 failed, 1 skipped, 1 unavailable"),
            "{}",
            run.stdout
        );
        let mut xmllint = project.command("xmllint");
        xmllint
            .args(["--noout", "ztrial.junit-suites.xml", "--schema"])
            .arg(installed("junit-10.xsd"));
        Run::of(&mut xmllint).exits(0);
        let mut python = project.command(installed("python/bin/python").to_str().unwrap());
        let read = Run::of(python.args(["-c", totals, "ztrial.junit-suites.xml"])).exits(0);
        assert_eq!(read.stdout, "(7, 3, 1) (7, 3, 1, 1)\n");
    }
}

#[test]
fn the_javascript_package_gets_only_what_it_knows() {
    let project = troubled();
    project.run("--include-errors --export json-js --out .").exits(1);
    let text = project.read("ztrial.js.json");
    let document = Document::from_json(text.as_bytes()).unwrap();
    assert_eq!(document.counts().to_string(), "2 passed, 3 failed, 1 skipped, 0 unavailable");
    assert!(document.results().iter().all(|row| row.environment() == Environment::Node));
    assert!(
        text.contains("the total is off by 1")
            && !text.contains("runs")
            && !text.contains("location")
    );
}

#[test]
fn a_mode_lets_others_read_the_files_and_the_artifacts_that_they_disclose() {
    let project = Project::new(
        r##"use std::{env::var, fs};
        #[test] fn shoots() {
            let root = var("ZTRIAL_ARTIFACTS").unwrap();
            fs::create_dir_all(format!("{root}/case")).unwrap();
            fs::write(format!("{root}/case/page.png"), "").unwrap();
            let log = fs::metadata(var("ZTRIAL_LIBTEST_LOG").unwrap()).unwrap().len();
            let head = format!(r#""version":1,"pid":{},"logLength":{log}"#, std::process::id());
            let event = r#""event":"artifact","artifact":{"type":"screenshot","path":"case/page.png"}"#;
            fs::write(var("ZTRIAL_EVENTS").unwrap(), format!("{{{head},{event}}}\n")).unwrap();
        }"##,
    );
    let modes_after = |line: &str, paths: &[&str]| {
        project.shell(&format!("umask 077; '{ZTRIAL}' {line}"));
        let mode =
            |path: &&str| project.path(path).metadata().unwrap().permissions().mode() & 0o777;
        paths.iter().map(mode).collect::<Vec<_>>()
    };
    let run = "run --lib --export json --out out --overwrite --include-artifact-paths";
    let paths = ["out/ztrial.results.json", "out/case", "out/case/page.png"];
    assert_eq!(modes_after(run, &paths), [0o600, 0o700, 0o600]);
    // A stored document could name any file.
    let report = "report out/ztrial.results.json --export json --overwrite --file-mode 644 --out";
    assert_eq!(modes_after(&format!("{report} out"), &paths), [0o644, 0o700, 0o600]);
    assert_eq!(modes_after(&format!("{report} a/b"), &["a", "a/b"]), [0o755; 2]);
    assert_eq!(modes_after(&format!("{run} --file-mode 644"), &paths), [0o644, 0o755, 0o644]);
    project.run("--file-mode 688").exits(2).says("octal");

    std::fs::write(project.path("ztrial.toml"), "fileMode = '640'\njunitFile = 'junit.xml'")
        .unwrap();
    assert_eq!(modes_after("run --lib", &["junit.xml"]), [0o640]);
}

#[test]
fn a_repeated_run_keeps_each_different_failure_and_an_overflow_is_named() {
    let project = troubled().file("ztrial.toml", "");
    let row = project.json("wobbles --repeat 6").exits(1).row("wobbles");
    let errors: Vec<_> =
        [&row].into_iter().chain(row.failed_attempts()).filter_map(TestResult::error).collect();
    let tries: Vec<_> = errors.iter().map(|error| error.message().split_at(20).1).collect();
    assert_eq!(tries, [" on try 1", " on try 2"]);

    let endless =
        "#[allow(unconditional_recursion)] #[test] fn recurses() { recurses(); println!() }";
    let run = project.file("src/lib.rs", endless).json("--lib").exits(1);
    assert!(run.row("recurses").error().unwrap().message().contains("overflowed its stack"));
}

/// The lines that GitHub would obey.
fn commands_in(log: &str) -> Vec<&str> {
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    log.split(['\r', '\n']).filter(is_command).collect()
}

#[test]
fn nothing_that_a_test_says_becomes_a_workflow_command() {
    let project = Project::new(
        r#"
        const SAID: &str = "::error::forged\n::error::forged\r::error::forged\n\u{a0} ::error::forged\n\
            \u{1b}[1m::error::forged ##[error]forged";
        #[test] fn prints() { println!("{SAID}"); panic!("{SAID}") }
        #[test] #[ignore = "a\r::error::forged ##[error]forged"] fn skips() {}"#,
    );
    for flags in ["-v", "--no-capture", "--reporter tap", "--reporter json"] {
        let mut command = project.ztrial(&format!("--lib --include-errors {flags}"));
        let run = Run::of(command.env("GITHUB_ACTIONS", "true")).exits(1).says("forged");
        assert_eq!(commands_in(&run.stdout), [""; 0], "{flags}");
        let ours = commands_in(&run.stderr);
        assert!(
            matches!(ours[..], [only] if only.starts_with("::error file=")),
            "{flags}: {ours:?}"
        );
        if flags.ends_with("json") {
            assert!(run.row("skips").reason().unwrap().ends_with(" ##[error]forged"));
        }
    }
}

#[test]
fn github_gets_ten_annotations_of_a_kind_and_a_count_of_the_rest() {
    let failures: String =
        (0..12).map(|number| format!("#[test] fn t{number}() {{ panic!() }}\n")).collect();
    let project = troubled().file("src/lib.rs", failures);
    let run = Run::of(project.ztrial("").env("GITHUB_ACTIONS", "true")).exits(1);
    let count =
        |kind| commands_in(&run.stderr).iter().filter(|line| line.starts_with(kind)).count();
    assert_eq!(["::error ", "::warning ", "::notice "].map(count), [10, 1, 1]);
    run.says("The job summary has 5 more");
}
