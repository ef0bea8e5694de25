//! The keys of a routes file that a recording writes.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File<'a> {
    pub(super) version: u32,
    pub(super) recorded_from: &'a str,
    pub(super) default_limits: bool,
    pub(super) routes: Vec<Route>,
}

#[derive(Serialize)]
pub(super) struct Route {
    #[serde(flatten)]
    pub(super) request: Wanted,
    #[serde(flatten)]
    pub(super) any_number: Option<AnyNumber>,
    pub(super) responses: Vec<Reply>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AnyNumber {
    pub(super) repeat: bool,
    pub(super) expected_calls: (),
}

#[derive(Serialize)]
pub(super) struct Wanted {
    pub(super) method: String,
    pub(super) path: String,
    #[serde(rename = "match", skip_serializing_if = "Conditions::is_empty")]
    pub(super) conditions: Conditions,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Conditions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) path_regex: Option<String>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub(super) query: Pairs,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub(super) headers: Pairs,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) without_headers: Vec<String>,
    #[serde(flatten)]
    pub(super) content: Option<Content>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Content {
    Body(String),
    BodyBase64(String),
    Json(Box<RawValue>),
    Form(Pairs),
    Multipart(Vec<Part>),
    Chunks(Vec<Chunk>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Part {
    pub(super) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) file_name: Option<String>,
    #[serde(flatten)]
    pub(super) content: Content,
}

#[derive(Serialize)]
pub(super) struct Chunk {
    pub(super) data: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<&'static str>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub(super) headers: Pairs,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) cookies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) location: Option<String>,
    #[serde(flatten)]
    pub(super) content: Option<Content>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fail_after_chunks: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stall_after_chunks: Option<usize>,
}

#[derive(Default)]
pub(super) struct Pairs(pub(super) BTreeMap<String, Vec<String>>);

impl Conditions {
    fn is_empty(&self) -> bool {
        self.path_regex.is_none()
            && self.query.is_empty()
            && self.headers.is_empty()
            && self.without_headers.is_empty()
            && self.content.is_none()
    }
}

impl Pairs {
    pub(super) fn add(&mut self, name: String, value: String) {
        self.0.entry(name).or_default().push(value);
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// One value as text, and several as a list.
impl Serialize for Pairs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let spelled = |values: &[String]| match values {
            [only] => serde_json::Value::from(only.as_str()),
            several => several.into(),
        };
        serializer.collect_map(self.0.iter().map(|(name, values)| (name, spelled(values))))
    }
}
