//! Puts a report on disk so that no reader sees half of it.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use crate::exporters::is_extension;
use crate::{ErrorCode, ReportError, ReportOptions};

const CHUNK: usize = 64 << 10;

/// Where reports go: `DIRECTORY/NAME.EXTENSION`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Destination {
    directory: PathBuf,
    name: String,
    overwrite: bool,
    #[cfg(unix)]
    mode: Option<u32>,
}

impl Destination {
    /// Files named `ztrial.*` in `directory`, which must exist and have no symlink or `..` in its
    /// path. Files that are there already are left alone.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            name: "ztrial".into(),
            overwrite: false,
            #[cfg(unix)]
            mode: None,
        }
    }

    /// Sets the start of the file names, which must match `[a-z0-9][a-z0-9_-]{0,63}`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Allows a report to replace a regular file.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Sets the files' permissions, such as `0o644`, whatever the umask. Without this only their
    /// owner can read them.
    #[cfg(unix)]
    pub fn mode(self, mode: u32) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Publishes `bytes`, which no exporter made, as `file_name` under the rules of a report.
    ///
    /// # Errors
    /// The name is not `NAME.EXTENSION`, or the destination is unsafe, taken or cannot be written.
    pub fn write_file(&self, file_name: &str, bytes: &[u8]) -> Result<PathBuf, ReportError> {
        let (name, extension) =
            file_name.split_once('.').filter(|(_, it)| is_extension(it)).ok_or_else(|| {
                ReportError::new(
                    ErrorCode::UnsafeOutputName,
                    format!("{file_name:?} has no plain extension"),
                )
            })?;
        let path = self.clone().name(name).path(extension)?;
        self.check(&path)?;
        self.publish(&path, bytes, &ReportOptions::new())?;
        Ok(path)
    }

    pub(crate) fn path(&self, extension: &str) -> Result<PathBuf, ReportError> {
        let name = &self.name;
        let plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit();
        if name.len() <= 64
            && name.bytes().next().is_some_and(plain)
            && name.bytes().all(|b| plain(b) || b == b'_' || b == b'-')
        {
            return Ok(self.directory.join(format!("{name}.{extension}")));
        }
        let detail = format!("the name {name:?} does not match [a-z0-9][a-z0-9_-]{{0,63}}");
        Err(ReportError::new(ErrorCode::UnsafeOutputName, detail))
    }

    /// Refuses a destination that is unsafe or taken, before time is spent on rendering.
    pub(crate) fn check(&self, target: &Path) -> Result<(), ReportError> {
        self.check_directory()?;
        match fs::symlink_metadata(target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(io_error(target, error)),
            Ok(found) if !found.is_file() => Err(unsafe_path(target, "is not a regular file")),
            Ok(_) if self.overwrite => Ok(()),
            Ok(_) => Err(exists(target)),
        }
    }

    fn check_directory(&self) -> Result<(), ReportError> {
        let directory = &self.directory;
        let text = directory.to_string_lossy();
        if !(1..=4096).contains(&text.encode_utf16().count()) {
            return Err(unsafe_path(directory, "is empty or too long"));
        }
        if text.contains(|c: char| c.is_ascii_control())
            || directory.components().any(|part| part == Component::ParentDir)
        {
            return Err(unsafe_path(directory, "holds `..` or a control character"));
        }
        let absolute = std::path::absolute(directory).map_err(|e| io_error(directory, e))?;
        // Part by part, since a trailing slash would make the system follow a last symlink.
        let mut walked = PathBuf::new();
        for part in absolute.components() {
            walked.push(part);
            if !fs::symlink_metadata(&walked).map_err(|e| io_error(&walked, e))?.is_dir() {
                return Err(unsafe_path(&walked, "is a symlink, or not a directory"));
            }
        }
        Ok(())
    }

    pub(crate) fn publish(
        &self,
        target: &Path,
        bytes: &[u8],
        options: &ReportOptions,
    ) -> Result<(), ReportError> {
        let failed = |error| io_error(target, error);
        // The staged file has mode 0600, and is removed when dropped on any early return.
        let mut staged = tempfile::Builder::new()
            .prefix(".ztrial-report-")
            .tempfile_in(&self.directory)
            .map_err(failed)?;
        for chunk in bytes.chunks(CHUNK) {
            options.check_not_cancelled()?;
            staged.write_all(chunk).map_err(failed)?;
        }
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
            staged.as_file().set_permissions(permissions).map_err(failed)?;
        }
        staged.as_file().sync_all().map_err(failed)?;
        options.check_not_cancelled()?;
        let persisted =
            if self.overwrite { staged.persist(target) } else { staged.persist_noclobber(target) };
        persisted.map(drop).map_err(|refusal| match refusal.error.kind() {
            io::ErrorKind::AlreadyExists => exists(target),
            _ => failed(refusal.error),
        })
    }
}

fn exists(path: &Path) -> ReportError {
    ReportError::new(ErrorCode::OutputExists, format!("{path:?} already exists"))
}

fn unsafe_path(path: &Path, fault: &str) -> ReportError {
    ReportError::new(ErrorCode::UnsafeOutputPath, format!("{path:?} {fault}"))
}

fn io_error(path: &Path, error: io::Error) -> ReportError {
    let stalled = error.kind() == io::ErrorKind::WriteZero;
    let code = if stalled { ErrorCode::WriteStalled } else { ErrorCode::Io };
    ReportError::new(code, format!("cannot write to {path:?}")).caused_by(error)
}
