//! Clients in other processes.

use std::process::{Command, Output};

use crate::*;

fn run(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| {
        let program = command.get_program();
        panic!("cannot run {program:?} ({error}); `cargo xtask verify --setup` installs it")
    })
}

pub(crate) fn curl(arguments: &[&str]) -> Output {
    run(Command::new("curl").args(["-q", "--silent", "--noproxy", "*"]).args(arguments))
}

#[test]
fn curl_sees_a_cut_as_an_error() {
    for (version, code) in [("--http1.1", 18), ("--http2-prior-knowledge", 92)] {
        let fake = start(root(Reply::events(["one"]).chunk("data: tw").cut_after(2)));
        let output = curl(&[version, &fake.listen().unwrap().url("/")]);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(code), &b"data: one\n\ndata: tw"[..])
        );
    }
}

#[test]
fn node_sees_a_cut_as_an_error() {
    // A web stream forgets unread chunks when it fails, so the cut waits for Node to have read one.
    const READER: &str = r#"
        const response = await fetch(process.argv[1]);
        try {
            for await (const chunk of response.body) {
                process.stdout.write(chunk);
                await fetch(process.argv[1] + "read");
            }
        } catch (error) {
            process.exitCode = error.message === "terminated" ? 7 : 1;
        }"#;
    let clock = ztrial_http::TestClock::new();
    let (advancing, stream) =
        (clock.clone(), Reply::events(["one"]).chunk_after(MS, "").cut_after(2));
    let read = Route::get("/read").repeat().reply_with(move |_| {
        advancing.advance(MS);
        Reply::ok()
    });
    let fake = patient([root(stream), read]).clock(clock).start().unwrap();
    let url = fake.listen().unwrap().url("/");
    let output = run(Command::new("node").args(["--input-type=module", "-e", READER, &url]));
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(7), &b"data: one\n\n"[..]),
        "{output:?}"
    );
}

#[test]
fn many_servers_fit_in_1024_files() {
    if std::env::var_os("UNDER_FILE_LIMIT").is_none() {
        let line = r#"ulimit -n 1024 && exec "$0" many_servers_fit_in_1024_files"#;
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .arg(std::env::current_exe().unwrap())
            .env("UNDER_FILE_LIMIT", "1");
        let output = run(&mut command);
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        return;
    }
    let client = blocking_client();
    // Several rounds, so that a file left open by a close would add up.
    for _ in 0..5 {
        let fakes: Vec<Fake> = (0..250).map(|_| start(root(Reply::ok()))).collect();
        for fake in &fakes {
            let request = client.get(fake.listen().unwrap().url("/")).header("connection", "close");
            assert_eq!(request.send().unwrap().status(), 200);
        }
    }
}
