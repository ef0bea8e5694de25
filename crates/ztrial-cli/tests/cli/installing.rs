//! The command's other names, its man pages, `install.sh`, and the recipes that call it.

use std::fs;

use crate::pages::blocks;
use crate::project::{Project, Run, fixture};
use crate::release::Release;

const ALIAS: &str = env!("CARGO_BIN_EXE_ztrial-cli");

fn install(machine: &Project, url: &str) -> Run {
    Run::of(machine.command("sh").arg(fixture("../install.sh")).args([url, "my prefix"]))
}

#[test]
fn ztrial_cli_is_the_same_command_even_through_a_link() {
    let project = Project::new("#[test] fn ztrial() { panic!() } #[test] fn other() {}");
    std::os::unix::fs::symlink(ALIAS, project.path("link")).unwrap();
    let run = Run::of(project.command("./link").args(["ztrial", "--lib", "--reporter", "json"]));
    run.exits(1).has(&["ztrial: failed"]);
}

#[test]
fn an_alias_without_ztrial_beside_it_says_what_is_missing() {
    let project = Project::empty();
    project.shell(&format!("cp '{ALIAS}' alone"));
    let missing = format!("cannot start {}", project.path("ztrial").display());
    Run::of(&mut project.command("./alone")).exits(2).says(&missing);
}

#[test]
fn man_writes_a_page_for_each_command_and_alone_is_still_a_filter() {
    let project = Project::new("#[test] fn many() {} #[test] fn few() {}");
    project.run("man --dir share/man1").exits(0);
    assert!(project.read("share/man1/ztrial.1").contains(r"ztrial\-run(1)"));
    assert!(project.read("share/man1/ztrial-run.1").contains(r"\-\-retries"));
    assert!(project.read("share/man1/ztrial-cache-explain.1").contains("ztrial cache explain"));
    project.run("man --lib --reporter json").exits(0).has(&["many: passed"]);
    project.run("man --dir Cargo.toml").exits(2).says("cannot write the man pages into Cargo.toml");
}

#[test]
fn the_script_installs_nothing_from_an_archive_that_is_changed_or_missing() {
    let (machine, release) = (Project::empty(), Release::new());
    install(&machine, &release.url()).exits(0).says("Installed ztrial 0.");
    fs::remove_dir_all(machine.path("my prefix")).unwrap();

    let mut longer = fs::read(release.archive()).unwrap();
    longer.push(0);
    fs::write(release.archive(), longer).unwrap();
    install(&machine, &release.url()).exits(1).says("does not have the checksum");
    fs::remove_file(release.archive()).unwrap();
    install(&machine, &release.url()).exits(1).says("cannot download");
    assert!(!machine.path("my prefix").exists());
}

#[test]
fn the_github_action_finds_the_release_and_puts_ztrial_on_the_path() {
    let action = fs::read_to_string(fixture("../action.yml")).unwrap();
    let (_, script) = action.split_once("run: |\n").unwrap();
    let release = Release::new();
    let cases = [
        ("v1.2.3", "download/v1.2.3", String::new()),
        ("latest", "latest/download", String::new()),
        ("main", "elsewhere/unused", release.url()),
    ];
    for (version, directory, url) in cases {
        let machine = Project::empty();
        let files = release.archive().with_file_name("");
        machine.shell(&format!("mkdir -p $(dirname {directory}); ln -s {files:?} {directory}"));
        let mut step = machine.command("bash");
        step.args(["-ec", script]).env("VERSION", version).env("URL", url);
        step.env("RELEASES", format!("file://{}", machine.path("").display()));
        step.env("GITHUB_ACTION_PATH", fixture("..")).env("GITHUB_PATH", machine.path("path"));
        Run::of(step.env("RUNNER_TEMP", machine.path("temp"))).exits(0);
        machine.shell("$(cat path)/ztrial --version");
    }
}

#[test]
fn gitlabs_recipe_installs_the_archive() {
    let recipe = blocks(&fixture("../docs/ci.md"), "yaml").remove(1);
    let line = recipe.lines().find_map(|line| line.trim().strip_prefix("- curl")).unwrap();
    let (machine, release) = (Project::empty(), Release::new());
    let line = line.strip_suffix("/usr/local").unwrap();
    machine
        .shell(&format!("ZTRIAL_RELEASE={}; curl{line} here; here/bin/ztrial -V", release.url()));
}
