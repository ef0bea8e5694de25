//! Cookies and `localStorage`, as a file that one case saves and others start from.

use std::fmt;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result};

const VERSION: u32 = 1;
/// Browsers allow an origin 10 MB at the most.
const MOST_BYTES: u64 = 256 << 20;

/// What a site remembers of a visitor. It usually holds a login, so keep its file out of version
/// control. The file has the shape of Playwright's `storageState`, and either reads the other's.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct StorageState {
    #[serde(default = "first_version")]
    version: u32,
    pub(crate) cookies: Vec<Cookie>,
    pub(crate) origins: Vec<OriginStorage>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OriginStorage {
    pub(crate) origin: String,
    pub(crate) local_storage: Vec<StorageItem>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct StorageItem {
    name: String,
    value: String,
}

/// A cookie.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cookie {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: String,
    /// The host that gets it. With a dot in front, so do the hosts beneath that one.
    pub domain: String,
    /// It is sent for this path and those beneath it.
    pub path: String,
    /// Seconds from 1970 to its end, or `None` if it ends with the session.
    #[serde(default, with = "expiry")]
    pub expires: Option<f64>,
    /// Whether it is kept from scripts.
    #[serde(default)]
    pub http_only: bool,
    /// Whether it is sent only over HTTPS.
    #[serde(default)]
    pub secure: bool,
    /// Whether requests from other sites have it. `None` leaves that to the browser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_site: Option<SameSite>,
}

/// A cookie's `SameSite` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[non_exhaustive]
pub enum SameSite {
    /// No request from another site has it.
    Strict,
    /// Links from other sites have it.
    Lax,
    /// Every request has it.
    None,
}

impl Cookie {
    /// A cookie for every path of one host, which ends with the session.
    pub fn new(
        name: impl Into<String>,
        value: impl Into<String>,
        domain: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            domain: domain.into(),
            path: "/".into(),
            expires: None,
            http_only: false,
            secure: false,
            same_site: None,
        }
    }
}

impl StorageState {
    pub(crate) fn new(cookies: Vec<Cookie>, origins: Vec<OriginStorage>) -> Self {
        Self { version: VERSION, cookies, origins }
    }

    /// Its cookies.
    pub fn cookies(&self) -> &[Cookie] {
        &self.cookies
    }

    /// Reads a file of at most 256 MiB.
    ///
    /// # Errors
    /// It cannot be read, is not a storage state, or is of a newer version.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(path).map_err(|cause| {
            ErrorKind::InvalidInput
                .because(format!("cannot read the storage state {path:?}: {cause}"))
        })
    }

    fn read(path: &Path) -> std::result::Result<Self, ztrial_schema::BoxError> {
        #[derive(Deserialize)]
        struct Header {
            version: Option<u32>,
        }

        if std::fs::metadata(path)?.len() > MOST_BYTES {
            return Err("it is over 256 MiB".into());
        }
        let text = std::fs::read_to_string(path)?;
        let json = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Header>(json)?.version {
            Some(version) if version > VERSION => {
                Err(format!("it is of version {version}, and this ztrial reads {VERSION}").into())
            }
            _ => Ok(serde_json::from_str(json)?),
        }
    }

    /// Writes a file that only its owner can read, whole or not at all, and makes its directory.
    ///
    /// # Errors
    /// It cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result {
        let path = path.as_ref();
        let write = || -> std::io::Result<()> {
            let path = std::path::absolute(path)?;
            let directory = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| {
            ErrorKind::Capture.because(format!("cannot save the storage state {path:?}: {error}"))
        })
    }
}

/// The values are credentials.
impl fmt::Debug for StorageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StorageState")
            .field("cookies", &self.cookies.len())
            .field("origins", &self.origins.len())
            .finish()
    }
}

fn first_version() -> u32 {
    1
}

/// In the file, as in the DevTools protocol, a session's cookie expires at -1.
mod expiry {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(end: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(end.unwrap_or(-1.0))
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<f64>, D::Error> {
        Ok(Option::<f64>::deserialize(from)?.filter(|&seconds| seconds >= 0.0))
    }
}
