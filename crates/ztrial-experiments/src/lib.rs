#![doc = include_str!("../README.md")]

mod allocator;
mod catalog;
pub mod conformance;
mod context;
mod decision;
mod error;
mod evaluator;
mod json;
mod keys;
#[cfg(feature = "postgres")]
mod postgres;
mod ratio;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
pub mod store;
mod token;

pub use allocator::{Allocator, Override};
pub use catalog::{Catalog, Definition, Migration, Variant};
pub use context::{Consent, Context};
pub use decision::{Assignment, Decision, Denial, Persistence, Reason, Recording};
pub use error::{BoxError, Error, ErrorCode};
pub use evaluator::{Builder, Diagnostics, Evaluator, OnFailure};
pub use keys::Secret;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use ratio::{RatioVerdict, SampleRatio, Share};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
pub use token::{Name, Token, Version, Weight};
