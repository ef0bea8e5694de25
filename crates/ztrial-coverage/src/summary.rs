//! Counts records and their ranges.

use serde::Serialize;
use ztrial_schema::{CoverageFormat, CoverageRecord, Instrumentation};

use crate::{Error, MAX_RECORDS};

/// What a list of records holds. Ranges are not lines, and say nothing of unmeasured sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// What a range is.
    pub unit: CoverageFormat,
    /// Records with counts.
    pub instrumented_sources: usize,
    /// Records of sources that the runtime could have measured, but did not.
    pub uninstrumented_sources: usize,
    /// Records of a runtime that cannot measure.
    pub unsupported_sources: usize,
    /// Ranges in all records.
    pub total_ranges: usize,
    /// Ranges that ran.
    pub covered_ranges: usize,
}

/// Counts `records` as they are. Two of one source count twice; see [`merge`](crate::merge).
///
/// # Errors
/// The records are of both formats, or over 10,000.
pub fn summarize(records: &[CoverageRecord]) -> Result<Summary, Error> {
    if records.len() > MAX_RECORDS {
        return Err(Error::TooManyRecords);
    }
    let unit = records.first().map(CoverageRecord::format).unwrap_or_default();
    let mut summary = Summary { unit, ..Summary::default() };
    for record in records {
        if record.format() != unit {
            return Err(Error::MixedFormats);
        }
        *match record.instrumentation() {
            Instrumentation::Instrumented => &mut summary.instrumented_sources,
            Instrumentation::Unsupported => &mut summary.unsupported_sources,
            _ => &mut summary.uninstrumented_sources,
        } += 1;
        summary.total_ranges += record.ranges().len();
        summary.covered_ranges += record.ranges().iter().filter(|range| range.count() > 0).count();
    }
    Ok(summary)
}
