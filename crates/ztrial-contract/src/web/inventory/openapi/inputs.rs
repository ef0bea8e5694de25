//! An operation's parameters and bodies.

use serde_json::{Value, json};

use super::reader::{Reader, Version};
use crate::document::{items, members};
use crate::error::Error;
use crate::web::endpoint::{Endpoint, Parameter, Place};
use crate::web::media::{
    Body, Encoding, Escaping, FORM, JSON, Layout, MULTIPART, Style, Syntax, essence,
};

impl<'a> Reader<'a, '_> {
    /// `shared` is the `parameters` of the operation's path.
    pub(super) fn inputs(
        &mut self,
        endpoint: &mut Endpoint,
        shared: &'a Value,
        operation: &'a Value,
    ) -> Result<(), Error> {
        let mut fields = Vec::<&Value>::new();
        let shared = self.follow(shared, &mut endpoint.unread_input)?;
        let own = self.follow(&operation["parameters"], &mut endpoint.unread_input)?;
        for given in items(shared).iter().chain(items(own)) {
            let given = self.follow(given, &mut endpoint.unread_input)?;
            if given.is_null() {
                continue;
            }
            let unnamed = || Error::Document("a parameter has no name".into());
            let name = given["name"].as_str().ok_or_else(unnamed)?;
            let (name, place) = match given["in"].as_str().unwrap_or_default() {
                "path" => (name, Place::Path),
                "query" => (name, Place::Query),
                "querystring" => ("", Place::Query),
                "header" => (name, Place::Header),
                "cookie" => (name, Place::Cookie),
                "body" => {
                    endpoint.bodies = self.swagger_bodies(given, operation)?;
                    continue;
                }
                "formData" => {
                    fields.retain(|earlier| earlier["name"] != name);
                    fields.push(given);
                    continue;
                }
                other => {
                    return Err(Error::Document(format!("parameter `{name}` is in {other:?}")));
                }
            };
            let parameter = self.parameter(name, place, given, &mut endpoint.unread_input)?;
            endpoint.declare(parameter);
        }
        if !fields.is_empty() {
            endpoint.bodies = vec![self.swagger_form(&fields, operation)?];
        }
        let body = self.follow(&operation["requestBody"], &mut endpoint.unread_input)?;
        for (media_type, content) in members(&body["content"]) {
            let body = self.body(media_type, content, &mut endpoint.unread_input)?;
            endpoint.bodies.push(body);
        }
        endpoint.bodies.sort_by_key(|body| (body.syntax(), body.media_type != JSON));
        Ok(())
    }

    /// A parameter, or a header of a response or of a part.
    pub(super) fn parameter(
        &mut self,
        name: &str,
        place: Place,
        given: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<Parameter, Error> {
        let mut parameter = Parameter::new(name, place, Value::Null);
        parameter.required |= given["required"] == true;
        let schema = match members(&given["content"]).next() {
            Some((media_type, content)) => {
                if Syntax::of(media_type) == Syntax::Json {
                    parameter.style.layout = Layout::Json;
                }
                let content = self.follow(content, unread)?;
                let schema = self.importer.import(&content["schema"])?;
                self.with_examples(content, schema)
            }
            None => {
                parameter.style = self.style(given, parameter.style);
                // Swagger puts the type of anything but a body into the parameter itself.
                let own = if self.version == Version::Swagger2 { given } else { &Value::Null };
                self.importer.import(given.get("schema").unwrap_or(own))?
            }
        };
        parameter.schema = self.with_examples(given, schema);
        // The form that is a whole query has required fields, or none.
        parameter.required |= name.is_empty() && parameter.style.layout != Layout::Json;
        Ok(parameter)
    }

    fn style(&self, given: &Value, default: Style) -> Style {
        if self.version == Version::Swagger2 {
            let separator = match given["collectionFormat"].as_str() {
                Some("multi") => return default,
                Some("ssv") => " ",
                Some("tsv") => "\t",
                Some("pipes") => "|",
                _ => ",",
            };
            return Style { layout: Layout::Joined(separator), explodes: false, ..default };
        }
        let (layout, explodes) = match given["style"].as_str() {
            Some("label") => (Layout::Label, false),
            Some("matrix") => (Layout::Matrix, false),
            Some("spaceDelimited") => (Layout::Joined(" "), false),
            Some("pipeDelimited") => (Layout::Joined("|"), false),
            Some("deepObject") => (Layout::DeepObject, false),
            _ => (default.layout, default.explodes),
        };
        let escaping = match default.escaping {
            _ if given["style"] == "cookie" => Escaping::None,
            // In a path, a slash would make it another endpoint's.
            _ if given["allowReserved"] == true && default == Style::FORM => {
                Escaping::KeepsReserved
            }
            usual => usual,
        };
        Style { layout, explodes: given["explode"].as_bool().unwrap_or(explodes), escaping }
    }

    fn body(
        &mut self,
        media_type: &str,
        content: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<Body, Error> {
        let content = self.follow(content, unread)?;
        let mut schema = self.importer.import(&content["schema"])?;
        if let Some(item) = self.schema(content.get("itemSchema"))? {
            schema = json!({"type": "array", "items": item, "allOf": [schema]});
        }
        let mut body = Body::new(&sendable(media_type), self.with_examples(content, schema));
        for (name, given) in members(&content["encoding"]) {
            body.by_name.insert(name.clone(), self.encoding(given, unread)?);
        }
        for given in items(&content["prefixEncoding"]) {
            body.by_position.push(self.encoding(given, unread)?);
        }
        body.for_items = self.encoding(&content["itemEncoding"], unread)?;
        Ok(body)
    }

    fn encoding(
        &mut self,
        given: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<Encoding, Error> {
        let has_style =
            ["style", "explode", "allowReserved"].iter().any(|key| given.get(key).is_some());
        let required = self.headers(given, unread)?.into_iter().filter(|header| header.required);
        Ok(Encoding {
            content_type: given["contentType"].as_str().map(String::from),
            style: has_style.then(|| self.style(given, Style::FORM)),
            headers: required.map(|header| (header.name, header.schema)).collect(),
        })
    }

    /// The `headers` of a response or an encoding. OpenAPI says to ignore one for the content type.
    pub(super) fn headers(
        &mut self,
        holder: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<Vec<Parameter>, Error> {
        let mut headers = Vec::new();
        for (name, given) in members(&holder["headers"]) {
            if !name.eq_ignore_ascii_case("content-type") {
                let given = self.follow(given, unread)?;
                headers.push(self.parameter(name, Place::Header, given, unread)?);
            }
        }
        Ok(headers)
    }

    fn swagger_bodies(
        &mut self,
        given: &'a Value,
        operation: &'a Value,
    ) -> Result<Vec<Body>, Error> {
        let schema = self.importer.import(&given["schema"])?;
        let schema = self.with_examples(given, schema);
        let mut consumes = self.media_types(operation, "consumes");
        consumes.extend(consumes.is_empty().then_some(JSON));
        Ok(consumes
            .iter()
            .map(|media_type| Body::new(&sendable(media_type), schema.clone()))
            .collect())
    }

    fn swagger_form(&mut self, fields: &[&'a Value], operation: &'a Value) -> Result<Body, Error> {
        let consumes = self.media_types(operation, "consumes");
        let is_multipart = consumes.iter().any(|media_type| essence(media_type) == MULTIPART)
            || fields.iter().any(|field| field["type"] == "file");
        let mut form = Body::new(if is_multipart { MULTIPART } else { FORM }, Value::Null);
        let (mut properties, mut required) = (serde_json::Map::new(), Vec::new());
        for given in fields {
            let name = given["name"].as_str().unwrap_or_default();
            let field = self.parameter(name, Place::Query, given, &mut None)?;
            properties.insert(name.into(), field.schema);
            required.extend(field.required.then_some(name));
            form.by_name
                .insert(name.into(), Encoding { style: Some(field.style), ..Encoding::default() });
        }
        form.schema = json!({"type": "object", "properties": properties, "required": required});
        Ok(form)
    }
}

/// A media type that a request can have, for one that may be a range.
fn sendable(media_type: &str) -> String {
    match essence(media_type).as_str() {
        "text/*" => "text/plain".into(),
        "image/*" => "image/png".into(),
        "multipart/*" => MULTIPART.into(),
        "*/*" | "application/*" | "application/*+json" => JSON.into(),
        range if range.contains('*') => "application/octet-stream".into(),
        exact => exact.into(),
    }
}
