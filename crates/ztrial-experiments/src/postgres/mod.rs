//! The store and recorder in PostgreSQL.

mod connect;
mod parameters;
mod passfile;
mod tls;

use std::collections::BTreeMap;
use std::fmt;

use deadpool_postgres::{Object, Pool};
use futures_util::future::join3;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, IsolationLevel, Row};

use crate::error::{BoxError, Error};
use crate::sql;
use crate::store::{
    Exposure, Receipt, Record, Recorder, Registered, Registration, Store, async_trait,
};

/// The advisory lock under which tables are made: "ztrial" in ASCII.
const SCHEMA_LOCK: i64 = 0x7a74_7269_616c;
/// How often a statement that lost to another transaction is sent again.
const MAX_RETRIES: usize = 10;

/// A [`Store`] and [`Recorder`] for many instances. Clones share a pool, which replaces connections
/// that break. It keeps no state in a session, so a pooler such as PgBouncer can sit in between.
#[derive(Clone)]
pub struct PostgresStore(Pool);

type Value<'a> = (&'a (dyn ToSql + Sync), Type);

fn text<'a>(text: &'a (impl AsRef<str> + ToSql + Sync)) -> Value<'a> {
    (text, Type::TEXT)
}

impl PostgresStore {
    /// Connects to `postgres://USER:PASSWORD@HOST/DATABASE`, and makes the `ztrial_` tables if they
    /// are missing. Fails with `INVALID_STORE` if a newer release wrote them.
    ///
    /// The URL is read as libpq reads it. What it leaves out comes from `PGHOST`, `PGPORT`, `PGDATABASE`,
    /// `PGUSER`, `PGPASSWORD`, `PGSSLMODE` and their kin, and a password also from `~/.pgpass`. A service
    /// file, a revocation list, `require_auth` and GSSAPI are refused.
    ///
    /// | Parameter | Meaning |
    /// |---|---|
    /// | `sslmode` | `disable`; `prefer` or `require`, which take any certificate unless there is a root certificate to check it by; `verify-ca`; or `verify-full`, which checks the host's name too. The default is `verify-full`, but `disable` on loopback |
    /// | `sslrootcert` | A PEM file of authorities, by default `~/.postgresql/root.crt`. Without this parameter `verify-full` trusts the system's too |
    /// | `sslcert`, `sslkey` | PEM files with the client's own certificate and key |
    /// | `pool_size` | The most connections, by default 8 |
    /// | `connect_timeout` | Seconds, by default 10 |
    pub async fn connect(url: &str) -> Result<Self, Error> {
        let store = Self(connect::pool(url)?);
        let prepared = store.prepare_tables().await;
        prepared.map(|()| store).map_err(|cause| sql::cannot_open("the PostgreSQL database", cause))
    }

    async fn prepare_tables(&self) -> Result<(), BoxError> {
        // Unlike `to_regclass`, a query sees what was committed while the lock was awaited.
        const EXISTS: &str = "SELECT FROM pg_catalog.pg_tables \
            WHERE tablename = 'ztrial_schema' AND schemaname = ANY (current_schemas(false))";
        let mut client = self.0.get().await?;
        let start = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
        let transaction = start.start().await?;
        transaction.batch_execute(&format!("SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")).await?;
        if transaction.query_typed(EXISTS, &[]).await?.is_empty() {
            transaction.batch_execute(sql::CREATE_TABLES).await?;
            transaction.batch_execute(include_str!("record_once.sql")).await?;
        }
        let rows = transaction.query_typed(sql::READ_SCHEMA_VERSION, &[]).await?;
        sql::check_schema_version(rows.first().ok_or("ztrial_schema is empty")?.try_get(0)?)?;
        Ok(transaction.commit().await?)
    }

    /// One statement, in one round trip unless it loses to another transaction.
    async fn rows(&self, statement: &str, values: &[Value<'_>]) -> Result<Vec<Row>, BoxError> {
        let mut busy = Busy(None);
        let client = busy.0.insert(self.0.get().await?);
        let mut rows = client.query_typed(statement, values).await;
        for _ in 0..MAX_RETRIES {
            let state = rows.as_ref().err().and_then(tokio_postgres::Error::code);
            if !matches!(
                state,
                Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED)
            ) {
                break;
            }
            rows = as_read_committed(client, statement, values).await;
        }
        let rows = rows?;
        busy.0.take();
        Ok(rows)
    }

    async fn run(&self, statement: &str, values: &[Value<'_>]) -> Result<Option<Row>, BoxError> {
        Ok(self.rows(statement, values).await?.into_iter().next())
    }

    async fn writes(&self, statement: &str, values: &[Value<'_>]) -> Result<bool, BoxError> {
        Ok(self.run(&format!("{statement} RETURNING 1"), values).await?.is_some())
    }
}

/// Each statement is right at this level, and there it waits for a rival where a stricter default
/// would fail it again. The three are sent together, so a client that stalls holds no lock.
async fn as_read_committed(
    client: &Client,
    statement: &str,
    values: &[Value<'_>],
) -> Result<Vec<Row>, tokio_postgres::Error> {
    let begin = client.batch_execute("BEGIN ISOLATION LEVEL READ COMMITTED");
    let (begun, rows, committed) =
        join3(begin, client.query_typed(statement, values), client.batch_execute("COMMIT")).await;
    begun.and(rows).and_then(|rows| committed.map(|()| rows))
}

/// Closes a connection whose statement failed or was abandoned. Back in the pool, it would make
/// its next user wait for an answer that may never come.
struct Busy(Option<Object>);

impl Drop for Busy {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn register(&self, registration: &Registration) -> Result<Registered, BoxError> {
        let Registration { scope, experiment, version, fingerprint } = registration;
        let version = i32::try_from(*version)?;
        let values = [text(scope), text(experiment), (&version, Type::INT4), text(fingerprint)];
        if self.writes(sql::INSERT_DEFINITION, &values).await? {
            return Ok(Registered::New);
        }
        let row = self.run(sql::IS_SAME_DEFINITION, &values).await?.ok_or("no answer")?;
        Ok(if row.try_get(0)? { Registered::Same } else { Registered::Conflict })
    }

    async fn get(&self, key: &str) -> Result<Option<Record>, BoxError> {
        let Some(row) = self.run(sql::READ_ASSIGNMENT, &[text(&key)]).await? else {
            return Ok(None);
        };
        Ok(Some(Record {
            key: row.try_get(0)?,
            scope: row.try_get(1)?,
            experiment: row.try_get(2)?,
            version: row.try_get::<_, i32>(3)?.try_into()?,
            allocation_hash: row.try_get(4)?,
            variant: row.try_get(5)?,
            revision: row.try_get::<_, i64>(6)?.cast_unsigned(),
        }))
    }

    async fn compare_and_swap(
        &self,
        expected: Option<u64>,
        next: &Record,
    ) -> Result<bool, BoxError> {
        let (version, revision) = (i32::try_from(next.version)?, i64::try_from(next.revision)?);
        let expected = expected.map(u64::cast_signed);
        let mut values = vec![
            text(&next.scope),
            text(&next.experiment),
            (&version, Type::INT4),
            text(&next.allocation_hash),
            text(&next.variant),
            (&revision, Type::INT8),
            text(&next.key),
        ];
        if let Some(expected) = &expected {
            values.push((expected, Type::INT8));
        }
        self.writes(expected.map_or(sql::INSERT_ASSIGNMENT, |_| sql::SWAP_ASSIGNMENT), &values)
            .await
    }
}

#[async_trait]
impl Recorder for PostgresStore {
    async fn record_once(
        &self,
        exposure: &Exposure,
        scope: &str,
        limit: u32,
    ) -> Result<Receipt, BoxError> {
        let (version, limit) = (i32::try_from(exposure.version)?, i64::from(limit));
        let values = [
            text(&exposure.id),
            text(&scope),
            text(&exposure.experiment),
            (&version, Type::INT4),
            text(&exposure.variant),
            (&limit, Type::INT8),
        ];
        let row = self.run("SELECT ztrial_record_once($1, $2, $3, $4, $5, $6)", &values).await?;
        match row.ok_or("no answer")?.try_get(0)? {
            "recorded" => Ok(Receipt::Recorded),
            "duplicate" => Ok(Receipt::Duplicate),
            "capacity" => Ok(Receipt::Capacity),
            _ => Err(sql::EXPOSURE_DIFFERS.into()),
        }
    }

    async fn count_by_variant(&self, scope: &str) -> Result<BTreeMap<String, u64>, BoxError> {
        let rows = self.rows(sql::COUNT_EXPOSURES, &[text(&scope)]).await?;
        rows.iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get::<_, i64>(1)?.cast_unsigned())))
            .collect()
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.0.status()).finish()
    }
}
