//! Shell scripts as servers. Each has a child, and both must be gone afterwards.

use std::process::Command;
use std::time::{Duration, Instant};

use ztrial_contract::mcp::{Fixtures, Matrix, Server};

const PRELUDE: &str = r#"
trap '' TERM
sleep 600 >/dev/null 2>&1 &
echo $$ $! >> "$0"
answer() {
    read -r line
    echo "{\"jsonrpc\":\"2.0\",\"id\":$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/'),\"result\":$1}"
}
greet() {
    answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}'
    read -r line
    answer '{"tools":[{"name":"a","inputSchema":{"type":"object"}}]}'
}
"#;

/// The rows that are not green, with their errors.
async fn troubles(script: &str, seconds: u64) -> String {
    let pids = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{PRELUDE}{script}")).arg(pids.path());
    let matrix = Matrix::new(Server::command(command), Fixtures::parse("tool:a: {}").unwrap());
    let summary = matrix.timeout(Duration::from_secs(seconds)).run().await;
    let started = Instant::now();
    for pid in std::fs::read_to_string(&pids).unwrap().split_whitespace() {
        let state = || Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        while !matches!(state().trim_ascii(), [] | [b'Z', ..]) {
            assert!(started.elapsed() < Duration::from_secs(60), "process {pid} is left");
        }
    }
    assert!(summary.results().iter().all(|row| row.proof() == Some("spawned-process")));
    let red = summary.results().iter().filter(|row| !row.status().is_green());
    red.map(|row| format!("{} {}: {}\n", row.name(), row.status(), row.error().unwrap().message()))
        .collect()
}

#[tokio::test]
async fn a_server_that_misbehaves_gets_a_clear_row_and_is_ended() {
    let sound = r#"greet; answer '{"content":[]}'; sleep 600"#;
    let notify = r#"greet; yes '{"jsonrpc":"2.0","method":"notifications/message"}'"#;
    let cases = [
        (sound, 60, ""),
        (
            &format!("echo Listening...; {sound}"),
            60,
            "framing failed: its output has a line that is no JSON-RPC message: Listening...",
        ),
        (
            "sleep 600",
            1,
            "handshake environment-unavailable: the server did not complete the handshake\nno answer within 1s",
        ),
        ("echo no config >&2; exit 3", 60, "exit status: 3\nits stderr ends: no config"),
        (
            "greet; read -r line; exit 7",
            60,
            "sweep failed: tools/call got no answer: the server closed the connection\nit ended with exit status: 7",
        ),
        ("greet; sleep 600", 5, "sweep failed: tools/call got no answer: none came within 5s"),
        (notify, 5, "sweep failed: tools/call got no answer: none came within 5s"),
        ("greet; read -r line; cat /dev/zero", 60, "a line of more than 16 MiB"),
        ("greet; read -r line; yes", 60, "1,000 lines that answer nothing"),
    ];
    let runs = cases.map(|(script, seconds, expected)| async move {
        let found = Box::pin(troubles(script, seconds)).await;
        assert!(
            found.contains(expected) && found.is_empty() == expected.is_empty(),
            "{script}: {found}"
        );
    });
    futures_util::future::join_all(runs).await;
}
