//! A private Cargo project, and what running `ztrial` in it gave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use ztrial_schema::{Document, TestResult};

pub(crate) const ZTRIAL: &str = env!("CARGO_BIN_EXE_ztrial");

pub(crate) fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(path)
}

pub(crate) struct Project {
    root: PathBuf,
    _guard: TempDir,
}

impl Project {
    pub(crate) fn empty() -> Self {
        let guard = TempDir::new().unwrap();
        Self { root: guard.path().canonicalize().unwrap(), _guard: guard }
    }

    /// A package named `app` whose library is `source`.
    pub(crate) fn new(source: &str) -> Self {
        Self::empty().manifest("").file("src/lib.rs", source)
    }

    /// A copy of `directory`.
    pub(crate) fn copy_of(directory: &Path) -> Self {
        let project = Self::empty();
        copy(directory, &project.root);
        project
    }

    /// Writes the manifest, with `more` after its package's own keys.
    pub(crate) fn manifest(self, more: &str) -> Self {
        let edition = if more.contains("edition") { "" } else { "edition = '2024'" };
        self.file(
            "Cargo.toml",
            format!("[package]\nname = 'app'\nversion = '1.0.0'\n{edition}\n{more}"),
        )
    }

    pub(crate) fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub(crate) fn script(self, path: &str, text: &str) -> Self {
        let project = self.file(path, text);
        fs::set_permissions(project.path(path), PermissionsExt::from_mode(0o755)).unwrap();
        project
    }

    /// Adds a member to the workspace. `more` follows its package's own keys.
    pub(crate) fn member(self, name: &str, more: &str, source: &str) -> Self {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{more}");
        self.file("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['crates/*']")
            .file(&format!("crates/{name}/Cargo.toml"), manifest)
            .file(&format!("crates/{name}/src/lib.rs"), source)
    }

    pub(crate) fn inside(self, directory: &str) -> Self {
        Self { root: self.path(directory), ..self }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Waits for a test to write a line to `path`.
    pub(crate) fn await_line(&self, path: &str) -> String {
        let line = || fs::read_to_string(self.path(path)).ok().filter(|text| text.ends_with('\n'));
        eventually(&format!("{path} is written"), || line().is_some());
        line().unwrap().trim().to_owned()
    }

    /// `program`, started here, with nothing from outside that changes how tests run.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        let prefixes = [
            "ZTRIAL_",
            "RUST_",
            "CARGO_TERM_",
            "CARGO_TARGET_",
            "CLICOLOR",
            "NEXTEST",
            "INSTA_",
            "GITHUB_",
            "GITLAB_",
        ];
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if prefixes.iter().any(|prefix| text.starts_with(prefix))
                || text == "CI"
                || text == "NO_COLOR"
            {
                command.env_remove(name);
            }
        }
        command
    }

    /// `ztrial` with the words of `line`.
    pub(crate) fn ztrial(&self, line: &str) -> Command {
        let mut command = self.command(ZTRIAL);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        Run::of(&mut self.ztrial(line))
    }

    #[track_caller]
    pub(crate) fn shell(&self, line: &str) {
        Run::of(self.command("sh").args(["-ec", line])).exits(0);
    }

    /// Starts `ztrial` with the words of `line`. Its stderr goes to the file `.log`.
    pub(crate) fn start(&self, line: &str) -> Child {
        let log = fs::File::create(self.path(".log")).unwrap();
        self.ztrial(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap()
    }

    /// Waits until `text` is in the file `.log` so many times.
    #[track_caller]
    pub(crate) fn await_log(&self, text: &str, times: usize) {
        let has_it = || self.read(".log").matches(text).count() >= times;
        eventually(&format!("{text:?} is logged {times} times"), has_it);
    }

    /// Runs with the full results document on stdout.
    pub(crate) fn json(&self, line: &str) -> Run {
        self.run(&format!("run --reporter json --include-errors {line}"))
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true if entry.file_name() == "target" => {}
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| {
            let program = command.get_program();
            panic!("cannot run {program:?} ({error}); `cargo xtask verify --setup` installs it")
        });
        output.into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, text: &str) -> Self {
        assert!(!self.stderr.contains(text), "{text:?} is in:\n{}", self.stderr);
        self
    }

    /// The arguments of the first command that it gave under this heading.
    #[track_caller]
    pub(crate) fn command_under(&self, heading: &str) -> String {
        let start = format!("{heading} ztrial run ");
        let found = self.stderr.lines().find_map(|line| line.trim_start().strip_prefix(&start));
        found.unwrap_or_else(|| panic!("no {heading} in:\n{}", self.stderr)).to_owned()
    }

    #[track_caller]
    pub(crate) fn rows(&self) -> Vec<TestResult> {
        let document = Document::from_json(self.stdout.as_bytes());
        document.unwrap_or_else(|error| panic!("{error}\n{}", self.stderr)).results().to_vec()
    }

    #[track_caller]
    pub(crate) fn row(&self, name: &str) -> TestResult {
        let found = self.rows().into_iter().find(|row| row.name() == name);
        found.unwrap_or_else(|| panic!("no row {name:?} in:\n{}", self.stdout))
    }

    /// Checks every row, in order, as `NAME: STATUS` or `NAME: STATUS (REASON)`.
    #[track_caller]
    pub(crate) fn has(self, expected: &[&str]) -> Self {
        let line = |row: &TestResult| {
            let reason = row.reason().map_or(String::new(), |reason| format!(" ({reason})"));
            format!("{}: {}{reason}", row.name(), row.status())
        };
        assert_eq!(self.rows().iter().map(line).collect::<Vec<_>>(), expected, "\n{}", self.stderr);
        self
    }

    /// The sorted names and verdicts that `cargo test` would print for these rows.
    pub(crate) fn verdicts(&self) -> Vec<(String, &'static str)> {
        let verdict = |row: &TestResult| (row.name().to_owned(), row.status().as_str());
        let mut verdicts: Vec<_> = self.rows().iter().map(verdict).collect();
        verdicts.sort();
        verdicts
    }

    /// The sorted names and verdicts in the output of `cargo test`.
    pub(crate) fn cargo_verdicts(&self) -> Vec<(String, &'static str)> {
        let verdict = |line: &str| {
            let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
            let modes = [" - should panic", " - compile fail", " - compile"];
            let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
            let words = [("ok", "passed"), ("FAILED", "failed"), ("ignored", "skipped")];
            let (_, status) = words.into_iter().find(|(printed, _)| word.starts_with(printed))?;
            Some((name.trim().to_owned(), status))
        };
        let mut verdicts: Vec<_> = self.stdout.lines().filter_map(verdict).collect();
        verdicts.sort();
        verdicts
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits for a process to be dead, whether or not its status has been collected.
#[track_caller]
pub(crate) fn assert_ends(pid: &str) {
    eventually(&format!("process {pid} ends"), || {
        let state = Run::of(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
        state.trim().is_empty() || state.trim().starts_with('Z')
    });
}

/// Sends SIGINT, and waits for the end.
pub(crate) fn interrupt(child: Child) -> Run {
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait_with_output().unwrap().into()
}

/// Rust source for tests that must meet: `wait_for("a")` returns once some test has called `mark("a")`.
pub(crate) const MARKS: &str = r#"
    #[allow(dead_code)]
    fn mark(name: &str) { std::fs::write(format!(".{name}"), "\n").unwrap() }
    #[allow(dead_code)]
    fn wait_for(name: &str) {
        while !std::path::Path::new(&format!(".{name}")).exists() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
"#;
