//! A body that an operation takes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::style::Style;
use super::types::Syntax;

#[derive(Clone, Debug)]
pub(in crate::web) struct Body {
    pub(in crate::web) media_type: String,
    pub(in crate::web) schema: Value,
    /// For the fields of a form.
    pub(in crate::web) by_name: BTreeMap<String, Encoding>,
    /// For the first parts of a multipart body that is a list, and then for the rest.
    pub(in crate::web) by_position: Vec<Encoding>,
    pub(in crate::web) for_items: Encoding,
}

/// How one field of a form is sent.
#[derive(Clone, Debug, Default)]
pub(in crate::web) struct Encoding {
    pub(in crate::web) content_type: Option<String>,
    /// If there is one, the content type does not count.
    pub(in crate::web) style: Option<Style>,
    /// The names and schemas of the headers that its part must have.
    pub(in crate::web) headers: Vec<(String, Value)>,
}

impl Body {
    pub(in crate::web) fn new(media_type: &str, schema: Value) -> Self {
        Self {
            media_type: media_type.into(),
            schema,
            by_name: BTreeMap::new(),
            by_position: Vec::new(),
            for_items: Encoding::default(),
        }
    }

    pub(in crate::web) fn syntax(&self) -> Syntax {
        Syntax::of(&self.media_type)
    }
}
