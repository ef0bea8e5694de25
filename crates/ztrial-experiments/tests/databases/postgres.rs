use std::time::Duration;

use futures_util::future::try_join_all;
use ztrial_experiments::conformance::{check_recorder, check_store};
use ztrial_experiments::store::Store;
use ztrial_experiments::{ErrorCode, PostgresStore};

use crate::samples::{builder, subject};
use crate::server::Server;

const PATIENCE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn stores_that_start_at_once_keep_the_contracts() {
    let server = Server::start(&[], &[]);
    let url = server.url();
    let stores = try_join_all((0..8).map(|_| PostgresStore::connect(&url))).await.unwrap();
    check_store(&stores).await.unwrap();
    check_recorder(&stores).await.unwrap();

    server.query("CREATE ROLE plain LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO plain");
    let plain = PostgresStore::connect(&url.replace("ztrial@", "plain@")).await.unwrap();
    check_recorder(&[plain]).await.unwrap();

    server.query("UPDATE ztrial_schema SET version = 2");
    let error = PostgresStore::connect(&url).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidStore);
    assert!(error.detail().contains("schema version 2"), "{error}");
}

#[tokio::test]
async fn the_sample_of_version_1_opens_and_a_stored_assignment_is_one_statement() {
    let server = Server::start(&["log_statement=all"], &[]);
    server
        .query(&std::fs::read_to_string(format!("{}/experiments-v1.sql", crate::SAMPLES)).unwrap());
    let store = PostgresStore::connect(&server.url()).await.unwrap();
    crate::assert_sample_is_whole(store.clone()).await;

    let evaluator = builder().store(store).timeout(PATIENCE).build().unwrap();
    evaluator.evaluate("checkout", subject(1)).await.unwrap();
    let before = server.log().len();
    evaluator.evaluate("checkout", subject(2)).await.unwrap();
    let log = server.log();
    assert_eq!(log[before..].matches("LOG:").count(), 1, "{}", &log[before..]);
    assert!(!log.contains("subject_") && !log.contains("tenant_"));
}

#[tokio::test]
async fn an_abandoned_statement_does_not_hold_up_the_pool() {
    let server = Server::start(&[], &[]);
    let store = PostgresStore::connect(&format!("{}?pool_size=1", server.url())).await.unwrap();
    server.query("CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(999); END';
        CREATE TRIGGER stall BEFORE INSERT ON ztrial_assignments EXECUTE FUNCTION stall()");
    let evaluator = builder().store(store.clone()).timeout(Duration::from_secs(1)).build().unwrap();
    assert_eq!(
        evaluator.evaluate("checkout", subject(1)).await.unwrap_err().code(),
        ErrorCode::Deadline
    );
    assert_eq!(tokio::time::timeout(PATIENCE, store.get("key")).await.unwrap().unwrap(), None);
}

#[tokio::test]
async fn tls_is_used_and_verified() {
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let files = [
        ("server.crt", own.cert.pem()),
        ("server.key", own.signing_key.serialize_pem()),
        ("other.crt", other.cert.pem()),
        ("pg_hba.conf", "hostssl all all 127.0.0.1/32 trust\n".into()),
    ];
    let server =
        Server::start(&["ssl=on"], &files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let connect = async |query: &str| {
        let url = server.url().replace("ztrial@", "ztrial:hunter?2@");
        PostgresStore::connect(&format!("{url}?{query}")).await
    };
    let trusting =
        |name| format!("sslmode=verify-full&sslrootcert={}", server.path(name).display());
    check_store(&[connect(&trusting("server.crt")).await.unwrap()]).await.unwrap();
    for (query, expected) in [
        (trusting("other.crt").as_str(), "InvalidCertificate"),
        ("sslmode=require", "InvalidCertificate"),
        ("sslmode=disable", "no encryption"),
        ("sslmode=required", "unknown `sslmode`"),
        ("pool_size=0", "`pool_size`"),
    ] {
        let error = format!("{:?}", connect(query).await.unwrap_err());
        assert!(error.contains(expected) && !error.contains("hunter"), "{query}: {error}");
    }
}
