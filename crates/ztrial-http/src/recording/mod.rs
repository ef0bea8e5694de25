//! Forwards requests to a real service, and writes what passed as a routes file.

mod describe;
mod forward;
mod layout;
mod masking;
mod names;
mod relay;
mod routes_file;
mod tape;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::Uri;
use serde::Deserialize;
use serde::de::IgnoredAny;

use self::names::Names;
use self::tape::Tape;
use crate::miss::hide_parameters;
use crate::script::origin_of;
use crate::{Error, ErrorCode, Script};

/// What to record and where to write it, for [`Script::record`].
#[must_use = "a recording does nothing until a script has it"]
#[derive(Clone)]
pub struct Recording {
    routes: PathBuf,
    url: String,
    names: Names,
}

impl Recording {
    /// A recording of the origin `url`, such as `https://api.example`, into the file `routes`. An
    /// earlier recording there is replaced, and any other file is refused.
    pub fn new(routes: impl Into<PathBuf>, url: impl Into<String>) -> Self {
        Self { routes: routes.into(), url: url.into(), names: Names::default() }
    }

    /// Also masks the header, parameter, field or JSON key of this name, in any letter case.
    pub fn mask(mut self, name: impl Into<String>) -> Self {
        self.names.masked.push(name.into());
        self
    }

    /// Does not take this name for that of a credential.
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        self.names.kept.push(name.into());
        self
    }
}

/// Without the URL, which could hold a password.
impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recording").field("routes", &self.routes).finish_non_exhaustive()
    }
}

/// A recording in progress.
pub(crate) struct Recorder {
    routes: PathBuf,
    origin: String,
    names: Names,
    client: reqwest::Client,
    tape: Arc<Tape>,
}

impl Recorder {
    pub(crate) fn start(Recording { routes, url, names }: Recording) -> Result<Self, Error> {
        let origin = origin_to_record(&url).map_err(|cause| {
            ErrorCode::InvalidScript.because(format!("the URL to record: {cause}"))
        })?;
        ensure_replaceable(&routes)?;
        // Now, and not once the traffic has passed.
        temporary_beside(&routes)?;
        let client = forward::client().map_err(|error| {
            ErrorCode::RecordingFailed.because("cannot set up an HTTP client").caused_by(error)
        })?;
        Ok(Self { routes, origin, names, client, tape: Arc::default() })
    }

    /// Hides the query parameters that the recording will mask.
    pub(crate) fn without_credentials(&self, target: &str) -> String {
        hide_parameters(target, |name| self.names.is_credential_in_head(name))
    }

    /// Writes the file, the first time.
    pub(crate) fn save(&self) -> Result<(), Error> {
        let Some(exchanges) = self.tape.take() else { return Ok(()) };
        let name = self.routes.display().to_string();
        let failed = |cause: String| ErrorCode::RecordingFailed.because(cause);
        if exchanges.is_empty() {
            return Err(failed(format!("nothing was recorded, so {name} was not written")));
        }
        let json = routes_file::render(&self.origin, &exchanges, &self.names)
            .map_err(|error| failed(format!("cannot write {name}: {error}")))?;
        let mut file = temporary_beside(&self.routes)?;
        file.write_all(json.as_bytes()).map_err(|error| unwritable(&self.routes, &error))?;
        file.persist(&self.routes).map_err(|error| unwritable(&self.routes, &error.error))?;
        if let Err(error) = Script::from_file(&self.routes) {
            return Err(failed(format!(
                "{name} is written, but will not replay: {}",
                error.detail()
            )));
        }
        self.tape.ensure_room()
    }
}

fn origin_to_record(url: &str) -> Result<String, String> {
    let uri = url.trim().parse::<Uri>().ok();
    let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let Some((origin, uri)) = uri.as_ref().and_then(origin_of).zip(uri) else {
        return Err("it should look like https://api.example".into());
    };
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    if authority.contains('@') {
        return Err("leave out the user and password, and have the client send them".into());
    }
    if uri.port().is_none() && !authority.ends_with(uri.host().unwrap_or_default()) {
        return Err("its port is not a number up to 65535".into());
    }
    if uri.path() != "/" || uri.query().is_some() {
        return Err(format!("give only the origin, {origin}, and have the client send the path"));
    }
    if uri.scheme_str() == Some("https") && !cfg!(feature = "tls") {
        return Err("HTTPS needs the feature `tls`".into());
    }
    Ok(origin)
}

/// Routes that somebody has written must not be lost to a wrong file name.
fn ensure_replaceable(path: &Path) -> Result<(), Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Outline {
        recorded_from: Option<IgnoredAny>,
        routes: Vec<IgnoredAny>,
    }

    let Ok(metadata) = std::fs::metadata(path) else { return Ok(()) };
    let is_a_recording = || {
        let file = std::io::BufReader::new(std::fs::File::open(path).ok()?);
        let outline: Outline = serde_json::from_reader(file).ok()?;
        Some(outline.recorded_from.is_some() || outline.routes.is_empty())
    };
    if metadata.is_file() && (metadata.len() == 0 || is_a_recording() == Some(true)) {
        return Ok(());
    }
    let name = path.display();
    let detail = format!("{name} exists and is not a recording; remove it, or name another file");
    Err(ErrorCode::RecordingFailed.because(detail))
}

fn temporary_beside(path: &Path) -> Result<tempfile::NamedTempFile, Error> {
    let create = || {
        let directory = std::path::absolute(path)?.with_file_name("");
        std::fs::create_dir_all(&directory)?;
        // With the mode of any new file, which a temporary one does not get.
        tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))
    };
    create().map_err(|error| unwritable(path, &error))
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    ErrorCode::RecordingFailed.because(format!("cannot write {}: {error}", path.display()))
}
