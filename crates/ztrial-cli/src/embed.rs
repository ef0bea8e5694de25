//! The engine for programs that describe a run by the command's flags.

use std::ffi::OsString;

use clap::Parser;
use ztrial_engine::{Error as EngineError, Event};
use ztrial_schema::{RunSummary, TestResult};

use crate::error::{Error, Fault};
use crate::flags::{ArchiveFlags, RunFlags, SelectionFlags};
use crate::pipeline::{Pipeline, Request};
use crate::review::Review;

/// Builds and runs a Cargo project's tests, and prints nothing.
///
/// It takes the flags of `ztrial run`, and reads the project's configuration file. The crate
/// `ztrial-engine` does the same with typed options, and offers each step by itself.
///
/// ```no_run
/// let engine = ztrial_cli::Engine::start();
/// let summary = engine.run(["--workspace", "--retries", "1"], |row| {
///     println!("{} {}", row.status(), row.name());
/// })?;
/// assert!(summary.counts().is_green());
/// # Ok::<(), ztrial_cli::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Engine;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    archive: ArchiveFlags,
}

impl Engine {
    /// Call this first thing in `main`. The engine starts the calling program again as its helper,
    /// and in that process this call does the helper's job and exits.
    pub fn start() -> Self {
        ztrial_engine::serve_as_helper();
        Self
    }

    /// Runs the tests that the selection, build and running flags of `ztrial run` describe.
    /// `on_result` sees each row as it is settled. No signal handler is installed.
    ///
    /// # Errors
    /// A flag or the configuration is wrong, the build fails, or there is nothing to run.
    pub fn run(
        &self,
        flags: impl IntoIterator<Item = impl Into<OsString>>,
        mut on_result: impl FnMut(&TestResult),
    ) -> Result<RunSummary, Error> {
        let request = parse(flags.into_iter().map(Into::into))?;
        let engine = ztrial_engine::Engine::new().map_err(with_messages)?;
        let (pipeline, supply) = Pipeline::open(&engine, &request)?;
        let finished = pipeline.run(supply, |_| (), &mut |event| {
            if let Event::Finished(result, _) = event {
                on_result(&result);
            }
        });
        Ok(Review::new(&request, &pipeline, &finished.map_err(with_messages)?.outcome)
            .summary_with(None))
    }
}

fn parse(words: impl Iterator<Item = OsString>) -> Result<Request, Fault> {
    let usage = |error: clap::Error| Fault::Usage(error.to_string());
    let Flags { selection, mut running, archive } = Flags::try_parse_from(words).map_err(usage)?;
    if running.harness.absorb(&selection).map_err(usage)?.list {
        return Err(Fault::Usage("the engine runs tests, and cannot --list them".into()));
    }
    Ok(Request { archive, ..Request::new(selection, running) })
}

/// Nobody has seen Cargo's messages, so they go into the error.
fn with_messages(error: EngineError) -> Fault {
    match &error {
        EngineError::Build { messages } | EngineError::Refused { messages } => {
            Fault::Usage(format!("{error}:\n{messages}"))
        }
        _ => error.into(),
    }
}
