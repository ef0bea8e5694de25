//! A report on A4: the totals, then the failures, then the rest.

mod paper;
mod subset;

use std::io::Write;

use ztrial_schema::{BoxError, Document, TestResult};

use self::paper::{LEFT, LINE, Paper, RIGHT, Style};
use super::{FAINT, Font, INK, PANEL, colour, hash_line};
use crate::format::outline::{self, Group};
use crate::format::{origin, withholding};
use crate::options::in_range;
use crate::{ErrorCode, Exporter, ReportError};

const NAME: f32 = 136.0;
const NAME_WIDTH: f32 = 255.0;
const MAX_ERROR_LINES: usize = 16;
const BODY: Style = Style::new(9.0, INK);
const NOTE: Style = Style::new(8.0, FAINT);

/// The `pdf` format, with text that can be selected.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pdf {
    font: Option<Font>,
    max_pages: usize,
    shorten: bool,
}

impl Pdf {
    /// Up to 20 pages in the embedded font.
    pub fn new() -> Self {
        Self { font: None, max_pages: 20, shorten: false }
    }

    /// Replaces the embedded font.
    pub fn font(self, font: Font) -> Self {
        Self { font: Some(font), ..self }
    }

    /// Sets how many pages are allowed.
    ///
    /// # Errors
    /// `pages` is not from 1 to 10,000.
    pub fn max_pages(self, pages: usize) -> Result<Self, ReportError> {
        Ok(Self { max_pages: in_range("the page limit", pages, 1..=10_000)?, ..self })
    }

    /// Whether the passes that do not fit are left out, with a note, instead of being an error.
    /// Every other row is then kept, however many pages that takes.
    pub fn shorten(self, shorten: bool) -> Self {
        Self { shorten, ..self }
    }

    /// Returns how many passes were left out.
    fn list(&self, document: &Document, paper: &mut Paper) -> Result<usize, ReportError> {
        let rows = outline::by_urgency(document);
        for rows in rows.chunk_by(|(_, a), (_, b)| Group::of(a) == Group::of(b)) {
            let (group, mut suite) = (Group::of(rows[0].1), None);
            for (listed, &(number, row)) in rows.iter().enumerate() {
                let before = paper.mark();
                if listed == 0 {
                    section(paper, &format!("{} ({})", group.heading(), rows.len()));
                }
                if std::mem::replace(&mut suite, row.suite()) != row.suite() {
                    paper.keep_together(3.0 * LINE);
                    paper.advance(3.0);
                    paper.paragraph(row.suite().unwrap_or("No suite"), LEFT, NOTE.bold());
                }
                entry(paper, number, row);
                if paper.page_count() > self.max_pages {
                    if !self.shorten {
                        let detail = format!("the PDF needs over {} pages", self.max_pages);
                        return Err(ReportError::new(ErrorCode::PageLimit, detail));
                    }
                    if group == Group::Passed {
                        paper.rewind(before);
                        return Ok(rows.len() - listed);
                    }
                }
            }
        }
        Ok(0)
    }
}

impl Default for Pdf {
    fn default() -> Self {
        Self::new()
    }
}

impl Exporter for Pdf {
    fn format(&self) -> &str {
        "pdf"
    }

    fn extension(&self) -> &str {
        "summary.pdf"
    }

    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
        let mut paper = Paper::new(Font::or_embedded(self.font.as_ref())?);
        heading(document, &mut paper);
        let notice = match self.list(document, &mut paper)? {
            0 => String::new(),
            count => {
                format!("Shortened: {count} passed tests are left out. Every other test is listed.")
            }
        };
        Ok(out.write_all(&paper.finish(&notice)?)?)
    }
}

fn heading(document: &Document, paper: &mut Paper) {
    let (headline, status) = outline::headline(document.counts());
    paper.paragraph("Ztrial results schema v1", LEFT, NOTE);
    paper.advance(26.0);
    paper.text(&headline, LEFT, Style::new(22.0, colour(status)).bold());
    paper.advance(6.0);
    let totals = outline::totals(document.counts());
    let words = totals.map(|(status, count)| format!("{count} {}", outline::word(status)));
    paper.paragraph(&words.join(" / "), LEFT, BODY);
    let (time, rows) = (document.duration(), document.results().len());
    let notes = outline::notes(document);
    paper.paragraph(&format!("{time} ms; {rows} test results{notes}"), LEFT, BODY);
    let notice = withholding::setting_in(document).map(withholding::notice);
    for line in origin::lines(document).into_iter().chain(notice) {
        paper.paragraph(&line, LEFT, NOTE);
    }

    paper.advance(16.0);
    // Each status that occurs gets a few points, so that one failure in thousands shows.
    let (mut x, shared) = (LEFT, RIGHT - LEFT - 16.0);
    for (status, count) in totals.into_iter().filter(|&(_, count)| count > 0) {
        let width = 3.0 + shared * count as f32 / rows as f32;
        paper.rectangle(x, width, 0.0..6.0, colour(status));
        x += width + 1.0;
    }
}

fn section(paper: &mut Paper, title: &str) {
    paper.keep_together(7.0 * LINE);
    paper.advance(30.0);
    paper.text(title, LEFT, Style::new(13.0, INK).bold());
    for (label, x) in [("environment", NAME + NAME_WIDTH + 6.0), ("coverage", 500.0)] {
        paper.text(label, x, Style::new(7.0, FAINT));
    }
    paper.text_ending_at("time", 492.0, Style::new(7.0, FAINT));
    paper.rectangle(LEFT, RIGHT - LEFT, -6.0..-5.5, FAINT);
    paper.advance(6.0);
}

fn entry(paper: &mut Paper, number: usize, row: &TestResult) {
    paper.keep_together(if row.status().is_green() { LINE } else { 4.0 * LINE });
    for (at, line) in paper.font().wrap(row.name(), BODY.size, NAME_WIDTH).iter().enumerate() {
        paper.advance(LINE);
        paper.text(line, NAME, BODY);
        if at == 0 {
            paper.text(&format!("#{number}"), LEFT, NOTE);
            paper.text(outline::word(row.status()), 84.0, Style::new(8.0, colour(row.status())));
            paper.text(row.environment().as_str(), NAME + NAME_WIDTH + 6.0, NOTE);
            paper.text_ending_at(&outline::duration(row.duration()), 492.0, NOTE);
            paper.text(row.coverage_status(), 500.0, NOTE);
        }
    }
    let notes = [
        row.reason().map(str::to_owned),
        row.location().map(|at| format!("at {at}")),
        (row.attempts() > 1).then(|| format!("{} attempts", row.attempts())),
        row.is_flaky().then(|| "flaky".into()),
        row.is_cached().then(|| "cached".into()),
        row.proof().map(|proof| format!("proof: {proof}")),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    if !notes.is_empty() {
        paper.paragraph(&notes.join(" | "), NAME, NOTE);
    }
    for record in row.coverage().unwrap_or_default() {
        paper.paragraph(&format!("{} | {}", record.source(), record.instrumentation()), NAME, NOTE);
        paper.paragraph(&format!("{} | {}", record.format(), record.runtime()), NAME + 10.0, NOTE);
        paper.paragraph(&hash_line(record), NAME + 10.0, NOTE);
    }
    if let Some(error) = row.error() {
        error_text(paper, &error.to_string());
    }
    for error in outline::other_errors(row) {
        paper.paragraph("A failed attempt:", NAME, NOTE);
        error_text(paper, &error.to_string());
    }
    paper.advance(if row.status().is_green() { 0.0 } else { 5.0 });
}

fn error_text(paper: &mut Paper, error: &str) {
    let style = Style::new(8.0, INK);
    let wrap = |line| paper.font().wrap(line, style.size, RIGHT - NAME - 10.0);
    let mut lines: Vec<_> = error.trim_end().lines().flat_map(wrap).collect();
    if lines.len() > MAX_ERROR_LINES {
        let more = lines.split_off(MAX_ERROR_LINES - 1).len();
        lines.push(format!("[{more} more lines]"));
    }
    paper.advance(2.0);
    for line in lines {
        paper.advance(LINE);
        paper.rectangle(NAME, RIGHT - NAME, -4.0..LINE - 3.5, PANEL);
        paper.text(&line, NAME + 5.0, style);
    }
}
