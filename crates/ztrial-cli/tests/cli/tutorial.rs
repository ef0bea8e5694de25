//! Follows `docs/tutorial.md` from its first block to its last, as a reader would.

use std::fs;
use std::path::PathBuf;

use crate::pages::all_blocks;
use crate::project::{Project, Run, fixture};
use crate::release::Release;

const RELEASE_URL: &str = "https://github.com/OWNER/ztrial/releases/latest/download";
const JUNIT: &str = "till/reports/ztrial.junit-suites.xml";

#[test]
fn each_step_prints_what_the_tutorial_shows() {
    let mut reader = Reader::new();
    let mut unchecked: Option<Run> = None;
    let mut outputs_checked = 0;
    for block in all_blocks(&fixture("../docs/tutorial.md")) {
        if block.language == "text" {
            assert_shows(unchecked.take().unwrap(), &block.text);
            outputs_checked += 1;
            if block.text.contains("Wrote") {
                let junit = reader.home.read(JUNIT);
                assert!(
                    junit.contains("exited with code 0 before the test had finished"),
                    "{junit}"
                );
            }
            continue;
        }
        if let Some(run) = unchecked.take() {
            run.exits(0);
        }
        match block.language.as_str() {
            "sh" => unchecked = Some(reader.type_in(&block.text)),
            "diff" => reader.edit(&block.text),
            _ => reader.save(&block.text),
        }
    }
    assert!(unchecked.is_none() && outputs_checked >= 6, "{outputs_checked} were checked");

    let junit = reader.home.read(JUNIT);
    assert!(!junit.contains("<failure"), "the profile did not replace it: {junit}");
    assert_eq!(junit.matches("<testcase ").count(), 5);
    let workflow = reader.home.read("till/.github/workflows/tests.yml");
    assert!(workflow.contains(&format!("- run: {}", reader.last_commands)), "{workflow}");
}

struct Reader {
    home: Project,
    release: Release,
    directory: PathBuf,
    open_file: PathBuf,
    last_commands: String,
}

impl Reader {
    fn new() -> Self {
        let home = Project::empty();
        Self {
            directory: home.path(""),
            home,
            release: Release::new(),
            open_file: PathBuf::new(),
            last_commands: String::new(),
        }
    }

    /// Only the installed `ztrial` is on the path, and the shell stays where the commands leave it.
    fn type_in(&mut self, commands: &str) -> Run {
        let prefix = self.home.path("cargo-home");
        let path = format!("{}/bin:{}", prefix.display(), std::env::var("PATH").unwrap());
        let mut shell = self.home.command("sh");
        shell.current_dir(&self.directory).env("PATH", path);
        if commands.contains("install.sh") {
            shell.env("CARGO_HOME", &prefix);
        }
        let script = commands.replace(RELEASE_URL, &self.release.url());
        let run = Run::of(shell.args(["-ec", &script]));
        assert!(prefix.join("bin/ztrial").exists(), "ztrial is not installed: {}", run.stderr);
        self.directory.extend(commands.lines().filter_map(|line| line.strip_prefix("cd ")));
        self.last_commands = commands.to_owned();
        run
    }

    /// A file's first line is a comment with its path.
    fn save(&mut self, text: &str) {
        let (_comment_mark, path) = text.lines().next().unwrap().split_once(' ').unwrap();
        self.open_file = self.directory.join(path);
        fs::create_dir_all(self.open_file.parent().unwrap()).unwrap();
        fs::write(&self.open_file, text).unwrap();
    }

    /// Changes the file that was saved last.
    fn edit(&self, diff: &str) {
        let side = |sign: char| -> String {
            diff.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect()
        };
        let text = fs::read_to_string(&self.open_file).unwrap();
        assert!(text.contains(&side('-')), "{diff}");
        fs::write(&self.open_file, text.replace(&side('-'), &side('+'))).unwrap();
    }
}

/// The lines that are shown must all have been printed, and in that order.
fn assert_shows(run: Run, shown: &str) {
    let run = run.exits(if shown.contains("failed\n") { 1 } else { 0 });
    let mut printed = run.stderr.lines().map(without_what_varies);
    for line in shown.lines().map(without_what_varies) {
        assert!(printed.any(|found| found == line), "{line:?} is not in:\n{}", run.stderr);
    }
}

/// Leaves out times, and the number of cores.
fn without_what_varies(line: &str) -> String {
    let varying = regex_lite::Regex::new(r"[\d.]+m?s\b|\d+ at a time").unwrap();
    varying.replace_all(line, "").into_owned()
}
