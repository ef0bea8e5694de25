//! One page that needs nothing else. Every row is written here as markup; the script only chooses
//! which of them to show.

use std::io::{self, BufWriter, Write};

use html_escape::encode_text as text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ztrial_schema::{Artifact, ArtifactKind, CoverageRecord, Document, TestResult};

use super::outline::{self, duration, word};
use crate::text::is_opaque_id;

/// Further rows wait in a template, which a browser parses but does not lay out.
const FIRST_PAGE: usize = 200;
/// The failures that start with their details shown.
const UNFOLDED: usize = 10;
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    let (headline, status) = outline::headline(document.counts());
    write!(
        out,
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; \
         style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data: file: 'self'\">\n\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
         <link rel=icon href=data:,>\n<title>{headline} · ztrial</title>\n<style>\n{}</style>\n\
         <header>\n<h1 class={}>{headline}</h1>\n<p>{} in {}{}</p>\n",
        include_str!("page.css"),
        word(status),
        outline::tests(document.results().len()),
        duration(document.duration()),
        outline::notes(document),
    )?;
    totals(document, out)?;
    writeln!(out, "</header>\n<main>")?;
    slowest(document, out)?;

    let rows = outline::by_urgency(document);
    let (first, rest) = rows.split_at(rows.len().min(FIRST_PAGE));
    writeln!(
        out,
        "<input type=search id=search aria-label=\"Search the tests\" \
         placeholder=\"Search names, suites and errors (press /)\" hidden>\n\
         <p id=shown role=status>Showing {} of {}. Searching and the rest need JavaScript.</p>\n\
         <ul id=rows>",
        first.len(),
        rows.len()
    )?;
    for (at, (_, result)) in first.iter().enumerate() {
        row(result, at < UNFOLDED && !result.status().is_green(), out)?;
    }
    writeln!(out, "</ul>\n<button id=more hidden>Show more</button>\n</main>\n<template id=rest>")?;
    rest.iter().try_for_each(|(_, result)| row(result, false, out))?;
    writeln!(out, "</template>\n<script>\n{}</script>", include_str!("page.js"))?;
    out.flush()
}

fn totals(document: &Document, out: &mut impl Write) -> io::Result<()> {
    let totals = outline::totals(document.counts()).map(|(status, count)| (word(status), count));
    write!(out, "<div id=bar aria-hidden=true>")?;
    for (word, count) in totals.iter().filter(|(_, count)| *count > 0) {
        write!(out, "<i class={word} style=flex-grow:{count}></i>")?;
    }
    writeln!(out, "</div>\n<fieldset id=filter aria-label=\"Filter by status\">")?;
    let flaky = document.results().iter().filter(|row| row.is_flaky()).count();
    let all = [("all", document.results().len())];
    for (word, count) in [&all[..], &totals, &[("flaky", flaky)]].concat() {
        let checked = if word == "all" { " checked" } else { "" };
        let colour = if count > 0 { word } else { "none" };
        writeln!(
            out,
            "<label class={colour}><input type=radio name=status value={word}{checked}>\
             <b>{count}</b> {word}</label>"
        )?;
    }
    writeln!(out, "</fieldset>")
}

fn slowest(document: &Document, out: &mut impl Write) -> io::Result<()> {
    let rows = outline::slowest(document, 10);
    let Some(longest) = rows.first().map(|row| row.duration().get()) else { return Ok(()) };
    writeln!(out, "<details id=slowest><summary>Slowest tests</summary><ol>")?;
    for row in rows {
        write!(out, "<li>")?;
        title(row, out)?;
        let share = row.duration().get() / longest;
        let time = duration(row.duration());
        writeln!(out, "<meter aria-hidden=true value={share:.3}></meter><time>{time}</time></li>")?;
    }
    writeln!(out, "</ol></details>")
}

fn title(row: &TestResult, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<span>")?;
    if let Some(suite) = row.suite() {
        write!(out, "<small>{}</small> ", text(suite))?;
    }
    write!(out, "<bdi>{}</bdi>", text(row.name()))?;
    if let Some(reason) = row.reason() {
        write!(out, " <small>— {}</small>", text(reason))?;
    }
    write!(out, "</span> ")
}

fn row(row: &TestResult, unfolded: bool, out: &mut impl Write) -> io::Result<()> {
    let status = word(row.status());
    let has_details = !row.status().is_green()
        || row.attempts() > 1
        || row.error().is_some()
        || row.output().or(row.proof()).is_some()
        || row.http_status().is_some()
        || !row.metadata().is_empty()
        || row.coverage().is_some()
        || !row.artifacts().is_empty();
    let opening = match (has_details, unfolded) {
        (false, _) => "<div>",
        (true, false) => "<details><summary>",
        (true, true) => "<details open><summary>",
    };
    write!(
        out,
        "<li class={status}{}>{opening}<b>{status}</b> ",
        if row.is_flaky() { " data-flaky" } else { "" }
    )?;
    title(row, out)?;
    if row.is_flaky() {
        write!(out, "<mark>flaky</mark> ")?;
    }
    if row.is_cached() {
        write!(out, "<mark class=cached>cached</mark> ")?;
    }
    write!(out, "<time>{}</time>", duration(row.duration()))?;
    if !has_details {
        return writeln!(out, "</div></li>");
    }
    write!(out, "</summary> <dl>")?;
    let mut fact = |name: &str, markup: &str| write!(out, "<dt>{name} <dd>{markup} ");
    // A parser drops the first line feed of a `pre`, so that the text keeps its own.
    let block = |content: &str| format!("<pre>\n{}</pre>", text(content));
    row.error().iter().try_for_each(|error| fact("Error", &block(&error.to_string())))?;
    row.output().iter().try_for_each(|output| fact("Output", &block(output)))?;
    row.location().iter().try_for_each(|at| fact("At", &text(&at.to_string())))?;
    row.proof().iter().try_for_each(|proof| fact("Proof", &text(proof)))?;
    row.http_status().iter().try_for_each(|status| fact("HTTP status", &status.to_string()))?;
    row.error_code().iter().try_for_each(|code| fact("Error code", &text(code)))?;
    for (key, value) in row.metadata() {
        fact("Data", &text(&format!("{key}: {value}")))?;
    }
    if row.attempts() > 1 {
        fact("Attempts", &row.attempts().to_string())?;
    }
    fact("Environment", row.environment().as_str())?;
    row.artifacts().iter().try_for_each(|it| fact("Artifact", &artifact(it)))?;
    match row.coverage() {
        Some([]) => fact("Coverage", "no sources")?,
        records => {
            records.into_iter().flatten().try_for_each(|it| fact("Coverage", &coverage(it)))?
        }
    }
    writeln!(out, "</dl></details></li>")
}

fn artifact(artifact: &Artifact) -> String {
    let (kind, path) = (artifact.kind(), artifact.path());
    if is_opaque_id("artifact", path) {
        return format!("{kind}: {path}");
    }
    let url = utf8_percent_encode(path, PATH);
    let picture = match kind {
        ArtifactKind::Screenshot => format!("<img src=\"./{url}\" alt=\"\" loading=lazy>"),
        _ => String::new(),
    };
    format!("{kind}: <a href=\"./{url}\">{}{picture}</a>", text(path))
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
    text(&format!("{}: {outcome} ({})", record.source(), record.runtime())).into_owned()
}
