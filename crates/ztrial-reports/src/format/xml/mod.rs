//! The formats that are XML.

pub(super) mod cobertura;
pub(super) mod junit;
pub(super) mod junit_suites;
mod writer;
