//! Reads the records that libtest writes under `--logfile`: the only source of a batch's verdicts.

use memchr::memmem;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Record {
    Passed,
    /// With libtest's explanation, as when a `should_panic` test did not.
    Failed(Option<String>),
    /// On some platforms libtest ignores a test that is not marked so.
    Ignored,
}

/// The log holds something other than the record that must come next.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Garbled;

#[derive(Default)]
pub(super) struct Log {
    pub(super) bytes: Vec<u8>,
    /// Where the next record starts.
    offset: usize,
}

impl Log {
    /// How long the log was while the first test without a record was running.
    pub(super) fn offset(&self) -> u64 {
        self.offset as u64
    }

    /// The record of `name`, which is the next test in order, if it is there yet.
    pub(super) fn next(&mut self, name: &str) -> Result<Option<Record>, Garbled> {
        let Some((record, length)) = parse(&self.bytes[self.offset..], name)? else {
            return Ok(None);
        };
        self.offset += length;
        Ok(Some(record))
    }
}

/// Returns the record and its length.
fn parse(bytes: &[u8], name: &str) -> Result<Option<(Record, usize)>, Garbled> {
    if let Some(rest) = bytes.strip_prefix(b"failed: ") {
        return Ok(parse_explanation(rest, name).map(|(text, length)| {
            (Record::Failed(Some(text)), bytes.len() - rest.len() + length)
        }));
    }
    let Some(end) = memchr::memchr(b'\n', bytes) else { return Ok(None) };
    let record = match bytes[..end].strip_suffix(name.as_bytes()) {
        Some(b"ok ") => Record::Passed,
        Some(b"failed ") => Record::Failed(None),
        Some(b"ignored ") => Record::Ignored,
        _ => return Err(Garbled),
    };
    Ok(Some((record, end + 1)))
}

/// An explanation may span lines. libtest indents the later ones, and escapes a test's own text.
fn parse_explanation(bytes: &[u8], name: &str) -> Option<(String, usize)> {
    let ending = format!(" {name}\n");
    let mut candidates = memmem::find_iter(bytes, &ending);
    let at = candidates.find(|at| bytes.get(at + ending.len()) != Some(&b' '))?;
    Some((String::from_utf8_lossy(&bytes[..at]).into_owned(), at + ending.len()))
}

/// The reasons in the log of a process that ran no test but these ignored ones.
pub(super) fn parse_reasons(mut log: &str, names: &[&str]) -> Option<Vec<Option<String>>> {
    let mut reasons = Vec::new();
    for (position, name) in names.iter().enumerate() {
        let ending = format!(" {name}\n");
        let is_last = position + 1 == names.len();
        let fits = |&at: &usize| match &log[at + ending.len()..] {
            rest if is_last => rest.is_empty(),
            rest => rest.starts_with("ignored"),
        };
        let at = log.match_indices(&ending).map(|(at, _)| at).find(fits)?;
        let reason = log[..at].strip_prefix("ignored")?;
        reasons.push(reason.strip_prefix(": ").map(str::to_owned));
        log = &log[at + ending.len()..];
    }
    Some(reasons)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(text: &str, name: &str) -> Result<Option<Record>, Garbled> {
        Ok(parse(text.as_bytes(), name)?.map(|(record, _)| record))
    }

    #[test]
    fn a_record_counts_only_when_it_is_whole_and_for_the_expected_test() {
        assert_eq!(record("ok a\nfailed b\n", "a"), Ok(Some(Record::Passed)));
        assert_eq!(record("failed a\n", "a"), Ok(Some(Record::Failed(None))));
        for partial in ["", "ok a", "failed: first line\n"] {
            assert_eq!(record(partial, "a"), Ok(None), "{partial:?}");
        }
        for foreign in ["ok b\n", "ok b\nok a\n", "\0\0ok a\n", "ok: x a\n", "ignored: see a\n"] {
            assert_eq!(record(foreign, "a"), Err(Garbled), "{foreign:?}");
        }
    }

    #[test]
    fn an_explanation_does_not_end_at_a_word_that_is_also_the_tests_name() {
        let explanation = "panic did not contain expected string\n      panic message: \"x\"";
        let found = record(&format!("failed: {explanation} string\n"), "string");
        assert_eq!(found, Ok(Some(Record::Failed(Some(explanation.into())))));
    }

    #[test]
    fn a_reason_may_look_like_records() {
        let reasons = parse_reasons("ignored: see a\nok b\nx a\nignored c\n", &["a", "c"]);
        assert_eq!(reasons.unwrap(), [Some("see a\nok b\nx".into()), None]);
        assert_eq!(parse_reasons("ok a\n", &["a"]), None);
    }
}
