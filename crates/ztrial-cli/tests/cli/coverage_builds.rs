//! `ztrial run --coverage`: doctests, limits and reports, however Cargo is told to build.

use crate::project::{Project, Run};

/// Each function is one line, so that a line's count tells whether it ran.
const LIBRARY: &str = "pub fn used() {}\npub fn unused() {}\n#[test] fn a() { used() }\n";
const COUNTS: &str = "1:1 2:0 3:1";

/// The `LINE:COUNT` pairs of the file whose path ends so.
fn counts_of(project: &Project, file: &str) -> String {
    let lcov = project.read("out/lcov.info");
    let (_, record) = lcov.split_once(&format!("/{file}\n")).unwrap_or_else(|| panic!("{lcov}"));
    let lines = record.lines().take_while(|line| *line != "end_of_record");
    let counts: Vec<_> =
        lines.filter_map(|line| Some(line.strip_prefix("DA:")?.replace(',', ":"))).collect();
    counts.join(" ")
}

fn measure(project: &Project, flags: &str) -> Run {
    project.run(&format!("--coverage --out out --overwrite {flags}"))
}

const DOCUMENTED: &str = r#"//! ```
//! app::generic(vec![1]);
//! ```
//! ```
//! app::plain(); println!("{}", 1);
//! ```
//! ```standalone_crate
//! assert_eq!(file!(), "src/lib.rs"); app::generic("");
//! ```
//! ```no_run
//! app::inner::unused();
//! ```
pub fn generic<T>(_: T) {}
pub fn plain() {}
pub mod inner { pub fn unused() {} }
"#;

#[test]
fn what_doctests_run_counts_and_their_own_lines_do_not() {
    let project = Project::new(DOCUMENTED);
    // The later runs take the programs that the first has kept.
    let logged =
        Run::of(project.ztrial("--coverage --out out").env("ZTRIAL_LOG", "debug")).exits(0);
    assert_eq!(logged.stderr.matches("to compile `").count(), 1, "{}", logged.stderr);
    for flags in ["", "--doc"] {
        measure(&project, flags).exits(0).says("2/3  src/lib.rs");
        assert_eq!(counts_of(&project, "src/lib.rs"), "13:2 14:1 15:0");
    }
    measure(&project, "--doctests rustdoc").exits(0).says("generic and inlined code");
    assert_eq!(counts_of(&project, "src/lib.rs"), "13:0 14:1 15:0");
    project.run("--doc").exits(0);
    project.shell("! find . -name '*.profraw' | grep .");
}

#[test]
fn a_branch_that_only_a_doctest_takes_adds_to_the_unit_tests_lines() {
    let source = "/// ```\n/// app::sign(1);\n/// ```\npub fn sign(n: i8) -> i8 {\nif n > 0 {\n1\n} else {\n0\n}\n}\n\
                  #[test] fn a() { sign(0); }";
    let project = Project::new(source);
    project.run("--fail-under-lines 100").exits(0).says("6/6  src/lib.rs");
    project.run("--fail-under-lines 100 --no-doc").exits(1).says("5/6  src/lib.rs");
}

#[test]
fn remapped_paths_change_what_tests_see_and_not_the_counts() {
    let sees = "#[test] fn sees() { assert_eq!(Ok(file!()), std::env::var(\"SEEN\").as_deref()) }";
    let project = Project::new(&format!("{DOCUMENTED}{sees}"));
    let root = project.path("src").parent().unwrap().display().to_string();
    for (flags, seen) in [
        (format!("--remap-path-prefix\x1f{root}=/project"), "src/lib.rs"),
        (format!("--remap-path-prefix={root}=."), "src/lib.rs"),
        ("--remap-path-prefix=src=code".to_owned(), "code/lib.rs"),
    ] {
        let mut command = project.ztrial("--coverage --out out --overwrite");
        Run::of(command.env("CARGO_ENCODED_RUSTFLAGS", &flags).env("SEEN", seen)).exits(0);
        assert_eq!(counts_of(&project, "src/lib.rs"), "13:2 14:1 15:0 16:1", "{flags}");
    }
}

#[test]
fn a_library_that_only_the_build_uses_is_not_measured() {
    let project = Project::empty()
        .member("app", "[build-dependencies]\nhelper.path = '../helper'", LIBRARY)
        .member("helper", "", "pub fn help() {}")
        .file("crates/app/build.rs", "fn main() { helper::help() }");
    measure(&project, "-p app")
        .exits(0)
        .says("66.6% of the lines in 1 measured file; 2 files were not");
}

#[test]
fn platforms_with_different_flags_are_refused() {
    let project = Project::new(LIBRARY)
        .file(".cargo/config.toml", "target.wasm32-wasip1.rustflags = ['--cfg', 'a']");
    measure(&project, "--target host-tuple --target wasm32-wasip1")
        .exits(2)
        .says("in separate runs");
}

#[test]
fn the_flags_of_a_file_and_of_a_variable_both_hold() {
    let project =
        Project::new(&LIBRARY.replace("#[test]", "#[cfg(all(of_file, of_variable))] #[test]"))
            .file(".cargo/config.toml", "build.rustflags = ['--cfg', 'of_file']");
    Run::of(
        project
            .ztrial("--lib --coverage --out out")
            .env("CARGO_BUILD_RUSTFLAGS", "--cfg of_variable"),
    )
    .exits(0);
    assert_eq!(counts_of(&project, "src/lib.rs"), COUNTS);
}

#[test]
fn a_library_that_a_test_loads_is_counted() {
    let loads = r#"
        unsafe extern "C" {
            fn dlopen(path: *const i8, flags: i32) -> *mut u8;
            fn dlsym(library: *mut u8, name: *const i8) -> Option<extern "C" fn()>;
        }
        #[test] fn loads() {
            let name = format!("libapp{}", std::env::consts::DLL_SUFFIX);
            let path = std::env::current_exe().unwrap().with_file_name(name);
            let path = std::ffi::CString::new(path.to_str().unwrap()).unwrap();
            unsafe { dlsym(dlopen(path.as_ptr().cast(), 2), c"plugged".as_ptr().cast()).unwrap()() }
        }"#;
    let project = Project::new("#[unsafe(no_mangle)] pub extern \"C\" fn plugged() {}")
        .manifest("[lib]\ncrate-type = ['cdylib', 'rlib']\ndoctest = false")
        .file("tests/loads.rs", loads);
    measure(&project, "").exits(0);
    assert_eq!(counts_of(&project, "src/lib.rs"), "1:1");
}

#[test]
fn cargo_may_build_anywhere_and_in_any_way() {
    let project = Project::empty()
        .file("app/Cargo.toml", "[package]\nname = 'app'\n[profile.release]\nlto = true\nstrip = true")
        .file("app/src/lib.rs", format!("{LIBRARY}include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));"))
        .file("app/tests/it.rs", "#[test] fn b() {}")
        .file("app/build.rs", r#"fn main() {
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "pub fn made() {}").unwrap()
        }"#);
    // lld cannot write to a path with a percent sign.
    let project = project.file(
        "bfd.toml",
        "target.'cfg(target_os = \"linux\")'.rustflags = ['-Clink-arg=-fuse-ld=bfd']",
    );
    project.shell("ln -s app link");
    for flags in [
        "app/Cargo.toml --target-dir .",
        "app/Cargo.toml --target-dir 'app/100%p sure' --cargo-config bfd.toml",
        "app/Cargo.toml --cargo-config 'build.build-dir=\"app/scratch\"'",
        "app/Cargo.toml --release --target host-tuple",
        "link/Cargo.toml --target-dir linked",
    ] {
        let run = measure(&project, &format!("--manifest-path {flags}")).exits(0);
        run.says("75.0% of the lines in 2 measured files; 1 file was not measured");
        assert_eq!(counts_of(&project, "app/src/lib.rs"), COUNTS, "{flags}");
    }
}

#[test]
fn paths_are_left_out_and_too_few_lines_fail_the_run() {
    let project = Project::new(&format!("{LIBRARY}#[cfg(windows)] mod windows;"))
        .file("src/windows.rs", "fn f() {}")
        .file("tests/it.rs", "#[test] fn b() {}");
    project
        .run("--fail-under-lines 75")
        .exits(0)
        .says("75.0% of the lines in 2 measured files; 1 file was not");
    let flags = "--fail-under-lines 66.7 --coverage-exclude tests/ --coverage-exclude nothing --export html,cobertura,json";
    let run = measure(&project, flags).exits(1).says("only 66.6% of the lines ran (2/3)");
    run.says("`nothing` leaves no file out");
    assert!(!project.read("out/lcov.info").contains("it.rs"));
    let page = project.read("out/ztrial.results.html");
    assert!(
        ["pub fn unused", "<li>src/windows.rs", "the minimum is 66.7%"]
            .iter()
            .all(|it| page.contains(it))
    );

    let merged = project.run("report out/ztrial.results.json --reporter tap").stdout;
    assert!(
        merged.contains("not ok 3 - (coverage)") && !page.contains("--include-errors"),
        "{merged}"
    );

    let text = project.read("out/ztrial.cobertura.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let values = |name| {
        xml.descendants().filter_map(|node| node.attribute(name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        ["lines-covered", "lines-valid", "filename", "hits"].map(values),
        ["2", "3", "src/lib.rs", "1 0 1"]
    );

    let project = project.file(
        "ztrial.toml",
        "failUnderLines = 70\ncoverageExclude = ['**/it.rs']\nexport = ['cobertura']",
    );
    project.run("--coverage").exits(1).says("Wrote").says("ztrial.cobertura.xml");
    project.run("").exits(0);
    project.run("--export cobertura").exits(2).says("--coverage");
    project.run("--fail-under-lines 101").exits(2).says("from 0 to 100");
}

#[test]
fn coverage_that_comes_out_empty_is_an_error() {
    let project = Project::new(LIBRARY)
        .script("renaming", "#!/bin/sh\nexec \"$@\" --remap-path-prefix \"$PWD=/nowhere\"");
    let run =
        project.json("--coverage --coverage-exclude src").exits(2).says("the coverage is empty");
    run.has(&["a: passed", "(coverage): environment-unavailable (no coverage was measured)"]);
    measure(&project, "none --no-tests pass").exits(0).says("no test ran");
    measure(&project, "none --no-tests pass --fail-under-lines 1")
        .exits(2)
        .says("empty: no test ran");
    measure(&project, "--wrapper 'env LLVM_PROFILE_FILE=/dev/null'")
        .exits(2)
        .says("must pass LLVM_PROFILE_FILE on");
    let mut renamed = project.ztrial("--lib --coverage --out out");
    renamed.env("RUSTC_WORKSPACE_WRAPPER", project.path("renaming"));
    Run::of(&mut renamed).exits(2).says("such as /nowhere/src/lib.rs");
    assert!(!project.path("out/lcov.info").exists());
}

#[test]
fn a_wrong_llvm_tool_is_refused_before_the_build() {
    let project = Project::new("compile_error!(\"built\");")
        .script("old", "#!/bin/sh\necho 'Debian LLVM version 14.0.6'");
    for variable in ["LLVM_PROFDATA", "LLVM_COV"] {
        for (program, why) in
            [(project.path("old"), "is of LLVM 14"), ("true".into(), "does not run as that")]
        {
            Run::of(project.ztrial("--coverage").env(variable, program))
                .exits(2)
                .says(why)
                .never_says("built");
        }
    }
}
