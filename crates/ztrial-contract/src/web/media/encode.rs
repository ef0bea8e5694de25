//! Writes a value as a body.

use serde_json::Value;

use super::body::Body;
use super::types::Syntax;
use super::{form, xml};
use crate::document::text_of;
use crate::schema::Schemas;

impl Body {
    /// The content type and the text of `value`, when it is sent as `media_type`.
    pub(in crate::web) fn encode(
        &self,
        media_type: &str,
        value: &Value,
        schemas: &Schemas,
    ) -> (String, String) {
        let text = match Syntax::of(media_type) {
            // JSON is YAML too.
            Syntax::Json | Syntax::Yaml => value.to_string(),
            Syntax::Form if value.is_object() => form::url_encoded(self, value),
            Syntax::Multipart => return form::multipart(self, media_type, value, schemas),
            Syntax::Xml if !value.is_string() => {
                xml::write(value, &schemas.any_shape(&[&self.schema]))
            }
            Syntax::Sequence(sequence) if let Some(items) = value.as_array() => {
                sequence.write(items)
            }
            _ => text_of(value),
        };
        // A `curl` line cannot hold a NUL.
        (media_type.into(), text.replace('\0', ""))
    }
}
