use std::fs;
use std::sync::Barrier;

use ztrial_experiments::conformance::{check_recorder, check_store};
use ztrial_experiments::{ErrorCode, SqliteStore};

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
