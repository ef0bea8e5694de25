//! The files and variables that a compilation read, through `include_str!`, `env!` and their like.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::model::{Invocation, Stamp};
use crate::process::variable_of;

/// Each with a hash of its content or value.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::harness) struct Inputs {
    files: BTreeMap<PathBuf, u64>,
    variables: BTreeMap<String, u64>,
}

impl Inputs {
    /// Reads what rustc's `--emit dep-info` wrote, and leaves out the files in `own_sources`.
    /// `None` if a file cannot be read, or has been written since the compilation `began`.
    pub(in crate::harness) fn from_dep_info(
        text: &str,
        invocation: &Invocation,
        own_sources: &Path,
        began: SystemTime,
    ) -> Option<Self> {
        let mut inputs = Self::default();
        for line in text.lines() {
            if let Some(setting) = line.strip_prefix("# env-dep:") {
                let name = setting.split_once('=').map_or(setting, |(name, _)| name);
                inputs.variables.insert(name.to_owned(), hash_of(variable_of(invocation, name)));
            } else if let Some(escaped) = line.strip_suffix(':') {
                let file = invocation.directory.join(escaped.replace("\\ ", " "));
                if file.parent() == Some(own_sources) {
                    continue;
                }
                let hash = hash_of_file(&file)?;
                if Stamp::take(&file).modified? >= began {
                    return None;
                }
                inputs.files.insert(file, hash);
            }
        }
        Some(inputs)
    }

    pub(in crate::harness) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub(in crate::harness) fn are_unchanged(&self, invocation: &Invocation) -> bool {
        let has_its_value =
            |(name, hash): (&String, &u64)| hash_of(variable_of(invocation, name)) == *hash;
        self.variables.iter().all(has_its_value)
            && self.files.iter().all(|(file, &hash)| hash_of_file(file) == Some(hash))
    }
}

/// Another build of ztrial may hash in another way. It then finds nothing kept, which does no harm.
pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn hash_of_file(file: &Path) -> Option<u64> {
    fs::read(file).ok().map(hash_of)
}
