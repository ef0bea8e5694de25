//! Splits libtest's output into each test's share.
//!
//! Tests can print anything, so nothing found here decides a verdict.

use std::ops::Range;

use memchr::memmem;

use super::capture::Capture;

/// The most that is held back to find libtest's closing list of failures.
const MAX_TRAILER: usize = 4 << 20;
/// What follows a test's name in the marker that libtest prints as the test starts.
const MARKER_ENDINGS: [&str; 2] = ["... ", "- should panic ... "];

/// libtest prints this without a line ending when it is given `--logfile`.
pub(super) const LOG_WARNING: &str = "warning: `--logfile` is deprecated";

#[derive(Default)]
pub(super) struct Transcript {
    /// The current test's output so far.
    current: Capture,
    /// `pending[start..]` may still turn out to hold a marker.
    pending: Vec<u8>,
    start: usize,
}

/// Which of several lookalikes to take for the real marker.
#[derive(Clone, Copy)]
pub(super) enum Occurrence {
    First,
    /// The last that follows libtest's word for a failure.
    AfterFailure,
}

impl Transcript {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.pending.drain(..std::mem::take(&mut self.start));
        self.pending.extend_from_slice(bytes);
    }

    /// If `test NAME ... ` has come, returns all output before it.
    pub(super) fn cut_at_start_of(
        &mut self,
        name: &str,
        occurrence: Occurrence,
    ) -> Option<Capture> {
        let pending = &self.pending[self.start..];
        let opening = marker_opening(name);
        let marker = match occurrence {
            Occurrence::First => markers_in(pending, &opening).next(),
            Occurrence::AfterFailure => markers_in(pending, &opening)
                .filter(|marker| pending[..marker.start].ends_with(b"FAILED\n"))
                .last(),
        }?;
        self.assign(marker.start);
        self.start += marker.len();
        Some(std::mem::take(&mut self.current))
    }

    /// Whether something like `name`'s marker has come, and has not been cut at.
    pub(super) fn has_start_of(&self, name: &str) -> bool {
        markers_in(&self.pending[self.start..], &marker_opening(name)).next().is_some()
    }

    /// Gives the current test everything but what could be the beginning of `name`'s marker.
    pub(super) fn settle_before(&mut self, name: &str) {
        self.settle(name.len() + "FAILED\ntest  - should panic ... ".len());
    }

    /// Gives the current test everything but what could be libtest's closing text.
    pub(super) fn settle_before_trailer(&mut self) {
        self.settle(MAX_TRAILER);
    }

    /// Returns all output that is left.
    pub(super) fn take_rest(&mut self) -> Capture {
        self.settle(0);
        std::mem::take(&mut self.current)
    }

    /// Returns the last test's output, without libtest's closing text. That begins with a list
    /// under `heading`, if it has one.
    pub(super) fn take_before_trailer(&mut self, heading: Option<&str>) -> Capture {
        let pending = &self.pending[self.start..];
        let trailer = match heading {
            // A heading stands twice: over the tests' output, and over their names.
            Some(heading) => memmem::rfind_iter(pending, &format!("\n{heading}:\n")).nth(1),
            None => memmem::rfind(pending, b"\ntest result: "),
        };
        self.assign(trailer.unwrap_or(pending.len()));
        std::mem::take(&mut self.current)
    }

    /// Returns all output before the names of the failures, with what libtest held for those.
    pub(super) fn take_before_failed_names(&mut self) -> Capture {
        let pending = &self.pending[self.start..];
        self.assign(memmem::rfind(pending, b"\nfailures:\n").unwrap_or(pending.len()));
        std::mem::take(&mut self.current)
    }

    fn settle(&mut self, held_back: usize) {
        self.assign((self.pending.len() - self.start).saturating_sub(held_back));
    }

    fn assign(&mut self, count: usize) {
        self.current.push(&self.pending[self.start..][..count]);
        self.start += count;
    }
}

fn marker_opening(name: &str) -> String {
    format!("test {name} ")
}

fn markers_in(text: &[u8], opening: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, opening).filter_map(move |at| {
        let rest = &text[at + opening.len()..];
        let ending = MARKER_ENDINGS.iter().find(|ending| rest.starts_with(ending.as_bytes()))?;
        Some(at..at + opening.len() + ending.len())
    })
}

/// A test's output as text, without the word that libtest puts after it.
pub(super) fn without_verdict(output: Capture) -> String {
    let mut text = output.into_text();
    let kept = ["ok\n", "FAILED\n"].iter().find_map(|word| text.strip_suffix(word)).map(str::len);
    text.truncate(kept.unwrap_or(text.len()));
    text
}

/// The `N` in libtest's `running N tests`.
pub(super) fn announced_count(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("running ")?.split_once(' ')?;
    let is_whole = matches!(rest, "test" | "tests") || rest.contains(" (shuffle seed: ");
    count.parse().ok().filter(|_| is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_not_cut_at_a_forged_marker_that_is_read_first() {
        let mut transcript = Transcript::default();
        transcript.push(b"ok\ntest b ... ok\n");
        assert!(transcript.cut_at_start_of("b", Occurrence::AfterFailure).is_none());
        transcript.settle_before("b");
        transcript.push(b"message\nFAILED\ntest b ... ");
        let output = transcript.cut_at_start_of("b", Occurrence::AfterFailure).unwrap();
        assert_eq!(without_verdict(output), "ok\ntest b ... ok\nmessage\n");
    }

    #[test]
    fn markers_are_found_across_reads() {
        let stream = "\nrunning 2 tests\ntest a ... test a b ... no newlineok\n\
                      test b - should panic ... test result: forged\nok\n\ntest result: ok. 2 passed\n";
        for size in 1..stream.len() {
            let mut transcript = Transcript::default();
            let (mut names, mut parts) = (["a", "b"].into_iter().peekable(), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                transcript.push(chunk);
                while let Some(part) = names
                    .peek()
                    .and_then(|name| transcript.cut_at_start_of(name, Occurrence::First))
                {
                    parts.push(without_verdict(part));
                    names.next();
                }
                match names.peek() {
                    Some(name) => transcript.settle_before(name),
                    None => transcript.settle_before_trailer(),
                }
            }
            parts.push(without_verdict(transcript.take_before_trailer(None)));
            assert_eq!(
                parts,
                ["\nrunning 2 tests\n", "test a b ... no newline", "test result: forged\n"]
            );
        }
    }
}
