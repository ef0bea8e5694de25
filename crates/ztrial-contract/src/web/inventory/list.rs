//! The plain endpoints file.

use http::Method;
use serde_json::{Value, json};

use super::Inventory;
use crate::document;
use crate::error::Error;
use crate::schema::Importer;
use crate::web::endpoint::{Content, Endpoint, Response};
use crate::web::media::{Body, JSON};
use crate::web::rule::Rule;

pub(super) fn read<'a>(root: &'a Value, importer: &mut Importer<'a>) -> Result<Inventory, Error> {
    document::check_version(&root["version"])?;
    let Some(entries) = root.get("endpoints").unwrap_or(root).as_array() else {
        let expected = "expected a list of endpoints such as `- GET /health`, or LuckyStack's maps";
        return Err(Error::Document(expected.into()));
    };
    let endpoints = entries.iter().zip(1..).map(|(entry, number)| {
        endpoint(entry, importer).map_err(|error| error.at(format_args!("endpoint {number}")))
    });
    let endpoints = endpoints.collect::<Result<_, _>>()?;
    Inventory::new(endpoints, importer)
}

fn endpoint<'a>(entry: &'a Value, importer: &mut Importer<'a>) -> Result<Endpoint, Error> {
    let named = match entry {
        Value::String(line) => line.trim().split_once(char::is_whitespace),
        _ => entry["method"].as_str().zip(entry["path"].as_str()),
    };
    let (method, path) =
        named.ok_or_else(|| Error::Document("it needs a method and a path".into()))?;
    let known = [
        Method::GET,
        Method::HEAD,
        Method::POST,
        Method::PUT,
        Method::PATCH,
        Method::DELETE,
        Method::OPTIONS,
    ];
    let found = known.into_iter().find(|it| it.as_str().eq_ignore_ascii_case(method.trim()));
    let found = found.ok_or_else(|| Error::Document(format!("{method:?} is not a method")))?;
    if path.contains("/:") {
        return Err(Error::Document(format!("write a parameter of {path} as {{name}}, not :name")));
    }
    let mut endpoint = Endpoint::new(found, path.trim())?;

    let own = ["method", "path", "bodySchema", "responseSchema"];
    let rest = document::members(entry).filter(|(key, _)| !own.contains(&key.as_str()));
    endpoint.rule =
        document::typed::<Rule>(&rest.map(|(key, it)| (key.clone(), it.clone())).collect())?;
    let mut schema = |key| entry.get(key).map(|it| importer.import_embedded(it)).transpose();
    let takes_body = endpoint.is_mutating() && endpoint.method != Method::DELETE;
    let body = schema("bodySchema")?.or(takes_body.then(|| json!({"type": "object"})));
    endpoint.bodies.extend(body.map(|schema| Body::new(JSON, schema)));
    if let Some(schema) = schema("responseSchema")? {
        let content = Content { media_type: JSON.into(), schema: Some(schema), item_schema: None };
        endpoint.responses =
            vec![Response::new("2XX", vec![content]), Response::new("DEFAULT", Vec::new())];
    }
    Ok(endpoint)
}
