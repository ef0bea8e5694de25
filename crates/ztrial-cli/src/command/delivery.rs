//! What became of a command's reports, and what that does to its exit status.

use std::path::PathBuf;

use ztrial_reports::ErrorCode;

use super::exit::Exit;
use crate::error::{Fault, with_causes};
use crate::terminal;

#[derive(Default)]
pub(super) struct Delivery {
    pub(super) written: Vec<PathBuf>,
    pub(super) problems: Vec<Fault>,
    pub(super) hint: Option<String>,
}

impl Delivery {
    pub(super) fn note(&mut self, outcome: Result<PathBuf, Fault>) {
        match outcome {
            Ok(path) => self.written.push(path),
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Says so on stderr. A report that is missing spoils a green run, and never mends a red one.
    pub(super) fn announce(self, verdict: Exit) -> Exit {
        self.written.iter().for_each(|path| terminal::status("Wrote", &path.display().to_string()));
        self.hint.iter().for_each(|hint| terminal::hint(hint));
        for problem in &self.problems {
            terminal::error(&with_causes(problem));
            if matches!(problem, Fault::Report(error) if error.code() == ErrorCode::OutputExists) {
                terminal::hint("--overwrite replaces it");
            }
        }
        if verdict == Exit::Green && !self.problems.is_empty() { Exit::Trouble } else { verdict }
    }
}
