//! `ztrial experiment`, alone and as many processes on one store.

#[path = "../../../ztrial-experiments/tests/support/server.rs"]
mod server;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Barrier;

use serde_json::{Value, json};

use self::server::Server;
use crate::project::{Project, Run};

fn project() -> Project {
    let definition = |version: u32, migration: &str, a: u32| {
        json!({
            "id": "checkout", "version": version, "migration": migration,
            "salt": "allocation_salt_v1", "environments": ["production"],
            "variants": [{"name": "a", "weight": a}, {"name": "b", "weight": 10_000 - a}],
        })
    };
    let first = definition(1, "initial", 5000);
    Project::empty()
        .file("v1.json", json!([first]).to_string())
        .file("v2.json", json!([first, definition(2, "preserve", 0)]).to_string())
        .file("edited.json", json!([definition(1, "initial", 4000)]).to_string())
        .file("secret", format!("{}\r\n", "07".repeat(32)))
}

fn assign(project: &Project, more: &str) -> Command {
    project.ztrial(&format!(
        "experiment assign --experiment checkout --tenant tenant_0123456789 \
         --environment production --secret-file secret {more}"
    ))
}

#[test]
fn check_prints_the_fingerprint_and_fails_on_rewritten_history() {
    let project = project().file("broken.json", "[{\"id\": \"x\"}]");
    let fingerprint = project.run("experiment check v2.json").exits(0).stdout;
    assert_eq!(fingerprint.trim().len(), 64);
    assert_eq!(
        project.run("experiment check v2.json --previous v1.json").exits(0).stdout,
        fingerprint
    );
    project.run("experiment check v1.json --previous v2.json").exits(1).says("version 2 is gone");
    project
        .run("experiment check edited.json --previous v1.json")
        .exits(1)
        .says("edited: `variants`");
    project
        .run("experiment check broken.json")
        .exits(1)
        .says("experiment `x`: `version` is missing");
    project.run("experiment check v1.json --previous broken.json").exits(2).says("broken.json");
    project.run("experiment check missing.json").exits(2).says("cannot read missing.json");
}

#[test]
fn assign_answers_each_line_in_order_and_goes_on_after_a_bad_one() {
    let long = format!("subject_0123456789{}x\n", " ".repeat(9000));
    let input = [
        "\u{feff}subject_0123456789 \r\n\r\nsomeone@example.test\n".as_bytes(),
        b"\xff\n",
        long.as_bytes(),
        b"subject_0123456789",
    ];
    let project = project().file("in", input.concat());
    let run = |more| Run::of(assign(&project, more).stdin(File::open(project.path("in")).unwrap()));
    let found = run("v1.json --store sqlite:a.db").exits(1).says("line 3: subject: must be");
    let lines: Vec<Value> =
        found.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let gist =
        |it: &Value| json!([it["variant"], it["explanation"]["reason"], it["line"], it["code"]]);
    let bad = |line: u32| json!([null, null, line, "INVALID_IDENTITY"]);
    let good = |reason: &str| json!(["a", reason, null, null]);
    let expected = [good("hashed"), bad(3), bad(4), bad(5), good("stored")];
    assert_eq!(lines.iter().map(gist).collect::<Vec<_>>(), expected);
    let stored =
        String::from_utf8_lossy(&std::fs::read(project.path("a.db")).unwrap()).into_owned();
    let all = format!("{}{}{stored}", found.stdout, found.stderr);
    assert!(stored.contains("checkout") && !all.contains("someone") && !all.contains("0123456789"));

    run("edited.json --store sqlite:a.db").exits(1).says("VERSION_CONFLICT");
    run("v2.json").exits(2).says("PRESERVE_REQUIRES_DURABLE_STORE");
    run("v1.json --store a.db").exits(2).says("sqlite:PATH");
    run("v1.json --store sqlite:nowhere/a.db").exits(2).says("cannot open");
    run("v1.json --experiment other").exits(2).says("no experiment `other`");
    run("v1.json --secret-file v1.json").exits(2).says("64 hex digits");
}

#[test]
fn a_repeated_key_and_subjects_in_utf16_are_refused_by_name() {
    let project = project();
    let twice = std::fs::read_to_string(project.path("v1.json")).unwrap().replacen(
        "{",
        "{\"salt\": 1, ",
        1,
    );
    let project = project.file("twice.json", twice);
    project.run("experiment check twice.json").exits(1).says("the key \"salt\" is repeated");
    for mark in ["\u{feff}", ""] {
        for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
            let text = format!("{mark}subject_0123456789\r\n");
            std::fs::write(
                project.path("in"),
                text.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>(),
            )
            .unwrap();
            let found =
                Run::of(assign(&project, "v1.json").stdin(File::open(project.path("in")).unwrap()));
            assert_eq!(found.exits(2).says("UTF-16").stdout, "");
        }
    }
}

/// Assigns and records the first `count` subjects.
fn enrol(project: &Project, command: &mut Command, count: usize) -> Run {
    let subjects: String = (0..count).map(|number| format!("subject_{number:010}\n")).collect();
    std::fs::write(project.path("in"), subjects).unwrap();
    Run::of(command.arg("--record").stdin(File::open(project.path("in")).unwrap()))
}

#[test]
fn every_spelling_of_a_sqlite_url_opens_the_same_store() {
    let project = project().file("dir/keep", "");
    let run =
        |url: &str| enrol(&project, &mut assign(&project, &format!("v1.json --store {url}")), 1);
    assert!(run("sqlite:dir/a.db").exits(0).stdout.contains("hashed"));
    let absolute = format!("sqlite://{}", project.path("dir/a.db").display());
    for url in
        ["sqlite://dir/a.db", "sqlite:dir/%61.db?mode=rwc", "sqlite://dir/a.db?mode=rw", &absolute]
    {
        assert!(run(url).exits(0).stdout.contains("stored"), "{url}");
    }

    // The first release made its store under the URL's whole text.
    std::fs::rename(project.path("dir/a.db"), project.path("old.db?mode=rwc")).unwrap();
    assert!(run("sqlite:old.db?mode=rwc").exits(0).stdout.contains("stored"));
    assert!(!project.path("old.db").exists());
    run("sqlite:old.db").exits(2).says("old.db?mode=rwc");
    std::fs::write(project.path("old.db"), "").unwrap();
    run("sqlite:old.db?mode=rwc").exits(2).says("both exist");
}

#[test]
fn what_a_postgres_url_leaves_out_comes_from_the_environment() {
    let rules = "host all shop 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n";
    let (project, server) = (project(), Server::start(&[], &[("pg_hba.conf", rules)]));
    server.query("CREATE ROLE shop SUPERUSER LOGIN PASSWORD 'a:b'");
    server.query("CREATE DATABASE trials");
    let url = server.url();
    let port = url.rsplit([':', '/']).nth(1).unwrap();
    let run = |store: &str, name: &str, value: &str| {
        let mut command = assign(&project, &format!("v1.json --store {store}"));
        command.envs([
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", port),
            ("PGUSER", "shop"),
            ("PGDATABASE", "trials"),
        ]);
        enrol(&project, command.env(name, value), 1)
    };
    run("postgres://", "PGPASSWORD", "wrong").exits(2).says("password authentication failed");
    assert!(run("postgres://", "PGPASSWORD", "a:b").exits(0).stdout.contains("hashed"));
    let passwords = format!("# shop\nother:*:*:*:no\n127.0.0.1:{port}:trials:shop:a\\:b\r\n");
    std::fs::write(project.path("passwords"), passwords).unwrap();
    std::fs::set_permissions(project.path("passwords"), PermissionsExt::from_mode(0o600)).unwrap();
    assert!(run("postgres://", "PGPASSFILE", "passwords").exits(0).stdout.contains("stored"));
    // The URL wins.
    assert!(run("postgres:///postgres", "PGPASSWORD", "a:b").exits(0).stdout.contains("hashed"));
    run("postgres://", "PGSSLMODE", "require").exits(2).says("does not support TLS");
}

#[test]
fn ratio_fails_when_exposures_of_one_variant_are_lost() {
    let project = project();
    let ratio = |more: &str| {
        project.run(&format!(
            "experiment ratio --experiment checkout --tenant tenant_0123456789 --secret-file secret --store sqlite:a.db {more}"
        ))
    };
    let record = |catalog: &str, count| {
        enrol(&project, &mut assign(&project, &format!("{catalog} --store sqlite:a.db")), count)
            .exits(0)
    };
    ratio("v1.json").exits(2).says("there is no store at a.db");
    record("v1.json", 9);
    ratio("v1.json").exits(2).says("too few");
    record("v1.json", 200);
    let sound: Value = serde_json::from_str(&ratio("v1.json").exits(0).stdout).unwrap();
    assert_eq!(
        (&sound["verdict"], &sound["variants"][1]["expected"]),
        (&json!("balanced"), &json!(100.0))
    );
    ratio("edited.json").exits(2).says("VERSION_CONFLICT");
    record("v2.json", 20);
    ratio("v2.json").exits(2).says("preserves subjects from other weights");
    ratio("v2.json --of-version 3").exits(2).says("has no version 3");

    let lose = "import sqlite3; sqlite3.connect('a.db').executescript(\"DELETE FROM ztrial_exposures WHERE variant = 'a' AND id < 'a'\")";
    Run::of(project.command("python3").args(["-c", lose])).exits(0);
    assert!(
        ratio("v2.json --of-version 1").exits(1).says("not spread").stdout.contains("\"mismatch\"")
    );
}

/// A running `assign`.
struct Instance(Child, BufReader<ChildStdout>);

impl Instance {
    fn start(project: &Project, catalog: &str, store: &str) -> Self {
        let mut command = assign(project, &format!("{catalog} --record --store {store}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn send(&mut self, subject: usize) {
        writeln!(self.0.stdin.as_ref().unwrap(), "subject_{subject:010}").unwrap();
    }

    fn ask(&mut self, subject: usize) -> Value {
        self.send(subject);
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Eight processes go through 1,000 subjects. One is killed as it writes, and its successor and
/// then the others move to a `preserve` version, under which a new subject would always get `b`.
/// `query` gives a count from the store.
fn eight_processes(project: &Project, store: &str, query: impl Fn(&str) -> usize) {
    let all_assigned = Barrier::new(8);
    let work = |process: usize| {
        let subjects = || (0..1000).map(move |n| (n + process / 2 * 250) % 1000);
        let (mut old, mut seen) = (Instance::start(project, "v1.json", store), Vec::new());
        seen.extend(subjects().take(if process == 0 { 100 } else { 500 }).map(|n| (n, old.ask(n))));
        if process == 0 {
            (100..1000).for_each(|n| old.send(n));
            seen.push((100, old.ask(0)));
            old.0.kill().unwrap();
        }
        all_assigned.wait();
        if process != 0 {
            seen.extend(subjects().skip(500).map(|n| (n, old.ask(n))));
        }
        let mut new = Instance::start(project, "v2.json", store);
        seen.extend(subjects().map(|n| (n, new.ask(n))));
        seen
    };
    let seen = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|process| scope.spawn(move || work(process))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    let mut variants = HashMap::new();
    for (subject, answer) in &seen {
        match &answer["variant"] {
            Value::Null => assert_eq!(answer["code"], "ROLLBACK_OR_UNKNOWN_VERSION", "{answer}"),
            variant => assert_eq!(*variants.entry(subject).or_insert(variant), variant),
        }
    }
    let with_a = variants.values().filter(|variant| **variant == "a").count();
    assert!(variants.len() == 1000 && (400..600).contains(&with_a), "{with_a}");
    assert_eq!(query("SELECT count(*) FROM ztrial_assignments WHERE revision = 2"), 1000);
    assert_eq!(query("SELECT count(*) FROM ztrial_exposure_counts WHERE exposures = 1000"), 2);
    for version in [1, 2] {
        let exposures = format!("SELECT count(*) FROM ztrial_exposures WHERE version = {version}");
        assert_eq!(
            (query(&exposures), query(&format!("{exposures} AND variant = 'a'"))),
            (1000, with_a)
        );
    }
}

#[test]
fn eight_processes_agree_on_sqlite() {
    let project = project();
    eight_processes(&project, "sqlite:shared.db", |sql| {
        let script = "import sqlite3, sys; print(sqlite3.connect('shared.db').execute(sys.argv[1]).fetchone()[0])";
        Run::of(project.command("python3").args(["-c", script, sql]))
            .exits(0)
            .stdout
            .trim()
            .parse()
            .unwrap()
    });
}

#[test]
fn eight_processes_agree_on_postgres_and_an_outage_gives_only_errors() {
    let (project, mut server) = (project(), Server::start(&[], &[]));
    eight_processes(&project, &server.url(), |sql| server.query(sql).parse().unwrap());

    let mut instance = Instance::start(&project, "v2.json", &server.url());
    let mut answers = |key: &str| (0..50).map(|n| instance.ask(n)[key].clone()).collect::<Vec<_>>();
    let before = answers("variant");
    server.stop();
    assert_eq!(answers("code"), vec![json!("DEPENDENCY_UNAVAILABLE"); 50]);
    server.resume();
    assert_eq!(answers("variant"), before);
    assert!(before.contains(&json!("a")));
}
