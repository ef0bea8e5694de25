//! `ztrial experiment`, alone and as many processes on one store.

#[path = "../../../ztrial-experiments/tests/support/server.rs"]
mod server;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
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
