//! What an evaluation costs beyond its hashing, and in the database.

use std::process::Command;

use anyhow::{Result, ensure};

use super::Setting;
use super::timing::{at_most, reported_medians};
use crate::shell::{command, run};

pub(super) fn evaluations(setting: &Setting) -> Result<()> {
    run(&mut command(
        "cargo build --locked --profile dist -p ztrial-experiments --features postgres --example cost",
    ))?;
    let cost = |what: &str| {
        let mut command = Command::new(setting.examples.join("cost"));
        command.arg(what);
        command
    };
    println!("\nexperiments: a million stateless evaluations, medians of {} runs", setting.rounds);
    let contenders = [("bare HMACs", cost("hmac")), ("Allocator::assign", cost("assign"))];
    let [bare, whole] = reported_medians(setting.rounds, contenders)?;
    at_most("evaluation / HMAC", whole / bare, 2.0);
    let counted = cost("statements").output()?;
    ensure!(counted.status.success(), "{}", String::from_utf8_lossy(&counted.stderr));
    at_most("statements if stored", String::from_utf8(counted.stdout)?.trim().parse()?, 1.0);
    Ok(())
}
