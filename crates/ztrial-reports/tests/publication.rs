//! A report appears whole or not at all, and only where it was told to.
#![cfg(unix)]

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ztrial_reports::{
    Destination, ErrorCode, Exporter, Exporters, Limit, Published, ReportError, ReportOptions,
};
use ztrial_schema::{BoxError, Document, RunSummary, Status, TestResult};

fn document(rows: usize) -> Document {
    let rows = vec![TestResult::new("t", Status::Passed); rows];
    Document::from_redacted(RunSummary::new(rows, Duration::ZERO))
}

fn scratch() -> (tempfile::TempDir, PathBuf) {
    let guard = tempfile::tempdir().unwrap();
    let path = guard.path().canonicalize().unwrap();
    (guard, path)
}

fn write(destination: &Destination) -> Result<Published, ReportError> {
    Exporters::new().write(&document(1), "json", destination, &ReportOptions::new())
}

fn entries(directory: &Path) -> usize {
    fs::read_dir(directory).unwrap().count()
}

struct Custom(String, String);

impl Exporter for Custom {
    fn format(&self) -> &str {
        &self.0
    }

    fn extension(&self) -> &str {
        &self.1
    }

    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
        // Careless on purpose: the registry must notice a refused write by itself.
        let _ = out.write_all(b"0123456789");
        if document.results().is_empty() { Err("nothing to show".into()) } else { Ok(()) }
    }
}

#[test]
fn a_file_is_private_and_replaced_only_on_request() {
    let (_guard, directory) = scratch();
    let destination = Destination::new(&directory).name("nightly-2");
    let published = write(&destination).unwrap();
    assert_eq!(published.path(), directory.join("nightly-2.results.json"));
    let metadata = fs::metadata(published.path()).unwrap();
    assert_eq!(metadata.len(), published.size() as u64);
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);

    fs::write(published.path(), "old").unwrap();
    assert_eq!(write(&destination).unwrap_err().code(), ErrorCode::OutputExists);
    assert_eq!(fs::read(published.path()).unwrap(), b"old");
    write(&destination.overwrite(true)).unwrap();
    assert_eq!(Document::from_json(&fs::read(published.path()).unwrap()).unwrap(), document(1));
    assert_eq!(entries(&directory), 1);
}

#[test]
fn unsafe_names_and_paths_are_refused() {
    let (_guard, directory) = scratch();
    for name in ["", "Upper", "../x", "-x", "a.b", &"x".repeat(65)] {
        let error = write(&Destination::new(&directory).name(name)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::UnsafeOutputName, "{name}");
    }
    fs::create_dir_all(directory.join("real/inner")).unwrap();
    fs::write(directory.join("file"), "kept").unwrap();
    symlink("real", directory.join("link")).unwrap();
    symlink("../file", directory.join("real/ztrial.results.json")).unwrap();
    for path in ["link", "link/", "link/inner", "real/..", "file", "real", "a\nb"] {
        let error = write(&Destination::new(directory.join(path)).overwrite(true)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::UnsafeOutputPath, "{path}");
    }
    assert_eq!(write(&Destination::new("")).unwrap_err().code(), ErrorCode::UnsafeOutputPath);
    let missing = write(&Destination::new(directory.join("missing"))).unwrap_err();
    assert_eq!(missing.code(), ErrorCode::Io);
    assert_eq!(fs::read(directory.join("file")).unwrap(), b"kept");
}

#[test]
fn cancelling_at_any_point_leaves_the_earlier_file_whole() {
    let (_guard, directory) = scratch();
    let destination = Destination::new(&directory).overwrite(true);
    let path = write(&destination).unwrap().path().to_owned();
    let earlier = fs::read(&path).unwrap();
    let checks_needed = (0..).find(|&allowed| {
        let checks = AtomicUsize::new(0);
        let options = ReportOptions::new()
            .cancel_when(move || checks.fetch_add(1, Ordering::Relaxed) == allowed);
        let outcome = Exporters::new().write(&document(1000), "json", &destination, &options);
        if let Err(error) = &outcome {
            assert_eq!(error.code(), ErrorCode::Cancelled);
            assert_eq!(fs::read(&path).unwrap(), earlier);
        }
        assert_eq!(entries(&directory), 1);
        outcome.is_ok()
    });
    assert!(checks_needed > Some(4), "the export was never cancelled between writes");
}

#[test]
fn of_racing_writers_exactly_one_wins() {
    let (_guard, directory) = scratch();
    let start = Barrier::new(8);
    let race = || {
        start.wait();
        write(&Destination::new(&directory)).err().map(|error| error.code())
    };
    let codes = std::thread::scope(|s| [(); 8].map(|()| s.spawn(race)).map(|t| t.join().unwrap()));
    assert_eq!(codes.iter().filter(|code| code.is_none()).count(), 1);
    assert!(codes.iter().flatten().all(|&code| code == ErrorCode::OutputExists));
    assert_eq!(entries(&directory), 1);
}

#[test]
fn custom_exporters_are_checked_and_bounded() {
    let custom = |format: &str, extension: &str| Custom(format.into(), extension.into());
    for (format, extension) in [
        ("json", "x"),
        ("x", "junit.xml"),
        ("X", "x"),
        ("1x", "x"),
        ("x", "a.b.c"),
        ("x", "../x"),
        ("x", ""),
    ] {
        let error = Exporters::new().with(custom(format, extension)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidExporter, "{format} {extension}");
    }
    let add = |count| {
        (0..count).try_fold(Exporters::new(), |all, n| {
            all.with(custom(&format!("f{n}"), &format!("e{n}.txt")))
        })
    };
    assert_eq!(add(33).unwrap_err().code(), ErrorCode::InvalidExporter);

    let exporters = add(32).unwrap();
    let render = |rows, format, bytes| {
        let options = ReportOptions::new().limit(Limit::OutputBytes, bytes).unwrap();
        exporters.render(&document(rows), format, &options)
    };
    assert_eq!(render(1, "f0", 10).unwrap().bytes(), b"0123456789");
    assert_eq!(render(1, "f0", 9).unwrap_err().code(), ErrorCode::OutputByteLimit);
    assert_eq!(render(1, "junit", 9).unwrap_err().code(), ErrorCode::OutputByteLimit);
    assert_eq!(render(0, "f0", 10).unwrap_err().code(), ErrorCode::RenderFailed);
    assert_eq!(render(1, "jpeg", 10).unwrap_err().code(), ErrorCode::UnsupportedFormat);
}
