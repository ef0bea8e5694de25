//! `--cache`.

mod commands;
mod edits;
mod inputs;
mod limits;
mod store;
mod verdicts;
mod watch;

use std::fs;

use ztrial_schema::Status;

use crate::project::{Project, Run};

/// What the tests of [`Project::with_tests`] can use.
const PRELUDE: &str = r#"#![cfg(test)]
#![allow(unused)]
use std::{env, fs, io::*, net::*, os::unix::{self, fs::*, net::*}, path::Path, process::Command};
fn read(path: &str) -> String { fs::read_to_string(path).unwrap() }
fn sh(line: &str) { assert!(Command::new("sh").args(["-ec", line]).status().unwrap().success()) }
fn append(path: &str, text: &str) {
    let mut file = fs::File::options().append(true).create(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}
unsafe extern "C" { fn syscall(number: i64, ...) -> i64; }
"#;

impl Project {
    /// Each of `tests` is a name and a body.
    fn with_tests(tests: &[(&str, &str)]) -> Self {
        let test = |(name, body): &(&str, &str)| format!("#[test] fn {name}() {{ {body} }}\n");
        let source = PRELUDE.to_owned() + &tests.iter().map(test).collect::<String>();
        Self::new(&source).manifest("[lib]\ndoctest = false")
    }

    fn cached(&self, flags: &str) -> Run {
        self.json(&format!("--cache {flags}"))
    }

    /// Gives each test a process, so that it has only its own inputs.
    fn cached_apart(&self) -> Run {
        self.cached("--isolate test")
    }

    /// What `ztrial cache explain` prints, with the project's directory as `.`.
    fn explain(&self, line: &str) -> String {
        let root = self.path("").display().to_string();
        self.run(&format!("cache explain {line}")).exits(0).stdout.replace(&root, "./")
    }

    fn write(&self, path: &str, content: &str) {
        fs::write(self.path(path), content).unwrap();
    }
}

impl Run {
    /// Checks the names of all the rows that are neither cached nor skipped.
    #[track_caller]
    fn ran(self, expected: &[&str]) -> Self {
        let rows = self.rows();
        let fresh = rows.iter().filter(|row| !row.is_cached() && row.status() != Status::Skipped);
        assert_eq!(fresh.map(|row| row.name()).collect::<Vec<_>>(), expected, "\n{}", self.stderr);
        self
    }
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
