//! Reads each test's verdict from the output of `cargo test`, and from ztrial's results.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use ztrial_schema::{Document, Status};

/// A test, by its target's name and its own. The library is `lib`, and its doctests are `doc`.
pub(super) type TestKey = (String, String);

/// The verdicts of each name. Macros can give several doctests the same one.
#[derive(Default)]
pub(super) struct Verdicts(BTreeMap<TestKey, Vec<&'static str>>);

impl Verdicts {
    fn add(&mut self, target: &str, name: &str, status: Status) {
        // libtest-mimic pads names into columns.
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let verdicts = self.0.entry((target.to_owned(), name)).or_default();
        verdicts.push(status.as_str());
        verdicts.sort_unstable();
    }

    pub(super) fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub(super) fn count_failed(&self) -> usize {
        self.0.values().flatten().filter(|verdict| **verdict == Status::Failed.as_str()).count()
    }

    /// A line for each test on which Cargo, whose verdicts these are, and ztrial disagree.
    pub(super) fn differences(&self, ztrials: &Self) -> Vec<String> {
        let mut keys: Vec<&TestKey> = self.0.keys().chain(ztrials.0.keys()).collect();
        keys.sort();
        keys.dedup();
        keys.retain(|key| self.0.get(key) != ztrials.0.get(key));
        let describe = |key: &TestKey| {
            let (target, name) = key;
            format!("{target} {name}: Cargo {}, ztrial {}", self.words(key), ztrials.words(key))
        };
        keys.into_iter().map(describe).collect()
    }

    fn words(&self, key: &TestKey) -> String {
        self.0.get(key).map_or("has no such test".into(), |verdicts| verdicts.join(" and "))
    }

    pub(super) fn of_ztrial(document: &Document) -> Self {
        let mut verdicts = Self::default();
        for row in document.results() {
            let suite = row.suite().unwrap_or_default();
            let target = suite.split_once("::").map_or("lib", |(_package, target)| target);
            let without_kind = target.rsplit('/').next().unwrap_or(target);
            verdicts.add(without_kind, row.name(), row.status());
        }
        verdicts
    }

    /// `output` holds both streams of `cargo test --no-fail-fast`.
    pub(super) fn of_cargo(output: &str, package: &impl Package) -> Result<Self> {
        let mut verdicts = Self::default();
        for (heading, lines) in sections(output) {
            let target = match heading {
                Heading::Doctests => "doc".to_owned(),
                Heading::Source(path) => package.target_of(path)?,
            };
            for (name, status) in read_section(&target, &lines, package)? {
                verdicts.add(&target, &name, status);
            }
        }
        Ok(verdicts)
    }
}

/// What must be known of a package to read Cargo's output for it.
pub(super) trait Package {
    /// The name of the target with this source file.
    fn target_of(&self, source: &str) -> Result<String>;
    /// The names of an integration test's tests.
    fn tests_of(&self, target: &str) -> Result<Vec<String>>;
}

fn read_section(
    target: &str,
    lines: &[&str],
    package: &impl Package,
) -> Result<Vec<(String, Status)>> {
    let announces = |line: &&str| line.starts_with("running ") && line.contains(" test");
    if !lines.iter().any(announces) {
        // A harness of its own is one test, which Cargo judges by its exit status.
        let has_failed = lines.iter().any(|line| line.starts_with("error: test failed"));
        return Ok(vec![(
            target.to_owned(),
            if has_failed { Status::Failed } else { Status::Passed },
        )]);
    }
    let mut found = Vec::new();
    let mut is_in_failure_text = false;
    for line in lines {
        if *line == "failures:" || line.starts_with("test result: ") {
            is_in_failure_text = *line == "failures:";
        } else if !is_in_failure_text {
            found.extend(verdict(line).map(|(name, status)| (name.to_owned(), status)));
        }
    }
    // rustdoc may run several harnesses. In another target, all but the last are the tests' own.
    let mut totals = lines.iter().filter_map(|line| closing_total(line));
    let stated = if target == "doc" { Some(totals.sum()) } else { totals.next_back() };
    let Some(stated) = stated else { return Ok(found) };
    if found.len() != stated && target != "doc" {
        // Tests printed lines of their own, perhaps in the middle of the harness's.
        let listed = package.tests_of(target)?;
        let closing = lines.iter().rfind(|line| line.starts_with("test result: "));
        if closing.is_some_and(|line| line.contains(" 0 failed; 0 ignored;")) {
            found = listed.into_iter().map(|name| (name, Status::Passed)).collect();
        } else {
            found.retain(|(name, _)| listed.contains(name));
        }
    }
    let read = found.len();
    ensure!(stated == read, "Cargo counts {stated} tests in {target}, but {read} could be read");
    Ok(found)
}

enum Heading<'a> {
    Source(&'a str),
    Doctests,
}

/// The lines that each target printed.
fn sections(output: &str) -> Vec<(Heading<'_>, Vec<&str>)> {
    let mut sections = Vec::new();
    for line in output.lines() {
        let running = line.strip_prefix("     Running ").and_then(|rest| rest.split_once(" ("));
        if let Some((source, _executable)) = running {
            sections.push((Heading::Source(source.trim_start_matches("unittests ")), Vec::new()));
        } else if line.starts_with("   Doc-tests ") {
            sections.push((Heading::Doctests, Vec::new()));
        } else if let Some((_, lines)) = sections.last_mut() {
            lines.push(line);
        }
    }
    sections
}

/// Reads `test NAME ... WORD`, which may follow an unfinished line of a test's own.
fn verdict(line: &str) -> Option<(&str, Status)> {
    let (before, word) = line.rsplit_once(" ... ")?;
    let before = before.rsplit(" ... ").next()?;
    let name = before.split_once("test ")?.1.trim_end();
    let modes = [" - should panic", " - compile fail", " - compile"];
    let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
    // trybuild prints such a line for each of its files.
    if name.split(' ').next()?.ends_with(".rs") && !name.contains(" - ") {
        return None;
    }
    let words = [("ok", Status::Passed), ("FAILED", Status::Failed), ("ignored", Status::Skipped)];
    let (_, status) = words.into_iter().find(|(printed, _)| word.starts_with(printed))?;
    Some((name, status))
}

/// The number of tests in `test result: ok. 1 passed; 2 failed; 3 ignored; ...`.
fn closing_total(line: &str) -> Option<usize> {
    let counts = line.strip_prefix("test result: ")?.split_once(". ")?.1;
    let number = |part: &str| part.split_once(' ')?.0.parse::<usize>().ok();
    counts.split("; ").take(3).map(number).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "     Running unittests src/lib.rs (target/debug/deps/app-1)

running 2 tests
test tests/ui/a.rs ... test a - should panic ... ok
test of_a_child ... ok
test b ... FAILED

failures:

test quoted ... ok

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out
     Running tests/own.rs (target/debug/deps/own-1)
error: test failed, to rerun pass `--test own`
";

    struct App;

    impl Package for App {
        fn target_of(&self, source: &str) -> Result<String> {
            Ok(if source == "src/lib.rs" { "lib" } else { "own" }.into())
        }

        fn tests_of(&self, _: &str) -> Result<Vec<String>> {
            Ok(vec!["a".into(), "b".into()])
        }
    }

    #[test]
    fn a_changed_a_missing_and_an_added_verdict_are_differences() {
        let cargos = Verdicts::of_cargo(OUTPUT, &App).unwrap();
        let mut ztrials = Verdicts::default();
        ztrials.add("lib", "a", Status::Passed);
        ztrials.add("lib", "b", Status::Passed);
        ztrials.add("lib", "(process)", Status::Failed);
        assert_eq!(
            cargos.differences(&ztrials),
            [
                "lib (process): Cargo has no such test, ztrial failed",
                "lib b: Cargo failed, ztrial passed",
                "own own: Cargo failed, ztrial has no such test",
            ]
        );
    }

    #[test]
    fn a_line_that_cannot_be_read_is_an_error_unless_every_test_passed() {
        let garbled = OUTPUT.replace("of_a_child ... ok\ntest b ... FAILED", "b ... noise");
        assert!(Verdicts::of_cargo(&garbled, &App).is_err());

        let all_passed = garbled.replace("FAILED. 1 passed; 1 failed", "ok. 2 passed; 0 failed");
        let verdicts = Verdicts::of_cargo(&all_passed, &App).unwrap();
        assert_eq!(verdicts.words(&("lib".into(), "b".into())), "passed");
    }
}
