//! A summary for a CI job's page. Users' text stands only in code spans and code blocks, where
//! Markdown, HTML, mentions and emoji codes mean nothing.

use std::fmt::Write as _;
use std::io::{self, Write};

use ztrial_schema::{Document, TestResult};

use super::outline::{self, Group};
use super::{origin, withholding};
use crate::Coverage;

/// GitHub drops a summary of over 1 MiB. This leaves room for the last row and the closing text.
const MAX_BYTES: usize = 800 << 10;
const MAX_GREEN_ROWS: usize = 200;
const MAX_ORIGINS: usize = 20;

pub(super) fn write(
    document: &Document,
    coverage: Option<&Coverage>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let counts = document.counts();
    let mut page = format!("## {}{}\n\n", outline::headline(counts).0, outline::notes(document));
    for origin in origin::lines(document).iter().take(MAX_ORIGINS) {
        let _ = writeln!(page, "{}\n", code(origin));
    }
    page += "| Passed | Failed | Skipped | Unavailable | Time |\n|--:|--:|--:|--:|--:|\n";
    for (_, count) in outline::totals(counts) {
        let _ = write!(page, "| {count} ");
    }
    let _ = writeln!(page, "| {} |", outline::duration(document.duration()));
    if let Some(coverage) = coverage {
        let _ = writeln!(page, "\nCoverage: {coverage}.");
        page.extend(coverage.caveat().map(|caveat| caveat + "\n"));
    }
    if let Some(setting) = withholding::setting_in(document) {
        let _ = writeln!(page, "\n{}", withholding::notice(&code(setting)));
    }

    let rows = outline::by_urgency(document);
    for rows in rows.chunk_by(|(_, a), (_, b)| Group::of(a) == Group::of(b)) {
        let group = Group::of(rows[0].1);
        let (heading, is_routine) = (group.heading(), group >= Group::Skipped);
        page += &match is_routine {
            true => format!("\n<details><summary>{heading} ({})</summary>\n\n", rows.len()),
            false => format!("\n### {heading} ({})\n\n", rows.len()),
        };
        for (shown, (_, row)) in rows.iter().enumerate() {
            if page.len() > MAX_BYTES || (is_routine && shown == MAX_GREEN_ROWS) {
                let _ = writeln!(page, "- and {} more", rows.len() - shown);
                break;
            }
            item(&mut page, row);
            for error in row.error().into_iter().chain(outline::other_errors(row)) {
                if page.len() <= MAX_BYTES {
                    details(&mut page, &error.to_string());
                }
            }
        }
        page += if is_routine { "\n</details>\n" } else { "" };
    }
    let slowest = outline::slowest(document, 5);
    if !slowest.is_empty() {
        page += "\n<details><summary>Slowest</summary>\n\n";
        slowest.into_iter().for_each(|(_, row)| item(&mut page, row));
        page += "\n</details>\n";
    }
    out.write_all(page.as_bytes())
}

fn item(page: &mut String, row: &TestResult) {
    let suite = row.suite().map(|suite| code(suite) + " ").unwrap_or_default();
    let notes = [
        row.reason().map(code),
        row.location().map(|at| format!("at {}", code(&at.to_string()))),
        (row.attempts() > 1).then(|| format!("{} attempts", row.attempts())),
        Some(outline::duration(row.duration())),
        row.is_cached().then(|| "cached".into()),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let _ = writeln!(page, "- {suite}**{}** ({})", code(row.name()), notes.join(", "));
}

fn details(page: &mut String, error: &str) {
    let fence = "`".repeat(longest_backticks(error).max(2) + 1);
    let _ = writeln!(page, "  {fence}text\n{}\n  {fence}", outline::indented(error));
}

fn code(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text) + 1);
    format!("{fence} {} {fence}", outline::one_line(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
