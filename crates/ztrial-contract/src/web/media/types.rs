//! Media types.

use std::collections::BTreeSet;

use super::sequence::Sequence;

pub(in crate::web) const JSON: &str = "application/json";
pub(in crate::web) const FORM: &str = "application/x-www-form-urlencoded";
pub(in crate::web) const MULTIPART: &str = "multipart/form-data";
pub(in crate::web) const EVENTS: &str = "text/event-stream";

/// How a media type spells a value. Of an operation's bodies, the first in this order is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::web) enum Syntax {
    Json,
    Form,
    Multipart,
    Xml,
    Yaml,
    Sequence(Sequence),
    /// Text or bytes with no structure that is known here.
    Opaque,
}

impl Syntax {
    pub(in crate::web) fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        let (family, subtype) = essence.split_once('/').unwrap_or_default();
        match subtype.rsplit('+').next().unwrap_or_default() {
            _ if essence == FORM => Self::Form,
            _ if essence == EVENTS => Self::Sequence(Sequence::Events),
            _ if family == "multipart" => Self::Multipart,
            "json" | "x-json" => Self::Json,
            "xml" => Self::Xml,
            "yaml" | "x-yaml" => Self::Yaml,
            "jsonl" | "x-jsonl" | "jsonlines" | "ndjson" | "x-ndjson" => {
                Self::Sequence(Sequence::Lines)
            }
            "json-seq" => Self::Sequence(Sequence::Records),
            _ => Self::Opaque,
        }
    }
}

/// A media type without its parameters, in lower case.
pub(in crate::web) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Its parameters, such as `version=2`, in one spelling. The charset tells no two schemas apart.
pub(in crate::web) fn parameters_of(media_type: &str) -> BTreeSet<String> {
    let all =
        media_type.split(';').skip(1).map(|it| it.replace([' ', '"'], "").to_ascii_lowercase());
    all.filter(|parameter| !parameter.is_empty() && !parameter.starts_with("charset=")).collect()
}

/// The encoding that its `charset` names, or else UTF-8.
pub(in crate::web) fn charset_of(media_type: &str) -> &'static encoding_rs::Encoding {
    let mut all = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let label = all.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    let named = label.and_then(|(_, label)| {
        encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes())
    });
    named.unwrap_or(encoding_rs::UTF_8)
}
