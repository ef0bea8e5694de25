//! LuckyStack's maps, each keyed by page, name and version.

use http::Method;
use serde_json::{Value, json};

use super::Inventory;
use crate::document::{items, members, typed};
use crate::error::Error;
use crate::schema::Importer;
use crate::web::endpoint::{Endpoint, Parameter, Place};
use crate::web::envelope::Envelope;
use crate::web::media::{Body, JSON};
use crate::web::rule::Rule;

pub(super) fn read<'a>(root: &'a Value, importer: &mut Importer<'a>) -> Result<Inventory, Error> {
    let (mut endpoints, mut warnings) = (Vec::new(), Vec::new());
    for (prefix, map) in [("api", "apiMethodMap"), ("sync", "syncMethodMap")] {
        for ([page, name, version], method) in leaves(&root[map]).map_err(|it| it.at(map))? {
            let (id, method) = (format!("{page}/{name}/{version}"), method.to_ascii_uppercase());
            let method = match method.as_str() {
                _ if prefix == "sync" => Method::POST,
                "GET" => Method::GET,
                "POST" => Method::POST,
                "PUT" => Method::PUT,
                "DELETE" => Method::DELETE,
                _ => {
                    warnings.push(format!("{id} is left out: LuckyStack has no method {method}"));
                    continue;
                }
            };
            let mut endpoint = Endpoint::new(method, &format!("/{prefix}/{id}"))?;
            let leaf = |kind: &str| &root[format!("{prefix}{kind}")][page][name][version];
            endpoint.rule = rule(leaf("MetaMap")).map_err(|error| error.at(&id))?;
            take_input(&mut endpoint, leaf("InputSchemas"), importer)?;
            endpoint.aliases = vec![format!("{page}/{name}"), id];
            endpoint.takes_cookie = true;
            endpoints.push(endpoint);
        }
    }
    if members(&root["apiMetaMap"]).next().is_none() {
        warnings.push("apiMetaMap is empty, so no guard or limit is known".into());
    }
    let mut inventory = Inventory::new(endpoints, importer)?;
    inventory.envelope = Envelope::LuckyStack;
    inventory.warnings.extend(warnings);
    Ok(inventory)
}

fn leaves(map: &Value) -> Result<Vec<([&str; 3], &str)>, Error> {
    let malformed =
        || Error::Document("expected pages, names and versions, and then a method".into());
    let level = |value| Value::as_object(value).ok_or_else(malformed);
    let mut leaves = Vec::new();
    for (page, names) in members(map) {
        for (name, versions) in level(names)? {
            for (version, method) in level(versions)? {
                leaves.push(([&**page, name, version], method.as_str().ok_or_else(malformed)?));
            }
        }
    }
    Ok(leaves)
}

fn rule(meta: &Value) -> Result<Rule, Error> {
    if meta.is_null() {
        return Ok(Rule::new());
    }
    let flag = |key: &str| typed::<Option<bool>>(&meta["auth"][key]).map_err(|error| error.at(key));
    let login = flag("login")? == Some(true);
    let has_more =
        flag("hasAdditional")? == Some(true) || !items(&meta["auth"]["additional"]).is_empty();
    let rule: Rule = typed(&json!({"rateLimit": meta["rateLimit"]}))?;
    Ok(rule.auth(login || has_more).csrf(login))
}

fn take_input<'a>(
    endpoint: &mut Endpoint,
    schema: &'a Value,
    importer: &mut Importer<'a>,
) -> Result<(), Error> {
    if endpoint.is_mutating() {
        let schema = match schema {
            Value::Null => json!({"type": "object"}),
            given => importer.import_embedded(given)?,
        };
        endpoint.bodies.push(Body::new(JSON, schema));
        return Ok(());
    }
    importer.references.embed(schema);
    for (name, property) in members(&schema["properties"]) {
        let parameter = Parameter::new(name, Place::Query, importer.import(property)?);
        let required = items(&schema["required"]).iter().any(|it| it == name);
        endpoint.declare(Parameter { required, ..parameter });
    }
    Ok(())
}
