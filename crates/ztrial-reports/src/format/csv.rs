//! RFC 4180 CSV with every cell quoted.

use std::io::{self, Write};

use csv::{QuoteStyle, Terminator, WriterBuilder};
use ztrial_schema::Document;

use super::table::{COLUMNS, cells, guard};

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let mut csv = WriterBuilder::new()
        .quote_style(QuoteStyle::Always)
        .terminator(Terminator::CRLF)
        .from_writer(out);
    csv.write_record(COLUMNS)?;
    for row in document.results() {
        csv.write_record(cells(row)?.map(guard).iter().map(|cell| cell.as_bytes()))?;
    }
    csv.flush()
}
