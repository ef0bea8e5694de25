//! Takes LuckyStack's maps out of the TypeScript file that it generates. Nothing in it is run.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::Error;

const MAPS: [&str; 3] = ["apiMethodMap", "apiMetaMap", "syncMethodMap"];

/// The maps as one object, or `None` if `text` declares no `apiMethodMap`.
pub(super) fn maps(text: &str) -> Option<Result<Value, Error>> {
    initializer(text, MAPS[0])?;
    let read = |name: &str| {
        // An object literal of plain values is JSON5.
        let value =
            Value::deserialize(&mut json5::Deserializer::from_str(initializer(text, name)?));
        let malformed = |error| Error::Document(format!("{name} is not a plain object: {error}"));
        Some(value.map(|value| (name.into(), value)).map_err(malformed))
    };
    Some(MAPS.into_iter().filter_map(read).collect::<Result<Map<_, _>, _>>().map(Value::Object))
}

/// All that follows `export const NAME: TYPE =`.
fn initializer<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let declaration = format!("const {name}");
    text.match_indices(&declaration).find_map(|(at, _)| {
        let before = text[..at].rsplit('\n').next().unwrap_or_default();
        let after = text[at + declaration.len()..].trim_start();
        let starts_its_line = matches!(before.trim_start_matches('\u{feff}').trim(), "" | "export");
        let (_, value) = after.split_once('=')?;
        (starts_its_line && after.starts_with([':', '='])).then_some(value)
    })
}
