use std::fs;
use std::sync::Barrier;
use std::time::Duration;

use ztrial_experiments::conformance::{check_recorder, check_store};
use ztrial_experiments::{ErrorCode, OnFailure, SqliteStore};

use crate::samples::{builder, subject};

#[tokio::test]
async fn stores_that_start_at_once_keep_the_contracts() {
    for _ in 0..3 {
        let (directory, start) = (tempfile::tempdir().unwrap(), Barrier::new(8));
        let stores = std::thread::scope(|scope| {
            let open = || {
                start.wait();
                SqliteStore::open(directory.path().join("a b?.db")).unwrap()
            };
            [(); 8].map(|()| scope.spawn(open)).map(|thread| thread.join().unwrap())
        });
        check_store(&stores).await.unwrap();
        check_recorder(&stores).await.unwrap();
    }
}

#[tokio::test]
async fn the_sample_of_version_1_opens_whole() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("sample.db");
    fs::copy(format!("{}/experiments-v1.sqlite", crate::SAMPLES), &path).unwrap();
    crate::assert_sample_is_whole(SqliteStore::open(path).unwrap()).await;
}

#[test]
fn what_cannot_serve_is_refused_and_left_as_it_was() {
    let directory = tempfile::tempdir().unwrap();
    let (newer, text) = (directory.path().join("newer.db"), directory.path().join("notes.txt"));
    let tables = "CREATE TABLE ztrial_schema (version); INSERT INTO ztrial_schema VALUES (2)";
    rusqlite::Connection::open(&newer).unwrap().execute_batch(tables).unwrap();
    fs::write(&text, "not a database\n").unwrap();
    for (path, expected) in [(newer, "schema version 2"), (text, "not a database")] {
        let before = fs::read(&path).unwrap();
        let error = format!("{:?}", SqliteStore::open(&path).unwrap_err());
        assert!(error.contains(expected), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    for fleeting in [":memory:", ""] {
        assert_eq!(SqliteStore::open(fleeting).unwrap_err().code(), ErrorCode::InvalidStore);
    }
}

#[tokio::test]
async fn closing_waits_for_a_write_whose_evaluation_was_given_up() {
    let directory = tempfile::tempdir().unwrap();
    for table in ["ztrial_definitions", "ztrial_exposures"] {
        let path = directory.path().join(table);
        let store = SqliteStore::open(&path).unwrap();
        let settings = match table {
            "ztrial_definitions" => builder().store(store),
            _ => builder().recorder(store, OnFailure::Error),
        };
        let evaluator = settings.timeout(Duration::from_millis(200)).build().unwrap();
        let rival = rusqlite::Connection::open(&path).unwrap();
        rival.execute_batch("BEGIN IMMEDIATE").unwrap();
        let error = evaluator.evaluate("checkout", subject(1)).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::Deadline);

        let mut closing = std::pin::pin!(evaluator.close());
        assert!(tokio::time::timeout(Duration::from_millis(100), &mut closing).await.is_err());
        rival.execute_batch("COMMIT").unwrap();
        closing.await;
        let rows = rival
            .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0));
        assert_eq!(rows.unwrap(), 1);
    }
}

#[test]
fn a_url_names_the_file_that_sqlx_would_open() {
    for (url, expected) in [
        ("sqlite:a.db", "a.db"),
        ("sqlite:file:a.db?mode=rwc", "a.db"),
        ("sqlite://dir/a.db", "dir/a.db"),
        ("sqlite:///var/a%20b.db?mode=rwc&cache=shared", "/var/a b.db"),
    ] {
        assert_eq!(SqliteStore::file_of(url).unwrap().to_str(), Some(expected));
    }
    for url in [
        "a.db",
        "sqlite:a.db?mode=ro",
        "sqlite:a.db?mode=memory",
        "sqlite:a.db?mode=rw",
        "sqlite:a.db?vfs=x",
    ] {
        assert_eq!(
            SqliteStore::file_of(url).unwrap_err().code(),
            ErrorCode::InvalidConfiguration,
            "{url}"
        );
    }
}
