//! The text of a routes file, parsed a piece at a time, with each error's place.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::{Error, ErrorCode};

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) text: &'a str,
    pub(super) name: &'a str,
}

/// A place in the text, from which later ones are found without starting again.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    offset: usize,
    lines: usize,
    columns: usize,
}

impl<'a> Source<'a> {
    /// `piece` borrows from the text.
    pub(super) fn parse<T: Deserialize<'a>>(&self, piece: &'a str) -> Result<T, Error> {
        serde_json::from_str(piece).map_err(|error| {
            let (line, column, message) = (error.line(), error.column(), error.to_string());
            let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
            let start = self.advance(Cursor::default(), piece);
            let column = if line == 1 { start.columns + column } else { column };
            let place = format!("{}:{}:{column}", self.name, start.lines + line);
            ErrorCode::InvalidScript.because(format!("{place}: {cause}"))
        })
    }

    /// The length of a list, which takes no memory to find.
    pub(super) fn length(&self, list: &'a RawValue) -> Result<usize, Error> {
        Ok(self.parse::<Vec<IgnoredAny>>(list.get())?.len())
    }

    pub(super) fn items(&self, list: &'a RawValue) -> Result<Vec<&'a RawValue>, Error> {
        self.parse(list.get())
    }

    pub(super) fn refuse(&self, value: &RawValue, cause: &str) -> Error {
        let place = self.place(self.advance(Cursor::default(), value.get()));
        ErrorCode::InvalidScript.because(format!("{place}: {cause}"))
    }

    /// Where `piece` starts, which is not before `from`.
    pub(super) fn advance(&self, from: Cursor, piece: &str) -> Cursor {
        let offset = piece.as_ptr().addr() - self.text.as_ptr().addr();
        let passed = &self.text[from.offset..offset];
        let columns = match passed.rsplit_once('\n') {
            Some((_, last_line)) => last_line.chars().count(),
            None => from.columns + passed.chars().count(),
        };
        Cursor { offset, lines: from.lines + passed.matches('\n').count(), columns }
    }

    pub(super) fn place(&self, at: Cursor) -> String {
        format!("{}:{}:{}", self.name, at.lines + 1, at.columns + 1)
    }
}
