//! Everything that is derived from the tenant's secret.
//!
//! Each input is a compact JSON array. Its parts are valid tokens and names, which need no escaping.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::catalog::canonical_hash;
use crate::error::{Error, ErrorCode};
use crate::{Definition, Token, Weight};

/// A tenant's 32 random bytes. They are zeroed on drop, and `Debug` hides them.
pub struct Secret(Box<Hmac<Sha256>>);

impl Secret {
    /// Fails with `INVALID_CONFIGURATION` unless there are exactly 32 bytes.
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        let keyed = Hmac::new_from_slice(bytes).ok().filter(|_| bytes.len() == 32);
        keyed.map(|it| Self(Box::new(it))).ok_or_else(|| {
            let detail = format!("the secret must be 32 bytes, not {}", bytes.len());
            ErrorCode::InvalidConfiguration.because(detail)
        })
    }

    /// Reads 64 hex digits, as `openssl rand -hex 32` prints them. Space around them is ignored.
    pub fn from_hex(text: &str) -> Result<Self, Error> {
        let mut bytes = Zeroizing::new([0; 32]);
        // The decoder's own error would quote a character of the secret.
        hex::decode_to_slice(text.trim_start_matches('\u{feff}').trim(), &mut *bytes).map_err(
            |_| ErrorCode::InvalidConfiguration.because("the secret must be 64 hex digits"),
        )?;
        Self::new(&*bytes)
    }

    fn sign(&self, parts: &[&str]) -> [u8; 32] {
        let mut mac = Hmac::clone(&self.0);
        parts.iter().for_each(|part| mac.update(part.as_bytes()));
        mac.finalize().into_bytes().into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[derive(Debug)]
pub(crate) struct Keys {
    secret: Secret,
    tenant: Token,
    scope: String,
}

/// What comes before and after the subject in one definition's bucket input.
pub(crate) struct BucketInput(String, String);

impl Keys {
    pub(crate) fn new(tenant: Token, secret: Secret) -> Self {
        Self { scope: canonical_hash(&["ztrial.tenant.v1", tenant.as_str()]), secret, tenant }
    }

    pub(crate) fn tenant(&self) -> &str {
        self.tenant.as_str()
    }

    /// The tenant's part of a store. It is not keyed, so a changed secret shows as a conflict.
    pub(crate) fn scope(&self) -> &str {
        &self.scope
    }

    pub(crate) fn registration(&self, definition: &Definition) -> String {
        let (tenant, hash) = (self.tenant(), definition.allocation_hash());
        self.hex(&format!(r#"["ztrial.definition.v1","{tenant}","{hash}"]"#))
    }

    pub(crate) fn assignment(&self, definition: &Definition, subject: &str) -> String {
        let (tenant, id) = (self.tenant(), definition.id());
        self.hex(&format!(r#"["ztrial.assignment-key.v1","{tenant}","{id}","{subject}"]"#))
    }

    pub(crate) fn exposure(&self, definition: &Definition, assignment: &str) -> String {
        self.hex(&format!(r#"["ztrial.exposure.v1","{assignment}",{}]"#, definition.version()))
    }

    pub(crate) fn recording_scope(&self, definition: &Definition) -> String {
        let (tenant, id, version) = (self.tenant(), definition.id(), definition.version());
        self.hex(&format!(r#"["ztrial.recording-scope.v1","{tenant}","{id}",{version}]"#))
    }

    pub(crate) fn bucket_input(&self, definition: &Definition) -> BucketInput {
        let (id, version, salt) = (definition.id(), definition.version(), definition.salt());
        BucketInput(
            format!(r#"["ztrial.bucket.v1","{}",""#, self.tenant()),
            format!(r#"","{id}",{version},"{}"]"#, salt.as_str()),
        )
    }

    pub(crate) fn bucket(&self, input: &BucketInput, subject: &str) -> u32 {
        bucket_of(self.secret.sign(&[&input.0, subject, &input.1]))
    }

    fn hex(&self, input: &str) -> String {
        hex::encode(self.secret.sign(&[input]))
    }
}

/// `floor(digest * 10000 / 2^256)`: the carry out of a long multiplication.
fn bucket_of(digest: [u8; 32]) -> u32 {
    let limbs = digest.as_chunks().0.iter().rev().map(|limb| u128::from(u64::from_be_bytes(*limb)));
    limbs.fold(0, |carry, limb| (limb * u128::from(Weight::TOTAL) + carry) >> 64) as u32
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Catalog;

    #[test]
    fn digests_and_buckets_are_those_of_the_vectors() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors/experiments.json");
        let all: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let keys = Keys::new("tenant_0123456789".parse().unwrap(), Secret::new(&[7; 32]).unwrap());
        let cases = all["assignments"].as_array().unwrap();
        assert_eq!((cases.len(), &cases[0]["bucket"]), (306, &3205.into()));
        for case in cases {
            let mut catalogs = all["catalogs"].as_array().unwrap().iter();
            let input = &catalogs.find(|it| it["name"] == case["catalog"]).unwrap()["input"];
            let catalog = Catalog::from_json(&input.to_string()).unwrap();
            let (_, history) = catalog.find(case["experiment"].as_str().unwrap()).unwrap();
            let definition = history.version(case["version"].as_u64().unwrap() as u32).unwrap();
            let (input, subject) =
                (keys.bucket_input(definition), case["subject"].as_str().unwrap());
            let digest = keys.secret.sign(&[&input.0, subject, &input.1]);
            assert_eq!(hex::encode(digest), case["digest"]);
            assert_eq!(keys.bucket(&input, subject), case["bucket"]);
        }
    }

    #[test]
    fn the_last_bit_of_a_digest_can_decide_its_bucket() {
        // 2^256 / 10000 lies between these two.
        let below = "00068db8bac710cb295e9e1b089a027525460aa64c2f837b4a2339c0ebedfa43";
        let mut digest: [u8; 32] = hex::decode(below).unwrap().try_into().unwrap();
        assert_eq!(bucket_of(digest), 0);
        digest[31] += 1;
        assert_eq!((bucket_of(digest), bucket_of([255; 32])), (1, 9999));
    }
}
