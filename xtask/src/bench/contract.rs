//! A sweep of Kinto beside schemathesis's.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Setting;
use super::timing::{at_most, take_turns};
use crate::shell::root;
use crate::targets::kinto::Kinto;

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
    at_most("ztrial / schemathesis", ours / theirs, 0.333);
    Ok(())
}
