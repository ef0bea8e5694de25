//! Takes a terminal's escape sequences out of text that the engine must read.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Colours and cursor moves, the commands for links and progress, and terminfo's resets.
static SEQUENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B|\x0f").ok()
});

pub(crate) fn without_escapes(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b')
        && let Some(sequence) = &*SEQUENCE
    {
        return sequence.replace_all(text, "");
    }
    text.into()
}
