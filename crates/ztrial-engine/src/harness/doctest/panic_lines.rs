//! Makes a doctest's panics name the lines of its documentation.
//!
//! They name the documentation's file, but with the line that the code has in the program. That
//! cannot be changed in the program without changing what `line!()` gives.

use regex_lite::{Captures, Regex};

use crate::model::Doctest;

pub(super) fn with_documented_lines(doctest: &Doctest, output: &str) -> String {
    let opening = format!("panicked at {}:", doctest.file);
    let pattern = || Regex::new(&format!(r"{}(\d+):(\d+)", regex_lite::escape(&opening))).ok();
    let Some(heading) = output.contains(&opening).then(pattern).flatten() else {
        return output.to_owned();
    };
    let corrected = |parts: &Captures<'_>| match documented_line(doctest, &parts[1], &parts[2]) {
        Some(line) => format!("{opening}{line}:{}", &parts[2]),
        None => parts[0].to_owned(),
    };
    heading.replace_all(output, corrected).into_owned()
}

/// `None` if no expression of the doctest's starts there. The panic is then in the library's own
/// code, which has the same file.
fn documented_line(doctest: &Doctest, line: &str, column: &str) -> Option<i64> {
    let (line, column): (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
    let letters: Vec<char> = doctest.source.lines().nth(line.checked_sub(1)?)?.chars().collect();
    let (before, from_there) = letters.split_at_checked(column.checked_sub(1)?)?;
    let is_in_a_word = |letter: &char| letter.is_alphanumeric() || *letter == '_';
    let first = from_there.first()?;
    let continues_a_word = is_in_a_word(first) && before.last().is_some_and(is_in_a_word);
    let documented = i64::try_from(line).ok()? + doctest.line_shift;
    let is_its_own =
        documented > doctest.line.into() && !first.is_whitespace() && !continues_a_word;
    is_its_own.then_some(documented)
}
