//! Puts the parts of an extracted doctest together, as rustdoc does for a program of its own.

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Code {
    /// Attributes and `extern crate`s.
    crate_level: String,
    code: String,
    /// `None` if the doctest has its own `main`.
    wrapper: Option<Wrapper>,
}

#[derive(Deserialize)]
struct Wrapper {
    returns_result: bool,
}

pub(super) struct Program {
    pub(super) source: String,
    /// Added to the number of a line of the code, this gives its distance from the opening fence.
    pub(super) line_shift: i64,
}

impl Code {
    /// rustdoc compiles such a doctest as it stands.
    pub(super) fn unparsed(original: &str) -> Self {
        Self { crate_level: String::new(), code: original.to_owned(), wrapper: None }
    }

    /// The extracted wrapper lacks the inner function that rustdoc names after the doctest's
    /// `place`. That shows in `type_name`, so the wrapper is written anew.
    pub(super) fn into_program(self, original: &str, place: &str) -> Program {
        let Self { crate_level: mut source, code, wrapper } = self;
        let mut closing = String::new();
        if let Some(Wrapper { returns_result }) = wrapper {
            let place = place.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let call = format!("_doctest_main_{place}()");
            let (result, unwrap) = match returns_result {
                true => (" -> core::result::Result<(), impl core::fmt::Debug>", ".unwrap()"),
                false => ("", ""),
            };
            source += &format!("fn main() {{ #[allow(non_snake_case)] fn {call}{result} {{\n");
            closing = format!("\n}} {call}{unwrap} }}");
        }
        let before_it_in_original = &original[..original.rfind(&code).unwrap_or(0)];
        let line_shift = count_lines(before_it_in_original) - count_lines(&source);
        Program { source: source + &code + &closing, line_shift }
    }
}

fn count_lines(text: &str) -> i64 {
    text.bytes().map(|byte| i64::from(byte == b'\n')).sum()
}
