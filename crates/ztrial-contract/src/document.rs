//! Reads the JSON and YAML files that users write.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// Several times the largest public API descriptions.
pub(crate) const MAX_BYTES: usize = 64 << 20;

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::Document("it is larger than 64 MiB".into()));
    }
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['{', '[']) {
        return serde_json::from_str(text).map_err(|it| Error::Document(format!("not JSON: {it}")));
    }
    // The parser's other limits still stop aliases that expand without end.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000 },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| Error::Document(format!("not YAML: {error}")))
}

/// An error says where in the value it is.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::Document(error.to_string()))
}

/// Refuses a file of a later release by name, before its unknown keys are complained about.
pub(crate) fn check_version(version: &Value) -> Result<(), Error> {
    if version.is_null() || version == 1 {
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
