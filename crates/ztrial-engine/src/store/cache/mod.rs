//! The result cache: listings and passes, each under a key and with the inputs that it rests on.

mod artifacts;
mod directory;
mod environment;
mod explain;
mod keeping;
mod key;
mod listings;
mod open;
mod pool;
mod records;
mod stock;

pub(crate) use explain::explain;
pub(crate) use keeping::keep;
pub(crate) use listings::Listings;
pub(crate) use open::Cache;
pub(crate) use stock::Stock;
