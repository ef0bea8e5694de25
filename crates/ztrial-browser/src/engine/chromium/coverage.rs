//! V8's counts for a page's scripts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use chromiumoxide_cdp::cdp::js_protocol::debugger;
use chromiumoxide_cdp::cdp::js_protocol::profiler::{
    self, CoverageRange, FunctionCoverage, ScriptCoverage,
};
use serde_json::json;
use ztrial_schema::{CoverageRecord, v8};

use crate::error::{ErrorKind, Result};
use crate::protocol::cdp::Cdp;

pub(super) async fn start(cdp: &Cdp) -> Result {
    let precise = profiler::StartPreciseCoverageParams::builder().call_count(true).detailed(true);
    tokio::try_join!(
        cdp.execute(profiler::EnableParams::default()),
        cdp.execute(precise.build()),
        // Only the debugger gives a script's text.
        cdp.execute(debugger::EnableParams::default()),
        cdp.execute(debugger::SetSkipAllPausesParams::new(true)),
    )
    .map(drop)
}

/// `current` has the IDs of the scripts of the page's last document.
pub(super) async fn take(
    cdp: &Cdp,
    current: &HashSet<String>,
    runtime: &str,
    sources: &[String],
) -> Result<Vec<CoverageRecord>> {
    let counted = cdp.execute(profiler::TakePreciseCoverageParams::default()).await?.result;
    let mut entries = Vec::new();
    for url in sources {
        let is_wanted =
            |it: &&ScriptCoverage| it.url == *url && current.contains(it.script_id.inner());
        let (copies, mut texts): (Vec<_>, _) =
            (counted.iter().filter(is_wanted).collect(), HashSet::new());
        for copy in &copies {
            let text =
                cdp.execute(debugger::GetScriptSourceParams::new(copy.script_id.clone())).await;
            texts.insert(text.ok().map(|it| it.script_source));
        }
        // Scripts that differ, as a page's inline ones do, have no one text under their URL.
        let source = texts.iter().next().filter(|_| texts.len() == 1);
        if !copies.is_empty() {
            entries.push(json!({"url": url, "source": source, "functions": add_up(&copies)}));
        }
    }
    let entries: Vec<v8::Entry> = serde_json::from_value(entries.into())
        .map_err(|error| ErrorKind::Capture.because(error))?;
    v8::normalize(&entries, runtime, sources).map_err(|fault| ErrorKind::Capture.because(fault))
}

/// V8 leaves out a block that ran as often as what is around it, so copies of one script can have
/// different ranges. Each range gets, from each copy, the count of the innermost one that holds it.
fn add_up(copies: &[&ScriptCoverage]) -> Vec<FunctionCoverage> {
    let place = |range: &CoverageRange| (range.start_offset, Reverse(range.end_offset));
    let mut functions: BTreeMap<_, Vec<&FunctionCoverage>> = BTreeMap::new();
    for copy in copies {
        for (at, function) in copy.functions.iter().enumerate() {
            // A script that is one function has the same extent as that function.
            functions
                .entry((function.ranges.first().map(place), at > 0))
                .or_default()
                .push(function);
        }
    }
    let add = |same: Vec<&FunctionCoverage>| {
        let mut ranges: Vec<_> = same.iter().flat_map(|it| it.ranges.clone()).collect();
        if same.len() > 1 {
            ranges.sort_by_key(place);
            ranges.dedup_by_key(|range| place(range));
            for range in &mut ranges {
                let holds = |it: &&CoverageRange| {
                    it.start_offset <= range.start_offset && range.end_offset <= it.end_offset
                };
                range.count =
                    same.iter().filter_map(|it| Some(it.ranges.iter().rfind(holds)?.count)).sum();
            }
        }
        FunctionCoverage::new(
            same[0].function_name.clone(),
            ranges,
            same.iter().any(|it| it.is_block_coverage),
        )
    };
    functions.into_values().map(add).collect()
}
