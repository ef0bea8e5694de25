//! `--shard`, and what a CI system is told.

use crate::project::{Project, Run};

fn project() -> Project {
    let tests: String =
        (0..12).map(|n| format!("#[test] fn t{n}() {{ assert_ne!({n}, 5) }}\n")).collect();
    let doctest = "/// ```\n/// assert!(true);\n/// ```\n";
    Project::new(&format!(
        "{doctest}{doctest}pub fn f() {{}}\n{tests}#[test] #[ignore] fn idle() {{}}"
    ))
    .file("tests/more.rs", tests)
}

fn rows(run: &Run) -> Vec<String> {
    let mut rows: Vec<_> = run
        .rows()
        .iter()
        .map(|it| format!("{:?} {} {}", it.suite(), it.name(), it.status()))
        .collect();
    rows.sort();
    rows
}

fn assert_shards_make_the_whole(counts: impl Iterator<Item = usize>) {
    let project = project();
    let whole = rows(&project.json("").exits(1));
    assert_eq!(whole.len(), 27);
    for count in counts {
        let mut files = String::new();
        for index in 1..=count {
            let part = project.json(&format!("--shard {index}/{count}"));
            let is_red = part.rows().iter().any(|row| !row.status().is_green());
            std::fs::write(
                project.path(&format!("{index}.json")),
                part.exits(is_red.into()).stdout,
            )
            .unwrap();
            files += &format!(" {index}.json");
        }
        let merged =
            project.run(&format!("report{files} --export json --out out --overwrite")).exits(0);
        assert_eq!(
            rows(&Run { stdout: project.read("out/ztrial.results.json"), ..merged }),
            whole,
            "{count} shards"
        );
    }
}

#[test]
fn three_shards_merge_to_the_rows_of_one_run() {
    assert_shards_make_the_whole([3].into_iter());
}

#[test]
#[ignore = "slow"]
fn any_number_of_shards_merge_to_the_rows_of_one_run() {
    assert_shards_make_the_whole(1..=7);
}

#[test]
fn an_empty_shard_is_green_but_an_empty_run_or_a_mixed_set_is_not() {
    let project = Project::new("#[test] fn a() {} #[test] fn b() {}");
    let parts = ["1/2 a", "2/2 a", "2/2 b"]
        .map(|shard| project.json(&format!("--lib --shard {shard}")).exits(0));
    assert_eq!(parts[0].rows().len() + parts[1].rows().len(), 1);
    let project = project.file("1.json", &parts[0].stdout).file("2.json", &parts[2].stdout);
    project.run("report 1.json 2.json --export json --out out").exits(2).says("is missing");
    project.json("--lib --shard 1/2 nothing").exits(2).says("no test matches");
    let project = project.file("src/lib.rs", "#[test] fn a() {} #[test] #[ignore] fn b() {}");
    project.json("--lib --shard 1/2 b").exits(2).says("is ignored");
    for wrong in ["0/2", "3/2", "2", "a/b"] {
        project.json(&format!("--shard {wrong}")).exits(2).says("expected K/N");
    }
}

#[test]
fn github_gets_annotations_and_a_summary_under_the_disclosure_rules() {
    let checkout = Project::empty();
    let root = checkout.path("");
    let project = checkout
        .inside("a,b")
        .manifest("")
        .file("src/lib.rs", "#[test]\nfn fails() { panic!(\"s3cr3t 100%\\nmore\") }");
    let annotations = |flags: &str| {
        let mut command = project.ztrial(&format!("run --lib --reporter json {flags}"));
        command
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_WORKSPACE", &root)
            .env("GITHUB_STEP_SUMMARY", project.path("summary.md"));
        let run = Run::of(&mut command).exits(1).has(&["fails: failed"]);
        run.stderr.lines().filter(|line| line.starts_with("::")).collect::<String>()
    };
    let plain = "::error file=a%2Cb/src/lib.rs,line=2,title=app fails::fails failed";
    assert_eq!(annotations(""), plain);
    let first = project.read("summary.md");
    assert!(first.contains("fails") && !first.contains("s3cr3t"));
    assert_eq!(annotations("--include-errors"), format!("{plain}%0As3cr3t 100%25%0Amore"));
    assert!(project.read("summary.md").strip_prefix(&first).unwrap().contains("s3cr3t"));
}
