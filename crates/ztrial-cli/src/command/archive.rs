//! `ztrial archive`.

use std::path::{Path, PathBuf};

use clap::Args;
use ztrial_engine::{ArchiveOptions, Cancellation, Engine, Ignored};

use super::exit::{Exit, Refusal};
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, SelectionFlags};
use crate::notices;
use crate::pipeline::{Pipeline, Request};
use crate::terminal::{self, DisplayFlags, Live, StatusFlags};

#[derive(Args)]
pub(super) struct ArchiveCommand {
    /// The file to write; `ztrial run --archive-file` runs its tests
    #[arg(long, value_name = "FILE")]
    archive_file: PathBuf,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    display: DisplayFlags,
}

impl ArchiveCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self { archive_file, mut selection, mut display } = self;
        if let Some(flag) = selection.harness_args().foreign().next() {
            let why = format!("an archive holds no arguments; give `{flag}` where the tests run");
            return Err(Fault::Usage(why).into());
        }
        // The profile that the tests run under decides that.
        selection.ignore_default_filter = true;
        let mut running = RunFlags::without_cache();
        display.apply(&running.harness.absorb(&selection)?);
        let live = Live::new(&display, &StatusFlags::default());
        let request = Request { display: live.build_display(), ..Request::new(selection, running) };
        Ok(archive(&request, &archive_file, live)?)
    }
}

fn archive(request: &Request, file: &Path, mut live: Live) -> Result<Exit, Fault> {
    let engine = Engine::with_cancellation(Cancellation::on_signals().doing("catch signals")?)?;
    let (mut pipeline, supply) = Pipeline::open(&engine, request)?;
    notices::tell_of_nextest(request, &pipeline);
    pipeline.options.wrapper.clear();
    pipeline.selection.default_filter = None;
    let has_ignored_flag = request.selection.run_ignored().is_some();
    if !has_ignored_flag && pipeline.selection.ignored == Ignored::Only {
        pipeline.selection.ignored = Ignored::Include;
    }
    if pipeline.selection.no_doctests && !request.selection.no_doc {
        terminal::warning("`noDoc` in the configuration leaves the doctests out of the archive");
    }

    let observer = &mut |event| live.observe(&event);
    let manifest = pipeline.manifest(supply, observer)?;
    let plan = pipeline.plan(&manifest, observer)?;
    for fault in plan.faults() {
        let suite = fault.suite().unwrap_or_default();
        terminal::warning(&format!("{suite} cannot list its tests here, so it is archived whole"));
    }

    let mut options = ArchiveOptions::default();
    options.include = pipeline.project.config.archive_include.clone();
    options.attachment = pipeline.project.config_file.clone();
    let suites = engine.archive(&manifest, &plan, file, &options, observer)?;
    terminal::status(
        "Archived",
        &format!("{} in {}", terminal::counted(suites, "suite"), file.display()),
    );
    let has_ignored = pipeline.selection.ignored != Ignored::Skip;
    if (has_ignored && has_ignored_flag) || request.selection.passes_ignored_on() {
        terminal::hint("ignored tests run from it only if they are asked for there too");
    }
    Ok(Exit::Green)
}
