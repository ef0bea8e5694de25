//! Makes coverage records from what V8 reports, in Node.js or in Chromium.

use std::collections::HashMap;

use serde::Deserialize;

use crate::coverage::{MAX_RANGES, is_label};
use crate::{CoverageRange, CoverageRecord, Instrumentation, InvalidValue, SourceHash};

const MAX_ENTRIES: usize = 10_000;
const MAX_SOURCES: usize = 1000;
const MAX_SOURCE_UNITS: usize = 16 << 20;

/// One script's counts. It deserialises from V8's `ScriptCoverage`, with an optional `source`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Entry {
    url: String,
    source: Option<String>,
    functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Function {
    function_name: Option<String>,
    is_block_coverage: bool,
    ranges: Vec<Range>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    start_offset: u64,
    end_offset: u64,
    count: u64,
}

impl Entry {
    /// The script's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Supplies the script's text, which V8 does not report with its counts.
    #[must_use]
    pub fn with_source(self, source: impl Into<Option<String>>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// The length in UTF-16 units of the text that ran, if the script's top level was counted.
    pub fn script_length(&self) -> Option<u64> {
        let top = self.functions.first().filter(|it| it.function_name.as_deref() == Some(""))?;
        top.ranges.first().filter(|range| range.start_offset == 0).map(|range| range.end_offset)
    }

    fn ranges(&self, source: &str) -> Result<Vec<CoverageRange>, InvalidValue> {
        let length = source.encode_utf16().take(MAX_SOURCE_UNITS + 1).count();
        if length > MAX_SOURCE_UNITS {
            return Err(InvalidValue::Coverage("a source is over 16777216 UTF-16 units"));
        }
        if self.functions.len() > MAX_RANGES {
            return Err(InvalidValue::Coverage("a source has over 100000 functions"));
        }
        let mut ranges = Vec::new();
        for (function, function_index) in self.functions.iter().zip(0..) {
            for (range, index) in function.ranges.iter().zip(0..) {
                if range.end_offset > length as u64 {
                    return Err(InvalidValue::Coverage("a range ends after its source"));
                }
                let (offsets, block) =
                    (range.start_offset..range.end_offset, function.is_block_coverage);
                ranges.push(CoverageRange::new(
                    function_index,
                    index,
                    offsets,
                    range.count,
                    block,
                )?);
            }
        }
        Ok(ranges)
    }
}

/// One record for each of `expected`, in that order. Entries for other URLs are ignored. A source
/// without an entry or without text is uninstrumented.
///
/// # Errors
/// A label is invalid or repeated, two entries have one expected URL, a range lies outside its
/// source, or there are over 10,000 entries or 1,000 expected sources.
pub fn normalize(
    entries: &[Entry],
    runtime: &str,
    expected: &[impl AsRef<str>],
) -> Result<Vec<CoverageRecord>, InvalidValue> {
    let record = |(url, entry): (&str, Option<&Entry>)| {
        let unmeasured =
            |why| CoverageRecord::unmeasured(runtime, url, Instrumentation::Uninstrumented, why);
        match entry.map(|entry| (entry, &entry.source)) {
            None => unmeasured("not-observed"),
            Some((_, None)) => unmeasured("source-unavailable"),
            Some((entry, Some(text))) => {
                let ranges = entry.ranges(text)?;
                CoverageRecord::instrumented(runtime, url, SourceHash::of(text), ranges)
            }
        }
    };
    pair(entries, runtime, expected)?.into_iter().map(record).collect()
}

/// As [`normalize`], for a runtime that cannot measure: every record is unsupported.
///
/// # Errors
/// As [`normalize`], but ranges are not looked at.
pub fn unsupported(
    entries: &[Entry],
    runtime: &str,
    expected: &[impl AsRef<str>],
) -> Result<Vec<CoverageRecord>, InvalidValue> {
    let record = |(url, _)| {
        let status = Instrumentation::Unsupported;
        CoverageRecord::unmeasured(runtime, url, status, "runtime-unsupported")
    };
    pair(entries, runtime, expected)?.into_iter().map(record).collect()
}

fn pair<'a>(
    entries: &'a [Entry],
    runtime: &str,
    expected: &'a [impl AsRef<str>],
) -> Result<Vec<(&'a str, Option<&'a Entry>)>, InvalidValue> {
    let refuse = |fault| Err(InvalidValue::Coverage(fault));
    if entries.len() > MAX_ENTRIES || expected.len() > MAX_SOURCES {
        return refuse("there are over 10000 entries or over 1000 expected sources");
    }
    if !is_label(runtime) {
        return refuse("the runtime must have 1 to 2048 UTF-16 units and no control character");
    }
    let mut found: HashMap<_, _> = expected.iter().map(|url| (url.as_ref(), None)).collect();
    if found.len() < expected.len() {
        return refuse("a source is expected twice");
    }
    for entry in entries {
        if found.get_mut(entry.url()).is_some_and(|slot| slot.replace(entry).is_some()) {
            return refuse("a source has two entries; normalise each capture, and then merge");
        }
    }
    Ok(expected.iter().map(|url| (url.as_ref(), found[url.as_ref()])).collect())
}
