//! Which lines of a project's files ran.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

/// The coverage of a project's source files, for [`Exporters::with_coverage`](crate::Exporters::with_coverage).
///
/// It is no part of the document. So no redactor sees it, and its paths and text are shown as they are.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Coverage {
    pub(crate) root: String,
    files: Vec<CoveredFile>,
    unmeasured: Vec<String>,
    uncounted_tests: usize,
}

/// A file that was measured.
#[derive(Clone, Debug)]
#[must_use]
pub struct CoveredFile {
    path: String,
    lines: Share,
    regions: Share,
    pub(crate) hits: BTreeMap<u32, u64>,
    pub(crate) source: Option<String>,
}

/// How many of some lines or regions ran. It displays as `8/12`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    covered: u64,
    total: u64,
}

impl Coverage {
    /// The files' paths start from the directory `root`.
    pub fn new(root: impl Into<String>, files: Vec<CoveredFile>) -> Self {
        Self { root: root.into(), files, unmeasured: Vec::new(), uncounted_tests: 0 }
    }

    /// Names the source files that were not measured. They are in no percentage.
    pub fn with_unmeasured(self, unmeasured: Vec<String>) -> Self {
        Self { unmeasured, ..self }
    }

    /// Says how many tests died before they had written their counts.
    pub fn with_uncounted_tests(self, uncounted_tests: usize) -> Self {
        Self { uncounted_tests, ..self }
    }

    /// The files that were measured.
    pub fn files(&self) -> &[CoveredFile] {
        &self.files
    }

    /// The lines of all those.
    pub fn lines(&self) -> Share {
        self.files.iter().map(CoveredFile::lines).sum()
    }

    /// The regions of all those.
    pub fn regions(&self) -> Share {
        self.files.iter().map(CoveredFile::regions).sum()
    }

    /// A sentence on the uncounted tests, if there are any.
    pub(crate) fn caveat(&self) -> Option<String> {
        let tests = match self.uncounted_tests {
            0 => return None,
            1 => "1 test died before writing its counts, so what only it".to_owned(),
            count => format!("{count} tests died before writing their counts, so what only they"),
        };
        Some(format!("{tests} ran is shown as not run."))
    }

    pub(crate) fn unmeasured(&self) -> &[String] {
        &self.unmeasured
    }
}

/// It displays as `66.6% of the lines in 2 measured files; 1 file was not measured`.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = self.lines().percent_text();
        match self.files.len() {
            1 => write!(f, "{percent} of the lines in 1 measured file")?,
            count => write!(f, "{percent} of the lines in {count} measured files")?,
        }
        match self.unmeasured.len() {
            1 => write!(f, "; 1 file was not measured"),
            count => write!(f, "; {count} files were not measured"),
        }
    }
}

impl CoveredFile {
    /// A file with the totals that its compiler's tools give.
    pub fn new(path: impl Into<String>, lines: Share, regions: Share) -> Self {
        Self { path: path.into(), lines, regions, hits: BTreeMap::new(), source: None }
    }

    /// Says how often each line of code ran. Lines count from 1.
    pub fn with_hits(self, hits: BTreeMap<u32, u64>) -> Self {
        Self { hits, ..self }
    }

    /// Sets or clears the file's text.
    pub fn with_source(self, source: impl Into<Option<String>>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// Its path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its lines.
    pub fn lines(&self) -> Share {
        self.lines
    }

    /// Its regions.
    pub fn regions(&self) -> Share {
        self.regions
    }

    /// Its lines, each counted once. LLVM's total counts one again for each closure on it.
    pub(crate) fn distinct_lines(&self) -> Share {
        let covered = self.hits.values().filter(|&&count| count > 0).count();
        Share::new(covered as u64, self.hits.len() as u64)
    }
}

impl Share {
    /// `covered` of `total`.
    pub fn new(covered: u64, total: u64) -> Self {
        Self { covered: covered.min(total), total }
    }

    /// Those that ran.
    pub fn covered(self) -> u64 {
        self.covered
    }

    /// All.
    pub fn total(self) -> u64 {
        self.total
    }

    /// From 0 to 100. A share of nothing is 0.
    pub fn percent(self) -> f64 {
        100.0 * self.covered as f64 / self.total.max(1) as f64
    }

    /// Rounded down, so that only all is `100.0%`.
    pub fn percent_text(self) -> String {
        let tenths = 1000 * u128::from(self.covered) / u128::from(self.total.max(1));
        format!("{}.{}%", tenths / 10, tenths % 10)
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |sum, share| Self {
            covered: sum.covered.saturating_add(share.covered),
            total: sum.total.saturating_add(share.total),
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.covered, self.total))
    }
}
