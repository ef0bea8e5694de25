//! The list of a service's endpoints, from any of three kinds of document.

mod list;
mod luckystack;
mod openapi;

use std::collections::HashSet;

use super::schema::{Importer, Schemas};
use super::{Endpoint, Envelope};
use crate::{Error, document};

/// A service's endpoints. Reading one makes no request and opens no other file.
#[derive(Clone, Debug)]
pub struct Inventory {
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) schemas: Schemas,
    /// Swagger's `basePath`, for a target that has no path of its own.
    pub(super) base_path: String,
    pub(super) envelope: Envelope,
    pub(super) warnings: Vec<String>,
}

impl Inventory {
    /// Reads OpenAPI 3.0 or 3.1, or Swagger 2.0, in JSON or YAML.
    pub fn from_openapi(text: &str) -> Result<Self, Error> {
        openapi::read(&document::parse(text)?)
    }

    /// Reads a list of endpoints, or an object with LuckyStack's `apiMethodMap`, in JSON or YAML.
    pub fn from_endpoints(text: &str) -> Result<Self, Error> {
        let root = document::parse(text)?;
        if root.get("apiMethodMap").is_some() { luckystack::read(&root) } else { list::read(&root) }
    }

    /// The endpoints.
    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    fn new(endpoints: Vec<Endpoint>, importer: Importer) -> Result<Self, Error> {
        if endpoints.is_empty() {
            return Err(Error::Document("it lists no endpoint".into()));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = endpoints.iter().find(|it| !seen.insert(it.to_string())) {
            return Err(Error::Document(format!("it lists {twice} twice")));
        }
        let (schemas, warnings) = importer.finish()?;
        Ok(Self {
            endpoints,
            schemas,
            base_path: String::new(),
            envelope: Envelope::None,
            warnings,
        })
    }
}
