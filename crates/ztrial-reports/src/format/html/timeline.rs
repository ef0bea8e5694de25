//! The view of the timeline: a lane for each worker, and what the run waited for.

use std::collections::BTreeMap;
use std::io::{self, Write};

use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use ztrial_schema::{Activity, Millis, RunInfo, Span};

use super::list::{Addresses, List};
use super::markup::{gauge, test_link};
use super::waits::{extent, is_attempt, waits_of};
use crate::format::{names, outline};

/// An attempt that did not fail is drawn only if it takes this share of the chart.
const LEAST_SHARE: f64 = 0.005;
const MOST_WAITS: usize = 5;
/// More lanes than this are drawn thin.
const MOST_TALL_LANES: usize = 16;

pub(super) fn write_view(
    runs: &[RunInfo],
    list: &List<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut runs: Vec<&RunInfo> = runs.iter().filter(|run| !run.timeline().is_empty()).collect();
    runs.sort_by_key(|run| run.shard().map(|shard| (shard.count(), shard.index())));
    let addresses = &list.addresses_of_attempts();
    // One scale for all, so that the longest shard shows.
    let scale = runs.iter().map(|run| length_of(run)).fold(1.0, f64::max);
    writeln!(
        out,
        "<section id=timeline>\n<ul class=legend><li class=running>Tests of a suite\
         <li class=attempt>A slow test<li class=failed-attempt>A failure\
         <li class=compiling>Compiling doctests<li class=overhead>Listing and scripts</ul>"
    )?;
    for (run, number) in runs.iter().zip(1..) {
        let name = match run.shard() {
            Some(shard) => format!("Shard {shard}"),
            None if runs.len() > 1 => format!("Run {number}"),
            None => "The run".to_owned(),
        };
        writeln!(out, "<h2>{name} <small>{}</small></h2>", duration(length_of(run)))?;
        write_chart(run, scale, addresses, out)?;
        write_waits(run, addresses, out)?;
    }
    writeln!(out, "</section>")
}

fn length_of(run: &RunInfo) -> f64 {
    run.timeline().iter().map(|span| extent(span).end).fold(0.0, f64::max)
}

fn write_chart(
    run: &RunInfo,
    scale: f64,
    addresses: &Addresses<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut lanes: BTreeMap<Option<u32>, Vec<&Span>> = BTreeMap::new();
    for span in run.timeline() {
        if span.activity() != Activity::Attempt || span.duration().get() >= LEAST_SHARE * scale {
            lanes.entry(span.worker()).or_default().push(span);
        }
    }
    writeln!(
        out,
        "<div class='chart{}'>",
        if lanes.len() > MOST_TALL_LANES { " thin" } else { "" }
    )?;
    for (worker, spans) in lanes {
        let label =
            worker.map_or("All".into(), |worker| format!("Worker {}", u64::from(worker) + 1));
        write!(out, "<small>{label}</small><div class=lane>")?;
        spans.into_iter().try_for_each(|span| write_bar(span, scale, addresses, out))?;
        writeln!(out, "</div>")?;
    }
    write!(out, "<span></span><div class=axis>")?;
    for quarter in 0..=4 {
        write!(out, "<small>{}</small>", duration(scale * f64::from(quarter) / 4.0))?;
    }
    writeln!(out, "</div></div>")
}

fn write_bar(
    span: &Span,
    scale: f64,
    addresses: &Addresses<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let class = match span.activity() {
        Activity::Running => "running",
        Activity::Attempt => "attempt",
        Activity::FailedAttempt => "failed-attempt",
        Activity::Compiling => "compiling",
        _ => "overhead",
    };
    let (left, width) = (100.0 * span.start().get() / scale, 100.0 * span.duration().get() / scale);
    let tip = format!("{}, {}", words_for(span), outline::duration(span.duration()));
    let shared = format!(
        "class={class} style='left:{left:.2}%;width:{width:.2}%' title=\"{}\"",
        attribute(&tip)
    );
    match link_of(span, addresses) {
        Some(link) => {
            write!(out, "<a href=\"{link}\" {shared}>{}</a>", text(span.name().unwrap_or_default()))
        }
        None if span.activity() == Activity::Running => {
            write!(out, "<span {shared}>{}</span>", text(span.suite().unwrap_or_default()))
        }
        None => write!(out, "<span {shared}>{}</span>", text(&words_for(span))),
    }
}

fn write_waits(run: &RunInfo, addresses: &Addresses<'_>, out: &mut impl Write) -> io::Result<()> {
    let length = length_of(run);
    let waits = waits_of(run.timeline(), length);
    if waits.is_empty() {
        return writeln!(out, "<p>It waited for nothing in particular.</p>");
    }
    writeln!(
        out,
        "<p>It waited for these, while nothing else was running:</p><ol class='ranking waits'>"
    )?;
    for wait in waits.iter().take(MOST_WAITS) {
        let words = wait.cause.map_or("Pauses, as before a retry".into(), words_for);
        match wait.cause.and_then(|span| link_of(span, addresses)) {
            Some(link) => write!(out, "<li><a href=\"{link}\">{}</a>", text(&words))?,
            None => write!(out, "<li><span>{}</span>", text(&words))?,
        }
        let share = 100.0 * wait.time / length;
        writeln!(out, "{}<time>{}</time></li>", gauge(share), duration(wait.time))?;
    }
    writeln!(out, "</ol>")
}

fn link_of(span: &Span, addresses: &Addresses<'_>) -> Option<String> {
    let name = span.name().filter(|_| is_attempt(span))?;
    Some(test_link(addresses.get(&(span.suite(), name))?))
}

fn words_for(span: &Span) -> String {
    let (suite, name) = (span.suite().unwrap_or("several suites"), span.name().unwrap_or_default());
    match span.activity() {
        Activity::Listing => "Listing the tests".into(),
        Activity::SetUp => format!("Set-up {name}"),
        Activity::Teardown => format!("Teardown {name}"),
        Activity::Compiling => format!("Compiling {suite}"),
        Activity::Running => format!("Tests of {suite}"),
        Activity::Attempt | Activity::FailedAttempt => names::in_full(span.suite(), name).into(),
        _ => "Other work".into(),
    }
}

fn duration(millis: f64) -> String {
    outline::duration(Millis::try_from(millis.round()).unwrap_or_default())
}
