//! The cache of one workspace, for the length of one step.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::directory::{Directory, Writer};
use super::environment::Environment;
use super::key::{Key, Keys};
use crate::build::Freshness;
use crate::files::{Hashed, Reader};
use crate::model::{CacheOptions, Recipe, Target, Workspace};

/// Holds the digests of large programs and libraries.
const HASHES: &str = "hashes";

pub(crate) struct Cache {
    keys: Keys,
    pub(super) directory: Directory,
    /// The workspace's own, for what holds on this machine only. It may be the same.
    local: Directory,
    hashed: Vec<Hashed>,
    pub(crate) reader: Arc<Reader>,
}

impl Cache {
    pub(crate) fn open(workspace: &Workspace, options: &CacheOptions) -> Self {
        let usual = workspace.state_directory().join("cache");
        let local = Directory::within(&usual);
        let stored = local.read(HASHES).and_then(|json| serde_json::from_slice(&json).ok());
        let hashed: Vec<Hashed> = stored.unwrap_or_default();
        Self {
            keys: Keys::new(options),
            directory: Directory::within(options.directory.as_ref().unwrap_or(&usual)),
            local,
            reader: Arc::new(Reader::knowing(&hashed)),
            hashed,
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.directory.path().to_owned()
    }

    pub(crate) fn clean(&self) -> io::Result<()> {
        self.directory.remove()?;
        self.local.remove()
    }

    /// Saves the next step some hashing.
    pub(crate) fn remember_hashes(&self) {
        let hashed = self.reader.lasting();
        let save = || self.local.writer()?.write(HASHES, &serde_json::to_vec(&hashed)?);
        if hashed != self.hashed
            && let Err(error) = save()
        {
            log::debug!("the hashes of the binaries are not kept: {error}");
        }
    }

    /// `None` if the target's files cannot be read, or are no longer those of its build.
    pub(super) fn key_of(&self, target: &Target, recipe: Option<&Recipe>) -> Option<Key> {
        let key = self.keys.of(target, recipe, &self.reader)?;
        let freshness = Freshness::default();
        let is_of_the_build = freshness.has_same_executable(&target.files)
            && freshness.has_same_companions(&target.files);
        is_of_the_build.then_some(key)
    }

    /// Reads a file that was written under `key`. Under another, its paths may be wrong.
    pub(super) fn load<T: DeserializeOwned>(&self, name: &str, key: &Key) -> Option<T> {
        read_masked(&self.directory, name, &key.environment)
    }
}

fn read_masked<T: DeserializeOwned>(
    directory: &Directory,
    name: &str,
    environment: &Environment,
) -> Option<T> {
    let masked = String::from_utf8(directory.read(name)?).ok()?;
    serde_json::from_str(&environment.unmask(&masked)).ok()
}

pub(super) fn save(
    writer: &Writer<'_>,
    name: &str,
    key: &Key,
    value: &impl Serialize,
) -> io::Result<()> {
    let masked = key.environment.mask(&serde_json::to_string(value)?).map_err(io::Error::other)?;
    writer.write(name, masked.as_bytes())
}

/// Reads a file of the format's sample, whose project is in `/src/shop`.
#[cfg(test)]
pub(super) fn sample<T: DeserializeOwned>(name: &str) -> T {
    let parent = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats/cache-v1");
    let variables = [("CARGO_MANIFEST_DIR".into(), "/src/shop".into())];
    let environment = Environment::of(variables, &CacheOptions::default());
    read_masked(&Directory::within(parent.as_ref()), name, &environment).unwrap()
}
