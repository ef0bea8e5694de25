//! The kinds of value that several parts of a routes file have.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::text::compact;

/// A name is copied for each of its values.
const MAX_NAME_BYTES: usize = 256;

/// Tells `null` from an absent key.
pub(super) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Names, each with one value or several.
#[derive(Default, Deserialize)]
pub(super) struct Pairs(BTreeMap<Name, Texts>);

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.len() <= MAX_NAME_BYTES {
            true => Ok(Self(name)),
            false => Err(format!("a name has at most {MAX_NAME_BYTES} bytes")),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, or a list of at least one text")]
enum Texts {
    One(String),
    #[serde(deserialize_with = "at_least_one")]
    Several(Vec<String>),
}

/// An empty list would be a condition that every request meets.
fn at_least_one<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let texts = Some(Vec::deserialize(from)?).filter(|texts| !texts.is_empty());
    texts.ok_or_else(|| D::Error::custom("the list is empty"))
}

impl Pairs {
    pub(super) fn flatten(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter().flat_map(|(Name(name), texts)| {
            let values = match texts {
                Texts::One(value) => vec![value],
                Texts::Several(values) => values,
            };
            values.into_iter().map(move |value| (name.clone(), value))
        })
    }
}

/// Bytes that the file spells in base64, with or without padding and line breaks.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Base64(pub(super) Bytes);

impl TryFrom<String> for Base64 {
    type Error = String;

    fn try_from(mut text: String) -> Result<Self, String> {
        text.retain(|c| !c.is_ascii_whitespace());
        let lenient =
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
        match GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(text) {
            Ok(bytes) => Ok(Self(bytes.into())),
            Err(error) => Err(format!("this is not base64: {error}")),
        }
    }
}

/// Drops the file's layout, so that its line endings and indentation do not reach a body.
pub(super) fn without_layout(json: &RawValue) -> Box<RawValue> {
    RawValue::from_string(compact(json.get())).unwrap_or_else(|_| json.to_owned())
}
