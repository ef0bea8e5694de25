//! Reads the JSON of `llvm-cov export`.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use ztrial_schema::{
    CoverageFormat, CoverageRange, CoverageRecord, Instrumentation, InvalidValue, SourceHash,
};

use crate::Error;
use crate::capture::parse;

/// The kind of a region that holds code, as against a gap, a macro's use or skipped text.
const CODE_REGION: u64 = 0;

/// The counts of a program that LLVM instrumented.
#[derive(Debug)]
pub struct LlvmExport {
    files: Vec<FileTotals>,
    /// `None` for an export of totals only.
    regions: Option<HashMap<String, Functions>>,
}

/// A line and a byte column, both from 1.
type Position = (u64, u64);

/// By where each function starts, which is how LLVM knows the instances of one.
type Functions = BTreeMap<Position, BTreeMap<(Position, Position), u64>>;

/// One source file's row in `llvm-cov report`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileTotals {
    /// The file's path.
    pub path: String,
    /// Its regions. A generic function counts as its best-covered instance.
    pub regions: Tally,
    /// Its lines. One that holds a closure counts for the closure too.
    pub lines: Tally,
}

/// How many of something ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Those that ran.
    pub covered: u64,
    /// All.
    #[serde(rename = "count")]
    pub total: u64,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Header {
    #[serde(rename = "type")]
    kind: Option<serde_json::Value>,
    version: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Export {
    data: [Program; 1],
}

#[derive(Deserialize)]
struct Program {
    files: Vec<File>,
    functions: Option<Vec<Function>>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    summary: FileSummary,
}

#[derive(Deserialize)]
struct FileSummary {
    regions: Tally,
    lines: Tally,
}

#[derive(Deserialize)]
struct Function {
    filenames: Vec<String>,
    regions: Vec<[u64; 8]>,
}

impl LlvmExport {
    /// Reads an export.
    ///
    /// # Errors
    /// The text is not an export of version 2 or 3, or is malformed.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let Header { kind, version } = parse(json)?;
        if kind.is_none_or(|kind| kind != "llvm.coverage.json.export") {
            return Err(Error::Foreign);
        }
        let version = version.unwrap_or_default();
        if !version.as_str().is_some_and(|text| text.starts_with("2.") || text.starts_with("3.")) {
            return Err(Error::LlvmVersion(version.to_string()));
        }
        let [Program { files, functions }] = parse::<Export>(json)?.data;
        let totals = |File { filename: path, summary: FileSummary { regions, lines } }| {
            FileTotals { path, regions, lines }
        };
        let regions = functions.map(regions_by_file).transpose()?;
        Ok(Self { files: files.into_iter().map(totals).collect(), regions })
    }

    /// The source files, with LLVM's own totals.
    pub fn files(&self) -> &[FileTotals] {
        &self.files
    }

    /// The `llvm-regions` record of the file `path`, whose text is `source`.
    ///
    /// # Errors
    /// The export has totals only, a region lies outside `source`, or a label or a count is
    /// invalid.
    pub fn normalize(
        &self,
        runtime: &str,
        path: &str,
        source: Option<&str>,
    ) -> Result<CoverageRecord, Error> {
        let unmeasured =
            |why| CoverageRecord::unmeasured(runtime, path, Instrumentation::Uninstrumented, why);
        let record = match (self.regions.as_ref().ok_or(Error::NoRegions)?.get(path), source) {
            (None, _) => unmeasured("not-observed"),
            (_, None) => unmeasured("source-unavailable"),
            (Some(functions), Some(text)) => {
                let ranges = ranges(functions, path, text)?;
                CoverageRecord::instrumented(runtime, path, SourceHash::of(text), ranges)
            }
        };
        Ok(record?.with_format(CoverageFormat::LlvmRegions))
    }
}

fn regions_by_file(functions: Vec<Function>) -> Result<HashMap<String, Functions>, Error> {
    let mut files: HashMap<String, Functions> = HashMap::new();
    for Function { filenames, regions } in functions {
        let mut starts = HashMap::new();
        for [line, column, end_line, end_column, count, file, _, kind] in regions {
            let path = usize::try_from(file).ok().and_then(|file| filenames.get(file));
            let path = path.ok_or_else(|| Error::Malformed("a region names no file".into()))?;
            if kind == CODE_REGION {
                let start = *starts.entry(file).or_insert((line, column));
                let function = files.entry(path.clone()).or_default().entry(start).or_default();
                let sum = function.entry(((line, column), (end_line, end_column))).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
    Ok(files)
}

fn ranges(functions: &Functions, path: &str, text: &str) -> Result<Vec<CoverageRange>, Error> {
    if text.encode_utf16().nth(16 << 20).is_some() {
        return Err(InvalidValue::Coverage("a source is over 16777216 UTF-16 units").into());
    }
    let positions = functions.values().flat_map(|regions| regions.keys());
    let offsets = utf16_offsets(text, positions.flat_map(|&(start, end)| [start, end]))
        .ok_or_else(|| Error::SourceChanged(path.into()))?;
    let mut ranges = Vec::new();
    for (regions, function) in functions.values().zip(0..) {
        for (((start, end), &count), index) in regions.iter().zip(0..) {
            let span = offsets[start]..offsets[end];
            ranges.push(CoverageRange::new(function, index, span, count, true)?);
        }
    }
    Ok(ranges)
}

/// `None` if a position is not in `text`.
fn utf16_offsets(
    text: &str,
    positions: impl Iterator<Item = Position>,
) -> Option<BTreeMap<Position, u64>> {
    // The compiler counts columns after a byte-order mark.
    let mut start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let lines = text[start..].split('\n').map(|line| {
        let span = start..start + line.len();
        start = span.end + 1;
        span
    });
    let lines: Vec<_> = lines.collect();
    let mut offsets: BTreeMap<_, _> = positions.map(|position| (position, 0)).collect();
    let (mut bytes, mut units) = (0, 0);
    for (&(line, column), offset) in &mut offsets {
        let from_zero = |number: u64| usize::try_from(number.checked_sub(1)?).ok();
        let line = lines.get(from_zero(line)?)?;
        let at = line.start.checked_add(from_zero(column)?).filter(|&at| at <= line.end)?;
        units += text.get(bytes..at)?.encode_utf16().count() as u64;
        (bytes, *offset) = (at, units);
    }
    Some(offsets)
}
