//! Splits a suite's output among its tests, by the marks in it.

use std::collections::{HashMap, VecDeque};

use ztrial_schema::suite::OutputMark;

use crate::engine::Capture;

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
        let prefix = OutputMark::PREFIX.as_bytes();
        while !bytes.is_empty() {
            let end = if self.held.is_empty() {
                let start = memchr::memchr(prefix[0], bytes).unwrap_or(bytes.len());
                self.deliver(&bytes[..start]);
                bytes = &bytes[start..];
                bytes.len().min(1)
            } else {
                match memchr::memchr2(prefix[0], b'\n', bytes) {
                    Some(at) => at + usize::from(bytes[at] == b'\n'),
                    None => bytes.len(),
                }
            };
            self.held.extend_from_slice(&bytes[..end]);
            bytes = &bytes[end..];
            let interrupted = bytes.first() == Some(&prefix[0]);
            if interrupted || self.held.ends_with(b"\n") || self.held.len() > MAX_MARK_BYTES {
                self.release();
            }
        }
    }

    fn release(&mut self) {
        let held = std::mem::take(&mut self.held);
        match str::from_utf8(&held).ok().and_then(OutputMark::parse) {
            Some(OutputMark::Begin(name)) => {
                drop(self.open.insert(name.into(), Capture::default()))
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
