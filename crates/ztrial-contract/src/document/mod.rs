//! Reads the JSON and YAML files that users write.

mod value;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;

use self::value::Keys;
use crate::error::Error;

/// Several times the largest public API descriptions.
pub(crate) const MAX_BYTES: usize = 64 << 20;
/// The values of a YAML document once its aliases are expanded. This stops aliases that never end.
const MAX_YAML_VALUES: usize = 5_000_000;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    parse_with(text, Keys::MayRepeat)
}

/// The same, for a file that says what to leave alone. JSON would drop the first of two equal keys,
/// and a `skip` with it. The YAML parser always refuses them.
pub(crate) fn parse_strictly(text: &str) -> Result<Value, Error> {
    parse_with(text, Keys::Unique)
}

fn parse_with(text: &str, keys: Keys) -> Result<Value, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::Document("it is larger than 64 MiB".into()));
    }
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.trim_start().starts_with(['{', '[']) {
        let mut json = serde_json::Deserializer::from_str(text);
        let value = keys.deserialize(&mut json).and_then(|value| json.end().map(|()| value));
        return value.map_err(|error| Error::Document(format!("not JSON: {error}")));
    }
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: MAX_YAML_VALUES,
            max_events: 2 * MAX_YAML_VALUES,
            max_aliases: MAX_YAML_VALUES,
            max_anchors: MAX_YAML_VALUES,
            max_merge_keys: MAX_YAML_VALUES,
            max_recorded_anchor_events: MAX_YAML_VALUES,
            max_depth: 128,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_YAML_VALUES },
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::with_deserializer_from_str_with_options(text, options, |yaml| {
        keys.deserialize(yaml)
    })
    .map_err(|error| Error::Document(format!("not YAML: {error}")))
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

/// A string as it is, and any other value as JSON.
pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// The value that `text` holds as JSON, or else the text as a string.
pub(crate) fn json_or_string(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// A property's name as one step of a JSON Pointer.
pub(crate) fn pointer_step(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}
