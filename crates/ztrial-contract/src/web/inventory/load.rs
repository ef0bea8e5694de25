//! Reads an inventory from a text, a file or a URL, with the documents that it refers to.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use url::Url;

use super::Inventory;
use super::list;
use super::luckystack;
use super::neighbours::{self, Allowance};
use super::openapi;
use super::typescript;
use crate::document;
use crate::error::Error;
use crate::schema::{Documents, Importer, References, Siblings, Vocabulary};
use crate::web::transport::Target;

/// Each step along a chain of files that refer to one another reads all the documents again.
const MAX_CHAIN: usize = 100;

#[derive(Clone, Copy)]
enum Format {
    OpenApi,
    Endpoints,
}

impl Inventory {
    /// Reads OpenAPI 3.0 to 3.2, or Swagger 2.0, in JSON or YAML. It makes no request and opens no
    /// file, so a check that needs another document is unavailable.
    pub fn from_openapi(text: &str) -> Result<Self, Error> {
        Format::OpenApi.read_text(text)
    }

    /// The same from a file, with the files that it refers to in its directory or below.
    pub fn from_openapi_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Format::OpenApi.read_file(path.as_ref())
    }

    /// The same from the URL of `document`, with the documents that it refers to at that origin.
    /// Each request has `headers`.
    pub async fn download_openapi(
        document: &Target,
        headers: &[(&str, &str)],
    ) -> Result<Self, Error> {
        let root = document::parse(&document.download(headers).await?)?;
        let mut documents = Documents::new(document.location(), root);
        let mut allowance = Allowance::new();
        for _ in 0..MAX_CHAIN {
            let wanted = match Format::OpenApi.attempt(&documents) {
                ControlFlow::Break(inventory) => return inventory,
                ControlFlow::Continue(wanted) => wanted,
            };
            for url in wanted {
                let content = allowance.download(&url, document, headers).await;
                documents.add(url, content);
            }
        }
        Err(chain_too_long())
    }

    /// Reads a list of endpoints or an object with LuckyStack's `apiMethodMap`, in JSON or YAML, or
    /// LuckyStack's `apiTypes.generated.ts`. It makes no request and opens no file.
    pub fn from_endpoints(text: &str) -> Result<Self, Error> {
        Format::Endpoints.read_text(text)
    }

    /// The same from a file, with the files that it refers to in its directory or below.
    pub fn from_endpoints_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Format::Endpoints.read_file(path.as_ref())
    }
}

impl Format {
    fn read_text(self, text: &str) -> Result<Inventory, Error> {
        let refuse =
            |_: &Url| Err("it is in another document, and this one was given as text".into());
        self.read(Documents::alone(self.parse(text)?), refuse)
    }

    fn read_file(self, path: &Path) -> Result<Inventory, Error> {
        let unreadable =
            |error| Error::Document(format!("cannot read {}: {error}", path.display()));
        let text = neighbours::read_text(path).map_err(unreadable)?;
        let (location, directory) = neighbours::locate(path).map_err(unreadable)?;
        let mut allowance = Allowance::new();
        let inventory = self.parse(&text).and_then(|root| {
            self.read(Documents::new(location, root), |url| allowance.read(url, &directory))
        });
        inventory.map_err(|error| error.at(path.display()))
    }

    fn parse(self, text: &str) -> Result<Value, Error> {
        match self {
            Self::Endpoints if let Some(maps) = typescript::maps(text) => maps,
            _ => document::parse(text),
        }
    }

    fn read(
        self,
        mut documents: Documents,
        mut load: impl FnMut(&Url) -> Result<Value, String>,
    ) -> Result<Inventory, Error> {
        for _ in 0..MAX_CHAIN {
            let wanted = match self.attempt(&documents) {
                ControlFlow::Break(inventory) => return inventory,
                ControlFlow::Continue(wanted) => wanted,
            };
            for url in wanted {
                let content = load(&url);
                documents.add(url, content);
            }
        }
        Err(chain_too_long())
    }

    /// The outcome, or else the documents to load before the next attempt. Only what an endpoint
    /// needs is asked for, so a `$ref` within an example opens nothing.
    fn attempt(self, documents: &Documents) -> ControlFlow<Result<Inventory, Error>, Vec<Url>> {
        let root = documents.root();
        let siblings = match self {
            Self::OpenApi => openapi::siblings(root),
            Self::Endpoints => Siblings::Applied,
        };
        let mut importer = Importer::new(References::new(documents, siblings), Vocabulary::OpenApi);
        let inventory = match self {
            Self::OpenApi => openapi::read(root, &mut importer),
            Self::Endpoints if root.get("apiMethodMap").is_some() => {
                luckystack::read(root, &mut importer)
            }
            Self::Endpoints => list::read(root, &mut importer),
        };
        match importer.references.wanted() {
            wanted if wanted.is_empty() => ControlFlow::Break(inventory),
            wanted => ControlFlow::Continue(wanted),
        }
    }
}

fn chain_too_long() -> Error {
    Error::Document(format!("its references lead through more than {MAX_CHAIN} files in a row"))
}
