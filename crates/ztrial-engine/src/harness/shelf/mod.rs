//! Keeps compiled doctests from one run to the next.
//!
//! Each call of rustc gets a new directory, which counts only once it has its receipt. Nothing is
//! changed in place, and nothing is removed while another run holds the lock.

mod inputs;
mod receipt;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tempfile::TempDir;

pub(super) use self::inputs::Inputs;
use self::inputs::hash_of;
pub(super) use self::receipt::Form;
use self::receipt::{Origin, Receipt};
use crate::model::{Doctest, Extracted, Recipe, Stamp, Target, locked};

/// A program for a single doctest is as large as a bundle, so only so many bytes of them are kept.
const ROOM_FOR_SINGLES: u64 = 256 << 20;
/// How long the programs of other packages, features, flags or toolchains are kept.
const OTHERS_KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The shelves of one workspace. What has gone stale is removed when this is dropped.
pub(crate) struct Shelves {
    directory: PathBuf,
    lock: OnceLock<io::Result<File>>,
    by_suite: Mutex<HashMap<String, Arc<Shelf>>>,
}

/// What is kept of one package's doctests.
pub(super) struct Shelf {
    directory: PathBuf,
    origin: Origin,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// With what each was compiled from, if that is known for sure.
    by_doctest: HashMap<u64, (Kept, Option<Arc<Inputs>>)>,
    bytes_of_singles: u64,
    stale: Vec<PathBuf>,
}

#[derive(Clone)]
pub(super) enum Kept {
    /// rustc accepted or refused it, and that was the test.
    Passed,
    Bundled {
        program: PathBuf,
        slot: usize,
    },
    Alone(PathBuf),
}

/// What one call of rustc made.
pub(super) struct Product<'a> {
    pub(super) directory: TempDir,
    pub(super) program: Option<PathBuf>,
    pub(super) doctests: Vec<(&'a Doctest, Form)>,
    /// `None` if they are not known for sure. The product then serves this run only.
    pub(super) inputs: Option<Inputs>,
}

impl Shelves {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory, lock: OnceLock::new(), by_suite: Mutex::default() }
    }

    pub(super) fn of(&self, target: &Target, extracted: &Extracted) -> Arc<Shelf> {
        self.lock.get_or_init(|| share_lock(&self.directory));
        let open = || Arc::new(Shelf::open(&self.directory, target, extracted));
        Arc::clone(locked(&self.by_suite).entry(target.suite.clone()).or_insert_with(open))
    }

    fn stale_directories(&self) -> Vec<PathBuf> {
        let by_suite = locked(&self.by_suite);
        let is_open = |path: &Path| by_suite.values().any(|shelf| shelf.directory == path);
        let mut stale = paths_in(&self.directory);
        stale.retain(|path| path.is_dir() && !is_open(path) && !is_recent(path));
        for shelf in by_suite.values() {
            stale.append(&mut locked(&shelf.contents).stale);
        }
        stale
    }
}

impl Drop for Shelves {
    fn drop(&mut self) {
        let Some(Ok(lock)) = self.lock.get() else { return };
        if lock.unlock().is_err() || lock.try_lock().is_err() {
            return;
        }
        for directory in self.stale_directories() {
            // The next run finds it again.
            let _ = fs::remove_dir_all(directory);
        }
        // A process that another thread is starting has a copy of the descriptor for a moment.
        let _ = lock.unlock();
    }
}

impl Shelf {
    fn open(parent: &Path, target: &Target, extracted: &Extracted) -> Self {
        let recipe @ Recipe { rustc, flags, allows_unstable, .. } = &extracted.recipe;
        let origin = Origin {
            flags: hash_of((env!("CARGO_PKG_VERSION"), rustc, flags, allows_unstable)),
            libraries: hash_of_libraries(recipe),
        };
        let directory = parent.join(format!("{:016x}", hash_of(&target.suite)));
        let current: HashSet<u64> = extracted.doctests.iter().map(key_of).collect();
        let is_valid = |receipt: &Receipt, place: &Path| {
            receipt.origin == origin
                && receipt.doctests.iter().any(|(key, _)| current.contains(key))
                && receipt.has_its_program(place)
                && receipt.inputs.are_unchanged(&target.invocation)
        };

        let mut contents = Contents::default();
        for place in paths_in(&directory) {
            match Receipt::read(&place) {
                Some(receipt) if is_valid(&receipt, &place) => {
                    contents.add(&receipt, &place, Some(&receipt.inputs))
                }
                Some(receipt) if receipt.origin.flags != origin.flags && is_recent(&place) => {}
                _ => contents.stale.push(place),
            }
        }
        Self { directory, origin, contents: Mutex::new(contents) }
    }

    pub(super) fn find(&self, doctest: &Doctest) -> Option<Kept> {
        locked(&self.contents).by_doctest.get(&key_of(doctest)).map(|(kept, _)| kept.clone())
    }

    pub(super) fn inputs_of(&self, doctest: &Doctest) -> Option<Arc<Inputs>> {
        locked(&self.contents).by_doctest.get(&key_of(doctest))?.1.clone()
    }

    /// A directory for rustc to write to.
    pub(super) fn new_directory(&self) -> io::Result<TempDir> {
        fs::create_dir_all(&self.directory)?;
        TempDir::with_prefix_in("", &self.directory)
    }

    pub(super) fn has_room_for_a_single(&self) -> bool {
        locked(&self.contents).bytes_of_singles < ROOM_FOR_SINGLES
    }

    /// Keeps a directory until the shelves are dropped.
    pub(super) fn keep_for_now(&self, directory: TempDir) {
        locked(&self.contents).stale.push(directory.keep());
    }

    pub(super) fn keep(&self, product: Product<'_>) {
        let Product { directory, program, doctests, inputs } = product;
        let place = directory.keep();
        let inputs = inputs.map(Arc::new);
        let doctests =
            doctests.into_iter().map(|(doctest, form)| (key_of(doctest), form)).collect();
        let receipt = Receipt::new(
            self.origin,
            program.as_deref(),
            doctests,
            inputs.clone().unwrap_or_default(),
        );
        let is_saved = inputs.is_some() && receipt.write(&place).is_ok();

        let mut contents = locked(&self.contents);
        contents.add(&receipt, &place, inputs.as_ref());
        if !is_saved {
            contents.stale.push(place);
        }
    }
}

impl Contents {
    fn add(&mut self, receipt: &Receipt, place: &Path, inputs: Option<&Arc<Inputs>>) {
        let program = receipt.program_in(place);
        for &(key, form) in &receipt.doctests {
            let kept = match (form, program.clone()) {
                (Form::Passed, _) => Kept::Passed,
                (Form::Bundled(slot), Some(program)) => Kept::Bundled { program, slot },
                (Form::Alone, Some(program)) => Kept::Alone(program),
                (_, None) => continue,
            };
            if form == Form::Alone {
                // A doctest that is in a bundle too has failed there.
                self.by_doctest.insert(key, (kept, inputs.cloned()));
                self.bytes_of_singles += receipt.program_length();
            } else {
                self.by_doctest.entry(key).or_insert((kept, inputs.cloned()));
            }
        }
    }
}

/// Changes whenever a library that the doctests may link is made anew.
pub(super) fn hash_of_libraries(recipe: &Recipe) -> u64 {
    hash_of(libraries_of(recipe).iter().map(|file| Stamp::take(file)).collect::<Vec<_>>())
}

/// The files that the doctests may link, sorted. A crate's file changes with any crate beneath it.
pub(crate) fn libraries_of(recipe: &Recipe) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = recipe.crates.values().flatten().cloned().collect();
    for input in &recipe.linker_inputs {
        files.extend(if input.is_dir() { paths_in(input) } else { vec![input.clone()] });
    }
    files.sort();
    files
}

fn key_of(doctest: &Doctest) -> u64 {
    let Doctest { file, source, edition, expectation, uses_libtest, is_standalone, .. } = doctest;
    hash_of((file, source, edition, expectation, uses_libtest, is_standalone))
}

fn share_lock(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory)?;
    let file = File::options().read(true).append(true).create(true).open(directory.join("lock"))?;
    file.lock_shared()?;
    Ok(file)
}

fn paths_in(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn is_recent(directory: &Path) -> bool {
    let age = Stamp::take(directory).modified.and_then(|time| time.elapsed().ok());
    age.is_none_or(|age| age < OTHERS_KEPT_FOR)
}
