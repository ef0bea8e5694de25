//! One page that needs nothing else, with views of the tests, the timeline and the coverage.
//!
//! All of a row's markup is written here. The scripts only choose which rows to show, and draw a
//! source file when it is asked for.

mod list;
mod markup;
mod row;
mod sources;
mod timeline;
mod waits;

use std::io::{self, BufWriter, Write};

use html_escape::encode_text as text;
use ztrial_schema::Document;

use super::outline::{self, duration, word};
use super::{origin, withholding};
use crate::Coverage;

const STYLES: [&str; 4] = [
    include_str!("assets/page.css"),
    include_str!("assets/tests.css"),
    include_str!("assets/timeline.css"),
    include_str!("assets/sources.css"),
];
/// They share one scope, and the last starts the page.
const SCRIPTS: [&str; 5] = [
    include_str!("assets/address.js"),
    include_str!("assets/details.js"),
    include_str!("assets/sources.js"),
    include_str!("assets/tests.js"),
    include_str!("assets/page.js"),
];

pub(super) fn write(
    document: &Document,
    coverage: Option<&Coverage>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    let has_timeline = document.runs().iter().any(|run| !run.timeline().is_empty());
    let list = list::List::of(document);

    head(document, out)?;
    writeln!(out, "<header>")?;
    heading(document, out)?;
    views(has_timeline, coverage, out)?;
    writeln!(out, "</header>\n<main>")?;
    list.write_view(out)?;
    if has_timeline {
        timeline::write_view(document.runs(), &list, out)?;
    }
    if let Some(coverage) = coverage {
        sources::write_view(coverage, out)?;
    }
    writeln!(out, "</main>")?;

    list.write_data(out)?;
    sources::write_data(coverage, out)?;
    writeln!(out, "<script>\n\"use strict\";\n{}</script>", SCRIPTS.join("\n"))?;
    out.flush()
}

fn head(document: &Document, out: &mut impl Write) -> io::Result<()> {
    let (headline, _) = outline::headline(document.counts());
    writeln!(
        out,
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; \
         style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data: file: 'self'\">\n\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
         <link rel=icon href=data:,>\n<title>{headline} · {}</title>\n<style>\n{}</style>",
        text(origin::project(document)),
        STYLES.join("\n"),
    )
}

fn heading(document: &Document, out: &mut impl Write) -> io::Result<()> {
    let (headline, status) = outline::headline(document.counts());
    let tests = outline::tests(document.results().len());
    writeln!(out, "<h1 class={}>{headline}</h1>", word(status))?;
    writeln!(
        out,
        "<p>{tests} in {}{}</p>",
        duration(document.duration()),
        outline::notes(document)
    )?;
    for origin in origin::lines(document) {
        writeln!(out, "<p class=origin>{}</p>", text(&origin))?;
    }
    write!(out, "<div id=bar aria-hidden=true>")?;
    for (status, count) in outline::totals(document.counts()) {
        if count > 0 {
            write!(out, "<i class={} style=flex-grow:{count}></i>", word(status))?;
        }
    }
    writeln!(out, "</div>")?;
    if let Some(setting) = withholding::setting_in(document) {
        writeln!(out, "<p id=withheld class=notice>{}</p>", markup::withheld_notice(setting))?;
    }
    Ok(())
}

/// Without scripts, the views stand one below another.
fn views(has_timeline: bool, coverage: Option<&Coverage>, out: &mut impl Write) -> io::Result<()> {
    if !has_timeline && coverage.is_none() {
        return Ok(());
    }
    write!(out, "<nav class=scripted><a href=#view=tests data-view=tests>Tests</a>")?;
    if has_timeline {
        write!(out, "<a href=#view=timeline data-view=timeline>Timeline</a>")?;
    }
    if let Some(coverage) = coverage {
        let percent = coverage.lines().percent_text();
        write!(
            out,
            "<a href=#view=coverage data-view=coverage>Coverage <small>{percent}</small></a>"
        )?;
    }
    writeln!(out, "</nav>")
}
