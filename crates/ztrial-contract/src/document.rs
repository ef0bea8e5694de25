//! Reads the JSON and YAML files that users write.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::unique_keys::UniqueKeys;

/// Several times the largest public API descriptions.
pub(crate) const MAX_BYTES: usize = 64 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::Document("it is larger than 64 MiB".into()));
    }
    if let Some(json) = as_json(text) {
        return serde_json::from_str(json).map_err(|it| Error::Document(format!("not JSON: {it}")));
    }
    // The parser's other limits still stop aliases that expand without end.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000 },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text.trim_start_matches(BYTE_ORDER_MARK), options)
        .map_err(|error| Error::Document(format!("not YAML: {error}")))
}

/// The same, for a file that says what to leave alone. JSON would drop the first of two equal keys,
/// and a `skip` with it. The YAML parser refuses them by itself.
pub(crate) fn parse_strictly(text: &str) -> Result<Value, Error> {
    let value = parse(text)?;
    let checked = as_json(text).map(serde_json::from_str::<UniqueKeys>).transpose();
    checked.map(|_| value).map_err(|error| Error::Document(error.to_string()))
}

fn as_json(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(BYTE_ORDER_MARK))
        .filter(|it| it.trim_start().starts_with(['{', '[']))
}

/// An error says where in the value it is.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::Document(error.to_string()))
}

/// Refuses a file of a later release by name, before its unknown keys are complained about.
pub(crate) fn check_version(version: &Value) -> Result<(), Error> {
    if version.is_null() || version.as_f64() == Some(1.0) {
        return Ok(());
    }
    Err(Error::Document(format!("it has format version {version}, and this release reads 1")))
}

pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The start of a text, on one line.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    let shown = text.trim().chars().take(most).map(|it| if it.is_control() { ' ' } else { it });
    let is_cut = text.trim().chars().nth(most).is_some();
    shown.collect::<String>() + if is_cut { "..." } else { "" }
}
