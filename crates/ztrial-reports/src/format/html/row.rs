//! One test's item in the list, with its details.

use std::io::{self, Write};

use html_escape::encode_text as text;
use ztrial_schema::{Artifact, ArtifactKind, CoverageRecord, TestResult};

use super::markup::{self, file_link};
use crate::format::outline::{duration, word};
use crate::format::withholding;
use crate::text::is_opaque_id;

/// Text with more lines or bytes than these starts in a box that scrolls.
const SHORT_LINES: usize = 20;
const SHORT_BYTES: usize = 2000;

#[derive(Clone, Copy)]
pub(super) enum Fold {
    Open,
    Closed,
}

pub(super) fn write(row: &TestResult, fold: Fold, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<li class={}>", word(row.status()))?;
    if !has_details(row) {
        write!(out, "<div>")?;
        write_line(row, out)?;
        return writeln!(out, "</div></li>");
    }
    match fold {
        Fold::Open => write!(out, "<details open><summary>")?,
        Fold::Closed => write!(out, "<details><summary>")?,
    }
    write_line(row, out)?;
    write!(out, "</summary>")?;
    write_details(row, out)?;
    writeln!(out, "</details></li>")
}

fn has_details(row: &TestResult) -> bool {
    !row.status().is_green()
        || row.attempts() > 1
        || !row.failed_attempts().is_empty()
        || row.error().is_some()
        || row.output().or(row.proof()).is_some()
        || row.http_status().is_some()
        || !row.metadata().is_empty()
        || row.coverage().is_some()
        || !row.artifacts().is_empty()
}

fn write_line(row: &TestResult, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<b>{}</b> <span>", word(row.status()))?;
    markup::title(row.suite(), row.name(), out)?;
    if let Some(reason) = row.reason() {
        write!(out, " <small>— {}</small>", text(reason))?;
    }
    if row.is_flaky() {
        write!(out, " <mark>flaky</mark>")?;
    }
    if row.is_cached() {
        write!(out, " <mark class=cached>cached</mark>")?;
    }
    write!(out, "</span> <time>{}</time>", duration(row.duration()))
}

fn write_details(row: &TestResult, out: &mut impl Write) -> io::Result<()> {
    write_outcome(row, out)?;
    for (attempt, number) in row.failed_attempts().iter().zip(1..) {
        // A red row has a cause of its own to show first.
        let open = if row.status().is_green() { " open" } else { "" };
        let reason =
            attempt.reason().map(|reason| format!("{}, ", text(reason))).unwrap_or_default();
        let time = duration(attempt.duration());
        write!(out, "<details class=attempt{open}>")?;
        write!(out, "<summary>Failed attempt {number} <small>{reason}{time}</small></summary>")?;
        write_outcome(attempt, out)?;
        write!(out, "</details>")?;
    }
    write!(out, "<dl class=facts>")?;
    let mut fact = |name: &str, value: &str| write!(out, "<dt>{name}<dd>{}", text(value));
    if row.attempts() > 1 {
        fact("Attempts", &row.attempts().to_string())?;
    }
    let status = row.http_status().map(|status| status.to_string());
    for (name, value) in [
        ("Target", row.file()),
        ("Proof", row.proof()),
        ("HTTP status", status.as_deref()),
        ("Error code", row.error_code()),
        ("Environment", Some(row.environment().as_str())),
    ] {
        value.map_or(Ok(()), |value| fact(name, value))?;
    }
    for (key, value) in row.metadata() {
        fact("Data", &format!("{key}: {value}"))?;
    }
    match row.coverage() {
        None => {}
        Some([]) => fact("Coverage", "no sources")?,
        Some(records) => {
            records.iter().try_for_each(|record| fact("Coverage", &coverage(record)))?
        }
    }
    write!(out, "</dl>")
}

/// What one attempt left: its error and where that happened, its output and its files.
fn write_outcome(attempt: &TestResult, out: &mut impl Write) -> io::Result<()> {
    let place = attempt.location().map(|at| format!(" at <code>{}</code>", text(&at.to_string())));
    let place = place.unwrap_or_default();
    write!(out, "<dl>")?;
    if let Some(error) = attempt.error() {
        write!(out, "<dt>Error{place}<dd>")?;
        write_block("error", &error.to_string(), out)?;
    } else if let Some(setting) = withholding::setting_for(attempt) {
        write!(out, "<dt>Error{place}<dd class=withheld>{}", markup::withheld_notice(setting))?;
    } else if !place.is_empty() {
        write!(out, "<dt>Source<dd>{place}")?;
    }
    if let Some(output) = attempt.output() {
        write!(out, "<dt>Output<dd>")?;
        write_block("output", output, out)?;
    }
    attempt.artifacts().iter().try_for_each(|artifact| write_artifact(artifact, out))?;
    write!(out, "</dl>")
}

fn write_block(class: &str, content: &str, out: &mut impl Write) -> io::Result<()> {
    let content = content.trim_matches(['\r', '\n']);
    let lines = content.lines().count();
    if lines <= SHORT_LINES && content.len() <= SHORT_BYTES {
        return write!(out, "<pre class={class}>{}</pre>", text(content));
    }
    let label =
        if lines > SHORT_LINES { format!("Show all {lines} lines") } else { "Show all".into() };
    write!(out, "<pre class='{class} clipped' tabindex=0>{}</pre>", text(content))?;
    write!(out, "<button class='expand scripted' aria-expanded=false>{label}</button>")
}

fn write_artifact(artifact: &Artifact, out: &mut impl Write) -> io::Result<()> {
    let (kind, path) = (artifact.kind(), artifact.path());
    write!(out, "<dt>Artifact<dd>{kind}: ")?;
    if is_opaque_id("artifact", path) {
        return write!(
            out,
            "{path} <small>(<code>--include-artifact-paths</code> links to it)</small>"
        );
    }
    let url = file_link(path);
    write!(out, "<a href='{url}'>{}", text(path))?;
    if kind == ArtifactKind::Screenshot {
        write!(out, "<img src='{url}' alt='' loading=lazy>")?;
    }
    write!(out, "</a>")
}

fn coverage(record: &CoverageRecord) -> String {
    let covered = record.ranges().iter().filter(|range| range.count() > 0).count();
    let outcome = match record.reason() {
        None if !record.ranges().is_empty() => {
            format!("{covered} of {} {} ran", record.ranges().len(), record.format())
        }
        None => record.instrumentation().to_string(),
        Some(reason) => format!("{}, {reason}", record.instrumentation()),
    };
    format!("{}: {outcome} ({})", record.source(), record.runtime())
}
