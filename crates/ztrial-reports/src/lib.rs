#![doc = include_str!("../README.md")]

mod budget;
mod build;
mod coverage;
mod error;
mod exporters;
mod format;
mod log_guard;
mod merge;
mod options;
mod publish;
mod text;

pub use build::build_document;
pub use coverage::{Coverage, CoveredFile, Share};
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
pub use log_guard::LogGuard;
pub use merge::Merger;
pub use options::{Limit, ReportOptions};
pub use publish::Destination;
pub use text::Field;
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{
    BoxError, Document, InvalidValue, ReadError, RunSummary, Status, TestResult,
};
