//! JSON Schema in all the dialects that documents use, and values made from it.
//!
//! ```text
//! documents -> references -> import -> definitions -> validator
//!                                                  -> shape -> sample, mutations
//! ```

mod bundle;
mod definitions;
mod discriminator;
mod draft;
mod fixture;
mod import;
mod keywords;
mod mutations;
mod pattern;
mod references;
mod sample;
mod scalars;
mod shape;
mod spots;
mod validator;

pub(crate) use self::bundle::Schemas;
pub use self::fixture::Fixture;
pub(crate) use self::import::{Importer, Vocabulary};
pub(crate) use self::mutations::{bad_values, edges};
pub(crate) use self::references::{Documents, Found, References, Siblings};
pub(crate) use self::sample::Sampler;
pub(crate) use self::shape::{Kind, Shape};
pub(crate) use self::spots::{Spot, spots};
pub(crate) use self::validator::{Direction, Fit, Formats};
