//! Hashes that stand for content. They are stored, so every release must compute them alike.

use std::fmt;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Digest(u128);

/// Makes one digest of several parts. It matters where each part ends.
#[derive(Default)]
pub(crate) struct Digester(blake3::Hasher);

impl Digest {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Digester::default().add(bytes).finish()
    }

    pub(crate) fn of_stream(reader: impl Read) -> io::Result<Self> {
        let mut digester = Digester::default();
        digester.0.update_reader(reader)?;
        Ok(digester.finish())
    }

    /// Enough to tell that a value has changed, and too little to confirm a guess at it.
    pub(crate) fn abridged(self) -> u16 {
        self.0 as u16
    }

    /// Enough to tell a few things apart.
    pub(crate) fn short(self) -> u32 {
        self.0 as u32
    }
}

impl Digester {
    pub(crate) fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.add_number(bytes.len() as u64).0.update(bytes);
        self
    }

    pub(crate) fn add_number(&mut self, number: u64) -> &mut Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub(crate) fn add_digest(&mut self, digest: Digest) -> &mut Self {
        self.0.update(&digest.0.to_le_bytes());
        self
    }

    pub(crate) fn add_all<T: AsRef<[u8]>>(
        &mut self,
        all: impl IntoIterator<Item = T>,
    ) -> &mut Self {
        let mut count = 0;
        for part in all {
            self.add(part);
            count += 1;
        }
        self.add_number(count)
    }

    pub(crate) fn finish(&self) -> Digest {
        let mut bytes = [0; 16];
        self.0.finalize_xof().fill(&mut bytes);
        Digest(u128::from_be_bytes(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_blake3_and_the_seams_between_parts_count() {
        let of_nothing = Digest::of_stream(io::empty()).unwrap();
        assert_eq!(of_nothing.to_string(), "af1349b9f5f9a1a6a0404dea36dcc949");
        let of_parts = |parts: [&str; 2]| Digester::default().add_all(parts).finish();
        assert_ne!(of_parts(["ab", "c"]), of_parts(["a", "bc"]));
    }
}
