//! Loads the documents that an inventory refers to, from its own directory or origin.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use crate::document::{self, MAX_BYTES};
use crate::web::transport::Target;

/// The largest public descriptions have about 3,000 files.
const MAX_DOCUMENTS: usize = 20_000;

/// What all the documents of one inventory may take together.
pub(super) struct Allowance {
    documents: usize,
    bytes: usize,
}

impl Allowance {
    pub(super) fn new() -> Self {
        Self { documents: MAX_DOCUMENTS, bytes: MAX_BYTES }
    }

    /// The file at `url`, if it lies within `directory` once links are resolved.
    pub(super) fn read(&mut self, url: &Url, directory: &Path) -> Result<Value, String> {
        let outside = || String::from("it is outside the document's directory");
        self.count()?;
        let path =
            url.to_file_path().ok().filter(|_| url.scheme() == "file").ok_or_else(outside)?;
        let real = path.canonicalize().map_err(|error| error.to_string())?;
        if !real.starts_with(directory) {
            return Err(outside());
        }
        if !real.is_file() {
            return Err("it is not a file".into());
        }
        self.parse(&read_text(&real).map_err(|error| error.to_string())?)
    }

    /// The document at `url`, if that is of the same origin as `home`.
    pub(super) async fn download(
        &mut self,
        url: &Url,
        home: &Target,
        headers: &[(&str, &str)],
    ) -> Result<Value, String> {
        self.count()?;
        let neighbour = home.at(url).ok_or("it is outside the document's origin")?;
        self.parse(&neighbour.download(headers).await.map_err(|error| error.to_string())?)
    }

    fn count(&mut self) -> Result<(), String> {
        let too_many = || format!("there are more than {MAX_DOCUMENTS} documents");
        self.documents = self.documents.checked_sub(1).ok_or_else(too_many)?;
        if self.bytes == 0 { Err(TOO_LARGE.into()) } else { Ok(()) }
    }

    fn parse(&mut self, text: &str) -> Result<Value, String> {
        self.bytes = self.bytes.saturating_sub(text.len());
        if self.bytes == 0 {
            return Err(TOO_LARGE.into());
        }
        document::parse(text).map_err(|error| error.to_string())
    }
}

const TOO_LARGE: &str = "the documents are larger than 64 MiB together";

/// The whole of a UTF-8 file, or of a pipe.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let (file, limit, mut bytes) = (File::open(path)?, MAX_BYTES as u64, Vec::new());
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other("it is larger than 64 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it must be saved as UTF-8"))
}

/// The URL of the file at `path`, and its directory with links resolved.
pub(super) fn locate(path: &Path) -> io::Result<(Url, PathBuf)> {
    let absolute = std::path::absolute(path)?;
    let directory = absolute.parent().unwrap_or(&absolute).canonicalize()?;
    let url = Url::from_file_path(directory.join(absolute.file_name().unwrap_or_default()));
    Ok((url.map_err(|()| io::Error::other("its path makes no URL"))?, directory))
}
