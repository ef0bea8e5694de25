//! Where a bundle could differ from a program of its own, the verdict is that of `cargo test --doc`.

use crate::project::{Project, Run};
use crate::runners::Runner;

const PASSED: &str = "passed";
const FAILED: &str = "failed";

/// A doctest's attributes, its code, and the verdict that both runners must give it.
type Case<'a> = (&'a str, &'a str, &'a str);

/// Doctests that name the same crates share a bundle, so each of these names the library.
fn project(edition: &str, library: &str, cases: &[Case<'_>]) -> Project {
    let neighbours = [("", "", PASSED); 2];
    let mut source = format!("{library}\npub fn f() {{}}\n");
    for (number, (attributes, code, _)) in cases.iter().chain(&neighbours).enumerate() {
        let block = format!("```{attributes}\n{code}\nconst _: fn() = app::f;\n```");
        source.extend(block.lines().map(|line| format!("/// {}\n", line.trim_start())));
        source += &format!("pub fn case_{number:02}() {{}}\n");
    }
    Project::new(&source).manifest(&format!("edition = '{edition}'"))
}

/// Returns ztrial's run, with its log.
#[track_caller]
fn assert_agree(project: &Project, cases: &[Case<'_>]) -> Run {
    let by_cargo = Run::of(project.command("cargo").args(["test", "--doc"]));
    let mut ztrial = project.ztrial("run --doc -j1 --reporter json --include-errors");
    let run = Run::of(ztrial.env("ZTRIAL_LOG", "debug")).says("to compile a bundle of");
    let mut verdicts = by_cargo.cargo_verdicts();
    // A doctest with `test_harness` prints verdicts of its own.
    verdicts.retain(|(name, _)| name.starts_with("src/"));
    let statuses: Vec<&str> = verdicts.iter().map(|(_, status)| *status).collect();
    let expected: Vec<&str> = cases.iter().map(|case| case.2).chain([PASSED; 2]).collect();
    assert_eq!(statuses, expected, "Cargo's own:\n{}{}", by_cargo.stdout, by_cargo.stderr);
    assert_eq!(run.verdicts(), verdicts, "\n{}", run.stderr);
    run
}

#[track_caller]
fn check(library: &str, cases: &[Case<'_>]) -> Run {
    assert_agree(&project("2021", library, cases), cases)
}

fn count_compiled_alone(run: &Run) -> usize {
    run.stderr.matches("to compile `").count()
}

#[test]
fn attributes_keep_their_meaning() {
    let late_error = "struct S<const N: u8>;
        impl<const N: u8> S<N> { const C: () = assert!(N > 0); }
        fn g<const N: u8>() { S::<N>::C }
        g::<0>();";
    let link_error = "extern \"C\" { fn no_such_symbol(); }\nunsafe { no_such_symbol() }";
    let run = check(
        "",
        &[
            ("compile_fail", "let _: u8 = ();", PASSED),
            ("compile_fail", "", FAILED),
            ("compile_fail,E0599", "let _: u8 = ();", PASSED),
            ("compile_fail", late_error, PASSED),
            ("compile_fail", &format!("{link_error};"), PASSED),
            ("no_run", "panic!();", PASSED),
            ("no_run", late_error, PASSED),
            ("no_run", &format!("{link_error};"), PASSED),
            ("no_run", "let _: u8 = ();", FAILED),
            ("should_panic", "panic!();", PASSED),
            ("should_panic", "", FAILED),
            ("should_panic", "std::process::exit(3);", PASSED),
            ("should_panic", "let _: u8 = ();", FAILED),
            ("test_harness", "#[test] fn t() {}", PASSED),
            ("test_harness", "#[test] fn t() { panic!() }\nfn main() {}", FAILED),
            ("standalone_crate", "", PASSED),
            ("ignore", "panic!();", "skipped"),
            (&format!("ignore-{}", std::env::consts::ARCH), "panic!();", "skipped"),
            ("ignore-nowhere", "panic!();", FAILED),
            ("", "std::process::exit(0);", PASSED),
            ("", "fn main() -> Result<(), u8> { Err(1) }", FAILED),
            ("", "fn main() -> std::process::ExitCode { 2.into() }", FAILED),
        ],
    );
    let was_linked = |case: &str| run.stderr.contains(&format!("to compile `src/lib.rs - {case} "));
    assert!(!was_linked("case_00") && was_linked("case_03"));
}

#[test]
fn an_error_code_makes_a_block_rust_only_on_nightly() {
    let block = |words| format!("/// ```{words}\n/// let _: u8 = ();\n/// ```\n");
    let orders = [
        "E0308",
        "E0308,compile_fail",
        "compile_fail,E0308,no_run",
        "compile_fail,E0308",
        "E0308,rust",
    ];
    let wrong_code = block("compile_fail,E0599");
    let project = Project::new(&(orders.map(block).concat() + &wrong_code + "pub fn f() {}"))
        .manifest("edition = '2021'");
    for (bootstrap, count) in [("-1", 3), ("1", 6)] {
        let run =
            |mut command: std::process::Command| Run::of(command.env("RUSTC_BOOTSTRAP", bootstrap));
        let mut cargo = project.command("cargo");
        cargo.args(["test", "--doc"]);
        let verdicts = run(project.ztrial("run --doc --reporter json")).verdicts();
        assert_eq!((verdicts.len(), verdicts), (count, run(cargo).cargo_verdicts()));
    }
}

#[test]
fn each_edition_is_bundled_and_keeps_its_paths() {
    let own_module = "mod m { pub fn g() {} }\nfn main() { use m::g; g(); ::m::g() }";
    let cases = [
        ("", "use app::f; f(); let async = 1;", PASSED),
        ("", "extern crate core; ::app::f();", PASSED),
        ("", "use core::mem;", FAILED),
        ("", own_module, PASSED),
        ("", "use std;\nfn main() {}", FAILED),
        ("edition2018", "let async = 1;", FAILED),
        ("edition2018", "async fn g() {}", PASSED),
        ("edition2021", "let _: Option<u8> = [1].into_iter().next();", PASSED),
        ("edition2018", "let _: Option<u8> = [1].into_iter().next();", FAILED),
    ];
    let run = assert_agree(&project("2015", "", &cases), &cases);
    assert!(!run.stderr.contains("to compile `src/lib.rs - case_00"), "{}", run.stderr);
}

#[test]
fn what_only_a_crates_root_may_say_reaches_no_neighbour() {
    let run = check(
        "#[macro_export] macro_rules! one { () => { 1 } }",
        &[
            ("", "#[macro_use] extern crate app;\nfn main() { assert_eq!(one!(), 1) }", PASSED),
            ("", "#[macro_use]\nextern crate app;\nfn main() { assert_eq!(line!(), 4) }", PASSED),
            ("", "one!();", FAILED),
            ("", "#![deny(unused)]\n#[macro_use] extern crate app;\nfn main() {}", FAILED),
            ("", "extern crate app as other;\nmod m { use other::f; }\nfn main() {}", PASSED),
            ("", "mod m { use other::f; }", FAILED),
            ("", "#![macro_use]\nmacro_rules! mine { () => {} }\nfn main() {}", PASSED),
            ("", "mine!();", FAILED),
            ("", "#![feature(never_type)]", FAILED),
            ("", "#![recursion_limit = \"2\"]\nassert_eq!(vec![vec![1]].len(), 1);", FAILED),
            ("", "#![deny(missing_docs)]", FAILED),
            ("", "#![deny(non_ascii_idents)]\nlet é = 1;", FAILED),
            ("", "#![deny(dead_code)]\nfn unused() {}", FAILED),
            ("", "extern \"C\" fn main() {}", FAILED),
            ("", "#[track_caller] fn main() {}", FAILED),
            ("", "fn main() where u8: Copy {}", FAILED),
        ],
    );
    assert!(!run.stderr.contains("to compile `src/lib.rs - case_00"), "{}", run.stderr);
}

#[test]
fn a_crates_own_test_attributes_hold() {
    let library = "#![doc(test(attr(deny(warnings)), no_crate_inject))]";
    let run =
        check(library, &[("", "let unused = 1;", FAILED), ("no_run", "fn g() {} g();", PASSED)]);
    assert_eq!(count_compiled_alone(&run), 1, "{}", run.stderr);
}

#[test]
fn paths_lead_to_the_doctests_own_root() {
    check(
        "#[macro_export] macro_rules! call_root { () => { crate::g() } }
        #[macro_export] macro_rules! look_up { () => { use super::*; } }",
        &[
            ("", "fn g() {}\nfn main() { crate::g() }", PASSED),
            ("", "fn g() {}\nfn main() { app::call_root!() }", PASSED),
            ("", "fn g() {}\nmod m { fn h() { super::g() } }\nfn main() {}", PASSED),
            ("", "use super::*;", FAILED),
            ("", "app::look_up!();", FAILED),
            ("", "app::look_up!();\nfn main() {}", FAILED),
            ("", "fn g() {}\nfn main() { self::g() }", PASSED),
            ("no_run", "#[cfg(any())] fn main() {}", FAILED),
            ("", "fn main() {}\nprintln!();", FAILED),
            ("", "struct S {};\nfn main() { panic!() }", PASSED),
            ("", "mod m { use super::super::*; }", FAILED),
            ("", "pub(super) fn g() {}\nfn main() {}", FAILED),
            ("", "let _ = crate::ztrial_only_checked;", FAILED),
            (
                "",
                "#[macro_export] macro_rules! shared { () => {} }\nfn main() { crate::shared!(); }",
                PASSED,
            ),
            ("", "crate::shared!();", FAILED),
        ],
    );
}

#[test]
fn symbols_allocators_and_handlers_stay_in_their_program() {
    let library = r#"
        use std::alloc::{GlobalAlloc, Layout, System};
        use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        static USED: AtomicBool = AtomicBool::new(false);
        pub struct Noting;
        unsafe impl GlobalAlloc for Noting {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { USED.store(true, SeqCst); System.alloc(layout) }
            unsafe fn dealloc(&self, at: *mut u8, layout: Layout) { System.dealloc(at, layout) }
        }
        pub fn is_noting() -> bool { drop(Box::new(1)); USED.load(SeqCst) }
        #[macro_export] macro_rules! install { () => { #[global_allocator] static A: $crate::Noting = $crate::Noting; } }
        #[macro_export] macro_rules! export { () => { #[no_mangle] extern "C" fn hook() {} } }
        #[macro_export] macro_rules! import { () => { extern "C" { fn hook(); } unsafe { hook() } } }"#;
    let own_allocator = "#[global_allocator] static A: app::Noting = app::Noting;";
    check(
        library,
        &[
            ("", &format!("{own_allocator}\nassert!(app::is_noting());"), PASSED),
            ("", "app::install!();\nassert!(app::is_noting());", PASSED),
            ("", "assert!(app::is_noting());", FAILED),
            ("should_panic", "assert!(!app::is_noting());", FAILED),
            ("", "#[no_mangle] extern \"C\" fn hook() {}", PASSED),
            ("", "app::export!();", PASSED),
            ("", "app::import!();", FAILED),
            ("", "#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }", FAILED),
        ],
    );
}

const CONSTRUCTOR: &str = r#"
    #[macro_export] macro_rules! before_main { () => {
        #[used]
        #[cfg_attr(target_os = "linux", link_section = ".init_array")]
        #[cfg_attr(target_os = "macos", link_section = "__DATA,__mod_init_func")]
        static START: extern "C" fn() = { extern "C" fn start() { std::env::set_var("STARTED", "1") } start };
    } }
    pub fn has_started() -> bool { std::env::var("STARTED").is_ok() }"#;

#[test]
fn a_constructor_runs_for_its_own_doctest_alone() {
    let run = check(
        CONSTRUCTOR,
        &[
            ("", "app::before_main!();\nassert!(app::has_started());", PASSED),
            ("no_run", "app::before_main!();", PASSED),
            ("", "assert!(app::has_started());", FAILED),
            ("should_panic", "assert!(!app::has_started());", FAILED),
        ],
    );
    assert_eq!(count_compiled_alone(&run), 3, "{}", run.stderr);
}

#[test]
fn a_constructor_is_found_in_any_unit_of_the_program() {
    let cases =
        [("", "app::before_main!();", PASSED), ("", "assert!(app::has_started());", FAILED)];
    for config in ["profile.dev.lto = 'thin'", "build.rustdocflags = ['-Ccodegen-units=16']"] {
        assert_agree(
            &project("2021", CONSTRUCTOR, &cases).file(".cargo/config.toml", config),
            &cases,
        );
    }
}

#[test]
fn a_macro_that_logs_its_module_needs_no_program_of_its_own() {
    let library =
        "#[macro_export] macro_rules! here { () => {{ static AT: &str = module_path!(); AT }} }";
    let run = check(
        library,
        &[
            ("", "assert_eq!(app::here!(), \"rust_out\");", PASSED),
            (
                "",
                "fn g() -> &'static str { app::here!() }\nfn main() { assert_eq!(g(), \"rust_out\") }",
                PASSED,
            ),
        ],
    );
    assert_eq!(count_compiled_alone(&run), 0, "{}", run.stderr);
}

#[test]
fn a_panic_in_the_library_keeps_its_line() {
    let library = "\n\n\n\npub fn refuse() {\n    panic!()\n}";
    let cases = [("", "{\n# /**/app::refuse();\n}", FAILED), ("", "{\n# /**/panic!();\n}", FAILED)];
    let rows = check(library, &cases).rows();
    let [in_library, in_doubt] = [0, 1].map(|case| rows[case].output().unwrap());
    assert!(in_library.contains("panicked at src/lib.rs:6:5") && !in_library.contains("may be"));
    assert!(in_doubt.contains("src/lib.rs:6 may be the doctest's line 18"), "{in_doubt}");
}

#[test]
fn a_crate_is_linked_only_where_it_is_named() {
    let cases = [
        ("", "assert!(plugin::has_started());", PASSED),
        ("", "use plugin as _;\nassert!(app::has_started());", PASSED),
        ("", "assert!(app::has_started());", FAILED),
        ("should_panic", "assert!(!app::has_started());", FAILED),
        ("", "base::f();", PASSED),
        ("", "#[cfg(any())] plugin::f();\nassert!(app::has_started());", FAILED),
    ];
    let project = project("2021", &format!("{CONSTRUCTOR}\npub use base::f as g;"), &cases)
        .manifest("edition = '2021'\n[dependencies]\nplugin.path = 'plugin'\nbase.path = 'base'")
        .file("base/Cargo.toml", "[package]\nname = 'base'\nedition = '2021'")
        .file("base/src/lib.rs", "pub fn f() {}")
        .file("plugin/Cargo.toml", "[package]\nname = 'plugin'\nedition = '2021'")
        .file("plugin/src/lib.rs", format!("{CONSTRUCTOR}\nbefore_main!();"));
    // The library links `base` in any case, so the doctest that names it needs no bundle of its own.
    assert_agree(&project, &cases).says("a bundle of 5 doctests").says("a bundle of 2 doctests");
}

#[test]
fn an_impl_neither_helps_nor_hinders_a_neighbour() {
    let library = "
        pub trait Makes<T> { fn make() -> T; }
        pub fn made<M: Makes<T>, T>() -> T { M::make() }
        #[macro_export] macro_rules! maker { ($maker:ty) => {
            pub struct Made;
            impl $crate::Makes<Made> for $maker { fn make() -> Made { Made } }
        } }";
    let written = "pub struct Made;\nimpl app::Makes<Made> for u8 { fn make() -> Made { Made } }";
    let comparable = "struct S;\nimpl PartialEq<S> for u8 { fn eq(&self, _: &S) -> bool { true } }";
    check(
        library,
        &[
            ("", written, PASSED),
            ("", "app::made::<u8, _>();", FAILED),
            ("", "app::maker!(u16);\napp::made::<u16, _>();", PASSED),
            ("", "app::maker!(u32);", PASSED),
            ("no_run", "app::made::<u32, _>();", FAILED),
            ("", comparable, PASSED),
            ("", "assert!(vec![1u8] != vec![]);", PASSED),
        ],
    );
}

#[test]
fn a_doctest_sees_the_names_and_places_of_a_program_of_its_own() {
    let library = "
        #[macro_export] macro_rules! here { () => { module_path!() } }
        pub fn name_of<T>() -> &'static str { std::any::type_name::<T>() }
        #[track_caller] pub fn caller() -> String { std::panic::Location::caller().to_string() }";
    let local_type = "struct S;\nfn main() { assert_eq!(app::name_of::<S>(), \"rust_out::S\") }";
    let cases = [
        ("", "assert_eq!(module_path!(), \"rust_out\");", PASSED),
        ("should_panic", "assert_eq!(module_path!(), \"rust_out\");", FAILED),
        ("should_panic", "assert_eq!(app::here!(), \"rust_out\");", FAILED),
        ("", "assert_ne!(app::here!(), \"rust_out\");", FAILED),
        ("", "pub fn g() {}\nfn main() { assert_ne!(app::here!(), \"rust_out\") }", FAILED),
        ("should_panic", local_type, FAILED),
        (
            "",
            "struct S;\nassert!(app::name_of::<S>().starts_with(\"rust_out::main::_doctest_main_src\"));",
            PASSED,
        ),
        (
            "should_panic",
            "assert_eq!((file!(), line!(), column!()), (\"src/lib.rs\", 5, 31));",
            FAILED,
        ),
        ("should_panic", "assert_eq!(app::caller(), \"src/lib.rs:5:12\");", FAILED),
        ("", "assert_eq!(include_str!(\"data.txt\"), \"data\");", PASSED),
        ("", "include_str!(\"rust_out.rs\");", FAILED),
        ("should_panic", "assert_eq!(std::env::args().count(), 1);", FAILED),
        ("", "assert_eq!(std::thread::current().name(), Some(\"main\"));", PASSED),
        ("", "assert!(option_env!(\"RUSTC_BOOTSTRAP\").is_none());", PASSED),
        ("", "assert!(std::env::var(\"RUSTC_BOOTSTRAP\").is_err());", PASSED),
    ];
    assert_agree(&project("2021", library, &cases).file("src/data.txt", "data"), &cases);
}

#[test]
fn a_doctest_that_does_not_compile_fails_alone_at_its_own_line() {
    for edition in ["2021", "2024"] {
        let cases = [
            ("", "#![allow(dead_code)]\n\n# let hidden = 1;\nlet _: u8 = (); // wrong", FAILED),
            ("", "let unclosed = (;", FAILED),
            ("", "missing();", FAILED),
            ("", "let moved = String::new();\ndrop(moved);\ndrop(moved);", FAILED),
            ("", "# let hidden = 1;\n\npanic!(); // here", FAILED),
            ("", "app::refuse();", FAILED),
        ];
        let project = project(edition, "\n\n\n\npub fn refuse() { panic!() }", &cases);
        let run = assert_agree(&project, &cases);
        let source = project.read("src/lib.rs");
        let line_of = |text| source.lines().position(|line| line.contains(text)).unwrap() + 1;
        let outputs: Vec<String> =
            run.rows().iter().map(|row| row.output().unwrap_or_default().to_owned()).collect();
        assert_eq!(run.rows()[0].error().unwrap().message(), "error[E0308]: mismatched types");
        for (case, expected) in [
            (0, format!("--> src/lib.rs:{}:13", line_of("// wrong"))),
            (1, format!("--> src/lib.rs:{}:", line_of("unclosed") + 1)),
            (4, format!("panicked at src/lib.rs:{}:1:", line_of("// here"))),
            (5, "panicked at src/lib.rs:5:19:".to_owned()),
        ] {
            assert!(outputs[case].contains(&expected), "no {expected} in:\n{}", outputs[case]);
        }
        assert_eq!(count_compiled_alone(&run), cases.len());
    }
}

#[test]
fn cargos_flags_features_and_platform_hold() {
    let cases = [
        ("", "assert!(cfg!(from_flags) && cfg!(from_script) && cfg!(feature = \"on\"));", PASSED),
        ("", "assert!(!cfg!(debug_assertions) && !cfg!(doctest) && !cfg!(test));", PASSED),
        ("", "assert_eq!(env!(\"FROM_SCRIPT\"), std::env::var(\"FROM_SCRIPT\").unwrap());", PASSED),
        ("", "unsafe { std::hint::assert_unchecked(true) }", PASSED),
    ];
    let project = project("2021", "", &cases);
    let about = Run::of(project.command("rustc").arg("-vV")).stdout;
    let host = about.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
    let flags = "['--cfg=from_flags', '-C', 'debug-assertions=no', '-Funsafe_code']";
    let script =
        r#"fn main() { println!("cargo:rustc-cfg=from_script\ncargo:rustc-env=FROM_SCRIPT=1") }"#;
    let project = project
        .manifest("edition = '2021'\n[features]\ndefault = ['on']\non = []")
        .file("build.rs", script)
        .file(".cargo/config.toml", format!("[build]\ntarget = '{host}'\nrustdocflags = {flags}"));
    assert_eq!(count_compiled_alone(&assert_agree(&project, &cases)), 0);
}

#[test]
fn a_runner_may_drop_the_environment() {
    let cases = [
        ("", "assert_eq!(std::env::var(\"MARK\").unwrap(), \"runner\");", PASSED),
        ("", "panic!();", FAILED),
        ("should_panic", "panic!();", PASSED),
        ("should_panic", "", FAILED),
    ];
    for start in ["env", "env -i"] {
        let project = project("2021", "", &cases)
            .behind(Runner::Wrapper)
            .script("runner.sh", &format!("#!/bin/sh\n{start} MARK=runner \"$1\"\n"));
        assert_agree(&project, &cases);
    }
}

#[test]
fn extraction_does_not_let_rustdoc_take_unstable_flags() {
    let project = project("2021", "", &[])
        .file(".cargo/config.toml", "build.rustdocflags = ['--generate-link-to-definition']");
    let refusal = "`-Z unstable-options` flag must also be passed";
    Run::of(project.command("cargo").args(["test", "--doc"])).exits(1).says(refusal);
    project.run("--doc").exits(1).says(refusal);
}

#[test]
fn extraction_does_not_let_a_crate_use_unstable_features() {
    let project = project("2021", "#![cfg_attr(doctest, feature(never_type))]", &[]);
    let mut cargo = project.command("cargo");
    Run::of(cargo.args(["test", "--doc"]).env("RUSTC_BOOTSTRAP", "-1")).exits(1).says("E0554");
    Run::of(project.ztrial("run --doc").env("RUSTC_BOOTSTRAP", "-1")).exits(1).says("E0554");
}
