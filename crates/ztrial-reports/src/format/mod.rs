//! The built-in formats. Each is a view of the document and adds nothing to it.

mod csv;
#[cfg(any(feature = "pdf", feature = "png"))]
pub(crate) mod drawn;
mod html;
mod junit;
mod listing;
mod markdown;
mod outline;
mod table;
#[cfg(feature = "xlsx")]
pub(crate) mod xlsx;

use std::io::{self, Write};

use ztrial_schema::{BoxError, Document};

use crate::Exporter;

pub(crate) fn built_in() -> Vec<Box<dyn Exporter>> {
    let text = |format, extension, write: WriteText| -> Box<dyn Exporter> {
        Box::new(TextFormat { format, extension, write })
    };
    vec![
        text("json", "results.json", |document, out| document.write_json(out)),
        text("junit", "junit.xml", junit::write),
        text("csv", "results.csv", csv::write),
        text("tap", "tap", listing::write_tap),
        text("html", "results.html", html::write),
        text("markdown", "summary.md", markdown::write),
        text("pretty", "pretty.txt", listing::write_pretty),
    ]
}

type WriteText = fn(&Document, &mut dyn Write) -> io::Result<()>;

struct TextFormat {
    format: &'static str,
    extension: &'static str,
    write: WriteText,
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
