//! `ztrial report`, and every format under an independent reader.

use serde_json::json;

use crate::project::{Project, Run, ZTRIAL, fixture};

pub(crate) const NAMES: [&str; 7] = [
    "=cmd|' /C calc'!A0",
    "</script><img src=x onerror=alert(1)>",
    "a | b",
    "]]> # TODO",
    "Привет",
    "日本語",
    "🦀",
];

pub(crate) fn document(rows: impl IntoIterator<Item = serde_json::Value>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    json!({"schema": "ztrial-results", "version": 1, "passed": 99, "durationMs": 5, "results": rows})
        .to_string()
}

fn failures<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    document(
        names.into_iter().map(|name| json!({"name": name, "status": "failed", "durationMs": 1})),
    )
}

#[test]
fn the_javascript_packages_documents_convert_unchanged() {
    let project = Project::empty();
    for name in [
        "empty",
        "hostile-default",
        "hostile-errors",
        "mixed-default",
        "mixed-disclosed",
        "numbers",
    ] {
        let vector = |extension| fixture(&format!("vectors/results/{name}.{extension}"));
        let line = format!("report --export json,junit,csv --out . --name {name}");
        Run::of(project.ztrial(&line).arg(vector("results.json"))).exits(0);
        for extension in ["results.json", "junit.xml", "results.csv"] {
            let expected = std::fs::read_to_string(vector(extension)).unwrap();
            assert_eq!(project.read(&format!("{name}.{extension}")), expected);
        }
    }
}

#[test]
fn hostile_names_stay_text_for_other_readers() {
    let project = Project::empty().file("in.json", failures(NAMES));
    project
        .run("report in.json --export junit,csv,tap --out .")
        .exits(0)
        .says("0 passed, 7 failed");
    let read =
        |program, args: &[&str]| Run::of(project.command(program).args(args)).exits(0).stdout;
    for (name, number) in NAMES.into_iter().zip(1..) {
        let path = format!("string(//testcase[{number}]/@name)");
        assert_eq!(read("xmllint", &["--xpath", &path, "ztrial.junit.xml"]).trim_end(), name);
    }
    let csv = "import csv\nfor row in csv.DictReader(open('ztrial.results.csv', newline='')): print(row['name'])";
    assert_eq!(read("python3", &["-Xutf8", "-c", csv]), format!("'{}\n", NAMES.join("\n")));
    let tap = "$p = TAP::Parser->new({tap => join '', <>}); $p->run;
               print scalar($p->failed), ' ', scalar($p->todo), ' ', scalar($p->parse_errors)";
    assert_eq!(read("perl", &["-MTAP::Parser", "-e", tap, "ztrial.tap"]), "7 0 0");
}

#[test]
fn a_bad_input_is_named_and_nothing_is_written() {
    let whole = failures(["a"]);
    let shard = whole.replacen('{', r#"{"shard": {"index": 2, "count": 2},"#, 1);
    let project = Project::empty()
        .file("whole.json", &whole)
        .file("cut.json", &whole[..40])
        .file("shard.json", shard);
    for (files, words) in [
        ("cut.json", "cut.json: the JSON is cut short"),
        ("shard.json", "shard.json: it is shard 2/2, but shard 1/2 of its run is missing"),
        ("./whole.json", "./whole.json is given twice"),
        ("absent.json", "cannot read absent.json"),
    ] {
        project
            .run(&format!("report whole.json {files} --export json --out out"))
            .exits(2)
            .says(words);
        assert!(!project.path("out").exists());
    }
}

#[test]
fn a_write_that_is_killed_midway_leaves_the_earlier_file_whole() {
    let project = Project::empty()
        .file("in.json", failures(["a"; 1000]))
        .file("ztrial.results.json", "earlier");
    // The system kills a process that writes past this limit, or else fails its write.
    for (prelude, code) in [("", None), ("trap '' XFSZ;", Some(2))] {
        let script = format!(
            "{prelude} ulimit -c 0; ulimit -f 8; exec \"$0\" report in.json --export json --out . --overwrite"
        );
        assert_eq!(Run::of(project.command("sh").args(["-c", &script, ZTRIAL])).code, code);
        assert_eq!(project.read("ztrial.results.json"), "earlier");
    }
}

#[cfg(all(feature = "pdf", feature = "png", feature = "xlsx"))]
#[test]
fn a_secret_reaches_a_format_only_when_it_is_disclosed() {
    let project = Project::new(r#"#[test] fn a() { panic!("{}{}", "hunter", 2) }"#);
    let unzip = "import zipfile\nbook = zipfile.ZipFile('ztrial.results.xlsx')\n\
                 for name in book.namelist(): print(book.read(name))";
    for (flag, disclosed) in [("", false), ("--include-errors", true)] {
        project
            .run(&format!("--lib --export html,md,pdf,xlsx,png --out . --overwrite {flag}"))
            .exits(1);
        let texts = [
            project.read("ztrial.results.html"),
            project.read("ztrial.summary.md"),
            Run::of(project.command("pdftotext").args(["ztrial.summary.pdf", "-"])).exits(0).stdout,
            Run::of(project.command("python3").args(["-c", unzip])).exits(0).stdout,
        ];
        assert_eq!(texts.map(|text| text.contains("hunter2")), [disclosed; 4]);
    }
    project.run("--export pdf --out . --font Cargo.toml").exits(2).says("INVALID_FONT");
}
