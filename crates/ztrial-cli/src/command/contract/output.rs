//! Shows a sweep as it goes, and delivers its results.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use clap::Args;
use ztrial_contract::Progress;
use ztrial_engine::Cancellation;
use ztrial_schema::{RunInfo, RunSummary};

use crate::command::exit::Exit;
use crate::command::reporting::{ReportFlags, Reporting};
use crate::command::runtime::runtime;
use crate::error::{Doing, Fault};
use crate::terminal::{self, DisplayFlags, Live};

#[derive(Args)]
pub(super) struct Output {
    #[command(flatten)]
    display: DisplayFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

/// What a sweep tells its progress to, and learns of an interrupt from.
#[derive(Clone)]
pub(super) struct Audience {
    shown: Arc<Mutex<Option<(Live, Reporting)>>>,
    stop: Cancellation,
}

impl Output {
    pub(super) fn present<F>(mut self, sweep: impl FnOnce(Audience) -> F) -> Result<Exit, Fault>
    where
        F: Future<Output = Result<RunSummary, Fault>>,
    {
        self.display.apply(&Default::default());
        let shown = (Live::of_checks(&self.display), self.reports.prepare()?);
        let stop = Cancellation::on_signals().doing("catch signals")?;
        let audience = Audience { shown: Arc::new(Mutex::new(Some(shown))), stop };
        let began = SystemTime::now();
        let summary = runtime()?.block_on(sweep(audience.clone()));
        let shown = audience.shown.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (summary, mut reporting) = (summary?, shown.ok_or(Fault::Interrupted)?.1);

        let interrupted = audience.stop.is_cancelled();
        let delivery = reporting
            .deliver(summary.clone(), || RunInfo::new(began).with_project(directory_name()));
        terminal::conclude_checks(&summary, interrupted);
        Ok(delivery.announce(if interrupted { Exit::Interrupted } else { summary.counts().into() }))
    }
}

/// A sweep has no Cargo project, so the directory that it is started in stands for one.
fn directory_name() -> Option<String> {
    Some(std::env::current_dir().ok()?.file_name()?.to_string_lossy().into_owned())
}

impl Audience {
    pub(super) fn observer(&self) -> impl FnMut(Progress<'_>) + Send + use<> {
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
                    live.check_finished(row);
                }
                _ => {}
            }
        }
    }

    pub(super) async fn interrupt(self) {
        while !self.stop.is_cancelled() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
