//! The tables and statements that SQLite and PostgreSQL share.
//!
//! SQLite numbers `$N` by first appearance, so each statement mentions them in rising order.

use crate::error::{BoxError, Error, ErrorCode};

const SCHEMA_VERSION: i32 = 1;

pub(crate) const CREATE_TABLES: &str = include_str!("tables.sql");
pub(crate) const READ_SCHEMA_VERSION: &str = "SELECT version FROM ztrial_schema";
pub(crate) const INSERT_DEFINITION: &str =
    "INSERT INTO ztrial_definitions VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
pub(crate) const IS_SAME_DEFINITION: &str = "SELECT EXISTS (SELECT 1 FROM ztrial_definitions \
    WHERE scope = $1 AND experiment = $2 AND version = $3 AND fingerprint = $4)";
pub(crate) const READ_ASSIGNMENT: &str = "SELECT key, scope, experiment, version, \
    allocation_hash, variant, revision FROM ztrial_assignments WHERE key = $1";
pub(crate) const INSERT_ASSIGNMENT: &str = "INSERT INTO ztrial_assignments \
    (scope, experiment, version, allocation_hash, variant, revision, key) \
    VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
pub(crate) const SWAP_ASSIGNMENT: &str = "UPDATE ztrial_assignments SET scope = $1, \
    experiment = $2, version = $3, allocation_hash = $4, variant = $5, revision = $6 \
    WHERE key = $7 AND revision = $8";
pub(crate) const COUNT_EXPOSURES: &str =
    "SELECT variant, count(*) FROM ztrial_exposures WHERE scope = $1 GROUP BY variant";

pub(crate) const EXPOSURE_DIFFERS: &str = "the exposure is already recorded with other data";

pub(crate) fn check_schema_version(found: i32) -> Result<(), Error> {
    if found == SCHEMA_VERSION {
        return Ok(());
    }
    let advice = if found > SCHEMA_VERSION { "; it is newer, so upgrade ztrial" } else { "" };
    Err(ErrorCode::InvalidStore.because(format!(
        "the database has schema version {found}, and this release knows {SCHEMA_VERSION}{advice}"
    )))
}

/// Keeps a refusal as it is, and words any other failure to open `what`.
pub(crate) fn cannot_open(what: &str, cause: BoxError) -> Error {
    match cause.downcast::<Error>() {
        Ok(refusal) => refusal.at(what),
        Err(cause) => {
            ErrorCode::DependencyUnavailable.because(format!("cannot open {what}")).caused_by(cause)
        }
    }
}
