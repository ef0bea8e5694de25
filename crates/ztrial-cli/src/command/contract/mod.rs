//! `ztrial contract`.

mod http;
mod mcp;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clap::{Args, Subcommand};
use ztrial_contract::Progress;
use ztrial_schema::RunSummary;

use super::reporting::{ReportFlags, Reporting};
use super::{Exit, Refusal};
use crate::engine::Stop;
use crate::error::{Doing, Fault};
use crate::terminal::{self, DisplayFlags, Live};

const MAX_MEBIBYTES: u64 = 64;

#[derive(Subcommand)]
pub(super) enum ContractCommand {
    /// Check every endpoint of an HTTP service
    Http(Box<http::HttpCommand>),
    /// Check every tool, prompt and resource of an MCP server
    Mcp(Box<mcp::McpCommand>),
}

#[derive(Args)]
struct Output {
    #[command(flatten)]
    display: DisplayFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

/// What a sweep tells its progress to, and learns of an interrupt from.
#[derive(Clone)]
struct Audience {
    shown: Arc<Mutex<Option<(Live, Reporting)>>>,
    stop: Arc<Stop>,
}

impl ContractCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        Ok(match self {
            Self::Http(command) => command.execute()?,
            Self::Mcp(command) => command.execute()?,
        })
    }
}

impl Output {
    fn present<F>(mut self, sweep: impl FnOnce(Audience) -> F) -> Result<Exit, Fault>
    where
        F: Future<Output = Result<RunSummary, Fault>>,
    {
        self.display.apply(&Default::default());
        let shown = (Live::of_checks(&self.display), self.reports.prepare(false)?);
        let stop = Arc::new(Stop::on_signals().doing("catch signals")?);
        let audience = Audience { shown: Arc::new(Mutex::new(Some(shown))), stop };
        let summary = super::runtime()?.block_on(sweep(audience.clone()));
        let shown = audience.shown.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (summary, mut reporting) = (summary?, shown.ok_or(Fault::Interrupted)?.1);

        let interrupted = audience.stop.is_interrupted();
        let delivery = reporting.deliver(summary.clone(), None);
        terminal::conclude_checks(&summary, interrupted);
        Ok(delivery.announce(if interrupted { Exit::Interrupted } else { summary.counts().into() }))
    }
}

impl Audience {
    fn observer(&self) -> impl FnMut(Progress<'_>) + Send + use<> {
        let shown = self.shown.clone();
        move |progress| {
            let Some((live, reporting)) =
                &mut *shown.lock().unwrap_or_else(PoisonError::into_inner)
            else {
                return;
            };
            match progress {
                Progress::Planned(checks) => live.start_checks(checks),
                Progress::Warning(text) => live.warning(text),
                Progress::Result(row) => {
                    reporting.stream(row);
                    live.finished(row);
                }
                _ => {}
            }
        }
    }

    async fn interrupt(self) {
        while !self.stop.is_interrupted() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
