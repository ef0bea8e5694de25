//! The built-in formats. Each is a view of the document, and some of the coverage beside it.

mod csv;
#[cfg(any(feature = "pdf", feature = "png"))]
pub(crate) mod drawn;
mod html;
mod json_js;
mod listing;
mod markdown;
mod names;
mod origin;
mod outline;
mod table;
mod withholding;
#[cfg(feature = "xlsx")]
pub(crate) mod xlsx;
mod xml;

use std::io::{self, Write};
use std::sync::Arc;

use ztrial_schema::{BoxError, Document};

use self::xml::junit_suites::{self, Files};
use self::xml::{cobertura, junit};
use crate::{Coverage, Exporter};

/// A custom exporter may take the place of these, since it may be older than they are.
pub(crate) const REPLACEABLE: [&str; 3] = ["junit-suites", "json-js", "cobertura"];

pub(crate) fn built_in() -> Vec<Box<dyn Exporter>> {
    vec![
        text("json", "results.json", |document, out| document.write_json(out)),
        text("junit", "junit.xml", junit::write),
        text("csv", "results.csv", csv::write),
        text("tap", "tap", listing::write_tap),
        html_with(None),
        markdown_with(None),
        text("pretty", "pretty.txt", listing::write_pretty),
        junit_suites_with(Files::OnSuites),
        text("json-js", "js.json", json_js::write),
    ]
}

/// The formats that show `coverage`.
pub(crate) fn showing(coverage: Coverage) -> [Box<dyn Exporter>; 3] {
    let coverage = Arc::new(coverage);
    [
        html_with(Some(Arc::clone(&coverage))),
        markdown_with(Some(Arc::clone(&coverage))),
        text("cobertura", "cobertura.xml", move |document, out| {
            cobertura::write(document, &coverage, out)
        }),
    ]
}

pub(crate) fn junit_suites_for_gitlab() -> Box<dyn Exporter> {
    junit_suites_with(Files::OnCasesToo)
}

fn junit_suites_with(files: Files) -> Box<dyn Exporter> {
    text("junit-suites", "junit-suites.xml", move |document, out| {
        junit_suites::write(document, files, out)
    })
}

fn html_with(coverage: Option<Arc<Coverage>>) -> Box<dyn Exporter> {
    text("html", "results.html", move |document, out| {
        html::write(document, coverage.as_deref(), out)
    })
}

fn markdown_with(coverage: Option<Arc<Coverage>>) -> Box<dyn Exporter> {
    text("markdown", "summary.md", move |document, out| {
        markdown::write(document, coverage.as_deref(), out)
    })
}

fn text(
    format: &'static str,
    extension: &'static str,
    write: impl Fn(&Document, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
) -> Box<dyn Exporter> {
    Box::new(TextFormat { format, extension, write: Box::new(write) })
}

type WriteText = dyn Fn(&Document, &mut dyn Write) -> io::Result<()> + Send + Sync;

struct TextFormat {
    format: &'static str,
    extension: &'static str,
    write: Box<WriteText>,
}

impl Exporter for TextFormat {
    fn format(&self) -> &str {
        self.format
    }

    fn extension(&self) -> &str {
        self.extension
    }

    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
        Ok((self.write)(document, out)?)
    }
}
