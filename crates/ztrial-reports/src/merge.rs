//! Reads stored documents back, and joins them into one.

use std::collections::BTreeMap;

use ztrial_schema::{Document, Millis, RunInfo, RunSummary, TestResult};

use crate::budget::Budget;
use crate::{ErrorCode, Limit, ReportError, ReportOptions, build};

/// Joins the documents of shards, or of runs in several environments.
///
/// What each document discloses stays as it is. The rows keep the order in which their documents
/// were added. The duration is the sum of the runs', in which a set of shards counts as its longest.
#[derive(Debug)]
pub struct Merger {
    options: ReportOptions,
    rows: Vec<TestResult>,
    runs: Vec<RunInfo>,
    whole_runs: f64,
    /// By the number of parts and the selection that was split.
    shards: BTreeMap<(u32, Option<u32>), Parts>,
}

/// By index, each part's document's name and its duration.
type Parts = BTreeMap<u32, (String, f64)>;

impl Merger {
    /// An empty merger under the limits, redactor and cancellation of `options`.
    pub fn new(options: &ReportOptions) -> Self {
        let options = options.clone().include_errors(true);
        let options = options.include_source_labels(true).include_artifact_paths(true);
        Self {
            options,
            rows: Vec::new(),
            runs: Vec::new(),
            whole_runs: 0.0,
            shards: BTreeMap::new(),
        }
    }

    /// Adds the document in `json`. Errors call it `name`.
    ///
    /// # Errors
    /// The text is cut short, foreign, newer or invalid, or it repeats a shard.
    pub fn add(&mut self, name: &str, json: &[u8]) -> Result<(), ReportError> {
        self.options.check_not_cancelled()?;
        let document =
            Document::from_json(json).map_err(|error| ReportError::from(error).about(name))?;
        Budget::new(Limit::Results, &self.options)
            .spend(self.rows.len() + document.results().len())?;
        let rows =
            build::stored_rows(&document, &self.options).map_err(|error| error.about(name))?;
        let runs =
            build::stored_runs(&document, &self.options).map_err(|error| error.about(name))?;
        let duration = document.duration().get();
        match document.shard() {
            None => self.whole_runs += duration,
            Some(shard) => {
                let parts = self.shards.entry((shard.count(), shard.selection())).or_default();
                if let Some((first, _)) = parts.get(&shard.index()) {
                    let detail = format!("it repeats shard {shard}, which {first} holds");
                    return Err(ReportError::new(ErrorCode::ShardMismatch, detail).about(name));
                }
                parts.insert(shard.index(), (name.to_owned(), duration));
            }
        }
        self.rows.extend(rows);
        self.runs.extend(runs);
        Ok(())
    }

    /// The one document.
    ///
    /// # Errors
    /// A shard is missing, so the document would hide its failures; or a limit is passed.
    pub fn finish(self) -> Result<Document, ReportError> {
        let mut duration = self.whole_runs;
        for (&(count, _), parts) in &self.shards {
            let mut missing = (1..=count).filter(|index| !parts.contains_key(index));
            if let (Some(index), Some((held, (name, _)))) =
                (missing.next(), parts.first_key_value())
            {
                let more = match count as usize - parts.len() - 1 {
                    0 => String::new(),
                    more => format!(", and so are {more} more"),
                };
                let detail = format!(
                    "it is shard {held}/{count}, but shard {index}/{count} of its run is missing{more}"
                );
                return Err(ReportError::new(ErrorCode::ShardMismatch, detail).about(name));
            }
            duration += parts.values().map(|&(_, duration)| duration).fold(0.0, f64::max);
        }
        let merged = RunSummary::new(self.rows, Millis::try_from(duration)?).with_runs(self.runs);
        build::within_limits(merged, &self.options)
    }
}
