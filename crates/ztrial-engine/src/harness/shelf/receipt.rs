//! The file that says what a kept directory holds, and what that was made from.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;

const FILE_NAME: &str = "receipt.json";
/// It also changes with the source of a bundle, and with the rules for what may be in one.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    version: u32,
    pub(super) origin: Origin,
    pub(super) inputs: Arc<Inputs>,
    program: Option<Program>,
    /// By a hash of each doctest.
    pub(super) doctests: Vec<(u64, Form)>,
}

/// Hashes of what all of a package's doctests are compiled with.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) flags: u64,
    pub(super) libraries: u64,
}

#[derive(Serialize, Deserialize)]
struct Program {
    name: PathBuf,
    length: u64,
}

/// What compiling a doctest has left to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::harness) enum Form {
    /// Nothing. rustc accepted or refused it, and that was the test.
    Passed,
    /// To run the program, and have it enter the doctest of this number.
    Bundled(usize),
    /// To run the program.
    Alone,
}

impl Receipt {
    pub(super) fn new(
        origin: Origin,
        program: Option<&Path>,
        doctests: Vec<(u64, Form)>,
        inputs: Arc<Inputs>,
    ) -> Self {
        let program = program.map(|path| Program {
            name: path.file_name().unwrap_or_default().into(),
            length: length_of(path).unwrap_or_default(),
        });
        Self { version: VERSION, origin, inputs, program, doctests }
    }

    /// `None` if it is missing, damaged or of another version.
    pub(super) fn read(directory: &Path) -> Option<Self> {
        let receipt: Self =
            serde_json::from_slice(&fs::read(directory.join(FILE_NAME)).ok()?).ok()?;
        (receipt.version == VERSION).then_some(receipt)
    }

    pub(super) fn write(&self, directory: &Path) -> io::Result<()> {
        fs::write(directory.join(FILE_NAME), serde_json::to_vec(self)?)
    }

    pub(super) fn program_in(&self, directory: &Path) -> Option<PathBuf> {
        Some(directory.join(&self.program.as_ref()?.name))
    }

    pub(super) fn program_length(&self) -> u64 {
        self.program.as_ref().map_or(0, |program| program.length)
    }

    pub(super) fn has_its_program(&self, directory: &Path) -> bool {
        let is_whole = |program: PathBuf| length_of(&program) == Some(self.program_length());
        self.program_in(directory).is_none_or(is_whole)
    }
}

fn length_of(file: &Path) -> Option<u64> {
    Some(file.metadata().ok()?.len())
}
