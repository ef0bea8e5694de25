//! Runs the manual's command lines and files, in a copy of `fixtures/projects/manual`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::causes::TROUBLE;
use crate::pages::blocks;
use crate::project::{Project, Run, ZTRIAL, eventually, fixture};
use crate::service::Service;

/// `cargo xtask verify` is the test command, and under `--full` it makes an archive and installs
/// ztrial in each way. The other lines have tests of their own.
const RUN_ELSEWHERE: [&str; 5] =
    ["cargo xtask", "cargo install", "cargo add", "RELEASE=", "curl -fsSL $RELEASE"];
/// Commands that go on until they are interrupted, and what each says once it is ready.
const ENDLESS: [(&str, &str); 2] = [("--watch", "Watching"), ("ztrial fake", "http://127.0.0.1:")];

fn pages() -> Vec<PathBuf> {
    let entries =
        |directory: PathBuf| fs::read_dir(directory).unwrap().map(|it| it.unwrap().path());
    let directories = entries(fixture("../crates")).chain([fixture("../docs"), fixture("..")]);
    directories.flat_map(entries).filter(|it| it.extension().is_some_and(|it| it == "md")).collect()
}

fn first_block(page: &str, language: &str) -> String {
    blocks(&fixture("..").join(page), language).remove(0)
}

/// A project with the files that the examples name. Those that a page shows come from that page.
fn stage() -> Project {
    let format = |name: &str| fs::read(fixture("formats").join(name)).unwrap();
    Project::copy_of(&fixture("projects/manual"))
        .file(".config/nextest.toml", "[profile.ci]\nretries = 1")
        .file("routes.json", first_block("docs/fake.md", "json"))
        .file("fixtures.json", first_block("crates/ztrial-contract/MCP.md", "json"))
        .file(
            "src/_sockets/apiTypes.generated.ts",
            "export const apiMethodMap = { shop: { list: { v1: 'GET' } } };",
        )
        .file("catalog.json", format("catalog-v1.json"))
        .file("deployed.json", format("catalog-v1.json"))
}

fn shell(project: &Project, line: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let ours = Path::new(ZTRIAL).with_file_name("");
    let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&path)));
    let mut shell = project.command("sh");
    shell.args(["-c", line]).env("PATH", path.unwrap()).env("TOKEN", "s3cr3t");
    shell
}

fn run(project: &Project, line: &str) {
    let Some((_, ready)) = ENDLESS.iter().find(|(sign, _)| line.contains(sign)) else {
        let run = Run::of(&mut shell(project, line));
        return assert_eq!(run.code, Some(0), "{line}\n{}", run.stderr);
    };
    let (mut command, log) = (shell(project, &format!("exec {line}")), project.path(".log"));
    let log = File::create(log).unwrap();
    let mut child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let said = |text: &str| project.read(".log").contains(text);
    eventually(&format!("`{line}` is ready"), || said(ready) || said("error"));
    assert!(!said("error"), "{line}\n{}", project.read(".log"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap();
}

#[test]
fn every_command_line_succeeds() {
    let project = stage();
    let service = Service::start(project.command("node").arg("service.js"));
    for (name, flags) in [("native", ""), ("shard-1", "--shard 1/2"), ("shard-2", "--shard 2/2")] {
        let filter = if flags.is_empty() { "cart" } else { "login" };
        let results = project.json(&format!("{filter} {flags}")).exits(0).stdout;
        fs::write(project.path(&format!("{name}.json")), results).unwrap();
    }
    let demo = Project::copy_of(&fixture("projects/demo"));
    let mut count = 0;
    let references = pages().into_iter().filter(|page| !page.ends_with("tutorial.md"));
    for block in references.flat_map(|page| blocks(&page, "sh")) {
        // Only places change: a fixed port may be taken, and Cargo is busy with this workspace.
        let block = block
            .replace("\\\n", "")
            .replace("http://127.0.0.1:3000", &service.url)
            .replace("--port 8080", "--port 0")
            .replace("cargo run -p ztrial-cli --", "ztrial")
            .replace("fixtures/projects/demo/", demo.path("").to_str().unwrap())
            .replace("cd your-project", "cd .");
        for line in block.lines().filter(|it| !RUN_ELSEWHERE.iter().any(|own| it.starts_with(own)))
        {
            run(&project, line);
            count += 1;
        }
        let _ = fs::remove_dir_all(project.path("reports"));
        let _ = fs::remove_file(project.path("ztrial.toml"));
    }
    assert!(count > 20, "only {count} were found");
}

#[test]
fn the_steps_of_each_ci_recipe_give_one_report_with_every_cause() {
    let recipes = blocks(&fixture("../docs/ci.md"), "yaml");
    assert_eq!(recipes.len(), 2);
    for recipe in recipes {
        let steps = recipe.lines().filter_map(|line| Some(&line[line.find(" ztrial r")?..]));
        let [test, report] = steps.collect::<Vec<_>>()[..] else { panic!("{recipe}") };
        let test = test.replace("${{ matrix.shard }}", "$CI_NODE_INDEX");
        let project = stage().file("tests/trouble.rs", TROUBLE).file("ztrial.toml", "retries = 2");
        let run_shard = |index| {
            Run::of(&mut shell(&project, &format!("CI_NODE_INDEX={index} CI_NODE_TOTAL=4; {test}")))
                .code
        };
        assert_eq!((1..=4).map(run_shard).max(), Some(Some(1)));
        run(&project, report);
        let junit = project.read("report/ztrial.junit-suites.xml");
        assert_eq!(junit.matches("<testcase ").count(), 7);
        for text in [junit, project.read("report/ztrial.results.html")] {
            let causes =
                ["off by 1", "SIGABRT", "closing the till", "busy on try 1", "busy on try 2"];
            for cause in causes.into_iter().chain(["tests/trouble.rs:1", "rustc 1."]) {
                assert!(text.contains(cause), "{cause:?} is not in {text}");
            }
        }
    }
}

#[test]
fn every_configuration_loads() {
    let project = stage();
    let pages =
        ["configuration.md", "cache.md", "setup.md"].map(|page| fixture("../docs").join(page));
    let examples: Vec<String> = pages.iter().flat_map(|page| blocks(page, "toml")).collect();
    assert!(examples.len() > 1);
    for example in examples {
        fs::write(project.path("ztrial.toml"), example).unwrap();
        project.run("list").exits(0);
    }
    let inventory = ztrial_contract::Inventory::from_endpoints("- GET /health").unwrap();
    let target = ztrial_contract::Target::url("http://127.0.0.1:1").unwrap();
    let example = first_block("crates/ztrial-contract/README.md", "yaml");
    drop(ztrial_contract::Sweep::new(inventory, target).configure(&example).unwrap());
}

#[test]
fn each_crates_readme_has_a_cargo_add_line_that_works() {
    let project = Project::new("");
    for directory in fs::read_dir(fixture("../crates")).unwrap().map(|it| it.unwrap().path()) {
        let commands = blocks(&directory.join("README.md"), "sh").concat();
        let line = commands.lines().find(|line| line.starts_with("cargo add"));
        let line = line.unwrap_or_else(|| panic!("{} has none", directory.display()));
        let name = line.split(' ').find(|word| word.starts_with("ztrial-")).unwrap();
        assert!(directory.to_str().unwrap().contains(name), "{line}");
        let path = fixture("../crates").join(name);
        run(&project, &format!("{line} --offline --dry-run --path '{}'", path.display()));
    }
}
