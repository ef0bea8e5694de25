//! How exports grow with the number of rows, and how quickly a large HTML report answers.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::Setting;
use super::timing::{at_most, medians, reported_medians};
use crate::shell::{command, run};

pub(super) fn formats(setting: &Setting) -> Result<()> {
    let directory = setting.directory.join("exports");
    fs::create_dir_all(&directory)?;
    for rows in [10_000, 100_000] {
        fs::write(directory.join(format!("{rows}.json")), document(rows))?;
    }
    for (format, seconds) in [
        ("json", 1.0),
        ("junit", 1.0),
        ("junit-suites", 1.0),
        ("csv", 1.0),
        ("tap", 1.0),
        ("html", 1.0),
        ("xlsx", 5.0),
    ] {
        println!("\nexports: `ztrial report` to {format}, medians of {} runs", setting.rounds);
        let report = |rows: &str| {
            let mut command = Command::new(&setting.ztrial);
            command.args(["report", &format!("{rows}.json"), "--export", format, "--name", rows]);
            command.args(["--out", "out", "--overwrite"]).current_dir(&directory);
            command
        };
        let [small, large] = medians(
            setting.rounds,
            [("10,000 rows", report("10000")), ("100,000 rows", report("100000"))],
        )?;
        at_most("seconds for 100,000", large, seconds);
        at_most("100,000 / 10,000", large / small, 12.0);
    }
    Ok(())
}

pub(super) fn page(setting: &Setting) -> Result<()> {
    run(&mut command(
        "cargo build --locked --profile dist -p report-page --example open_and_search",
    ))?;
    println!("\npage: opening a report and searching it, medians of {} runs", setting.rounds);
    let open = |kind: &str| {
        let mut command = Command::new(setting.examples.join("open_and_search"));
        command.arg(kind);
        command
    };
    let commands = [("100,000 rows", open("rows")), ("500 source files", open("files"))];
    let [rows, files] = reported_medians(setting.rounds, commands)?;
    at_most("seconds for the rows", rows, 1.0);
    at_most("seconds for the files", files, 1.0);
    Ok(())
}

/// One row in a hundred is a failure with its text.
fn document(rows: usize) -> String {
    let row = |n: usize| {
        let outcome = match n % 100 {
            0 => format!(
                r#""failed","error":{{"name":"Panic","message":"left: {n}\nright: <none>"}}"#
            ),
            _ => r#""passed""#.into(),
        };
        let (suite, module, millis) = (n / 5000, n / 50, n % 997);
        format!(
            r#"{{"name":"module_{module}::handles_case_{n}","suite":"shop::part_{suite}","environment":"native","durationMs":{millis},"status":{outcome}}}"#
        )
    };
    let rows: Vec<_> = (0..rows).map(row).collect();
    format!(
        r#"{{"schema":"ztrial-results","version":1,"durationMs":1,"results":[{}]}}"#,
        rows.join(",\n")
    )
}
