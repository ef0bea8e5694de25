//! `ztrial run --coverage` and `ztrial coverage`, beside LLVM's own tools and real Node.js.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::{Project, Run};

const LIBRARY: &str = r#"
pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else {
        b
    }
}
pub fn unused() -> Vec<&'static str> {
    ["é😀"].into_iter().map(|text| text.trim()).collect()
}
#[cfg(configured)]
#[test]
fn compares() {
    assert_eq!(larger(1, 2), 2);
}"#;

fn llvm(project: &Project, tool: &str) -> Command {
    let about = |args: &[&str]| Run::of(project.command("rustc").args(args)).stdout;
    let major = about(&["-vV"])
        .split_once("LLVM version: ")
        .unwrap()
        .1
        .split('.')
        .next()
        .unwrap()
        .to_owned();
    let in_toolchain = format!("{}/../bin/{tool}", about(&["--print", "target-libdir"]).trim());
    let set = std::env::var(tool.to_uppercase().replace('-', "_")).unwrap_or_default();
    let mut programs = [set, in_toolchain, format!("{tool}-{major}")].into_iter();
    project.command(
        &programs.find(|it| Command::new(it).arg("--help").output().is_ok()).unwrap_or(tool.into()),
    )
}

fn records(run: Run) -> Value {
    serde_json::from_str(&run.exits(0).stdout).unwrap()
}

#[test]
fn counts_equal_llvm_cov_report() {
    let project = Project::new(LIBRARY)
        .file(".cargo/config.toml", "build.rustflags = ['--cfg', 'configured']")
        .file("src/main.rs", "fn main() {\n    println!(\"{}\", app::larger(2.5, 1.0));\n}")
        .file("tests/starts.rs", "#[test] fn starts() { std::process::Command::new(env!(\"CARGO_BIN_EXE_app\")).output().unwrap(); }");
    let run =
        project.json("--coverage --out out").exits(0).has(&["compares: passed", "starts: passed"]);
    assert!(!project.path("target/debug").exists());
    let stray = std::fs::read_dir(project.path(""))
        .unwrap()
        .any(|it| it.unwrap().path().extension().is_some_and(|it| it == "profraw"));
    assert!(!stray);

    let mut cargo = project.command("cargo");
    cargo
        .args(["test", "--tests", "--message-format=json"])
        .env("RUSTFLAGS", "--cfg configured -Cinstrument-coverage");
    let built = Run::of(cargo.env("LLVM_PROFILE_FILE", project.path("profiles/%p.profraw")))
        .exits(0)
        .stdout;
    let executable = |line| {
        Some(format!(
            "--object={}",
            serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?
        ))
    };
    let objects: Vec<_> = built.lines().filter_map(executable).collect();
    Run::of(llvm(&project, "llvm-profdata").args(["merge", "profiles", "-o", "all"])).exits(0);
    let cov = |verb| {
        Run::of(llvm(&project, "llvm-cov").args([verb, "--instr-profile=all"]).args(&objects))
            .exits(0)
            .stdout
    };
    let (report, lcov) = (cov("report"), project.read("out/lcov.info"));
    for (theirs, ours) in
        [("src/lib.rs", "src/lib.rs"), ("src/main.rs", "src/main.rs"), ("TOTAL", "total")]
    {
        let line = report.lines().find(|line| line.starts_with(theirs)).unwrap();
        let number = |at| line.split_whitespace().nth(at).unwrap().parse::<u32>().unwrap();
        let [regions, lines] =
            [1, 7].map(|at| format!("{}/{}", number(at) - number(at + 1), number(at)));
        let is_row = |row: &str| row.split_whitespace().eq([&regions, &lines, ours]);
        assert!(run.stderr.lines().any(is_row), "{report}\n{}", run.stderr);
    }
    assert!(
        lcov.contains("src/lib.rs\n") && lcov.contains("DA:4,1\n") && lcov.contains("DA:8,0\n"),
        "{lcov}"
    );

    std::fs::write(project.path("export.json"), cov("export")).unwrap();
    let read = records(
        project.run("coverage export.json --runtime rustc --source src/lib.rs --reporter json"),
    );
    assert_eq!(read["summary"]["unit"], "llvm-regions");
    let units: Vec<u16> = LIBRARY.encode_utf16().collect();
    let text = |range: &Value| {
        let [start, end] =
            ["startOffset", "endOffset"].map(|key| range[key].as_u64().unwrap() as usize);
        (String::from_utf16(&units[start..end]).unwrap(), range["count"].as_u64().unwrap())
    };
    let ranges: Vec<_> =
        read["records"][0]["ranges"].as_array().unwrap().iter().map(text).collect();
    assert!(
        ranges.contains(&("a > b".into(), 2)) && ranges.contains(&("collect".into(), 0)),
        "{ranges:?}"
    );
}

#[test]
fn a_crash_costs_only_its_own_counts() {
    let project = Project::new(
        "#[test]\nfn a() {}\n#[test] fn a_fails() { panic!() } #[test]\nfn b() { std::process::abort() }\n#[test]\nfn c() {}",
    );
    let run = project
        .run("--coverage -j1")
        .exits(1)
        .says("1 test died before writing coverage counts:\n             app b\n");
    run.says("Wrote");
    assert!(project.read("target/ztrial/lcov.info").contains("DA:2,1\nDA:3,1\nDA:4,0\nDA:6,1\n"));
}

#[test]
fn missing_tools_are_explained_before_the_build() {
    let project = Project::new("compile_error!(\"built\");");
    let run = Run::of(project.ztrial("--coverage").env("LLVM_PROFDATA", "/no/such/tool"));
    assert!(!run.exits(2).says("rustup component add llvm-tools").stderr.contains("built"));
}

const SCRIPT: &str =
    "\u{feff}function f(a){return a?\"é😀\":missed}\r\nif (process.argv[2]) { f(1) }\n";

fn node(project: &Project, directory: &str, args: &[&str]) {
    Run::of(project.command("node").args(args).env("NODE_V8_COVERAGE", directory)).exits(0);
}

#[test]
fn nodes_offsets_find_their_text_past_an_emoji() {
    for (file, text) in [("a é.cjs", SCRIPT), ("a é.mjs", &SCRIPT[3..])] {
        let project = Project::empty().file(file, SCRIPT);
        node(&project, "v8", &[file, "call"]);
        node(&project, "v8", &[file, "call"]);
        let line = format!(
            "coverage v8 --runtime node --source '{file}' --source never.js --reporter json"
        );
        let read = records(project.run(&line));
        let summary = json!({"unit": "v8-ranges", "instrumentedSources": 1, "uninstrumentedSources": 1,
                             "unsupportedSources": 0, "totalRanges": 3, "coveredRanges": 2});
        assert_eq!(read["summary"], summary);
        let ranges = &read["records"][0]["ranges"];
        let [start, end] =
            ["startOffset", "endOffset"].map(|key| ranges[2][key].as_u64().unwrap() as usize);
        let missed = String::from_utf16(&text.encode_utf16().collect::<Vec<_>>()[start..end]);
        assert_eq!((&*missed.unwrap(), &ranges[1]["count"]), (":missed", &json!(2)));
        assert_eq!(read["records"][1]["reason"], "not-observed");
    }
}

#[test]
fn other_layouts_are_kept_apart_and_changed_text_is_not_counted() {
    let project = Project::empty().file("a.js", SCRIPT).file("other.json", "{}");
    node(&project, "one", &["a.js", "call"]);
    node(&project, "two", &["a.js"]);
    let run = project
        .run("coverage one two --runtime node")
        .exits(0)
        .says("differ in their range layout");
    assert_eq!(run.stdout.matches("/a.js\n").count(), 2, "{}", run.stdout);
    project
        .run("coverage one other.json --runtime node")
        .exits(2)
        .says("other.json: it is neither");

    let project = project.file("a.js", format!("// new\n{SCRIPT}"));
    let run = project.run("coverage one --runtime node").exits(0).says("is not the text that ran");
    assert!(run.stdout.contains("0 of 0 v8-ranges ran. Sources: 0 instrumented, 1 uninstrumented"));
}

#[test]
fn a_file_that_is_reached_through_dots_is_counted() {
    let project = Project::new("")
        .file("extra.rs", "fn f() {}")
        .file("tests/it.rs", "include!(\"../extra.rs\");\n#[test] fn a() { f() }");
    project.run("--coverage").exits(0).says("1/1  extra.rs");
    assert!(project.read("target/ztrial/lcov.info").contains("extra.rs"));
}
