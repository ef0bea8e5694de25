//! Adds up records that measured the very same thing.

use std::collections::BTreeMap;

use ztrial_schema::{CoverageRange, CoverageRecord};

use crate::{Difference, Error, MAX_RECORDS};

/// One record for each source, with its counts added up, in the order of the sources' bytes.
///
/// # Errors
/// Two records of a source differ in more than their counts, a sum is above 2<sup>53</sup> − 1, or
/// there are over 10,000 records.
pub fn merge(
    records: impl IntoIterator<Item = CoverageRecord>,
) -> Result<Vec<CoverageRecord>, Error> {
    let mut merger = Merger::default();
    for (record, number) in records.into_iter().zip(1..) {
        if number > MAX_RECORDS {
            return Err(Error::TooManyRecords);
        }
        let label = record.source().to_owned();
        if let Some(difference) = merger.add(record)? {
            return Err(Error::Incompatible { label, difference });
        }
    }
    Ok(merger.finish())
}

/// Merges records as they come, and keeps apart those that [`merge`] would refuse.
#[derive(Debug, Default)]
pub struct Merger {
    by_source: BTreeMap<String, Vec<CoverageRecord>>,
    kept: usize,
}

impl Merger {
    /// Adds `record` to an earlier one. If the source has earlier ones but none fits, keeps it
    /// apart, and returns how it differs from the first.
    ///
    /// # Errors
    /// A sum is above 2<sup>53</sup> − 1, or over 10,000 records would be kept.
    pub fn add(&mut self, record: CoverageRecord) -> Result<Option<Difference>, Error> {
        let earlier = self.by_source.entry(record.source().to_owned()).or_default();
        if let Some(same) = earlier.iter_mut().find(|it| difference(it, &record).is_none()) {
            *same = sum(same, &record)?;
            return Ok(None);
        }
        if self.kept == MAX_RECORDS {
            return Err(Error::TooManyRecords);
        }
        self.kept += 1;
        let apart = earlier.first().and_then(|first| difference(first, &record));
        earlier.push(record);
        Ok(apart)
    }

    /// The records, in the order of their sources' bytes.
    pub fn finish(self) -> Vec<CoverageRecord> {
        self.by_source.into_values().flatten().collect()
    }
}

fn difference(a: &CoverageRecord, b: &CoverageRecord) -> Option<Difference> {
    let place = |range: &CoverageRange| {
        (range.function_index(), range.range_index(), range.offsets(), range.is_block())
    };
    if a.format() != b.format() {
        Some(Difference::Format)
    } else if a.runtime() != b.runtime() {
        Some(Difference::Runtime)
    } else if (a.instrumentation(), a.reason()) != (b.instrumentation(), b.reason()) {
        Some(Difference::Status)
    } else if a.source_hash() != b.source_hash() {
        Some(Difference::Text)
    } else {
        a.ranges().iter().map(place).ne(b.ranges().iter().map(place)).then_some(Difference::Layout)
    }
}

fn sum(a: &CoverageRecord, b: &CoverageRecord) -> Result<CoverageRecord, Error> {
    let Some(hash) = a.source_hash().filter(|_| !a.ranges().is_empty()) else {
        return Ok(a.clone());
    };
    let add = |(a, b): (&CoverageRange, &CoverageRange)| {
        let count = a.count() + b.count();
        CoverageRange::new(a.function_index(), a.range_index(), a.offsets(), count, a.is_block())
    };
    let ranges = a.ranges().iter().zip(b.ranges()).map(add).collect::<Result<_, _>>()?;
    let sum = CoverageRecord::instrumented(a.runtime(), a.source(), hash.clone(), ranges)?;
    Ok(sum.with_format(a.format()).with_reason(a.reason().map(Into::into)))
}
