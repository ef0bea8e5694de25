//! Makes a doctest's panics name the lines of its documentation.
//!
//! They name the documentation's file, but with the line that the code has in the program. That
//! cannot be changed in the program without changing what `line!()` gives. A panic in the library
//! can name that same file, so each place is looked up in both.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::Path;

use regex::{Captures, Regex};

use crate::model::Doctest;

/// How likely a panic is to name a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// An expression may start there.
    Expression,
    /// A macro or a method is called there.
    Call,
}

/// `root` is the directory that the doctest's file is relative to.
pub(super) fn with_documented_lines(doctest: &Doctest, root: &Path, output: String) -> String {
    let file = &doctest.file;
    let opening = format!("panicked at {file}:");
    let pattern = || Regex::new(&format!(r"{}([0-9]+):([0-9]+)", regex::escape(&opening))).ok();
    let Some(heading) = output.contains(&opening).then(pattern).flatten() else { return output };
    let library = std::fs::read_to_string(root.join(file)).unwrap_or_default();

    let mut doubts = BTreeSet::new();
    let corrected = heading.replace_all(&output, |parts: &Captures<'_>| {
        let [line, column] = [1, 2].map(|at| parts[at].parse::<u32>().unwrap_or_default());
        let documented = i64::from(line) + doctest.line_shift;
        let is_in_its_code = documented > doctest.line.into();
        let in_doctest = fit(&doctest.source, line, column).filter(|_| is_in_its_code);
        // A library's code is indented, unlike a doctest's.
        let in_library = fit(&library, line, column).filter(|_| column > 1);
        match in_doctest.cmp(&in_library) {
            Ordering::Greater => return format!("{opening}{documented}:{column}"),
            Ordering::Equal if in_doctest.is_some() => {
                doubts.insert(format!("[{file}:{line} may be the doctest's line {documented}]\n"));
            }
            _ => {}
        }
        parts[0].to_owned()
    });
    corrected.into_owned() + &String::from_iter(doubts)
}

/// `None` if no code starts there.
fn fit(source: &str, line: u32, column: u32) -> Option<Fit> {
    let text = source.lines().nth(line.checked_sub(1)? as usize)?;
    let (at, first) = text.char_indices().nth(column.checked_sub(1)? as usize)?;
    let (before, from_there) = text.split_at(at);
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let continues_a_word = is_in_a_word(first) && before.ends_with(is_in_a_word);
    if first.is_whitespace() || continues_a_word || text.trim_start().starts_with("//") {
        return None;
    }
    let is_macro = from_there.trim_start_matches(is_in_a_word).starts_with('!');
    Some(if is_macro || before.ends_with('.') { Fit::Call } else { Fit::Expression })
}
