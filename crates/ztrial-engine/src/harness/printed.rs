//! Reads a run as libtest and its imitators print it, for the cases in which there is no log.
//!
//! Tests and their children write to the same stream. So a line alone proves nothing, and a pass
//! also needs a closing line that is the process's own: see [`Printed::finished_well`]. The harness
//! writes each line in several pieces, and other output can come between any two.

use std::collections::{HashMap, HashSet};

use super::capture::Capture;
use super::lines::Lines;
use super::transcript::announced_count;
use crate::model::without_escapes;

const CLOSING_START: &str = "test result: ";
/// Bounds the search of one line for a test's marker.
const MOST_CANDIDATES: usize = 16;
const MOST_LIST_BYTES: usize = 256 << 20;

/// What the harness printed after a test's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Passed,
    Failed,
    Ignored(Option<String>),
}

/// A line `test result: ...`, with the lists of names that came before it.
#[derive(Debug, Default)]
pub(super) struct Closing {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) ignored: usize,
    pub(super) failures: Vec<String>,
    /// libtest prints this list under `--show-output`.
    pub(super) successes: Option<Vec<String>>,
}

#[derive(Clone, Copy)]
enum List {
    Failures,
    Successes,
}

#[derive(Default)]
pub(super) struct Printed {
    lines: Lines,
    /// The words of the tests that are looked for, by their squeezed names.
    words: HashMap<String, Option<Word>>,
    words_read: usize,
    /// The tests whose marker has come, and whose word has not.
    awaiting_word: HashSet<String>,
    /// The `N` of the first `running N tests`, which no test can have printed.
    announced: Option<usize>,
    /// How many runs of that many tests have begun and ended. A child may print its own.
    runs_begun: usize,
    runs_ended: usize,
    markers_read: usize,
    /// `test result: ` has come, and the counts have not.
    awaits_counts: bool,
    open_list: Option<List>,
    list_bytes: usize,
    next_closing: Closing,
    closing: Option<Closing>,
    /// The text under `---- NAME stdout ----`.
    sections: HashMap<String, Capture>,
    open_section: Option<String>,
}

impl Closing {
    pub(super) fn total(&self) -> usize {
        self.passed + self.failed + self.ignored
    }
}

impl Printed {
    pub(super) fn looking_for<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self { words: names.map(|name| (squeezed(name), None)).collect(), ..Self::default() }
    }

    /// For a test whose word is known beforehand.
    pub(super) fn expect_ignored(&mut self, name: &str) {
        self.set_word(&squeezed(name), Word::Ignored(None));
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        for line in self.lines.push(bytes) {
            self.read_line(&line);
        }
    }

    pub(super) fn word(&self, name: &str) -> Option<&Word> {
        self.words.get(&squeezed(name))?.as_ref()
    }

    /// How many tests have a word.
    pub(super) fn words_read(&self) -> usize {
        self.words_read
    }

    pub(super) fn count_ignored(&self) -> usize {
        self.words.values().filter(|word| matches!(word, Some(Word::Ignored(_)))).count()
    }

    pub(super) fn announced(&self) -> Option<usize> {
        self.announced
    }

    /// The last closing line that counts as many tests as were announced.
    pub(super) fn closing(&self) -> Option<&Closing> {
        self.closing.as_ref()
    }

    /// Whether a child began a run just like the process's own, whose lines are then in doubt.
    pub(super) fn has_twin(&self) -> bool {
        self.runs_begun > 1
    }

    /// Whether there is a closing line, and it cannot be that of a twin.
    pub(super) fn finished_well(&self) -> bool {
        self.closing.is_some() && self.runs_ended >= self.runs_begun
    }

    /// The same for one test on one thread, whose marker comes before it runs. A twin prints that
    /// marker too. A child with arguments of its own, which may well die, usually does not.
    pub(super) fn finished_its_one_test(&self) -> bool {
        self.closing.is_some() && self.runs_ended >= self.runs_begun.min(self.markers_read)
    }

    /// What the harness printed of the test in its closing text.
    pub(super) fn take_section(&mut self, name: &str) -> Option<String> {
        let key = squeezed(name);
        let section = self.sections.remove(&key).or_else(|| self.sections.remove(bare(&key)))?;
        let mut text = section.into_text();
        // The last section under each heading runs on into that heading's list of names.
        if self.open_section.as_deref().is_some_and(|last| last == key || last == bare(&key)) {
            let lists = ["\nfailures:\n    ", "\nsuccesses:\n    "];
            text.truncate(
                lists.iter().filter_map(|list| text.rfind(list)).max().unwrap_or(text.len()),
            );
        } else if text.ends_with("\nfailures:\n\n") {
            text.truncate(text.rfind("\nsuccesses:\n    ").unwrap_or(text.len()));
        }
        Some(text.trim_end_matches('\n').to_owned() + "\n")
    }

    fn read_line(&mut self, whole_line: &str) {
        // Behind a runner that gives it a terminal, the harness prints in colour.
        let line = &*without_escapes(whole_line.trim_end_matches(['\n', '\r']));
        if let Some(name) = self.section_heading(line) {
            self.sections.insert(name.clone(), Capture::default());
            self.open_section = Some(name);
            return;
        }
        match &self.open_section {
            Some(name) => {
                if let Some(section) = self.sections.get_mut(name) {
                    section.push(whole_line.as_bytes());
                }
            }
            None if self.announced.is_some() => self.read_word(line),
            None => {}
        }
        self.read_structure(line);
    }

    /// A section only follows the word of its own test, and the heading of a list.
    fn section_heading(&self, line: &str) -> Option<String> {
        let name = line.strip_prefix("---- ")?.strip_suffix(" ----")?;
        let key = squeezed(name.strip_suffix(" stdout").unwrap_or(name));
        let may_follow = self.open_list.is_some() || self.open_section.is_some();
        let has_word = match self.words.get(&key) {
            Some(word) => word.is_some(),
            // libtest-mimic leaves the kind out here.
            None => self.words.keys().any(|known| bare(known) == key),
        };
        (may_follow && has_word && !self.sections.contains_key(&key)).then_some(key)
    }

    fn read_word(&mut self, line: &str) {
        if let Some((name, rest)) = self.marker_in(line) {
            self.markers_read += 1;
            match ignored_in(rest).or_else(|| verdict_in(rest)) {
                Some(word) => self.set_word(&name, word),
                None => drop(self.awaiting_word.insert(name)),
            }
        } else if !self.awaiting_word.is_empty()
            && let Some(word) = verdict_in(line)
        {
            // Output came between a marker and its word. It may have held a child's markers too.
            for name in std::mem::take(&mut self.awaiting_word) {
                self.set_word(&name, word.clone());
            }
        }
    }

    fn set_word(&mut self, name: &str, word: Word) {
        let Some(known) = self.words.get_mut(name) else { return };
        self.words_read += usize::from(known.is_none());
        // A test often runs an ignored one in a child, whose word is not the harness's.
        if matches!(word, Word::Ignored(_)) || !matches!(known, Some(Word::Ignored(_))) {
            *known = Some(word);
        }
    }

    /// Finds `test NAME ... ` of a test that is looked for. Returns its key and what follows.
    fn marker_in<'a>(&self, line: &'a str) -> Option<(String, &'a str)> {
        for (start, opening) in line.match_indices("test ").take(MOST_CANDIDATES) {
            let after_opening = &line[start + opening.len()..];
            for (end, dots) in after_opening.match_indices(" ... ").take(MOST_CANDIDATES) {
                let name = &after_opening[..end];
                let key = squeezed(name.strip_suffix(" - should panic").unwrap_or(name));
                if self.words.contains_key(&key) {
                    return Some((key, &after_opening[end + dots.len()..]));
                }
            }
        }
        None
    }

    fn read_structure(&mut self, line: &str) {
        if let (Some(list), Some(name)) = (self.open_list, line.strip_prefix("    ")) {
            self.add_to_list(list, name);
        } else if line == "failures:" {
            self.next_closing.failures.clear();
            self.open_list = Some(List::Failures);
        } else if line == "successes:" {
            self.next_closing.successes = Some(Vec::new());
            self.open_list = Some(List::Successes);
        } else if let Some(count) = announced_count(line) {
            self.runs_begun += usize::from(*self.announced.get_or_insert(count) == count);
        } else if self.awaits_counts || line.starts_with(CLOSING_START) {
            self.open_list = None;
            self.awaits_counts = true;
            self.read_closing(line);
        }
    }

    fn add_to_list(&mut self, list: List, name: &str) {
        self.list_bytes += name.len() + size_of::<String>();
        if self.list_bytes <= MOST_LIST_BYTES {
            match list {
                List::Failures => self.next_closing.failures.push(squeezed(name)),
                List::Successes => {
                    self.next_closing.successes.get_or_insert_default().push(squeezed(name));
                }
            }
        }
    }

    /// Reads `1 passed; 0 failed; 0 ignored; ...`, if the line holds that.
    fn read_closing(&mut self, counts: &str) {
        let count_of = |word: &str| {
            let part = counts.split(';').find_map(|part| part.strip_suffix(word))?;
            part.rsplit(' ').next()?.parse::<u32>().ok().map(|count| count as usize)
        };
        let (Some(passed), Some(failed), Some(ignored)) =
            (count_of(" passed"), count_of(" failed"), count_of(" ignored"))
        else {
            return;
        };
        self.awaits_counts = false;
        let mut closing =
            Closing { passed, failed, ignored, ..std::mem::take(&mut self.next_closing) };
        if failed == 0 {
            // Only a test can have printed such a list.
            closing.failures.clear();
        }
        if self.announced.is_some_and(|announced| self.words_read < announced)
            && self.announced != Some(closing.total())
        {
            // The sections so far were a child's, and more words are to come.
            self.open_section = None;
            self.sections.clear();
        }
        // A ztrial suite also counts a hook that failed.
        let fits = |announced| closing.total() == announced || closing.failed > 0;
        if self.announced.is_none_or(fits) {
            self.runs_ended += 1;
            self.closing = Some(closing);
        }
    }
}

/// libtest-mimic pads names into columns.
pub(super) fn squeezed(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A name of libtest-mimic's without its `[kind] `.
pub(super) fn bare(name: &str) -> &str {
    name.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(name, |(_, bare)| bare)
}

/// libtest prints `ignored, REASON`, and libtest-mimic `ignored (REASON)`.
fn ignored_in(text: &str) -> Option<Word> {
    let rest = text.strip_prefix("ignored")?;
    let in_brackets = || rest.strip_prefix(" (")?.strip_suffix(')');
    let reason = rest.strip_prefix(", ").or_else(in_brackets);
    (rest.is_empty() || reason.is_some()).then(|| Word::Ignored(reason.map(Into::into)))
}

/// The word may have other output on both sides. The one in a closing line is not a test's.
fn verdict_in(text: &str) -> Option<Word> {
    let text = text.split(CLOSING_START).next()?;
    if text.contains("FAILED") {
        Some(Word::Failed)
    } else {
        text.contains("ok").then_some(Word::Passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOSING: &str = "\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured\n";

    fn read(text: &str) -> Printed {
        let mut printed = Printed::looking_for(["a", "[kind] b c"].into_iter());
        text.as_bytes().chunks(3).for_each(|chunk| printed.push(chunk));
        printed
    }

    #[test]
    fn words_are_found_among_the_tests_own_output() {
        let printed = read(&format!(
            "\nrunning 2 tests\ntest a - should panic ... noise\nmore noiseok\n\
             noisetest [kind]   b c   ... ok\n{CLOSING}"
        ));
        assert_eq!(printed.word("a"), Some(&Word::Passed));
        assert_eq!(printed.word("[kind] b c"), Some(&Word::Passed));
        assert!(printed.finished_well());
    }

    #[test]
    fn noise_or_colour_within_the_harnesss_lines_costs_nothing() {
        for text in [
            "running 2 tests\ntest a ... okINFO tick\n\ntest [kind] b c ... INFO\nINokFO\n\n\
             test result: INFO\nokINFO\n. 2 passed; 0 failed; 0 ignored; 0 measuredINFO\n",
            "running 2 tests\r\ntest a ... \x1b[32mok\x1b(B\x1b[m\r\ntest [kind] b c ... ok\r\n\
             test result: \x1b[32mok\x1b(B\x1b[m. 2 passed; 0 failed; 0 ignored; 0 measured\r\n",
        ] {
            let printed = read(text);
            assert!(printed.finished_well() && printed.words_read() == 2, "{text}");
        }
    }

    #[test]
    fn a_childs_closing_line_is_not_the_processs_own() {
        let of_another_size = "running 1 test\ntest result: ok. 1 passed; 0 failed; 0 ignored\n";
        assert!(!read(&format!("running 2 tests\n{of_another_size}")).finished_well());
        let twin = format!("running 2 tests\nrunning 2 tests\n{CLOSING}");
        assert!(!read(&twin).finished_well());
        assert!(read(&format!("{twin}{CLOSING}")).finished_well());
    }

    #[test]
    fn a_failure_keeps_text_that_looks_like_the_harnesss() {
        let quoted = "running 2 tests\ntest a ... ok\n\nfailures:\n    x\nthe message\n";
        let mut printed = read(&format!(
            "running 2 tests\ntest a ... FAILED\ntest [kind] b c ... ignored, later\n\n\
             failures:\n\n---- a stdout ----\n{quoted}\n\nfailures:\n    a\n\n\
             test result: FAILED. 0 passed; 1 failed; 1 ignored\n"
        ));
        assert_eq!(printed.word("a"), Some(&Word::Failed));
        assert_eq!(printed.word("[kind] b c"), Some(&Word::Ignored(Some("later".into()))));
        assert_eq!(printed.closing().unwrap().failures, ["a"]);
        assert_eq!(printed.take_section("a").unwrap(), quoted);
    }
}
