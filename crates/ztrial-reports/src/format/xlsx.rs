//! A workbook of strings that no spreadsheet takes for formulas.

use std::borrow::Cow;
use std::io::Write;

use rust_xlsxwriter::{DocProperties, Format, Workbook, Worksheet, XlsxError};
use ztrial_schema::{BoxError, Document};

use super::table::{COLUMNS, cells, guard};
use super::{origin, withholding};
use crate::options::in_range;
use crate::{ErrorCode, Exporter, ReportError};

/// Excel's limit, in UTF-16 units.
const MAX_CELL: usize = 32_767;
const WIDTHS: [u8; COLUMNS.len()] = [14, 10, 60, 15, 24, 14, 28, 60, 18, 24, 24];

/// The `xlsx` format: a `Results` sheet with the columns of the CSV, and a `Summary` sheet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Xlsx {
    font_family: String,
    max_rows: usize,
    shorten: bool,
}

impl Xlsx {
    /// Up to 1,000 rows in Calibri.
    pub fn new() -> Self {
        Self { font_family: "Calibri".into(), max_rows: 1000, shorten: false }
    }

    /// Names the font. It is not embedded, so a viewer may use another.
    pub fn font_family(self, font_family: impl Into<String>) -> Self {
        Self { font_family: font_family.into(), ..self }
    }

    /// Sets how many results are allowed.
    ///
    /// # Errors
    /// `rows` is not from 1 to 1,000,000.
    pub fn max_rows(self, rows: usize) -> Result<Self, ReportError> {
        Ok(Self { max_rows: in_range("the row limit", rows, 1..=1_000_000)?, ..self })
    }

    /// Whether a cell that is too long for Excel is clipped, visibly, instead of being an error.
    pub fn shorten(self, shorten: bool) -> Self {
        Self { shorten, ..self }
    }

    fn results(&self, document: &Document, sheet: &mut Worksheet) -> Result<(), BoxError> {
        sheet.set_name("Results")?.set_freeze_panes(1, 0)?;
        sheet.autofilter(0, 0, document.results().len().try_into()?, COLUMNS.len() as u16 - 1)?;
        let heading = self.font().set_bold().set_background_color(0xE8EBEF);
        for ((name, width), column) in COLUMNS.into_iter().zip(WIDTHS).zip(0..) {
            sheet.set_column_width(column, width)?.write_with_format(0, column, name, &heading)?;
        }
        for (result, row) in document.results().iter().zip(1..) {
            for (cell, column) in cells(result)?.into_iter().zip(0..) {
                sheet.write_string(row, column, self.fit(guard(cell), row, column)?)?;
            }
        }
        Ok(())
    }

    fn fit<'a>(
        &self,
        cell: Cow<'a, str>,
        row: u32,
        column: u16,
    ) -> Result<Cow<'a, str>, ReportError> {
        const MARK: &str = " [... clipped]";
        if cell.len() <= MAX_CELL || cell.encode_utf16().nth(MAX_CELL).is_none() {
            Ok(cell)
        } else if self.shorten {
            Ok([&cell[..cell.floor_char_boundary(MAX_CELL - MARK.len())], MARK].concat().into())
        } else {
            let name = COLUMNS[usize::from(column)];
            let detail = format!("`{name}` of row {row} is over {MAX_CELL} UTF-16 units");
            Err(ReportError::new(ErrorCode::SpreadsheetCellLimit, detail))
        }
    }

    fn font(&self) -> Format {
        Format::new().set_font_name(&self.font_family).set_font_size(11)
    }
}

fn summary(document: &Document, sheet: &mut Worksheet) -> Result<(), XlsxError> {
    let counts = document.counts();
    sheet.set_name("Summary")?.set_column_range_width(0, 1, 16)?;
    sheet.write_row(0, 0, ["schema", Document::SCHEMA])?;
    let numbers = [
        ("version", Document::VERSION.into()),
        ("passed", counts.passed as f64),
        ("failed", counts.failed as f64),
        ("skipped", counts.skipped as f64),
        ("unavailable", counts.unavailable as f64),
        ("durationMs", document.duration().get()),
    ];
    for ((key, number), row) in numbers.into_iter().zip(1..) {
        sheet.write_string(row, 0, key)?.write_number(row, 1, number)?;
    }
    let runs = origin::lines(document).into_iter().map(|run| ("run", run));
    let notes = runs.chain(withholding::stated_notice(document).map(|notice| ("note", notice)));
    for ((key, text), row) in notes.zip(1 + numbers.len() as u32..) {
        sheet.write_row(row, 0, [key, &guard(text.into())])?;
    }
    Ok(())
}

impl Default for Xlsx {
    fn default() -> Self {
        Self::new()
    }
}

impl Exporter for Xlsx {
    fn format(&self) -> &str {
        "xlsx"
    }

    fn extension(&self) -> &str {
        "results.xlsx"
    }

    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
        if document.results().len() > self.max_rows {
            let detail = format!("there are over {} rows", self.max_rows);
            return Err(ReportError::new(ErrorCode::RowLimit, detail).into());
        }
        let mut workbook = Workbook::new();
        workbook.set_properties(&DocProperties::new().set_author("ztrial"));
        workbook.set_default_format(&self.font(), 20, 64)?;
        self.results(document, workbook.add_worksheet())?;
        summary(document, workbook.add_worksheet())?;
        Ok(out.write_all(&workbook.save_to_buffer()?)?)
    }
}
