//! Says which run a report is of.

use std::fmt::Write;
use std::time::SystemTime;

use ztrial_schema::{Document, RunInfo};

/// What a run tested, and with what. Shards have it in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subject<'a> {
    project: Option<&'a str>,
    commit: Option<String>,
    toolchain: Option<&'a str>,
}

impl<'a> Subject<'a> {
    fn of(run: &'a RunInfo) -> Self {
        let changes = if run.has_uncommitted_changes() { " with uncommitted changes" } else { "" };
        let commit = run.commit().map(|commit| format!("commit {commit}{changes}"));
        Self { project: run.project(), commit, toolchain: run.toolchain() }
    }

    fn line(&self, started_at: SystemTime) -> String {
        let date = timestamp(started_at).replace('T', " ").replace('Z', " UTC");
        let parts = [self.project, self.commit.as_deref(), Some(&date), self.toolchain];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

/// A line for each subject, with the start of its earliest run.
pub(super) fn lines(document: &Document) -> Vec<String> {
    let mut runs: Vec<_> =
        document.runs().iter().map(|run| (Subject::of(run), run.started_at())).collect();
    runs.sort();
    runs.dedup_by(|(later, _), (earlier, _)| later == earlier);
    runs.iter().map(|(subject, started_at)| subject.line(*started_at)).collect()
}

/// What to call the whole report.
pub(super) fn project(document: &Document) -> &str {
    document.runs().iter().find_map(RunInfo::project).unwrap_or("ztrial")
}

/// `2026-01-31T09:30:00Z`, or nothing for a time past the year 9999.
pub(super) fn timestamp(time: SystemTime) -> String {
    let mut text = String::new();
    let _ = write!(text, "{}", humantime::format_rfc3339_seconds(time));
    text
}
