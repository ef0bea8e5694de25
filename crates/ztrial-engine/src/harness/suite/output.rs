//! Splits a suite's output among its tests, by the marks in it.

use std::collections::{HashMap, VecDeque};

use ztrial_schema::suite::OutputMark;

use crate::harness::capture::Capture;

const MARK_START: u8 = OutputMark::PREFIX.as_bytes()[0];
/// Text that starts like a mark and runs on for longer than this is output.
const MAX_MARK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct SplitOutput {
    /// What may be the start of a mark.
    held: Vec<u8>,
    /// Tests that run side by side each get all that is printed meanwhile.
    open: HashMap<String, Capture>,
    ended: HashMap<String, VecDeque<String>>,
    outside: Capture,
}

impl SplitOutput {
    pub(super) fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.held.is_empty() {
                let (text, rest) =
                    bytes.split_at(memchr::memchr(MARK_START, bytes).unwrap_or(bytes.len()));
                self.deliver(text);
                let (start_of_mark, rest) = rest.split_at(rest.len().min(1));
                self.held.extend_from_slice(start_of_mark);
                bytes = rest;
            } else {
                bytes = self.continue_mark(bytes);
            }
        }
    }

    /// Adds to the held text, up to the end of its line or the start of another mark. Returns the
    /// bytes that are left.
    fn continue_mark<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let stop = memchr::memchr2(MARK_START, b'\n', bytes);
        let length = stop.map_or(bytes.len(), |at| at + usize::from(bytes[at] == b'\n'));
        let (more, rest) = bytes.split_at(length);
        self.held.extend_from_slice(more);
        if stop.is_some() || self.held.len() > MAX_MARK_BYTES {
            self.release();
        }
        rest
    }

    fn release(&mut self) {
        let held = std::mem::take(&mut self.held);
        match str::from_utf8(&held).ok().and_then(OutputMark::parse) {
            Some(OutputMark::Begin(name)) => {
                self.open.insert(name.into(), Capture::default());
            }
            Some(OutputMark::End(name)) => {
                let text = self.open.remove(name).unwrap_or_default().into_text();
                self.ended.entry(name.into()).or_default().push_back(text);
            }
            _ => self.deliver(&held),
        }
    }

    fn deliver(&mut self, bytes: &[u8]) {
        if self.open.is_empty() {
            self.outside.push(bytes);
        }
        self.open.values_mut().for_each(|capture| capture.push(bytes));
    }

    /// The output of the test's oldest attempt that has ended.
    pub(super) fn take_ended(&mut self, name: &str) -> Option<String> {
        let attempts = self.ended.get_mut(name)?;
        let text = attempts.pop_front();
        if attempts.is_empty() {
            self.ended.remove(name);
        }
        text
    }

    /// The output of an attempt that the end of the process cut short.
    pub(super) fn take_open(&mut self, name: &str) -> String {
        self.release();
        let ended = self.take_ended(name);
        ended.unwrap_or_else(|| self.open.remove(name).unwrap_or_default().into_text())
    }

    /// What was printed while no test ran.
    pub(super) fn take_outside(&mut self) -> String {
        self.release();
        std::mem::take(&mut self.outside).into_text()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_split_does_not_depend_on_how_the_stream_was_cut() {
        let stream = "hi\x1e\x1eztrial+a\n1\x1ex\x1eztrial+b\n2\n\x1eztrial-a\n3\x1e\n4\x1ez";
        for size in 1..stream.len() {
            let mut output = SplitOutput::default();
            stream.as_bytes().chunks(size).for_each(|chunk| output.push(chunk));
            assert_eq!(output.take_ended("a").unwrap(), "1\x1ex2\n");
            assert_eq!(output.take_ended("b"), None);
            assert_eq!(output.take_open("b"), "2\n3\x1e\n4\x1ez");
            assert_eq!(output.take_outside(), "hi\x1e");
        }
    }
}
