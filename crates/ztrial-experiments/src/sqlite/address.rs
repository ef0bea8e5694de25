//! The file that a `sqlite:` URL names.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorCode};

pub(super) fn file_of(url: &str) -> Result<PathBuf, Error> {
    let rest = url.strip_prefix("sqlite:").ok_or_else(|| refuse("must start with sqlite:"))?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    // SQLite reads its own kind of URL.
    let path = path.strip_prefix("file:").unwrap_or(path);
    let path = percent_decode_str(path.strip_prefix("//").unwrap_or(path)).decode_utf8();
    let path = PathBuf::from(&*path.map_err(|_| refuse("is not UTF-8 once it is decoded"))?);

    // Release 0.1.0 took all that follows the colon for a path, and made its store there.
    let literal = Path::new(rest);
    if literal.is_file() && literal.canonicalize().ok() != path.canonicalize().ok() {
        if path.exists() {
            return Err(ErrorCode::InvalidStore.because(format!(
                "the SQLite URL names {path:?}, but an earlier release kept its store in {literal:?}; \
                 both exist, so move away the one that you do not mean"
            )));
        }
        return Ok(literal.into());
    }
    if let Some(earlier) = store_with_a_query(&path).filter(|_| !path.exists()) {
        return Err(ErrorCode::InvalidStore.because(format!(
            "the SQLite URL names {path:?}, which is missing, but an earlier release kept a store in \
             {earlier:?}; rename that, with any -wal file, or move it away"
        )));
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter {
            "mode=rw" if !path.exists() => {
                return Err(refuse(&format!("has `mode=rw`, and there is no file {path:?}")));
            }
            "mode=rw" | "mode=rwc" | "cache=private" | "cache=shared" | "immutable=false"
            | "immutable=0" => {}
            other => {
                return Err(refuse(&format!(
                    "has {other:?}; a store takes `mode=rw`, `mode=rwc` and `cache`"
                )));
            }
        }
    }
    Ok(path)
}

/// A file such as `a.db?mode=rwc` beside `path`.
fn store_with_a_query(path: &Path) -> Option<PathBuf> {
    let start = format!("{}?", path.file_name()?.to_str()?);
    let entries = Path::new(".").join(path).parent()?.read_dir().ok()?.flatten();
    let names = entries
        .map(|entry| entry.file_name())
        .filter(|name| name.to_string_lossy().starts_with(&start));
    Some(path.with_file_name(names.min()?))
}

fn refuse(problem: &str) -> Error {
    ErrorCode::InvalidConfiguration.because(format!("the SQLite URL {problem}"))
}
