//! Cobertura's XML, with a package for each directory and a class for each file.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::SystemTime;

use ztrial_schema::Document;

use super::writer::{Layout, Xml};
use crate::{Coverage, CoveredFile, Share};

/// The readers that are written in Java take a count for an `int`.
const MOST_HITS: u64 = i32::MAX as u64;

pub(in crate::format) fn write(
    document: &Document,
    coverage: &Coverage,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut packages: BTreeMap<&str, Vec<&CoveredFile>> = BTreeMap::new();
    for file in coverage.files() {
        let directory = file.path().rsplit_once('/').map_or(".", |(directory, _)| directory);
        packages.entry(directory).or_default().push(file);
    }
    let lines: Share = coverage.files().iter().map(CoveredFile::distinct_lines).sum();
    let started = document.runs().first().map(|run| run.started_at());
    let since_1970 = started.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let attributes = [
        ("line-rate", &*rate(lines)),
        ("branch-rate", "0"),
        ("lines-covered", &lines.covered().to_string()),
        ("lines-valid", &lines.total().to_string()),
        ("branches-covered", "0"),
        ("branches-valid", "0"),
        ("complexity", "0"),
        ("version", env!("CARGO_PKG_VERSION")),
        ("timestamp", &since_1970.unwrap_or_default().as_millis().to_string()),
    ];
    let mut xml = Xml::begin(out, Layout::Indented)?;
    xml.parent("coverage", &attributes, |xml| {
        xml.parent("sources", &[], |xml| xml.text("source", &[], &coverage.root))?;
        xml.parent("packages", &[], |xml| {
            packages.iter().try_for_each(|(directory, files)| write_package(directory, files, xml))
        })
    })?;
    xml.end()
}

fn write_package(directory: &str, files: &[&CoveredFile], xml: &mut Xml<'_>) -> io::Result<()> {
    let attributes = [
        ("name", &*directory.replace('/', ".")),
        ("line-rate", &rate(files.iter().map(|file| file.distinct_lines()).sum())),
        ("branch-rate", "0"),
        ("complexity", "0"),
    ];
    xml.parent("package", &attributes, |xml| {
        xml.parent("classes", &[], |xml| files.iter().try_for_each(|file| write_class(file, xml)))
    })
}

fn write_class(file: &CoveredFile, xml: &mut Xml<'_>) -> io::Result<()> {
    let attributes = [
        ("name", &*file.path().trim_end_matches(".rs").replace('/', ".")),
        ("filename", file.path()),
        ("line-rate", &rate(file.distinct_lines())),
        ("branch-rate", "0"),
        ("complexity", "0"),
    ];
    xml.parent("class", &attributes, |xml| {
        xml.empty("methods", &[])?;
        xml.parent("lines", &[], |xml| {
            for (number, &hits) in &file.hits {
                let hits = hits.min(MOST_HITS).to_string();
                xml.empty("line", &[("number", &number.to_string()), ("hits", &hits)])?;
            }
            Ok(())
        })
    })
}

fn rate(lines: Share) -> String {
    (lines.covered() as f64 / lines.total().max(1) as f64).to_string()
}
