//! Pieces that several views use.

use std::io::{self, Write};

use html_escape::encode_text as text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::format::withholding;

const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const VALUE: &AsciiSet = &PATH.remove(b':');

/// A link's `href` for the row with this address.
pub(super) fn test_link(address: &str) -> String {
    format!("#test={}", utf8_percent_encode(address, VALUE))
}

/// The same for a source file's view.
pub(super) fn source_link(path: &str) -> String {
    format!("#view=coverage&amp;file={}", utf8_percent_encode(path, VALUE))
}

/// The same for a file beside the page.
pub(super) fn file_link(path: &str) -> String {
    format!("./{}", utf8_percent_encode(path, PATH))
}

/// A test's suite and name.
pub(super) fn title(suite: Option<&str>, name: &str, out: &mut impl Write) -> io::Result<()> {
    if let Some(suite) = suite {
        write!(out, "<small>{}</small> ", text(suite))?;
    }
    write!(out, "<bdi>{}</bdi>", text(name))
}

/// A bar that is filled to `percent`.
pub(super) fn gauge(percent: f64) -> String {
    format!("<span class=gauge><i style=width:{percent:.1}%></i></span>")
}

pub(super) fn withheld_notice(setting: &str) -> String {
    withholding::notice(&format!("<code>{}</code>", text(setting)))
}

/// Any text as JSON that cannot end the `script` element around it.
pub(super) fn json_string(text: &str, out: &mut impl Write) -> io::Result<()> {
    if !text.contains('<') {
        return Ok(serde_json::to_writer(out, text)?);
    }
    out.write_all(serde_json::to_string(text)?.replace('<', r"\u003c").as_bytes())
}
