//! Tells by its name whether a variable may hold a secret.

use std::ffi::OsStr;

const SIGNS: [&str; 4] = ["TOKEN", "PASSWORD", "SECRET", "KEY"];

pub(crate) fn looks_secret(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    SIGNS.iter().any(|sign| name.contains(sign))
}
