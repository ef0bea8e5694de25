//! Reads what browsers send, and writes what they are sent.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{ErrorKind, Result};

/// A field that the protocol says is text.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field that the protocol says is a list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A field that the protocol says is an HTTP status.
pub(crate) fn status(value: &Value) -> u16 {
    value.as_u64().and_then(|code| code.try_into().ok()).unwrap_or_default()
}

/// `text` as a JavaScript string.
pub(crate) fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

pub(crate) fn to_base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub(crate) fn from_base64(value: &Value) -> Result<Vec<u8>> {
    STANDARD.decode(text(value)).map_err(|error| ErrorKind::Protocol.because(error))
}

pub(crate) fn decode_image(value: &Value) -> Result<Vec<u8>> {
    let decoded = from_base64(value).ok().filter(|bytes| !bytes.is_empty());
    decoded.ok_or_else(|| ErrorKind::Protocol.because("the browser sent no image"))
}

/// A JavaScript string may hold half of a surrogate pair, which serde_json refuses. Such a half
/// becomes U+FFFD.
pub(crate) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (std::borrow::Cow::from(json), 0);
    while at < json.len() {
        at += match (json[at] == b'\\').then(|| (unit(at), unit(at + 6))) {
            None => 1,
            Some((Some(0xd800..0xdc00), Some(0xdc00..0xe000))) => 12,
            Some((Some(0xd800..0xe000), _)) => {
                mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            Some(_) => 2,
        };
    }
    serde_json::from_slice(&mended).map_err(|error| {
        ErrorKind::Script.because(format!("unreadable JSON from the browser: {error}"))
    })
}
