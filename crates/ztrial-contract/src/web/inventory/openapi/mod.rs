//! OpenAPI 3 and Swagger 2. A document's `servers` and `host` are never read.

mod inputs;
mod reader;
mod responses;

use http::Method;
use serde_json::Value;

use self::reader::{Reader, Version};
use super::Inventory;
use crate::document::{members, typed};
use crate::error::Error;
use crate::schema::{Importer, Siblings};
use crate::web::endpoint::{Endpoint, Response};
use crate::web::rule::Rule;

const METHODS: [&str; 9] =
    ["get", "head", "post", "put", "patch", "delete", "options", "trace", "query"];

/// A path's own object, and then those that it refers to. The first that has a field decides it.
struct PathItem<'a>(Vec<&'a Value>);

pub(super) fn siblings(root: &Value) -> Siblings {
    match Version::of(root) {
        Ok(Version::Later) => Siblings::Applied,
        _ => Siblings::Ignored,
    }
}

pub(super) fn read<'a>(root: &'a Value, importer: &mut Importer<'a>) -> Result<Inventory, Error> {
    let mut reader = Reader { root, version: Version::of(root)?, importer };
    let (mut items, mut unread) = (Vec::new(), None);
    let paths = reader.follow(&root["paths"], &mut unread)?;
    let mut unread = unread.map(Error::Document);
    for (path, item) in members(paths).filter(|(path, _)| !path.starts_with("x-")) {
        match reader.chain(item)? {
            Ok(chain) => items.push((path, PathItem(chain))),
            // The other paths still say which documents they need.
            Err(why) => unread = unread.or(Some(Error::Document(why).at(path))),
        }
    }
    unread.map_or(Ok(()), Err)?;

    let mut found = Vec::new();
    for (path, item) in &items {
        for (method, operation) in item.operations().map_err(|error| error.at(path))? {
            // The specification has no such reference, but documents in many files often do.
            let mut endpoint = Endpoint::new(method, path)?;
            let operation = reader.follow(operation, &mut endpoint.unread_input);
            let operation = operation.map_err(|error| error.at(&endpoint))?;
            found.push((endpoint, item, operation));
        }
    }
    let named = found.iter().map(|(endpoint, _, operation)| (endpoint.to_string(), *operation));
    let operations: Vec<_> = named.collect();
    let mut endpoints = Vec::new();
    for (mut endpoint, item, operation) in found {
        let described = reader.describe(&mut endpoint, item, operation, &operations);
        described.map_err(|error| error.at(&endpoint))?;
        endpoints.push(endpoint);
    }

    let mut inventory = Inventory::new(endpoints, reader.importer)?;
    if let Some(base_path) =
        root["basePath"].as_str().filter(|_| reader.version == Version::Swagger2)
    {
        inventory.base_path =
            Endpoint::new(Method::GET, base_path)?.path.trim_end_matches('/').into();
    }
    Ok(inventory)
}

impl<'a> PathItem<'a> {
    fn field(&self, name: &str) -> &'a Value {
        self.0.iter().find_map(|item| item.get(name)).unwrap_or(&Value::Null)
    }

    fn operations(&self) -> Result<Vec<(Method, &'a Value)>, Error> {
        let usual = METHODS.map(|key| (key.to_uppercase(), self.field(key)));
        let others = self.0.iter().flat_map(|item| members(&item["additionalOperations"]));
        let all =
            usual.into_iter().chain(others.map(|(name, operation)| (name.clone(), operation)));
        let parse = |(name, operation): (String, _)| match name.parse() {
            Ok(method) => Ok((method, operation)),
            Err(_) => Err(Error::Document(format!("{name:?} is not a method"))),
        };
        all.filter(|(_, operation)| operation.is_object()).map(parse).collect()
    }
}

impl<'a> Reader<'a, '_> {
    fn describe(
        &mut self,
        endpoint: &mut Endpoint,
        item: &PathItem<'a>,
        operation: &'a Value,
        operations: &responses::Operations,
    ) -> Result<(), Error> {
        if let Some(why) = &endpoint.unread_input {
            endpoint.responses.push(Response::unread(why));
            return Ok(());
        }
        endpoint.aliases.extend(operation["operationId"].as_str().map(String::from));
        self.guard(endpoint, operation)?;
        for rule in [&self.root["x-ztrial"], item.field("x-ztrial"), &operation["x-ztrial"]] {
            let rule = typed::<Option<Rule>>(rule).map_err(|error| error.at("x-ztrial"))?;
            endpoint.rule.overlay(rule.unwrap_or_default());
        }
        self.inputs(endpoint, item.field("parameters"), operation)?;
        endpoint.responses = self.responses(operation, operations)?;
        Ok(())
    }

    fn guard(&mut self, endpoint: &mut Endpoint, operation: &Value) -> Result<(), Error> {
        let ways = match operation.get("security").or(self.root.get("security")) {
            None | Some(Value::Null) => return Ok(()),
            Some(Value::Array(ways)) if ways.iter().all(Value::is_object) => ways,
            Some(_) => return Err(Error::Document("`security` must be a list of objects".into())),
        };
        let is_optional = ways.is_empty() || ways.iter().any(|way| members(way).next().is_none());
        endpoint.rule.auth = Some(!is_optional);
        for (name, _) in ways.iter().flat_map(members) {
            let scheme = &self.root["components"]["securitySchemes"][name];
            endpoint.takes_cookie |= self.follow(scheme, &mut None)?["in"] == "cookie";
        }
        Ok(())
    }
}
