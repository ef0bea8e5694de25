//! What is compiled, what is kept, and when doctests are left to rustdoc.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::doctests::documented;
use crate::project::{Project, Run};

const LEFT_TO_RUSTDOC: &str = "rustdoc runs the doctests itself";

/// The calls of rustc in a green run, in order of their text.
#[track_caller]
fn compilations(mut ztrial: Command) -> Vec<String> {
    let run = Run::of(ztrial.env("ZTRIAL_LOG", "debug")).exits(0);
    let purpose = |line: &str| {
        let (purpose, _) = line.split_once("] to ")?.1.split_once(" of app::doc")?;
        (purpose.starts_with("compile") || purpose.starts_with("check")).then(|| purpose.to_owned())
    };
    let mut purposes: Vec<String> = run.stderr.lines().filter_map(purpose).collect();
    purposes.sort();
    purposes
}

fn kept_directories(project: &Project) -> Vec<std::path::PathBuf> {
    let entries =
        |path| fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries(project.path("target/ztrial/doctests")).flat_map(entries).collect()
}

/// A script's line that hands over to the toolchain's own `tool`.
fn real(tool: &str) -> String {
    let sysroot = Run::of(Command::new("rustc").args(["--print", "sysroot"])).stdout;
    format!("exec '{}/bin/{tool}' \"$@\"", sysroot.trim())
}

fn three_and_a_refusal() -> Project {
    documented(
        "2021",
        &[
            ("a", "", "app::a();"),
            ("b_one", "", "app::a();"),
            ("b_two", "no_run", "app::a();"),
            ("refused", "compile_fail", "let _: u8 = ();"),
        ],
    )
}

const EVERYTHING: [&str; 2] =
    ["check `src/lib.rs - refused (line 13)`", "compile a bundle of 3 doctests"];

#[test]
fn a_bundle_is_kept_until_its_library_or_its_flags_change() {
    let project = three_and_a_refusal();
    let run = |project: &Project| compilations(project.ztrial("run --doc"));
    assert_eq!(run(&project), EVERYTHING);
    assert_eq!(run(&project), [""; 0]);

    let mut with_a_flag = project.ztrial("run --doc");
    with_a_flag.env("RUSTDOCFLAGS", "--cfg other");
    assert_eq!(compilations(with_a_flag), EVERYTHING);
    assert_eq!(run(&project), [""; 0]);

    let edited = project.read("src/lib.rs").replace("fn a() {}", "fn a() { drop(1..2) }");
    let project = project.file("src/lib.rs", edited);
    assert_eq!(run(&project), EVERYTHING);
    assert_eq!(kept_directories(&project).len(), 4, "those of the old library must be gone");
}

#[test]
fn a_filter_compiles_only_what_it_selects() {
    let project = three_and_a_refusal();
    assert_eq!(compilations(project.ztrial("list --doc")), [""; 0]);
    assert_eq!(compilations(project.ztrial("run --doc b_")), ["compile a bundle of 2 doctests"]);
    assert_eq!(compilations(project.ztrial("run --doc b_one")), [""; 0]);
    let alone = ["compile `src/lib.rs - a (line 1)`"];
    assert_eq!(compilations(project.ztrial("run --doc --skip refused")), alone);
}

#[test]
fn nothing_is_kept_past_a_change_to_what_it_read() {
    let readme = |answer: u8| {
        format!(
            "```\nassert_eq!(app::text!(), \"yes\");\n```\n\
             ```\nassert_eq!(option_env!(\"WORD\"), None); dep::f(); app::f();\n```\n\
             ```\nassert_eq!({answer}, 1); app::f();\n```\n\
             ```compile_fail\ninclude_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/new\"));\n```\n"
        )
    };
    let library = r#"#[cfg(doctest)] #[doc = include_str!("../README.md")] struct Readme;
        pub fn f() {}
        #[macro_export]
        macro_rules! text { () => { include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/my text")) } }"#;
    let green = |project: Project| {
        project
            .file("README.md", readme(1))
            .file("my text", "yes")
            .file("deep/src/lib.rs", "pub fn f() {}")
    };
    let package =
        |name: &str, more: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{more}");
    let mut project = Project::new(library)
        .manifest("edition = '2021'\n[dev-dependencies]\ndep.path = 'dep'")
        .file("dep/Cargo.toml", package("dep", "[dependencies]\ndeep.path = '../deep'"))
        .file("dep/src/lib.rs", "pub fn f() { deep::f() }")
        .file("deep/Cargo.toml", package("deep", ""));
    for (file, text) in [
        ("my text", "no!"),
        ("README.md", &readme(2)),
        ("deep/src/lib.rs", "pub fn f() { panic!() }"),
    ] {
        project = green(project);
        project.run("--doc").exits(0);
        project = project.file(file, text);
        project.run("--doc").exits(1).says("3 passed, 1 failed");
    }
    project = green(project);
    project.run("--doc").exits(0);
    Run::of(project.ztrial("--doc").env("WORD", "secret")).exits(1).says("3 passed, 1 failed");
    let receipt =
        |directory: std::path::PathBuf| fs::read_to_string(directory.join("receipt.json"));
    let receipts: String = kept_directories(&project).into_iter().flat_map(receipt).collect();
    assert!(receipts.contains("WORD") && !receipts.contains("secret"), "{receipts}");
    project.file("new", "").run("--doc").exits(1).says("3 passed, 1 failed");
}

#[test]
fn nothing_is_kept_past_a_change_to_a_native_library() {
    let code = r#"#[link(name = "answer", kind = "static", modifiers = "-bundle")] extern "C" { fn answer() -> i32; } assert_eq!(unsafe { answer() }, 1);"#;
    let unnamed = &code[code.find("extern").unwrap()..];
    for (code, variable, value) in
        [(code, "LIBRARY_PATH", "native"), (unnamed, "RUSTDOCFLAGS", "-Clink-arg=native/answer.o")]
    {
        let mut project = documented("2021", &[("a", "", code)]);
        for (answer, status) in [(1, 0), (2, 1)] {
            project =
                project.file("native/answer.c", format!("int answer() {{ return {answer}; }}"));
            let build = "cd native && cc -c answer.c && ar rcs libanswer.a answer.o";
            Run::of(project.command("sh").args(["-c", build])).exits(0);
            Run::of(project.ztrial("--doc").env(variable, value)).exits(status);
        }
    }
}

#[test]
fn what_needed_unstable_features_is_not_kept_for_a_run_without_them() {
    let project = documented("2021", &[("a", "", "#![feature(never_type)]")]);
    for (bootstrap, status) in [("1", 0), ("-1", 1)] {
        Run::of(project.ztrial("--doc").env("RUSTC_BOOTSTRAP", bootstrap)).exits(status);
    }
}

#[test]
fn the_programs_of_other_packages_go_after_a_week() {
    let project = three_and_a_refusal();
    let shelves = [("old", 8), ("recent", 6)].map(|(name, days)| {
        let shelf = project.path("target/ztrial/doctests").join(name);
        fs::create_dir_all(&shelf).unwrap();
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
        fs::File::open(&shelf).unwrap().set_modified(then).unwrap();
        shelf
    });
    project.run("--doc").exits(0);
    assert_eq!(shelves.map(|shelf| shelf.exists()), [false, true]);
}

#[test]
fn what_is_damaged_is_compiled_again() {
    let project = three_and_a_refusal();
    project.run("--doc").exits(0);
    for (file, expected) in [("receipt.json", &EVERYTHING[..]), ("rust_out", &EVERYTHING[1..])] {
        for directory in kept_directories(&project) {
            fs::write(directory.join(file), "{").unwrap();
        }
        assert_eq!(compilations(project.ztrial("run --doc")), expected);
    }
}

#[test]
fn no_more_compilers_run_than_there_are_jobs() {
    let linker =
        "#!/bin/sh\nmkdir busy || echo clash >> clashes\ncc \"$@\"\nsleep 0.1; rmdir busy\n";
    let alone = |name| (name, "standalone_crate", "");
    let project = documented("2021", &[("a", "", ""), ("b", "", ""), alone("c"), alone("d")])
        .script("one-cc", linker)
        .file("clashes", "")
        .file(".cargo/config.toml", "build.rustdocflags = ['-Clinker=./one-cc']");
    assert_eq!(compilations(project.ztrial("run --doc -j1")).len(), 3);
    assert_eq!(project.read("clashes"), "");
}

#[test]
fn a_bundle_that_fails_for_no_doctests_sake_still_gives_each_its_verdict() {
    let names: Vec<String> = (0..10).map(|number| format!("f{number}")).collect();
    let mut doctests: Vec<_> = names.iter().map(|name| (name.as_str(), "", "app::f0();")).collect();
    doctests[3].2 = "app::unlinked!();";
    let project = documented("2021", &doctests);
    let with_macro = project.read("src/lib.rs")
        + r#"#[macro_export] macro_rules! unlinked { () => { extern "C" { fn no(); } unsafe { no() } } }"#;
    project.file("src/lib.rs", with_macro).run("--doc -j1").exits(1).says("9 passed, 1 failed");
}

#[test]
fn a_rustc_that_never_reads_a_doctest_has_not_refused_it() {
    let project = documented("2021", &[("a", "compile_fail", "")]);
    let broken =
        format!("#!/bin/sh\n[ \"$1\" = -vV ] && {}\necho out of order; exit 1", real("rustc"));
    let project = project
        .script("tools/rustdoc", &format!("#!/bin/sh\n{}", real("rustdoc")))
        .script("tools/rustc", &broken);
    Run::of(project.ztrial("--doc").env("RUSTDOC", project.path("tools/rustdoc")))
        .exits(1)
        .says("rustc: out of order");
}

#[test]
fn rustdoc_runs_them_when_asked_to() {
    let project = three_and_a_refusal();
    let by_rustdoc = ["compile and run the tests"];
    assert_eq!(compilations(project.ztrial("run --doc --doctests rustdoc")), by_rustdoc);
    let project = project.file("ztrial.toml", "doctests = 'rustdoc'");
    assert!(!project.run("--doc").exits(0).stderr.contains(LEFT_TO_RUSTDOC));
    assert_eq!(compilations(project.ztrial("run --doc")), by_rustdoc);
    assert_eq!(compilations(project.ztrial("run --doc --doctests bundle")), EVERYTHING);
}

#[test]
fn one_line_says_why_they_are_left_to_rustdoc() {
    let project = documented("2021", &[("a", "", ""), ("b", "", "panic!();"), ("c", "ignore", "")]);
    let extracting = |answer: &str| {
        format!("#!/bin/sh\ncase \"$*\" in *--output-format*) {answer};; esac\n{}", real("rustdoc"))
    };
    let project = project
        .script("old/rustdoc", &extracting("exit 1"))
        .script("old/rustc", &format!("#!/bin/sh\n{}", real("rustc")))
        .script("new/rustdoc", &extracting(r#"echo '{"format_version":3,"doctests":[]}'; exit"#))
        .script("new/rustc", &format!("#!/bin/sh\n{}", real("rustc")))
        .script("wrapper.sh", &format!("#!/bin/sh\n{}", real("rustdoc")));
    for (variable, value, why) in [
        ("RUSTDOC", project.path("old/rustdoc"), "cannot extract them"),
        ("RUSTDOC", project.path("new/rustdoc"), "a format that ztrial does not know"),
        ("RUSTDOC", project.path("wrapper.sh"), "has a rustdoc of its own"),
        ("RUSTDOCFLAGS", "--test-args=--test-threads=1".into(), "it is given `--test-args`"),
    ] {
        let run = |line| Run::of(project.ztrial(line).env(variable, &value));
        let all = run("--doc").exits(1).says(why).says("1 passed, 1 failed, 1 skipped");
        assert_eq!(all.stderr.matches(LEFT_TO_RUSTDOC).count(), 1);
        run("--doc --ignored").exits(0).says("1 passed");
    }
}
