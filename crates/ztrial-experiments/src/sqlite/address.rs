//! The file that a `sqlite:` URL names.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorCode};

pub(super) fn file_of(url: &str) -> Result<PathBuf, Error> {
    let rest = url.strip_prefix("sqlite:").ok_or_else(|| refuse("must start with sqlite:"))?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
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

fn refuse(problem: &str) -> Error {
    ErrorCode::InvalidConfiguration.because(format!("the SQLite URL {problem}"))
}
