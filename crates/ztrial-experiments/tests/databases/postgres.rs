use std::time::Duration;

use futures_util::future::try_join_all;
use ztrial_experiments::conformance::{check_recorder, check_store};
use ztrial_experiments::store::Store;
use ztrial_experiments::{ErrorCode, OnFailure, PostgresStore, RatioVerdict};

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

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_assignments_hold_under_a_serializable_default() {
    let server = Server::start(&["default_transaction_isolation=serializable"], &[]);
    let url = server.url();
    // Twelve instances meet the same hundred subjects at the same time.
    let instance = async |_| {
        let store = PostgresStore::connect(&url).await?;
        let settings = builder().store(store.clone()).recorder(store, OnFailure::Error);
        let evaluator = settings.timeout(PATIENCE).build()?;
        let mut variants = Vec::new();
        for first in (0..100).step_by(4) {
            let four =
                (first..first + 4).map(|number| evaluator.evaluate("checkout", subject(number)));
            variants.extend(
                try_join_all(four).await?.iter().map(|it| it.variant().unwrap().to_owned()),
            );
        }
        Ok::<_, ztrial_experiments::Error>((variants, evaluator))
    };
    let instances = try_join_all((0..12).map(instance)).await.unwrap();
    let (variants, evaluator) = &instances[0];
    assert!(instances.iter().all(|(others, _)| others == variants));
    let counts =
        "SELECT (SELECT count(*) FROM ztrial_assignments), exposures FROM ztrial_exposure_counts";
    assert_eq!(server.query(counts), "100|100");
    assert!(server.log().contains("could not serialize access"), "no two transactions met");

    let ratio = evaluator.sample_ratio("checkout", None).await.unwrap();
    let with_a = variants.iter().filter(|variant| *variant == "a").count() as u64;
    assert_eq!((ratio.verdict(), ratio.variants()[0].observed), (RatioVerdict::Balanced, with_a));
}

#[tokio::test]
async fn each_ssl_mode_checks_what_libpq_checks() {
    // As `openssl req -x509` makes one, and not for the address that it is reached at.
    let self_signed = |name: &str| {
        let mut settings = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        settings.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        (settings.self_signed(&key).unwrap().pem(), key.serialize_pem())
    };
    let ((own, key), (other, other_key)) = (self_signed("db.example.test"), self_signed("client"));
    let rules = "hostssl all known 127.0.0.1/32 trust clientcert=verify-ca\nhostssl all all 127.0.0.1/32 trust\n";
    let files = [
        ("server.crt", &*own),
        ("server.key", &key),
        ("other.crt", &other),
        ("other.key", &other_key),
        ("pg_hba.conf", rules),
    ];
    let server = Server::start(&["ssl=on", "ssl_ca_file=other.crt"], &files);
    server.query("CREATE ROLE known SUPERUSER LOGIN");
    let url = server.url().replace("ztrial@", "ztrial:hunter?2@");
    let directory = server.path("").display().to_string();
    for (query, expected) in [
        ("sslmode=require&application_name=a@b", None),
        ("sslmode=prefer", None),
        ("sslmode=require&sslrootcert=DIR/server.crt", None),
        ("sslmode=verify-ca&sslrootcert=DIR/server.crt", None),
        (
            "sslmode=verify-full&sslrootcert=DIR/server.crt&host=db.example.test&hostaddr=127.0.0.1",
            None,
        ),
        ("sslmode=require&user=known&sslcert=DIR/other.crt&sslkey=DIR/other.key", None),
        ("sslmode=require&user=known", Some("valid client certificate")),
        ("sslmode=verify-full&sslrootcert=DIR/server.crt", Some("NotValidForName")),
        ("sslmode=require&sslrootcert=DIR/other.crt", Some("InvalidCertificate")),
        ("sslmode=require&sslrootcert=system", Some("InvalidCertificate")),
        ("sslmode=verify-ca", Some("InvalidCertificate")),
        ("sslmode=verify-full", Some("InvalidCertificate")),
        ("sslmode=disable", Some("no encryption")),
        ("sslmode=required", Some("unknown `sslmode`")),
        ("pool_size=0", Some("`pool_size`")),
        ("service=shop", Some("`service`, which is not supported")),
        ("sslcrl=revoked.crl", Some("`sslcrl`, which is not supported")),
        ("ssl=true&gssencmode=disable&client_encoding=UTF8&keepalives_count=3", None),
    ] {
        let store =
            PostgresStore::connect(&format!("{url}?{}", query.replace("DIR", &directory))).await;
        match (store, expected) {
            (Ok(store), None) => assert_eq!(store.get("key").await.unwrap(), None),
            (store, expected) => {
                let error = format!("{store:?}");
                assert!(
                    expected.is_some_and(|text| error.contains(text)) && !error.contains("hunter"),
                    "{query}: {error}"
                );
            }
        }
    }
}

#[tokio::test]
async fn certificates_made_as_the_manual_shows_are_taken() {
    let directory = tempfile::tempdir().unwrap();
    for line in [
        "req -new -nodes -subj /CN=db -keyout own.key -out own.csr",
        "x509 -req -in own.csr -signkey own.key -out own.crt",
    ] {
        let made = std::process::Command::new("openssl")
            .args(line.split(' '))
            .current_dir(&directory)
            .output();
        let made = made.expect("OpenSSL is needed; `cargo xtask verify --setup` installs it");
        assert!(made.status.success(), "{made:?}");
    }
    let read = |name| std::fs::read_to_string(directory.path().join(name)).unwrap();
    let rules = "hostssl all all 127.0.0.1/32 trust clientcert=verify-ca\n";
    let files = [
        ("server.crt", &*read("own.crt")),
        ("server.key", &read("own.key")),
        ("pg_hba.conf", rules),
    ];
    for version in ["ssl_max_protocol_version=TLSv1.2", "ssl_min_protocol_version=TLSv1.3"] {
        let server = Server::start(&["ssl=on", "ssl_ca_file=server.crt", version], &files);
        let query = format!(
            "sslmode=require&sslcert={0}/own.crt&sslkey={0}/own.key",
            directory.path().display()
        );
        PostgresStore::connect(&format!("{}?{query}", server.url())).await.unwrap();
    }
}
