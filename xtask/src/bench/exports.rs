//! How exports grow with the number of rows.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::Setting;
use super::timing::{at_most, medians};

pub(super) fn formats(setting: &Setting) -> Result<()> {
    let directory = setting.directory.join("exports");
    fs::create_dir_all(&directory)?;
    for rows in [10_000, 100_000] {
        fs::write(directory.join(format!("{rows}.json")), document(rows))?;
    }
    for (format, seconds) in
        [("json", 1.0), ("junit", 1.0), ("csv", 1.0), ("tap", 1.0), ("html", 1.0), ("xlsx", 5.0)]
    {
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
