//! Joins coverage files with the source text on disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use ztrial_coverage::{
    Capture, CoverageFormat, CoverageRecord, Error, Instrumentation, LlvmExport, Merger, v8,
};

use crate::error::{Doing, Fault};
use crate::input;

const MAX_CAPTURE_MEBIBYTES: u64 = 2048;
/// The most that 16,777,216 UTF-16 units take.
const MAX_SOURCE_MEBIBYTES: u64 = 48;

pub(crate) struct Collector<'a> {
    runtime: &'a str,
    expected: Vec<Expected<'a>>,
    format: Option<CoverageFormat>,
    merger: Merger,
    files_read: BTreeSet<PathBuf>,
    warnings: BTreeSet<String>,
}

struct Expected<'a> {
    label: &'a str,
    /// The file, if the label names one.
    real_path: Option<PathBuf>,
    observed: bool,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(runtime: &'a str, sources: &'a [String]) -> Self {
        let expect = |label: &'a String| {
            let real_path = file_of(label).unwrap_or_else(|| label.into()).canonicalize().ok();
            Expected { label, real_path, observed: false }
        };
        let expected = sources.iter().collect::<BTreeSet<_>>().into_iter().map(expect).collect();
        Self {
            runtime,
            expected,
            format: None,
            merger: Merger::default(),
            files_read: BTreeSet::new(),
            warnings: BTreeSet::new(),
        }
    }

    /// Takes in a file, or the `.json` files of a directory.
    pub(crate) fn read(&mut self, path: &Path) -> Result<(), Fault> {
        if !path.is_dir() {
            return self.read_file(path);
        }
        let entries = fs::read_dir(path).and_then(|all| all.map(|it| Ok(it?.path())).collect());
        let mut files: BTreeSet<PathBuf> = entries.doing(format!("read {}", path.display()))?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        if files.is_empty() {
            return Err(Fault::Usage(format!("{} holds no .json file", path.display())));
        }
        files.iter().try_for_each(|file| self.read_file(file))
    }

    fn read_file(&mut self, path: &Path) -> Result<(), Fault> {
        if path.canonicalize().is_ok_and(|real| !self.files_read.insert(real)) {
            return Ok(());
        }
        let json = input::read_text(path, MAX_CAPTURE_MEBIBYTES)?;
        let taken = Capture::from_json(json.as_bytes()).and_then(|capture| match capture {
            Capture::V8(entries) => self.take_v8(entries),
            Capture::Llvm(export) => self.take_llvm(&export),
            _ => Err(Error::Foreign),
        });
        taken.map_err(|error| Fault::Usage(format!("{}: {error}", path.display())))
    }

    fn take_v8(&mut self, entries: Vec<v8::Entry>) -> Result<(), Error> {
        self.keep_to(CoverageFormat::V8Ranges)?;
        for entry in entries {
            let (url, file) = (entry.url().to_owned(), file_of(entry.url()));
            if !self.wants(&url, file.as_deref()) {
                continue;
            }
            let record = match file.as_deref().and_then(source_text) {
                None => v8::normalize(&[entry], self.runtime, &[&url]),
                Some(text) => {
                    // Node drops a byte-order mark from a module, and keeps it in a script.
                    let forms = [&*text, text.trim_start_matches('\u{feff}')];
                    let ran = |text: &&str| {
                        entry
                            .script_length()
                            .is_none_or(|it| it == text.encode_utf16().count() as u64)
                    };
                    match forms.into_iter().find(ran).map(str::to_owned) {
                        None => Ok(vec![self.changed(&url)?]),
                        text => v8::normalize(&[entry.with_source(text)], self.runtime, &[&url]),
                    }
                }
            };
            record?.into_iter().try_for_each(|record| self.add(record))?;
        }
        Ok(())
    }

    fn take_llvm(&mut self, export: &LlvmExport) -> Result<(), Error> {
        self.keep_to(CoverageFormat::LlvmRegions)?;
        for path in export.files().iter().map(|file| &file.path) {
            if self.wants(path, Some(path.as_ref())) {
                let record = match export.normalize(
                    self.runtime,
                    path,
                    source_text(path.as_ref()).as_deref(),
                ) {
                    Err(Error::SourceChanged(_)) => self.changed(path),
                    record => record,
                };
                self.add(record?)?;
            }
        }
        Ok(())
    }

    fn keep_to(&mut self, format: CoverageFormat) -> Result<(), Error> {
        if *self.format.get_or_insert(format) == format { Ok(()) } else { Err(Error::MixedFormats) }
    }

    fn wants(&mut self, label: &str, file: Option<&Path>) -> bool {
        if self.expected.is_empty() {
            return file.is_some_and(|file| file.iter().all(|part| part != "node_modules"));
        }
        let (real_path, mut wanted) = (file.and_then(|file| file.canonicalize().ok()), false);
        for source in &mut self.expected {
            if source.label == label || (real_path.is_some() && source.real_path == real_path) {
                (source.observed, wanted) = (true, true);
            }
        }
        wanted
    }

    fn changed(&mut self, label: &str) -> Result<CoverageRecord, Error> {
        self.warnings
            .insert(format!("{label} on disk is not the text that ran, so it is not counted"));
        self.unmeasured(label, "source-changed")
    }

    fn unmeasured(&self, label: &str, reason: &str) -> Result<CoverageRecord, Error> {
        let record = CoverageRecord::unmeasured(
            self.runtime,
            label,
            Instrumentation::Uninstrumented,
            reason,
        )?;
        Ok(record.with_format(self.format.unwrap_or_default()))
    }

    fn add(&mut self, record: CoverageRecord) -> Result<(), Error> {
        let label = record.source().to_owned();
        if let Some(difference) = self.merger.add(record)? {
            self.warnings.insert(format!(
                "records of {label} differ in their {difference}, so they are kept apart"
            ));
        }
        Ok(())
    }

    /// The records, and what the user should know of them.
    pub(crate) fn finish(mut self) -> Result<(Vec<CoverageRecord>, BTreeSet<String>), Fault> {
        for source in std::mem::take(&mut self.expected).iter().filter(|source| !source.observed) {
            self.add(self.unmeasured(source.label, "not-observed")?)?;
        }
        let records = self.merger.finish();
        self.warnings.extend(records.is_empty().then(|| "no source file was measured".into()));
        Ok((records, self.warnings))
    }
}

/// The path in a `file:` URL, which may have a query as a module's does.
fn file_of(url: &str) -> Option<PathBuf> {
    let path = url.strip_prefix("file://")?.split(['?', '#']).next()?;
    Some(percent_decode_str(path).decode_utf8().ok()?.into_owned().into())
}

/// A coverage file may name anything, and a pipe or a device could block for ever.
fn source_text(path: &Path) -> Option<String> {
    path.is_file().then(|| input::read_text(path, MAX_SOURCE_MEBIBYTES).ok())?
}
