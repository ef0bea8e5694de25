//! Reads the JSON and YAML files that users write.

use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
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

/// The same, for a file that says what to leave alone. JSON would drop the first of two equal keys,
/// and a `skip` with it.
pub(crate) fn parse_strictly(text: &str) -> Result<Value, Error> {
    let value = parse(text)?;
    match serde_json::from_str::<UniqueKeys>(text.trim_start_matches('\u{feff}')) {
        Err(error) if error.to_string().starts_with(REPEATED) => {
            Err(Error::Document(error.to_string()))
        }
        _ => Ok(value),
    }
}

const REPEATED: &str = "a key is repeated";

/// An object whose own keys differ.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut keys = std::collections::HashSet::new();
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            if let Some(key) = keys.replace(key) {
                return Err(serde::de::Error::custom(format!("{REPEATED}: {key:?}")));
            }
        }
        Ok(Self)
    }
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
