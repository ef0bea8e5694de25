//! `ztrial cache`.

use std::fmt::Write as _;
use std::path::PathBuf;

use clap::{Arg, Args, Subcommand};
use ztrial_engine::{BuildOptions, Cancellation, Engine, Explanation, Input, Workspace};

use super::exit::{Exit, Refusal};
use super::list::show_faults;
use super::stdout::print;
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, SelectionFlags};
use crate::options;
use crate::pipeline::{Pipeline, Request};
use crate::project::{ConfigChoice, Project};
use crate::terminal::{self, DisplayFlags, Live, StatusFlags, plain};

/// The inputs of more tests than this would bury the rest.
const MOST_WITH_INPUTS: usize = 5;

#[derive(Subcommand)]
pub(super) enum CacheCommand {
    /// Say why a test would run again under --cache, and list its inputs
    #[command(mut_args(require_a_name))]
    Explain(Box<ExplainCommand>),
    /// Remove all kept results
    Clean(CleanCommand),
}

#[derive(Args)]
pub(super) struct ExplainCommand {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    display: DisplayFlags,
}

#[derive(Args)]
pub(super) struct CleanCommand {
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Where Cargo builds
    #[arg(long, value_name = "DIRECTORY")]
    target_dir: Option<PathBuf>,
    /// Read this .toml or .json file, not ztrial.toml or ztrial.config.json
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl CacheCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        match self {
            Self::Explain(command) => command.execute(),
            Self::Clean(command) => Ok(command.execute()?),
        }
    }
}

fn require_a_name(arg: Arg) -> Arg {
    if arg.get_id() != "filters" {
        return arg;
    }
    arg.value_name("NAME").required(true).help("The test's name, or a part of it")
}

impl ExplainCommand {
    fn execute(self) -> Result<Exit, Refusal> {
        let Self { selection, mut running, mut display } = self;
        display.apply(&running.harness.absorb(&selection)?);
        running.cache = true;
        let live = Live::new(&display, &StatusFlags::default());
        let request = Request { display: live.build_display(), ..Request::new(selection, running) };
        Ok(explain(&request, live)?)
    }
}

fn explain(request: &Request, mut live: Live) -> Result<Exit, Fault> {
    let engine = Engine::with_cancellation(Cancellation::on_signals().doing("catch signals")?)?;
    let (pipeline, supply) = Pipeline::open(&engine, request)?;
    let observer = &mut |event| live.observe(&event);
    let plan = pipeline.plan(&pipeline.manifest(supply, observer)?, observer)?;

    let mut explanations = engine.explain(&plan);
    let names = &request.selection.names.filters;
    let is_whole_name = |name: &String| explanations.iter().any(|test| test.name() == name);
    if names.iter().all(is_whole_name) {
        explanations.retain(|test| names.iter().any(|name| name == test.name()));
    }
    let shows_inputs = explanations.len() <= MOST_WITH_INPUTS;
    for explanation in &explanations {
        let mut text = verdict(explanation);
        if shows_inputs {
            text += &inputs(explanation, &pipeline.project.workspace);
        }
        print(plain(&text).as_bytes())?;
    }
    if !shows_inputs {
        terminal::hint("give a test's whole name to see its inputs");
    }
    Ok(show_faults(&plan))
}

fn verdict(test: &Explanation) -> String {
    let fate =
        if test.reasons().len() == 0 { "is cached, and would be reused" } else { "would run:" };
    let mut text = format!("{} {} {fate}\n", test.suite(), test.name());
    for reason in test.reasons() {
        let _ = writeln!(text, "  {reason}");
    }
    text
}

fn inputs(test: &Explanation, workspace: &Workspace) -> String {
    let is_the_projects = |input: &&Input| {
        let path = input.path();
        path.starts_with(workspace.root()) && !path.starts_with(workspace.target_directory())
    };
    let (own, others): (Vec<&Input>, Vec<&Input>) = test.inputs().iter().partition(is_the_projects);
    let mut text = String::new();
    for (heading, inputs) in [("Inputs in the project", own), ("Other inputs", others)] {
        if !inputs.is_empty() {
            let _ = writeln!(text, "\n{heading}:");
        }
        for input in inputs {
            let _ = writeln!(text, "  {input}");
        }
    }
    text + "\n"
}

impl CleanCommand {
    fn execute(self) -> Result<Exit, Fault> {
        let engine = Engine::new()?;
        let mut build = BuildOptions::default();
        build.manifest_path = self.manifest_path;
        build.target_dir = self.target_dir;
        let choice = ConfigChoice { file: self.config.as_deref(), profile: None };
        let project = Project::locate(&engine, &build, choice)?;
        let removed =
            engine.clean_cache(&project.workspace, &options::cache_options(&project.config))?;
        terminal::status("Cleaned", &format!("{} holds no results now", removed.display()));
        Ok(Exit::Green)
    }
}
