//! Reads the file that libtest writes under `--logfile`: the only source of a batch's verdicts.

use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Record {
    Passed,
    /// With libtest's explanation, as when a `should_panic` test did not.
    Failed(Option<String>),
    /// With the reason in the attribute.
    Ignored(Option<String>),
}

/// The log holds something other than the record that must come next.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Garbled;

pub(super) struct LibtestLog {
    file: NamedTempFile,
    bytes: Vec<u8>,
    /// Where the next record starts.
    offset: usize,
}

impl LibtestLog {
    pub(super) fn new(file: NamedTempFile) -> Self {
        Self { file, bytes: Vec::new(), offset: 0 }
    }

    pub(super) fn path(&self) -> &Path {
        self.file.path()
    }

    /// Takes in what was written since the last call.
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        self.file.read_to_end(&mut self.bytes).map(drop)
    }

    /// How many of the bytes read as records are still in the file. A child that a test starts
    /// with the binary's own arguments writes a log of its own over it.
    pub(super) fn intact_length(&self) -> u64 {
        let now = std::fs::read(self.path()).unwrap_or_default();
        self.bytes[..self.offset].iter().zip(now).take_while(|(then, now)| *then == now).count()
            as u64
    }

    /// How long the log was while the test without a record yet was running.
    pub(super) fn offset(&self) -> u64 {
        self.offset as u64
    }

    /// The record of `name`, which is the next test in order, if it is there yet.
    pub(super) fn next(&mut self, name: &str) -> Result<Option<Record>, Garbled> {
        let parsed = parse(&self.bytes[self.offset..], name)?;
        Ok(parsed.map(|(record, length)| {
            self.offset += length;
            record
        }))
    }
}

/// A record is `WORD NAME` or `WORD: TEXT NAME`, and its text may span lines.
fn parse(bytes: &[u8], name: &str) -> Result<Option<(Record, usize)>, Garbled> {
    let ending = format!(" {name}\n");
    let Some(length) = memchr::memmem::find(bytes, ending.as_bytes()) else {
        let has_text = bytes.starts_with(b"failed: ") || bytes.starts_with(b"ignored: ");
        return if has_text || !bytes.contains(&b'\n') { Ok(None) } else { Err(Garbled) };
    };
    let verdict = String::from_utf8_lossy(&bytes[..length]);
    let (word, text) = match verdict.split_once(": ") {
        Some((word, text)) => (word, Some(text.to_owned())),
        None => (&*verdict, None),
    };
    let record = match word {
        "ok" if text.is_none() => Record::Passed,
        "failed" => Record::Failed(text),
        "ignored" => Record::Ignored(text),
        _ => return Err(Garbled),
    };
    Ok(Some((record, length + ending.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_counts_only_when_it_is_whole_and_for_the_expected_test() {
        let record = |text: &str| parse(text.as_bytes(), "a").map(|found| found.map(|(r, _)| r));
        assert_eq!(record("ok a\nfailed b\n"), Ok(Some(Record::Passed)));
        assert_eq!(record("failed a\n"), Ok(Some(Record::Failed(None))));
        assert_eq!(
            record("ignored: x\nok b a\n"),
            Ok(Some(Record::Ignored(Some("x\nok b".into()))))
        );
        for partial in ["", "ok a", "failed: first line\n"] {
            assert_eq!(record(partial), Ok(None), "{partial:?}");
        }
        for foreign in ["ok b\n", "ok b\nok a\n", "\0\0ok a\n", "ok: x a\n"] {
            assert_eq!(record(foreign), Err(Garbled), "{foreign:?}");
        }
    }
}
