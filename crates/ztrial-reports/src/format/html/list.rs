//! The view of the tests: the filter, the slowest ones, the search and the list.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use ztrial_schema::{Document, RunInfo, TestResult};

use super::markup::{gauge, json_string, test_link, title};
use super::row::{self, Fold};
use crate::format::names;
use crate::format::outline::{self, duration, word};

/// Further rows wait as data, which a browser reads far more quickly than markup.
const FIRST_PAGE: usize = 200;
/// The failures and flaky tests that start with their details shown.
const UNFOLDED: usize = 10;

pub(super) type Addresses<'a> = HashMap<(Option<&'a str>, &'a str), &'a str>;

pub(super) struct List<'a> {
    document: &'a Document,
    /// The most urgent first, with their numbers in the document.
    rows: Vec<(usize, &'a TestResult)>,
    /// In the document's order. A test has the same one in the next run's report.
    addresses: Vec<Cow<'a, str>>,
}

impl<'a> List<'a> {
    pub(super) fn of(document: &'a Document) -> Self {
        let full_names =
            document.results().iter().map(|row| names::in_full(row.suite(), row.name()));
        Self {
            document,
            rows: outline::by_urgency(document),
            addresses: names::unique(full_names.collect()),
        }
    }

    pub(super) fn write_view(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "<section id=tests>")?;
        self.filter(out)?;
        self.slowest(out)?;
        writeln!(
            out,
            "<input type=search id=search class=scripted autocomplete=off aria-label=\"Search the tests\" \
             placeholder=\"Search names and errors (press /)\">\n\
             <p id=shown role=status>Showing {} of {}. Searching and the rest need JavaScript.</p>\n\
             <button id=earlier hidden>Show earlier</button>\n<ul id=rows>",
            self.rows.len().min(FIRST_PAGE),
            self.rows.len()
        )?;
        for (at, (_, result)) in self.rows.iter().take(FIRST_PAGE).enumerate() {
            let is_open = at < UNFOLDED && (!result.status().is_green() || result.is_flaky());
            row::write(result, if is_open { Fold::Open } else { Fold::Closed }, out)?;
        }
        writeln!(out, "</ul>\n<button id=more hidden>Show more</button>\n</section>")
    }

    /// For each row: its address, its status, whether it is flaky, what else a search finds it by,
    /// and its markup unless that is in the list already.
    pub(super) fn write_data(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "<script type=application/json id=row-data>[")?;
        let mut markup = Vec::new();
        for (at, &(number, result)) in self.rows.iter().enumerate() {
            out.write_all(if at == 0 { b"[" } else { b",\n[" })?;
            json_string(self.address_of(number), out)?;
            write!(out, ",\"{}\",{},", word(result.status()), u8::from(result.is_flaky()))?;
            json_string(&searchable_text(result), out)?;
            if at >= FIRST_PAGE {
                markup.clear();
                row::write(result, Fold::Closed, &mut markup)?;
                // Users' text is escaped in it, and none of our own tags ends a script.
                out.write_all(b",")?;
                serde_json::to_writer(&mut *out, String::from_utf8_lossy(&markup).trim_end())?;
            }
            out.write_all(b"]")?;
        }
        writeln!(out, "]</script>")
    }

    /// The address of the row of each attempt in the timelines, by its suite and its name. Of
    /// namesakes, the most urgent stands for all.
    pub(super) fn addresses_of_attempts(&self) -> Addresses<'_> {
        let spans = self.document.runs().iter().flat_map(RunInfo::timeline);
        let wanted: HashSet<_> =
            spans.filter_map(|span| Some((span.suite(), span.name()?))).collect();
        let mut addresses = HashMap::new();
        for &(number, row) in &self.rows {
            let key = (row.suite(), row.name());
            if wanted.contains(&key) {
                addresses.entry(key).or_insert(self.address_of(number));
            }
        }
        addresses
    }

    fn address_of(&self, number: usize) -> &str {
        &self.addresses[number - 1]
    }

    fn filter(&self, out: &mut impl Write) -> io::Result<()> {
        let results = self.document.results();
        let totals = outline::totals(self.document.counts());
        let mut choices = vec![("all", results.len())];
        choices.extend(totals.map(|(status, count)| (word(status), count)));
        choices.push(("flaky", results.iter().filter(|row| row.is_flaky()).count()));
        writeln!(out, "<fieldset id=filter aria-label=\"Filter by status\">")?;
        for (word, count) in choices {
            let checked = if word == "all" { " checked" } else { "" };
            let colour = if count > 0 { word } else { "none" };
            writeln!(
                out,
                "<label class={colour}><input type=radio name=status autocomplete=off value={word}{checked}>\
                 <b>{count}</b> {word}</label>"
            )?;
        }
        writeln!(out, "</fieldset>")
    }

    fn slowest(&self, out: &mut impl Write) -> io::Result<()> {
        let rows = outline::slowest(self.document, 10);
        let Some(longest) = rows.first().map(|(_, row)| row.duration().get()) else {
            return Ok(());
        };
        writeln!(out, "<details id=slowest><summary>Slowest tests</summary><ol class=ranking>")?;
        for (number, row) in rows {
            let status = word(row.status());
            write!(out, "<li class={status}><a href=\"{}\">", test_link(self.address_of(number)))?;
            title(row.suite(), row.name(), out)?;
            if !row.status().is_green() {
                write!(out, " <b>{status}</b>")?;
            }
            let gauge = gauge(100.0 * row.duration().get() / longest);
            writeln!(out, "</a>{gauge}<time>{}</time></li>", duration(row.duration()))?;
        }
        writeln!(out, "</ol></details>")
    }
}

/// What the test and its harness said. Times and our own labels would only match by chance.
fn searchable_text(row: &TestResult) -> String {
    let mut parts: Vec<Cow<'_, str>> = Vec::new();
    for attempt in std::iter::once(row).chain(row.failed_attempts()) {
        let place = attempt.location().map(|at| at.file());
        let texts =
            [attempt.reason(), place, attempt.output(), attempt.proof(), attempt.error_code()];
        parts.extend(texts.into_iter().flatten().map(Cow::from));
        parts.extend(attempt.error().map(|error| error.to_string().into()));
        parts.extend(attempt.metadata().values().map(|value| value.to_string().into()));
    }
    parts.join("\n")
}
