//! The engine for other programs.

use std::ffi::OsString;

use clap::Parser;
use ztrial_schema::{RunSummary, TestResult};

use crate::Error;
use crate::cargo;
use crate::engine::{Progress, Stop};
use crate::error::Fault;
use crate::flags::{RunFlags, Selection};
use crate::session::{BuildOptions, Session};

/// Builds and runs a Cargo project's tests, and prints nothing.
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
    selection: Selection,
    #[command(flatten)]
    running: RunFlags,
}

impl Engine {
    /// Call this first thing in `main`. To learn how tests are run, the engine has Cargo start
    /// the calling program again; in that process this call does the recording and exits.
    pub fn start() -> Self {
        if let Some(code) = cargo::serve_cargo() {
            std::process::exit(i32::from(code != std::process::ExitCode::SUCCESS));
        }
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
        let usage = |error: clap::Error| Fault::Usage(error.to_string());
        let Flags { mut selection, mut running } =
            Flags::try_parse_from(flags.into_iter().map(Into::into)).map_err(usage)?;
        if selection.absorb_libtest_flags(&mut running.harness).map_err(usage)?.list {
            return Err(Fault::Usage("the engine runs tests, and cannot --list them".into()).into());
        }
        let (session, build) =
            Session::open(selection, running, BuildOptions::default(), Stop::default())?;
        let outcome = session.run(build, &mut |progress| {
            if let Progress::Finished(result) = progress {
                on_result(result);
            }
        });
        match outcome {
            // Nobody has seen the compiler's messages, so they go into the error.
            Err(Fault::Build { messages }) => {
                Err(Fault::Usage(format!("the build failed:\n{messages}")).into())
            }
            other => Ok(other?.summary()),
        }
    }
}
