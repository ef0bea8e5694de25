//! The list of a service's endpoints, from any of three kinds of document.

mod list;
mod load;
mod luckystack;
mod neighbours;
mod openapi;
mod typescript;

use std::collections::HashSet;

use super::endpoint::Endpoint;
use super::envelope::Envelope;
use crate::error::Error;
use crate::schema::{Importer, Schemas};

/// A service's endpoints.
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
    /// The endpoints.
    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    fn new(endpoints: Vec<Endpoint>, importer: &mut Importer) -> Result<Self, Error> {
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
