//! Values that are valid by construction. None needs escaping in JSON, which hashing relies on.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::error::{Error, ErrorCode, within};

/// The name of an experiment, a variant or an environment: a letter, then up to 63 letters, digits,
/// `_`, `.` or `-`. Make one with `parse`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn check(text: &str) -> Result<(), Error> {
        let is_valid = text.len() <= 64
            && text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.bytes().all(|byte| is_token_byte(byte) || byte == b'.');
        is_valid.then_some(()).ok_or_else(|| {
            ErrorCode::InvalidName
                .because("must be a letter, then up to 63 letters, digits, `_`, `.` or `-`")
        })
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::check(text).map(|()| Self(text.into()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0)
    }
}

/// An opaque tenant, subject or salt: 16 to 128 letters, digits, `_` or `-`. Make one with `parse`.
/// `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Token(Box<str>);

impl Token {
    /// The token as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn check(text: &str) -> Result<(), Error> {
        // Without a short cut, the compiler checks many bytes at once.
        let is_valid = (16..=128).contains(&text.len())
            && text.bytes().fold(true, |valid, byte| valid & is_token_byte(byte));
        is_valid.then_some(()).ok_or_else(|| {
            ErrorCode::InvalidIdentity.because("must be 16 to 128 letters, digits, `_` or `-`")
        })
    }
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'-')
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::check(text).map(|()| Self(text.into()))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// The number of a definition within its experiment: 1 to 10,000.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Version(u32);

impl Version {
    /// Where every experiment starts.
    pub const FIRST: Self = Self(1);

    /// Fails with `INVALID_LIMIT` when out of range.
    pub fn new(number: u32) -> Result<Self, Error> {
        within(number.into(), 1..=10_000, ErrorCode::InvalidLimit, "a version")?;
        Ok(Self(number))
    }

    /// The number.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A share of subjects in basis points: 0 to 10,000, where 5,000 is half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Weight(u32);

impl Weight {
    pub(crate) const TOTAL: u32 = 10_000;

    /// Fails with `INVALID_LIMIT` when out of range.
    pub fn new(basis_points: u32) -> Result<Self, Error> {
        within(basis_points.into(), 0..=Self::TOTAL.into(), ErrorCode::InvalidLimit, "a weight")?;
        Ok(Self(basis_points))
    }

    /// The basis points.
    pub fn get(self) -> u32 {
        self.0
    }
}
