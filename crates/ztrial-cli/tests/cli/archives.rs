//! `ztrial archive`, and runs from its file where there is no Rust.

use std::io::{Read, Write};
use std::process::Command;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::project::{Project, Run, ZTRIAL, fixture};

const BUILD_SCRIPT: &str = r##"fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{out}/made.txt"), "made").unwrap();
    std::fs::write(format!("{out}/native.rs"), "#[no_mangle] pub extern \"C\" fn native() -> i32 { 7 }").unwrap();
    let mut rustc = std::process::Command::new(std::env::var("RUSTC").unwrap());
    assert!(rustc.args(["--crate-type=cdylib", "native.rs"]).current_dir(&out).status().unwrap().success());
    if let Ok(private) = std::env::var("PRIVATE_FILE") {
        std::os::unix::fs::symlink(private, format!("{out}/link")).unwrap();
    }
    println!("cargo::rustc-link-search=native={out}\ncargo::rustc-link-lib=native\ncargo::rustc-env=FROM_SCRIPT=script");
    println!("cargo::rustc-env=LOGIN=me:{}", std::env::var("DEPLOY_TOKEN").unwrap_or_default());
    println!("cargo::rustc-env=PASSED_ON={}", std::env::var("ANYTHING").unwrap_or_default());
    println!("cargo::rustc-env=PLACES=/usr{out}:file://{out}");
}"##;

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(shop::seven(), 7);
/// assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "data");
/// ```
/// ```should_panic
/// panic!();
/// ```
/// ```
/// assert_eq!(shop::seven(), 8);
/// ```
/// ```compile_fail
/// let _: u8 = "";
/// ```
/// ```
/// does not compile
/// ```
/// ```ignore
/// assert_eq!(shop::seven(), 7);
/// ```
/// ```standalone_crate
/// assert_eq!(module_path!(), "rust_out");
/// ```
pub fn seven() -> i32 {
    unsafe extern "C" { safe fn native() -> i32; }
    native()
}
#[cfg(test)] fn variable(name: &str) -> String { std::env::var(name).unwrap() }
#[cfg(test)] fn read(directory: &str, name: &str) -> String { std::fs::read_to_string(format!("{directory}/{name}")).unwrap() }
#[test] fn links() { assert_eq!(seven(), 7) }
#[test] fn reads_what_was_made() { assert_eq!(read(&variable("OUT_DIR"), "made.txt"), "made") }
#[test] fn has_its_paths_moved() { assert!(variable("PLACES").ends_with(&format!(":file://{}", variable("OUT_DIR")))) }
#[test] fn reads_the_checkout() { assert_eq!(read(&variable("CARGO_MANIFEST_DIR"), "data.txt") + &read(&variable("HERE"), "data.txt"), "datadata") }
#[test] fn has_its_variables() { assert_eq!(["FROM_SCRIPT", "DECLARED", "CARGO_PKG_NAME"].map(variable), ["script", "declared", "shop"]) }
#[test] fn fails() { panic!() }
#[test] #[ignore] fn left_out() {}
"#;

const STARTS_THE_PROGRAM: &str = r#"#[test] fn starts_it() {
    assert!(std::process::Command::new(std::env::var("CARGO_BIN_EXE_shop").unwrap()).status().unwrap().success());
}"#;

fn checkout() -> Project {
    Project::empty()
        .member("shop", "", LIBRARY)
        .member("macros", "[lib]\nproc-macro = true\n[dev-dependencies]\nshop.path = '../shop'", "#[test] fn loads_std() {}")
        .file("crates/shop/build.rs", BUILD_SCRIPT)
        .file("crates/shop/data.txt", "data")
        .file("crates/shop/src/main.rs", "fn main() { assert_eq!(shop::seven(), 7) }")
        .file("crates/shop/tests/cli.rs", STARTS_THE_PROGRAM)
        .file(".cargo/config.toml", "[env]\nDECLARED = 'declared'\nHERE = { value = 'crates/shop', relative = true }")
        .file("ztrial.toml", "[profiles.ci]\ndefaultFilter = 'rdeps(shop) - test(fails)'\noverrides = [{ platform = 'cfg(unix)', retries = 1 }]")
}

/// `ztrial` with an empty environment, and so no way to find Rust.
fn without_rust(project: &Project, line: &str) -> Run {
    let mut command = Command::new(ZTRIAL);
    command.env_clear().env("PATH", "/nonexistent").current_dir(project.path(""));
    Run::of(command.args(shlex::split(line).unwrap()))
}

/// Gives `to` the archive of `from`.
fn with_archive_of(from: &Project, to: Project) -> Project {
    to.file("tests.tar.gz", std::fs::read(from.path("tests.tar.gz")).unwrap())
}

fn rows_of(run: &Run) -> Vec<String> {
    let describe = |row: &ztrial_schema::TestResult| {
        format!("{:?} {} {}", row.suite(), row.name(), row.status())
    };
    let mut rows: Vec<String> = run.rows().iter().map(describe).collect();
    rows.sort();
    rows
}

const FROM_ARCHIVE: &str = "run --archive-file tests.tar.gz --reporter json";

#[test]
fn four_shards_from_an_archive_merge_to_the_rows_of_one_run() {
    let builder = checkout();
    builder.run("archive --archive-file tests.tar.gz").exits(0).says("Archived 6 suites");
    let whole = builder.json("").exits(1);
    let failed = whole.rows().into_iter().filter(|row| !row.status().is_green());
    assert_eq!(failed.count(), 3, "{}", whole.stderr);
    let runner = with_archive_of(&builder, checkout());
    drop(builder);

    for shard in 1..=4 {
        let part = without_rust(&runner, &format!("{FROM_ARCHIVE} --shard {shard}/4"))
            .never_says("warning");
        std::fs::write(runner.path(&format!("{shard}.json")), part.stdout).unwrap();
    }
    without_rust(&runner, "report 1.json 2.json 3.json 4.json --export json --out merged").exits(0);
    let merged = Run {
        code: None,
        stdout: runner.read("merged/ztrial.results.json"),
        stderr: String::new(),
    };
    assert_eq!(rows_of(&merged), rows_of(&whole));

    let again = without_rust(&runner, &format!("{FROM_ARCHIVE} --failed -P ci fails 'line 9'"));
    assert_eq!(again.rows().iter().map(|row| row.attempts()).collect::<Vec<_>>(), [2]);
    let rerun = again.says("left: 7").command_under("Rerun");
    without_rust(&runner, &format!("run --reporter json {rerun}"))
        .exits(1)
        .has(&["crates/shop/src/lib.rs - seven (line 9): failed"]);
    without_rust(&runner, &format!("{FROM_ARCHIVE} --doc --ignored"))
        .exits(2)
        .says("made without the ignored doctests");
    without_rust(&runner, &format!("{FROM_ARCHIVE} -p shop --test cli"))
        .exits(0)
        .has(&["starts_it: passed"]);
    without_rust(&runner, &format!("{FROM_ARCHIVE} -p shoq"))
        .exits(2)
        .says("no tests of a package `shoq`");
    without_rust(&runner, &format!("{FROM_ARCHIVE} --release"))
        .exits(2)
        .says("cannot be used with");

    let bare = with_archive_of(&runner, Project::empty());
    let remapped = format!("{FROM_ARCHIVE} reads_ --workspace-remap {}", runner.path("").display());
    without_rust(&bare, &remapped)
        .exits(0)
        .has(&["reads_the_checkout: passed", "reads_what_was_made: passed"]);
    let rows = ["reads_the_checkout: failed", "reads_what_was_made: passed"];
    without_rust(&bare, &format!("{FROM_ARCHIVE} -P ci reads_"))
        .exits(1)
        .has(&rows)
        .says("--workspace-remap names one");
}

fn decompressed(project: &Project) -> Vec<u8> {
    let mut tar = Vec::new();
    GzDecoder::new(std::fs::File::open(project.path("tests.tar.gz")).unwrap())
        .read_to_end(&mut tar)
        .unwrap();
    tar
}

#[test]
fn an_archive_holds_only_the_selection_and_none_of_the_builders_secrets() {
    let home = Project::empty()
        .file("config.toml", "env.FROM_HOME = 'hunter2-home'")
        .file("key", "hunter2-file");
    let builder = checkout();
    let mut archive = builder.ztrial("archive --archive-file tests.tar.gz -E 'test(links) | binary(cli)' --cargo-config env.FROM_FLAG=\"'hunter2-flag'\"");
    archive.env("CARGO_HOME", home.path("")).env("PRIVATE_FILE", home.path("key"));
    archive
        .env("DEPLOY_TOKEN", "hunter2-token")
        .env("ANYTHING", "hunter2-variable")
        .env("LD_LIBRARY_PATH", "/hunter2");
    Run::of(&mut archive)
        .exits(0)
        .says("lacks FROM_FLAG, FROM_HOME, LOGIN, PASSED_ON")
        .says("out/link, which is missing or leads out");

    assert!(!decompressed(&builder).windows(7).any(|bytes| bytes == b"hunter2"));
    let listed = without_rust(&builder, "list --archive-file tests.tar.gz");
    assert_eq!(listed.exits(0).stdout, "shop links\nshop::cli starts_it\n");
}

#[test]
fn unpacked_where_it_was_built_even_compiled_in_paths_hold() {
    let test = "#[test] fn starts_it() { std::process::Command::new(env!(\"CARGO_BIN_EXE_app\")).status().unwrap(); }
        #[test] fn reads() { std::fs::read(concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/../extra/file\")).unwrap(); }";
    let project = Project::new("/// ```\n/// ```\npub fn f() {}")
        .file("src/main.rs", "fn main() {}")
        .file("tests/cli.rs", test)
        .file("target/extra/file", "")
        .file("ztrial.toml", "archiveInclude = ['extra']");
    project
        .run("archive --archive-file tests.tar.gz --doctests rustdoc")
        .exits(2)
        .says("--no-doc leaves them out");
    assert!(!project.path("tests.tar.gz").exists());
    project.run("archive --archive-file tests.tar.gz --no-doc").exits(0);
    without_rust(&project, &format!("{FROM_ARCHIVE} --extract-to ."))
        .exits(2)
        .says("--extract-overwrite replaces it");
    project.shell("rm -r target");
    without_rust(&project, FROM_ARCHIVE).exits(1).says("a path from `env!` still leads");
    project.shell("rm -r target; mkdir elsewhere; ln -s elsewhere target");
    without_rust(&project, &format!("{FROM_ARCHIVE} --extract-to ."))
        .exits(0)
        .has(&["reads: passed", "starts_it: passed"]);
}

#[test]
fn what_an_archive_cannot_carry_makes_no_run_green() {
    let project = Project::new("#[test] fn usual() {} #[test] #[ignore] fn rare() { panic!() }");
    let archive = "archive --archive-file tests.tar.gz --lib";
    project
        .run(&format!("{archive} -- --strict"))
        .exits(2)
        .says("give `--strict` where the tests run");
    project.run(&format!("{archive} --ignored")).exits(0).says("asked for there too");
    without_rust(&project, FROM_ARCHIVE).exits(2).says("is ignored");
    without_rust(&project, &format!("{FROM_ARCHIVE} --ignored")).exits(1).has(&["rare: failed"]);
}

#[test]
fn tests_that_are_lost_or_cannot_be_loaded_where_an_archive_runs_are_not_green() {
    let changed = |changes| Project::empty().file("tests.tar.gz", changed_sample(changes, None));
    let shrunk = changed(&[(r#""suite":"app::smoke""#, r#""listed":3,"suite":"app::smoke""#)]);
    without_rust(&shrunk, FROM_ARCHIVE).exits(1).says("it lists 1 of the 3 tests");

    let unloadable = changed(&[
        (r#""shouldPanic":false"#, r#""shouldPanic":true"#),
        ("#!/bin/sh\n", "#!/bin/sh\necho $0: no library; exit 127\n"),
    ]);
    without_rust(&unloadable, &format!("{FROM_ARCHIVE} 'line 1)'")).exits(2).has(&[
        "src/lib.rs - add (line 1): environment-unavailable (the system could not load it)",
    ]);
}

#[test]
fn a_wrapper_takes_the_place_of_the_builders_runner_also_for_the_listing() {
    let project = Project::new("#[test] fn a() {}")
        .file(".cargo/config.toml", "target.'cfg(all())'.runner = 'env'")
        .script("tools/runner", "#!/bin/sh\necho \"$*\" >>.started; exec \"$@\"");
    project
        .run("archive --archive-file tests.tar.gz --lib")
        .exits(0)
        .says("lacks the target runner");
    without_rust(&project, &format!("{FROM_ARCHIVE} --wrapper tools/runner")).has(&["a: passed"]);
    assert!(project.read(".started").contains("--list"));
}

#[test]
fn an_archive_that_is_refused_leaves_no_file() {
    let project = sample();
    let sound = std::fs::read(project.path("tests.tar.gz")).unwrap();
    let project = project.file("tests.tar.gz", &sound[..sound.len() - 1]);
    without_rust(&project, &format!("{FROM_ARCHIVE} --extract-to out")).exits(2);
    assert_eq!(std::fs::read_dir(project.path("out/target")).unwrap().count(), 0);
}

fn compressed(tar: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(tar).unwrap();
    gzip.finish().unwrap()
}

/// The files of the sample of version 1, whose programs are shell scripts.
fn sample() -> Project {
    Project::empty()
        .file("tests.tar.gz", std::fs::read(fixture("formats/archive-v1.tar.gz")).unwrap())
}

#[test]
fn the_version_1_sample_opens() {
    without_rust(&sample(), &format!("{FROM_ARCHIVE} -P ci")).exits(0).has(&[
        "smoke: passed",
        "src/lib.rs - add (line 1): passed",
        "src/lib.rs - add (line 5): passed",
        "src/lib.rs - add (line 9): skipped (declared-skip)",
    ]);
}

/// The sample with other text in its files, and with a further entry before the others.
fn changed_sample(changes: &[(&str, &str)], entry: Option<(&str, tar::EntryType)>) -> Vec<u8> {
    let original = decompressed(&sample());
    let mut changed = tar::Builder::new(Vec::new());
    let mut further = entry;
    for file in tar::Archive::new(original.as_slice()).entries().unwrap() {
        let (mut file, mut text) = (file.unwrap(), String::new());
        file.read_to_string(&mut text).unwrap();
        let text = changes.iter().fold(text, |text, (old, new)| text.replace(old, new));
        let mut header = file.header().clone();
        header.set_size(text.len() as u64);
        header.set_cksum();
        changed.append(&header, text.as_bytes()).unwrap();

        // The library refuses to write such a name by itself.
        if let Some((name, kind)) = further.take() {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            header.set_link_name("..").unwrap();
            header.set_size(0);
            header.set_cksum();
            changed.append(&header, std::io::empty()).unwrap();
        }
    }
    compressed(&changed.into_inner().unwrap())
}

#[test]
fn a_damaged_archive_or_one_with_a_path_that_leaves_its_folder_is_refused() {
    let project = sample().inside("inner").file("marker", "");
    let sound = std::fs::read(fixture("formats/archive-v1.tar.gz")).unwrap();
    let mut flipped = sound.clone();
    // That is in gzip's checksum, which comes after the last file.
    flipped[sound.len() - 6] ^= 1;
    let absolute = project.path("../escaped").display().to_string();
    let with_entry = |name, kind| changed_sample(&[], Some((name, kind)));

    for (bytes, message) in [
        (b"hello".to_vec(), "not made by `ztrial archive`"),
        (Vec::new(), "not made by `ztrial archive`"),
        (compressed(&[0; 2048]), "not made by `ztrial archive`"),
        (sound[..sound.len() / 2].to_vec(), "it is damaged"),
        (sound[..sound.len() - 1].to_vec(), "it is damaged"),
        (flipped, "it is damaged"),
        (
            changed_sample(&[("\"version\":1", "\"version\":2")], None),
            "format version 2 is not supported",
        ),
        (changed_sample(&[("deps/smoke", "deps/gone")], None), "it lacks target/debug/deps/gone"),
        (
            changed_sample(&[("target/debug/deps/smoke", "/bin/true")], None),
            "/bin/true leaves its folder",
        ),
        (changed_sample(&[("{\"target\":", "{\"..\":")], None), ".. leaves its folder"),
        (with_entry("target/../../escaped", tar::EntryType::Regular), "leaves its folder"),
        (with_entry("marker", tar::EntryType::Regular), "marker leaves its folder"),
        (with_entry(&absolute, tar::EntryType::Regular), "leaves its folder"),
        (with_entry("target", tar::EntryType::Symlink), "is not a plain file"),
        (with_entry("target", tar::EntryType::Link), "is not a plain file"),
    ] {
        std::fs::write(project.path("tests.tar.gz"), bytes).unwrap();
        without_rust(&project, &format!("{FROM_ARCHIVE} --extract-to . --extract-overwrite"))
            .exits(2)
            .says(message);
        assert!(!project.path("../escaped").exists());
    }
}
