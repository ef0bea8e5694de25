//! Opens the store that `--store` names.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::runtime::Runtime;
use ztrial_experiments::store::{Recorder, Store};
use ztrial_experiments::{PostgresStore, SqliteStore};

use crate::error::Fault;

pub(super) trait Database: Store + Recorder {}

impl<T: Store + Recorder> Database for T {}

pub(super) enum Address<'a> {
    Sqlite(PathBuf),
    Postgres(&'a str),
}

impl<'a> Address<'a> {
    pub(super) fn parse(url: &'a str) -> Result<Self, Fault> {
        match url.split_once(':') {
            Some(("sqlite", _)) => Ok(Self::Sqlite(SqliteStore::file_of(url)?)),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url)),
            _ => Err(Fault::Usage("--store takes sqlite:PATH or postgres://...".into())),
        }
    }

    pub(super) fn open(&self, runtime: &Runtime) -> Result<Arc<dyn Database>, Fault> {
        Ok(match self {
            Self::Sqlite(path) => Arc::new(SqliteStore::open(path)?),
            Self::Postgres(url) => Arc::new(runtime.block_on(PostgresStore::connect(url))?),
        })
    }
}
