//! Makes a row's text fit into a results document.

use ztrial_reports::Field;
use ztrial_schema::{TestError, TestResult};

use crate::terminal;

/// Strips colour codes from a row's text, and clips what is too long.
pub(super) fn fit_row(row: TestResult) -> TestResult {
    // Most rows of a large run are two short names, and copying them would show in its time.
    let is_fit = |text: &str, field: Field| field.fits(text) && !text.contains(char::is_control);
    let has_more = row.reason().or(row.output()).is_some()
        || row.error().is_some()
        || row.location().is_some();
    if !has_more
        && is_fit(row.name(), Field::Name)
        && row.suite().is_none_or(|suite| is_fit(suite, Field::Suite))
    {
        return row;
    }
    let fitted = |text: Option<&str>, field| text.map(|text| fit(text, field));
    let (name, suite) = (fit(row.name(), Field::Name), fitted(row.suite(), Field::Suite));
    let (reason, output) =
        (fitted(row.reason(), Field::Reason), fitted(row.output(), Field::Output));
    let error = row.error().map(|error| {
        TestError::new(
            fit(error.name(), Field::ErrorName),
            fit(error.message(), Field::ErrorMessage),
        )
    });
    let location = row.location().filter(|at| Field::LocationFile.fits(at.file())).cloned();
    let row = row.with_name(name).with_suite(suite).with_reason(reason).with_location(location);
    row.with_output(output).with_error(error)
}

fn fit(text: &str, field: Field) -> String {
    const MARK: &str = " [... clipped ...] ";
    let text = terminal::plain(text);
    if field.fits(&text) {
        return text.into_owned();
    }
    // A UTF-16 unit takes at least one byte, so counting bytes stays within the limit.
    let each_end = (field.max_length() - MARK.len()) / 2;
    let (head, tail) =
        (text.floor_char_boundary(each_end), text.ceil_char_boundary(text.len() - each_end));
    format!("{}{MARK}{}", &text[..head], &text[tail..])
}
