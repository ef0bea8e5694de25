//! Notices when the inputs of a run change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::identity::{Identity, is_the_kernels};
use super::reader::Reader;
use crate::model::{Aspect, Basis, Input, State};

/// The files, directories and missing paths that a run's tests looked at.
#[derive(Debug, Default)]
pub struct InputWatch {
    reader: Arc<Reader>,
    watched: Vec<Watched>,
}

#[derive(Debug)]
struct Watched {
    input: Input,
    /// For as long as the path has this identity, it need not be read again.
    settled_as: Option<Identity>,
}

impl InputWatch {
    /// What lies in `build_directory` changes with every build, whoever starts it, and is left out.
    pub(crate) fn new(
        reader: Arc<Reader>,
        bases: impl Iterator<Item = Basis>,
        build_directory: &Path,
    ) -> Self {
        let bases: Vec<Basis> = bases.collect();
        let mut lists = HashSet::new();
        let mut inputs = HashSet::new();
        for span in bases.iter().flat_map(|basis| &basis.0) {
            if lists.insert(span.list_id()) {
                inputs.extend(span.list.iter());
            }
        }
        let is_wanted = |input: &&Input| {
            let is_restless =
                input.path.starts_with(build_directory) || is_the_kernels(&input.path);
            // The test itself has just filled a vacancy.
            !is_restless && input.aspect != Aspect::Vacancy
        };
        let watch = |input: &Input| Watched { input: input.clone(), settled_as: None };
        Self { reader, watched: inputs.into_iter().filter(is_wanted).map(watch).collect() }
    }

    /// The paths that have changed since the last call, sorted. The first call compares with what
    /// the tests saw.
    pub fn changes(&mut self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for Watched { input, settled_as } in &mut self.watched {
            let found = Identity::at(&input.path).unwrap_or_default();
            if found.is_some() && found == *settled_as {
                continue;
            }
            *settled_as = found.filter(|found| !found.is_recent());
            let now = self.reader.state_of(&input.path, input.aspect, found);
            if now != input.state && now != State::Unknown {
                input.state = now;
                changed.push(input.path.to_path_buf());
            }
        }
        changed.sort();
        changed.dedup();
        changed
    }
}
