//! Turns a run's raw results into reports that are fit to share.
//!
//! [`build_document`] redacts a [`RunSummary`](ztrial_schema::RunSummary) into a
//! [`Document`](ztrial_schema::Document). [`Exporters`] renders that document, or publishes it as
//! a file in one atomic step. Error text, output, source labels and artifact paths stay out
//! unless [`ReportOptions`] asks for them.
//!
//! ```
//! use std::time::Duration;
//! use ztrial_reports::{Destination, Exporters, ReportOptions, build_document};
//! use ztrial_schema::{RunSummary, Status, TestResult};
//!
//! let summary = RunSummary::new(vec![TestResult::new("adds", Status::Passed)], Duration::ZERO);
//! let options = ReportOptions::new();
//! let document = build_document(&summary, &options)?;
//!
//! # let temporary = tempfile::tempdir()?;
//! # let directory = temporary.path().canonicalize()?;
//! let file = Exporters::new().write(&document, "junit", &Destination::new(directory), &options)?;
//! assert!(file.path().ends_with("ztrial.junit.xml"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod build;
mod error;
mod exporters;
mod format;
mod merge;
mod options;
mod publish;
mod text;

pub use build::build_document;
pub use error::{ErrorCode, ReportError};
pub use exporters::{Exporter, Exporters, Published, Rendered, ReportKind};
#[cfg(any(feature = "pdf", feature = "png"))]
pub use format::drawn::Font;
#[cfg(feature = "pdf")]
pub use format::drawn::Pdf;
#[cfg(feature = "png")]
pub use format::drawn::Png;
#[cfg(feature = "xlsx")]
pub use format::xlsx::Xlsx;
pub use merge::Merger;
pub use options::{Limit, ReportOptions};
pub use publish::Destination;
pub use text::Field;
