//! Sweeps beside schemathesis's.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Setting;
use super::timing::{at_most, take_turns};
use crate::shell::root;
use crate::targets::kinto::Kinto;
use crate::targets::planted::{self, AUTHORIZATION};

pub(super) fn kinto(setting: &Setting) -> Result<()> {
    let directory = crate::targets::install()?;
    let kinto = Kinto::start(
        &directory.join("python/bin/kinto"),
        &root().join("fixtures/targets/kinto.ini"),
    )?;
    let (mut ours, mut theirs) =
        (Command::new(&setting.ztrial), Command::new(directory.join("python/bin/st")));
    ours.args(kinto.sweep());
    let flags = "-a alice:pw -c all -n 10 --seed 1 -w 1 --no-shrink --max-redirects 0 --request-timeout 5 --exclude-path-regex ^/accounts";
    theirs
        .args(["run", &format!("{}/__api__", kinto.url), "--url", &kinto.url])
        .args(flags.split(' '));
    theirs.current_dir(&directory);

    println!("\ncontract: every endpoint of Kinto, medians of {} runs", setting.rounds);
    let [ours, theirs] =
        take_turns(setting.rounds, [("ztrial", ours), ("schemathesis", theirs)], |command| {
            let started = Instant::now();
            let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            ensure!(
                status.code() == Some(1),
                "{command:?} should find faults, and ended with {status}"
            );
            Ok(started.elapsed())
        })?;
    at_most("ztrial / schemathesis", ours / theirs, 0.2);
    Ok(())
}

/// Each tool sweeps a fresh service, first the sound one and then one with each fault.
pub(super) fn faults(setting: &Setting) -> Result<()> {
    let directory = crate::targets::install()?;
    // FastAPI's dates have no offset, and that failure would hide others of its kind.
    let settings = directory.join("faults.toml");
    std::fs::write(&settings, "[checks.response_schema_conformance]\nvalidate-formats = false\n")?;
    for service in planted::services(&directory, &root().join("fixtures/targets")) {
        let ours = |fault, flags: &[&str]| -> Result<&str> {
            let running = service.start(fault)?;
            let sweep = Command::new(&setting.ztrial).args(running.sweep()).args(flags).output()?;
            ensure!(
                matches!(sweep.status.code(), Some(0 | 1)),
                "ztrial ended with {}",
                sweep.status
            );
            Ok(if sweep.status.success() { "green" } else { "red" })
        };
        let theirs = |fault| -> Result<BTreeSet<String>> {
            let running = service.start(fault)?;
            let mut schemathesis = Command::new(directory.join("python/bin/st"));
            schemathesis.arg("--config-file").arg(&settings).current_dir(&directory);
            schemathesis.args([
                "run",
                &format!("{}/openapi.json", running.url),
                "-H",
                AUTHORIZATION,
            ]);
            schemathesis.args(
                "-c all -n 50 --seed 1 -w 1 --no-shrink --generation-database none".split(' '),
            );
            Ok(failures_in(&String::from_utf8_lossy(&schemathesis.output()?.stdout)))
        };
        println!(
            "\nfaults: {}; ztrial, ztrial --strict, and what schemathesis finds anew",
            service.name
        );
        let mut known = BTreeSet::new();
        for fault in std::iter::once("").chain(service.faults.map(|(fault, _)| fault)) {
            let (plain, strict, found) =
                (ours(fault, &[])?, ours(fault, &["--strict"])?, theirs(fault)?);
            let name = if fault.is_empty() { "(sound)" } else { fault };
            println!("  {name:<26}{plain:<7}{strict:<7}{:?}", &found - &known);
            if fault.is_empty() {
                known = found;
            }
        }
    }
    Ok(())
}

/// Each failure in schemathesis's report, as its code and the operation under whose heading it is.
fn failures_in(report: &str) -> BTreeSet<String> {
    let (mut failures, mut heading) = (BTreeSet::new(), "");
    for line in report.lines() {
        if line.starts_with("__") {
            heading = line.trim_matches(['_', ' ']);
        } else if line.contains("Network Error:") {
            // A panic closes the connection.
            failures.insert("no answer".into());
        } else if let Some(code) = line.strip_prefix("- ST").and_then(|rest| rest.split(' ').next())
        {
            failures.insert(format!("ST{code} {heading}"));
        }
    }
    failures
}
