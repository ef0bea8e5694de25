//! After each of many random edits to a workspace, `--cache` gives the verdicts of `--no-cache`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use ztrial_schema::Status;

use crate::project::{Project, Run};

/// Each passes if the expression is true. A data file holds one digit, and `good` takes most.
const CHECKS: [(&str, &str); 14] = [
    ("code", "base::NUMBER % 3 != 0"),
    ("file", r#"good("../data/a")"#),
    ("link", r#"good("../data/link")"#),
    ("linked_directory", r#"good("../data/current/x")"#),
    ("missing", r#"!std::path::Path::new("../data/one/y").exists()"#),
    ("listing", r#"std::fs::read_dir("../data/two").unwrap().count() != 1"#),
    (
        "every_file",
        r#"std::fs::read_dir("../data/one").unwrap().all(|it| good(it.unwrap().path()))"#,
    ),
    ("mode", r#"std::fs::metadata("../data/b").is_ok_and(|it| !it.permissions().readonly())"#),
    ("length", r#"std::fs::metadata("../data/c").is_ok_and(|it| it.len() == 1)"#),
    ("variable", r#"std::env::var("FLAVOUR").as_deref() != Ok("0")"#),
    ("child", r#"succeeds("../data/script")"#),
    ("static_first", "*base::REMEMBERED"),
    ("static_second", "*base::REMEMBERED"),
    ("own_file", r#"base::good_copy("../data/b")"#),
];

const BASE: &str = r#"
use std::{fs, io::Write, path::Path, sync::LazyLock};
pub const NUMBER: u8 = include!("number.rs");
pub static REMEMBERED: LazyLock<bool> = LazyLock::new(|| good("../data/c"));
pub fn good(path: impl AsRef<Path>) -> bool { fs::read(path).is_ok_and(|text| text[0] % 3 != 0) }
pub fn succeeds(program: &str) -> bool {
    std::process::Command::new(program).status().is_ok_and(|status| status.success())
}
pub fn good_copy(path: &str) -> bool {
    let copy = format!("../target/copy-{}", std::process::id());
    let is_good = fs::copy(path, &copy).is_ok() && good(&copy);
    let _ = fs::remove_file(copy);
    is_good
}
/// Leaves time for an edit before and after it reads.
pub fn good_slowly(path: &str) -> bool {
    let pause = |sign: &str| {
        let signs = fs::File::options().append(true).create(true).open("../signs");
        signs.unwrap().write_all(sign.as_bytes()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(25));
    };
    pause("<");
    let is_good = good(path);
    pause(">");
    is_good
}
"#;

const DATA: [&str; 8] = ["a", "b", "c", "slow", "one/x", "one/y", "two/x", "two/y"];

#[test]
fn fifty_random_edits() {
    edit_and_compare(50, 15);
}

#[test]
#[ignore = "slow"]
fn a_thousand_random_edits() {
    for seed in 0..5 {
        edit_and_compare(200, seed);
    }
}

fn edit_and_compare(edits: usize, seed: u64) {
    let mut workspace = Workspace::generate(Rng::with_seed(seed));
    let mut done = Vec::new();
    let (mut passes, mut reused, mut turned_red) = (0, 0, 0);
    let mut before = Run::of(&mut workspace.ztrial("--cache")).exits(0).verdicts();
    for _ in 0..edits {
        done.push(workspace.edit());
        let cached = Run::of(&mut workspace.ztrial("--cache"));
        let fresh = Run::of(&mut workspace.ztrial("--no-cache"));
        let verdicts = fresh.verdicts();
        assert_eq!(
            (cached.verdicts(), cached.code),
            (verdicts.clone(), fresh.code),
            "seed {seed}: {done:#?}"
        );

        passes += cached.rows().iter().filter(|row| row.status() == Status::Passed).count();
        reused += cached.rows().iter().filter(|row| row.is_cached()).count();
        let is_newly_red = |row: &(String, &str)| row.1 == "failed" && !before.contains(row);
        turned_red += usize::from(verdicts.iter().any(is_newly_red));
        before = verdicts;
    }
    // Otherwise the comparison would hold of a cache that does nothing, or of edits that do nothing.
    assert!(reused * 3 > passes && turned_red * 10 > edits, "{reused} of {passes}; {turned_red}");
}

struct Workspace {
    project: Project,
    random: Rng,
    flavour: Option<char>,
    jobs: usize,
}

impl Workspace {
    fn generate(mut random: Rng) -> Self {
        let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let app = package("app")
            + "[dependencies]\nbase.path = '../base'\n[[test]]\nname = 'plain'\nharness = false";
        // Each check is a unit test, an integration test or a doctest.
        let mut sources = [String::new(), String::new()];
        for (name, check) in CHECKS {
            let assertion = format!("#[allow(unused)] use base::*; assert!({check});");
            match if name.starts_with("static") { 0 } else { random.usize(..3) } {
                2 => {
                    sources[0] +=
                        &format!("/// ```\n/// {assertion}\n/// ```\npub fn {name}() {{}}\n")
                }
                place => sources[place] += &format!("#[test] fn {name}() {{ {assertion} }}\n"),
            }
        }
        sources[0] +=
            "/// ```\n/// assert_ne!(include!(\"shown.rs\") % 3, 0);\n/// ```\npub fn shows() {}\n";
        sources[1] += r#"#[test] fn tool() { assert!(base::succeeds(env!("CARGO_BIN_EXE_app"))) }"#;
        let mut project = Project::empty()
            .file("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app', 'base']")
            .file("base/Cargo.toml", package("base") + "[lib]\ntest = false\ndoctest = false")
            .file("base/src/lib.rs", BASE)
            .file("app/Cargo.toml", app)
            .file("app/src/lib.rs", &sources[0])
            .file("app/src/main.rs", r#"fn main() { assert_ne!(include!("tool.rs") % 3, 0) }"#)
            .file("app/tests/outside.rs", &sources[1])
            .file(
                "app/tests/plain.rs",
                r#"fn main() { assert!(base::good_slowly("../data/slow")) }"#,
            )
            .script("data/script", "#!/bin/sh\ncd ../data && ! grep -q '[0369]' two/x");
        for file in ["a", "b", "c", "slow", "one/x", "two/x", "two/y"] {
            project = project.file(&format!("data/{file}"), "1");
        }
        project.shell("echo 1 | tee base/src/number.rs app/src/shown.rs app/src/tool.rs");
        project.shell("ln -s a data/link; ln -s one data/current");
        Self { project, random, flavour: None, jobs: 2 }
    }

    fn ztrial(&self, flag: &str) -> Command {
        let mut command = self.project.ztrial(&format!("{flag} --reporter json -j{}", self.jobs));
        command.envs(self.flavour.map(|digit| ("FLAVOUR", digit.to_string())));
        command
    }

    /// Makes one edit, and describes it.
    fn edit(&mut self) -> String {
        let digit = self.random.digit(10);
        let file = format!("data/{}", self.choose(&DATA));
        let line = match self.random.usize(..20) {
            0 | 1 => format!(
                "echo {digit} > {}",
                self.choose(&["base/src/number.rs", "app/src/tool.rs"])
            ),
            2 => format!("echo {digit} > app/src/shown.rs"),
            3 => "echo '// A comment.' >> base/src/lib.rs".to_owned(),
            4..=6 => {
                format!("rm -f {file}; printf {digit}{} > {file}", self.choose(&["", "", "0"]))
            }
            7..=9 => format!(
                "[ -e {file} ] || exit 0; cp -p {file} was; chmod u+w {file}
                printf {digit} | dd of={file} conv=notrunc; chmod --reference was {file}
                touch -r was {file}; rm was"
            ),
            10 => format!("rm -f {file}"),
            11 => format!(
                "ln -sfn {} data/link",
                self.choose(&["a", "b", "one/y", "current/x", "link"])
            ),
            12 => format!("ln -sfn {} data/current", self.choose(&["one", "two", "none"])),
            13 => format!("chmod {} data/b || true", self.choose(&["444", "644"])),
            14 => format!("chmod {} data/script", self.choose(&["644", "755"])),
            15 => "mv data/one data/was; mv data/two data/one; mv data/was data/two".to_owned(),
            16 => {
                self.flavour = self.choose(&[None, Some('0'), Some('1')]);
                self.jobs = self.random.usize(1..4);
                return format!("FLAVOUR={:?} -j{}", self.flavour, self.jobs);
            }
            _ => return self.edit_during_a_run(),
        };
        self.project.shell(&line);
        line
    }

    /// The test reads a good value, which is not there when it starts or when it ends.
    fn edit_during_a_run(&mut self) -> String {
        let (first, sign, second) = self.choose(&[('0', '<', '1'), ('1', '>', '0')]);
        let last = self.choose(&['0', '0', '1']);
        // With a number that is new, the test cannot be reused.
        let filler = self.random.u64(..);
        let put = |digit: char| self.project.write("data/slow", &format!("{digit}{filler}"));
        put(first);
        self.project.write("signs", "");
        let mut command = self.ztrial("--cache");
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !self.project.read("signs").contains(sign) && run.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        // A reader must never find it empty.
        self.project.write("next", &format!("{second}{filler}"));
        fs::rename(self.project.path("next"), self.project.path("data/slow")).unwrap();
        run.wait().unwrap();
        put(last);
        format!("data/slow is {first}, {second} from {sign} on, and {last} after the run")
    }

    fn choose<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }
}
