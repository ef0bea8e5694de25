//! HTTP fakes beside wiremock, mockito and httpmock.

use std::process::Command;

use anyhow::Result;

use super::Setting;
use super::timing::{at_least, at_most, reported_medians};
use crate::shell::{command, root, run};

pub(super) fn fakes(setting: &Setting) -> Result<()> {
    let target = setting.directory.join("http-peers");
    run(command("cargo build --locked --release")
        .current_dir(root().join("fixtures/projects/http-peers"))
        .env("CARGO_TARGET_DIR", &target))?;
    for (title, counts) in [
        ("1,000 times: start a fake, serve one request, check, close", ["1000", "1"]),
        ("10,000 requests on one connection", ["1", "10000"]),
    ] {
        println!("\nhttp: {title}; medians of {} runs", setting.rounds);
        let contenders =
            ["in-process", "loopback", "wiremock", "mockito", "httpmock"].map(|name| {
                let mut command = Command::new(target.join("release/http-peers"));
                command.arg(name).args(counts);
                (name, command)
            });
        let [in_process, loopback, peers @ ..] = reported_medians(setting.rounds, contenders)?;
        let fastest = peers.into_iter().fold(f64::INFINITY, f64::min);
        at_most("loopback / fastest peer", loopback / fastest, 1.1);
        at_least("fastest peer / in process", fastest / in_process, 10.0);
    }
    Ok(())
}
