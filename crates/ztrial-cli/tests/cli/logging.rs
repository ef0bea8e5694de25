//! `ZTRIAL_LOG`.

use crate::project::{Project, Run};

#[test]
fn the_debug_log_gives_each_command_and_its_purpose_but_no_variable() {
    let project = Project::new("//! ```\n//! assert!(true);\n//! ```\n#[test] fn a() {}");
    let logged =
        |level| Run::of(project.ztrial("").env("ZTRIAL_LOG", level).env("TOKEN", "s3cr3t"));
    let stderr = logged("debug").exits(0).stderr;
    for (purpose, words) in [
        ("to locate the workspace", " metadata --no-deps"),
        ("to build the tests", " test --message-format"),
        ("to list the tests of app,", " --list"),
        ("to run 1 of the tests of app,", " --exact a"),
        ("to list the tests of app::doc", "rustdoc "),
        ("to compile `src/lib.rs - (line 1)` of app::doc", "rustc "),
        ("to run `src/lib.rs - (line 1)` of app::doc", "rust_out"),
    ] {
        let tells = |line: &str| {
            line.starts_with("debug: ") && line.contains(purpose) && line.contains(words)
        };
        assert!(stderr.lines().any(tells), "{purpose} is not in:\n{stderr}");
    }
    assert!(!stderr.contains("s3cr3t"));
    assert!(!logged("loud").exits(0).says("it takes a level").stderr.contains("debug: "));
}
