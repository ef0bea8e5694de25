//! The store and recorder in a SQLite file.

mod address;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::TransactionBehavior::Immediate;
use rusqlite::{Connection, OpenFlags, OptionalExtension, ToSql};
use tokio::sync::Mutex;

use crate::error::{BoxError, Error, ErrorCode};
use crate::sql;
use crate::store::{
    Exposure, Receipt, Record, Recorder, Registered, Registration, Store, async_trait,
};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(30);

/// A [`Store`] and [`Recorder`] in one file, which the processes of one machine can share. Clones
/// share a connection.
#[derive(Clone, Debug)]
pub struct SqliteStore(Arc<Mutex<Connection>>);

impl SqliteStore {
    /// Opens or creates the file and its `ztrial_` tables, and puts it in write-ahead mode. This
    /// blocks. Fails with `INVALID_STORE` if a newer release wrote the tables.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        match connect(path) {
            Ok(connection) => Ok(Self(Arc::new(Mutex::new(connection)))),
            Err(cause) => Err(sql::cannot_open(&format!("{path:?}"), cause)),
        }
    }

    /// The file that a URL names, as sqlx reads it: `sqlite:a.db`, `sqlite://dir/a.db` or
    /// `sqlite:///var/a.db`, with `%` escapes. Its query may have `mode=rwc`, `mode=rw` for a file that
    /// must exist, and `cache`, which is ignored. Any other is refused.
    ///
    /// Release 0.1.0 of the command took all that follows `sqlite:` for a path. If there is a file at
    /// that path, it is the one, and if there is one at both, this fails with `INVALID_STORE`.
    pub fn file_of(url: &str) -> Result<PathBuf, Error> {
        address::file_of(url)
    }

    /// Callers queue here, where dropping a future withdraws it, and not in the thread pool.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, BoxError> {
        let mut connection = self.0.clone().lock_owned().await;
        tokio::task::spawn_blocking(move || work(&mut connection)).await?
    }
}

fn connect(path: &Path) -> Result<Connection, BoxError> {
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    // Before any change, so that a database which is refused stays as it was.
    let is_ready = has_tables(&connection)?;
    use_write_ahead_log(&connection)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    if !is_ready {
        let transaction = connection.transaction_with_behavior(Immediate)?;
        if !has_tables(&transaction)? {
            transaction.execute_batch(sql::CREATE_TABLES)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

fn has_tables(connection: &Connection) -> Result<bool, BoxError> {
    let exists = "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'ztrial_schema')";
    if !connection.query_row(exists, [], |row| row.get::<_, bool>(0))? {
        return Ok(false);
    }
    sql::check_schema_version(connection.query_row(sql::READ_SCHEMA_VERSION, [], |it| it.get(0))?)?;
    Ok(true)
}

fn use_write_ahead_log(connection: &Connection) -> Result<(), BoxError> {
    let started = Instant::now();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => {
                return Err(ErrorCode::InvalidStore.because("it is not a lasting file").into());
            }
            // SQLite skips the busy timeout when two connections switch modes at once.
            Err(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
                    && started.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(error) => return Err(error.into()),
        }
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn register(&self, registration: &Registration) -> Result<Registered, BoxError> {
        let Registration { scope, experiment, version, fingerprint } = registration.clone();
        self.with(move |connection| {
            let values = (&scope, &experiment, version, &fingerprint);
            if connection.execute(sql::INSERT_DEFINITION, values)? == 1 {
                return Ok(Registered::New);
            }
            let is_same = connection.query_row(sql::IS_SAME_DEFINITION, values, |it| it.get(0))?;
            Ok(if is_same { Registered::Same } else { Registered::Conflict })
        })
        .await
    }

    async fn get(&self, key: &str) -> Result<Option<Record>, BoxError> {
        let key = key.to_owned();
        self.with(move |connection| {
            let found = connection.prepare_cached(sql::READ_ASSIGNMENT)?.query_row([key], |row| {
                Ok(Record {
                    key: row.get(0)?,
                    scope: row.get(1)?,
                    experiment: row.get(2)?,
                    version: row.get(3)?,
                    allocation_hash: row.get(4)?,
                    variant: row.get(5)?,
                    revision: row.get::<_, i64>(6)?.cast_unsigned(),
                })
            });
            Ok(found.optional()?)
        })
        .await
    }

    async fn compare_and_swap(
        &self,
        expected: Option<u64>,
        next: &Record,
    ) -> Result<bool, BoxError> {
        let Record { key, scope, experiment, version, allocation_hash, variant, revision } =
            next.clone();
        let (revision, expected) = (i64::try_from(revision)?, expected.map(u64::cast_signed));
        self.with(move |connection| {
            let mut values: Vec<&dyn ToSql> =
                vec![&scope, &experiment, &version, &allocation_hash, &variant, &revision, &key];
            values.extend(expected.as_ref().map(|it| it as &dyn ToSql));
            let statement = expected.map_or(sql::INSERT_ASSIGNMENT, |_| sql::SWAP_ASSIGNMENT);
            Ok(connection.prepare_cached(statement)?.execute(&*values)? == 1)
        })
        .await
    }

    /// A write holds the connection until its thread is done with it.
    async fn finish_writes(&self) {
        drop(self.0.lock().await);
    }
}

#[async_trait]
impl Recorder for SqliteStore {
    async fn record_once(
        &self,
        exposure: &Exposure,
        scope: &str,
        limit: u32,
    ) -> Result<Receipt, BoxError> {
        const COMPARE: &str = "SELECT (scope, experiment, version, variant) = (?2, ?3, ?4, ?5) \
            FROM ztrial_exposures WHERE id = ?1";
        const COUNT: &str = "INSERT INTO ztrial_exposure_counts SELECT ?1, 1 WHERE ?2 > 0 \
            ON CONFLICT DO UPDATE SET exposures = exposures + 1 WHERE exposures < ?2";
        const INSERT: &str = "INSERT INTO ztrial_exposures VALUES (?1, ?2, ?3, ?4, ?5)";
        let (Exposure { id, experiment, version, variant }, scope) =
            (exposure.clone(), scope.to_owned());
        self.with(move |connection| {
            let values = (&id, &scope, &experiment, version, &variant);
            let is_there = |connection: &Connection| -> Result<bool, BoxError> {
                let found = connection.prepare_cached(COMPARE)?.query_row(values, |it| it.get(0));
                match found.optional()? {
                    Some(false) => Err(sql::EXPOSURE_DIFFERS.into()),
                    same => Ok(same.is_some()),
                }
            };
            // Most exposures are repeats, and those need not wait for the write lock.
            if is_there(connection)? {
                return Ok(Receipt::Duplicate);
            }
            let transaction = connection.transaction_with_behavior(Immediate)?;
            if is_there(&transaction)? {
                return Ok(Receipt::Duplicate);
            }
            if transaction.prepare_cached(COUNT)?.execute((&scope, limit))? == 0 {
                return Ok(Receipt::Capacity);
            }
            transaction.prepare_cached(INSERT)?.execute(values)?;
            transaction.commit()?;
            Ok(Receipt::Recorded)
        })
        .await
    }

    async fn count_by_variant(&self, scope: &str) -> Result<BTreeMap<String, u64>, BoxError> {
        let scope = scope.to_owned();
        self.with(move |connection| {
            let mut statement = connection.prepare_cached(sql::COUNT_EXPOSURES)?;
            let counts = statement.query_map([scope], |row| {
                Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned()))
            })?;
            Ok(counts.collect::<Result<_, _>>()?)
        })
        .await
    }

    async fn finish_recordings(&self) {
        self.finish_writes().await;
    }
}
