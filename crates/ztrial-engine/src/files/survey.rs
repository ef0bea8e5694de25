//! Makes inputs of paths that are known without tracing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::identity::Identity;
use super::reader::Reader;
use super::walk::{Step, Visitor, walk};
use crate::model::{Aspect, Input, Pattern};

pub(crate) struct Survey<'a> {
    reader: &'a Reader,
    inputs: Vec<Input>,
    noted: HashSet<(PathBuf, Aspect)>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(reader: &'a Reader) -> Self {
        Self { reader, inputs: Vec::new(), noted: HashSet::new() }
    }

    /// Adds what the absolute `path` leads to, and the way there.
    pub(crate) fn add(&mut self, path: &Path, aspect: Aspect) {
        if let Some(end) = walk(path, true, self) {
            self.note(&end, aspect);
        }
    }

    /// Adds `root` and all below it, or only the files whose path from `root` fits `pattern`.
    pub(crate) fn add_tree(&mut self, root: &Path, pattern: Option<&Pattern>) {
        self.add(root, Aspect::Entry);
        let Ok(root) = root.canonicalize() else { return };
        // A tree that holds the build would change with every run.
        let is_no_build = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.path().join("CACHEDIR.TAG").exists()
        };
        let tree = walkdir::WalkDir::new(&root).follow_links(true).sort_by_file_name();
        for entry in tree.into_iter().filter_entry(is_no_build) {
            let (path, is_directory) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir()),
                Err(error) => (error.path().unwrap_or(&root), false),
            };
            let below = path.strip_prefix(&root).unwrap_or(path).to_string_lossy();
            if is_directory {
                self.add(path, Aspect::Listing);
            } else if pattern.is_none_or(|pattern| pattern.matches(&below)) {
                self.add(path, Aspect::Content);
            }
        }
    }

    pub(crate) fn finish(self) -> Arc<[Input]> {
        self.inputs.into()
    }

    fn note(&mut self, path: &Path, aspect: Aspect) {
        if self.noted.insert((path.to_owned(), aspect)) {
            let state = self.reader.state(path, aspect);
            self.inputs.push(Input { path: path.into(), aspect, state });
        }
    }
}

impl Visitor for Survey<'_> {
    fn visit(&mut self, path: &Path, is_last: bool) -> Step {
        let step = Step::at(path, Identity::at(path).unwrap_or_default());
        if !is_last || matches!(step, Step::Link(_)) {
            self.note(path, Aspect::Entry);
        }
        step
    }
}
