//! A body that an operation takes, and how a value becomes one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::style::Style;
use super::types::Syntax;
use super::{form, xml};
use crate::document::text_of;
use crate::schema::Schemas;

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

    /// The content type and the text of `value`, when it is sent as `media_type`.
    pub(in crate::web) fn encode(
        &self,
        media_type: &str,
        value: &Value,
        schemas: &Schemas,
    ) -> (String, String) {
        let shape = schemas.any_shape(&[&self.schema]);
        let text = match Syntax::of(media_type) {
            // JSON is YAML too.
            Syntax::Json | Syntax::Yaml => value.to_string(),
            Syntax::Form if value.is_object() => form::url_encoded(self, value),
            Syntax::Multipart => return form::multipart(self, media_type, value, schemas),
            Syntax::Xml if !value.is_string() => xml::write(value, &shape),
            Syntax::Sequence(sequence) if let Some(items) = value.as_array() => {
                sequence.write(items)
            }
            _ => text_of(value),
        };
        // A `curl` line cannot hold a NUL.
        (media_type.into(), text.replace('\0', ""))
    }
}
