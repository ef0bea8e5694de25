//! OpenAPI 3 and Swagger 2. A document's `servers` and `host` are never read.

use http::Method;
use serde_json::{Value, json};

use super::Inventory;
use crate::Error;
use crate::document::{items, members, typed};
use crate::web::endpoint::{
    Body, FORM, JSON, MULTIPART, Parameter, Place, Response, Style, essence, is_json,
};
use crate::web::schema::{Importer, Reference, unfollowed};
use crate::web::{Endpoint, Rule};

const METHODS: [(&str, Method); 8] = [
    ("get", Method::GET),
    ("head", Method::HEAD),
    ("post", Method::POST),
    ("put", Method::PUT),
    ("patch", Method::PATCH),
    ("delete", Method::DELETE),
    ("options", Method::OPTIONS),
    ("trace", Method::TRACE),
];

pub(super) fn read(root: &Value) -> Result<Inventory, Error> {
    // YAML reads an unquoted `2.0` as a number.
    let version = |key| root[key].to_string().trim_matches('"').to_owned();
    let is_swagger = version("swagger").starts_with('2');
    if !is_swagger && !["3.0", "3.1"].iter().any(|it| version("openapi").starts_with(it)) {
        let found = root.get("openapi").map_or("no version".into(), |it| format!("version {it}"));
        return Err(Error::Document(format!(
            "expected OpenAPI 3.0 or 3.1, or Swagger 2.0; it has {found}"
        )));
    }
    let mut reader = Reader { root, is_swagger, importer: Importer::default() };
    let mut endpoints = Vec::new();
    for (path, item) in members(&root["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
        let item = reader.follow(item)?.ok_or_else(|| {
            Error::Document(format!("{path} is in another file; bundle the document into one"))
        })?;
        for (key, method) in METHODS.into_iter().filter(|(key, _)| item[key].is_object()) {
            let mut endpoint = Endpoint::new(method, path)?;
            reader.describe(&mut endpoint, item, &item[key]).map_err(|it| it.at(&endpoint))?;
            endpoints.push(endpoint);
        }
    }
    let mut inventory = Inventory::new(endpoints, reader.importer)?;
    if let Some(base_path) = root["basePath"].as_str().filter(|_| is_swagger) {
        inventory.base_path =
            Endpoint::new(Method::GET, base_path)?.path.trim_end_matches('/').into();
    }
    Ok(inventory)
}

struct Reader<'a> {
    root: &'a Value,
    is_swagger: bool,
    importer: Importer<'a>,
}

impl<'a> Reader<'a> {
    fn describe(
        &mut self,
        endpoint: &mut Endpoint,
        item: &'a Value,
        operation: &'a Value,
    ) -> Result<(), Error> {
        endpoint.aliases.extend(operation["operationId"].as_str().map(String::from));
        self.guard(endpoint, operation)?;
        for holder in [self.root, item, operation] {
            if let Some(rule) = holder.get("x-ztrial") {
                endpoint.rule.overlay(typed::<Rule>(rule).map_err(|error| error.at("x-ztrial"))?);
            }
        }
        for parameter in items(&item["parameters"]).iter().chain(items(&operation["parameters"])) {
            if let Some(parameter) = self.follow(parameter)? {
                self.parameter(endpoint, operation, parameter)?;
            }
        }
        if let Some(body) = self.follow(&operation["requestBody"])? {
            let chosen = members(&body["content"]).min_by_key(|(it, _)| preference(&essence(it)));
            if let Some((media_type, content)) = chosen {
                let media_type =
                    if media_type.contains('*') { JSON.into() } else { essence(media_type) };
                endpoint.body =
                    Some(Body { media_type, schema: self.schema(content, &content["schema"])? });
            }
        }
        for (status, response) in
            members(&operation["responses"]).filter(|it| !it.0.starts_with("x-"))
        {
            let content = self.content(operation, response)?;
            let mut headers = Vec::new();
            for (name, header) in
                self.follow(response)?.into_iter().flat_map(|it| members(&it["headers"]))
            {
                headers.extend(
                    self.follow(header)?.filter(|it| it["required"] == true).map(|_| name.clone()),
                );
            }
            endpoint.responses.push(Response {
                status: status.to_ascii_uppercase(),
                content,
                headers,
            });
        }
        Ok(())
    }

    fn guard(&self, endpoint: &mut Endpoint, operation: &Value) -> Result<(), Error> {
        let ways = match operation.get("security").or(self.root.get("security")) {
            None | Some(Value::Null) => return Ok(()),
            Some(Value::Array(ways)) if ways.iter().all(Value::is_object) => ways,
            Some(_) => return Err(Error::Document("`security` must be a list of objects".into())),
        };
        let is_optional = ways.is_empty() || ways.iter().any(|way| members(way).next().is_none());
        endpoint.rule.auth = Some(!is_optional);
        let schemes = &self.root["components"]["securitySchemes"];
        endpoint.takes_cookie =
            ways.iter().flat_map(members).any(|(name, _)| schemes[name]["in"] == "cookie");
        Ok(())
    }

    fn parameter(
        &mut self,
        endpoint: &mut Endpoint,
        operation: &Value,
        it: &'a Value,
    ) -> Result<(), Error> {
        let name =
            it["name"].as_str().ok_or_else(|| Error::Document("a parameter has no name".into()))?;
        let content = members(&it["content"]).next().map(|(_, content)| &content["schema"]);
        // Swagger puts the type of anything but a body into the parameter itself.
        let given =
            it.get("schema").or(content).unwrap_or(if self.is_swagger { it } else { &Value::Null });
        let (schema, required) = (self.schema(it, given)?, it["required"] == true);
        let consumes = self.media_types(operation, "consumes");
        let place = match it["in"].as_str().unwrap_or_default() {
            "path" => Place::Path,
            "query" => Place::Query,
            "header" => Place::Header,
            "cookie" => Place::Cookie,
            "body" => {
                let media_type = consumes
                    .into_iter()
                    .filter(|it| !it.contains('*'))
                    .min_by_key(|it| preference(it));
                endpoint.body =
                    Some(Body { media_type: media_type.unwrap_or(JSON.into()), schema });
                return Ok(());
            }
            "formData" => {
                let media_type =
                    if consumes.iter().any(|it| it == MULTIPART) { MULTIPART } else { FORM };
                let form = Body { media_type: media_type.into(), schema: json!({"allOf": []}) };
                let field = json!({"properties": {name: schema}, "required": Vec::from_iter(required.then_some(name))});
                let fields = endpoint.body.get_or_insert(form).schema.get_mut("allOf");
                fields
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(|all| all.push(field.clone()));
                return Ok(());
            }
            other => return Err(Error::Document(format!("parameter `{name}` is in {other:?}"))),
        };
        let style = if content.is_some() { Style::Json } else { self.style(it, place) };
        endpoint.declare(Parameter {
            name: name.into(),
            place,
            required: required || place == Place::Path,
            schema,
            style,
        });
        Ok(())
    }

    fn style(&self, parameter: &Value, place: Place) -> Style {
        let explodes = parameter["explode"].as_bool();
        match parameter[if self.is_swagger { "collectionFormat" } else { "style" }].as_str() {
            _ if place != Place::Query => Style::Delimited(","),
            Some("deepObject") => Style::DeepObject,
            Some("multi") => Style::Exploded,
            _ if explodes == Some(true) => Style::Exploded,
            Some("ssv" | "spaceDelimited") => Style::Delimited(" "),
            Some("pipes" | "pipeDelimited") => Style::Delimited("|"),
            Some("tsv") => Style::Delimited("\t"),
            _ if self.is_swagger || explodes == Some(false) => Style::Delimited(","),
            _ => Style::Exploded,
        }
    }

    fn content(
        &mut self,
        operation: &Value,
        response: &'a Value,
    ) -> Result<Vec<(String, Option<Value>)>, Error> {
        let Some(response) = self.follow(response)? else {
            return Ok(vec![("*/*".into(), Some(unfollowed()))]);
        };
        let mut schema_of = |holder: &'a Value| {
            holder.get("schema").map(|it| self.importer.import(self.root, it)).transpose()
        };
        if !self.is_swagger {
            return members(&response["content"])
                .map(|(kind, it)| Ok((essence(kind), schema_of(it)?)))
                .collect();
        }
        let Some(schema) = schema_of(response)? else { return Ok(Vec::new()) };
        let mut produces = self.media_types(operation, "produces");
        produces.extend(produces.is_empty().then(|| "*/*".into()));
        Ok(produces.into_iter().map(|kind| (kind, Some(schema.clone()))).collect())
    }

    fn media_types(&self, operation: &Value, key: &str) -> Vec<String> {
        let listed = items(operation.get(key).unwrap_or(&self.root[key]));
        listed.iter().filter_map(Value::as_str).map(essence).collect()
    }

    /// A schema, with the example of the parameter or media type that holds it.
    fn schema(&mut self, holder: &'a Value, schema: &'a Value) -> Result<Value, Error> {
        let schema = self.importer.import(self.root, schema)?;
        let named = members(&holder["examples"]).next().map(|(_, example)| self.follow(example));
        let named = named.transpose()?.flatten().and_then(|example| example.get("value"));
        Ok(match holder.get("example").or(holder.get("x-example")).or(named) {
            Some(example) => json!({"examples": [example], "allOf": [schema]}),
            None => schema,
        })
    }

    /// What a reference leads to, or `None` if that is in another document.
    fn follow(&mut self, mut value: &'a Value) -> Result<Option<&'a Value>, Error> {
        for _ in 0..64 {
            let Some(reference) = value["$ref"].as_str() else { return Ok(Some(value)) };
            match self.importer.locate(self.root, reference)? {
                Reference::Local(target) => value = target,
                Reference::Elsewhere => return Ok(None),
            }
        }
        Err(Error::Document(format!("the reference {} leads back to itself", value["$ref"])))
    }
}

/// The media types that can be made from a schema come first.
fn preference(media_type: &str) -> u8 {
    match media_type {
        JSON => 0,
        _ if is_json(media_type) => 1,
        FORM => 2,
        MULTIPART => 3,
        _ => 4,
    }
}
