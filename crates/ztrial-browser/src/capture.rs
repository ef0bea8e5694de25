//! What a case leaves behind: recordings and coverage.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use ztrial_schema::{ArtifactKind, v8};

use crate::driver::Frame;
use crate::error::{Error, ErrorKind, Result};
use crate::io;
use crate::options::{Keep, Options};
use crate::outcome::Evidence;
use crate::page::Page;
use crate::record::shelf::Shelf;
use crate::record::trace::Trace;
use crate::record::video::Video;

/// How long a page may ignore a trivial script before its own script is ended.
const PATIENCE: Duration = Duration::from_secs(1);
const VIDEO_FILE: &str = "video.webm";

pub(crate) struct Capture {
    options: Arc<Options>,
    shelf: Arc<Shelf>,
    video: Option<Video>,
    trace: Option<Vec<u8>>,
    evidence: Evidence,
    /// The page is being measured.
    measures: bool,
}

impl Capture {
    /// Refuses a bad directory before a browser is started.
    pub(crate) fn prepare(options: &Arc<Options>) -> Result<Self> {
        let shelf = Arc::new(Shelf::new(options.artifacts.clone()));
        if options.records() {
            shelf.prepare()?;
        }
        Ok(Self {
            options: Arc::clone(options),
            shelf,
            video: None,
            trace: None,
            evidence: Evidence::default(),
            measures: false,
        })
    }

    pub(crate) fn shelf(&self) -> Arc<Shelf> {
        Arc::clone(&self.shelf)
    }

    pub(crate) async fn start(&mut self, page: &Page) -> Result {
        if let Some(sources) = self.options.sources() {
            match page.tab.start_coverage().await {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    let records = v8::unsupported(&[], page.runtime(), &sources);
                    self.evidence.coverage =
                        Some(records.map_err(|fault| ErrorKind::Capture.because(fault))?);
                }
                Err(error) => return Err(error),
                Ok(()) => self.measures = true,
            }
        }
        if self.options.video != Keep::Never {
            let (latest, frames) = watch::channel(Vec::new());
            let show = move |picture| drop(latest.send_replace(picture));
            page.tab.start_filming(Box::new(show)).await?;
            let device = &self.options.profile.device;
            let file = self.shelf.stage(VIDEO_FILE)?;
            self.video = Some(Video::start(frames, (device.width, device.height), &file)?);
        }
        Ok(())
    }

    /// Takes what needs the page to be open.
    pub(crate) async fn take_from(
        &mut self,
        page: &Page,
        failed: bool,
        limit: Duration,
    ) -> Vec<Error> {
        let (tab, journal, mut errors) = (&page.tab, &page.shared.journal, Vec::new());
        if failed {
            self.evidence.troubles = journal.troubles();
        }
        let shoots = self.options.screenshot.applies(failed) && !tab.is_closed();
        let needs_page =
            shoots || self.measures || self.video.is_some() || self.options.trace.applies(failed);
        if needs_page && io::within(PATIENCE, tab.evaluate(&Frame::Main, "''")).await.is_none() {
            io::within(limit, tab.interrupt()).await;
        }
        if let Some(sources) = self.options.sources().filter(|_| self.measures) {
            let taken = io::limited(limit, "taking coverage", tab.take_coverage(&sources)).await;
            errors.extend(taken.map(|records| self.evidence.coverage = Some(records)).err());
        }
        if shoots {
            let taken = io::limited(limit, "taking the screenshot", tab.screenshot(None)).await;
            let save = |png: Vec<u8>| self.shelf.save(ArtifactKind::Screenshot, "page.png", &png);
            errors.extend(taken.and_then(save).err());
        }
        if let Some(video) = &mut self.video {
            video.end_with(io::within(limit, tab.last_picture()).await.and_then(Result::ok));
        }
        if let Some(trace) = &journal.trace {
            errors.extend(pack(trace, page, failed).await.map(|zip| self.trace = Some(zip)).err());
        }
        errors
    }

    /// Saves the rest, once the context is closed.
    pub(crate) async fn finish(mut self, failed: bool, limit: Duration) -> (Evidence, Vec<Error>) {
        let mut errors = Vec::new();
        if let Some(zip) = self.trace.take().filter(|_| self.options.trace.applies(failed)) {
            errors.extend(self.shelf.save(ArtifactKind::Trace, "trace.zip", &zip).err());
        }
        if let Some(video) = self.video.take().filter(|_| self.options.video.applies(failed)) {
            let encoded = io::limited(limit, "encoding the video", video.finish()).await;
            let publish = |()| self.shelf.publish(ArtifactKind::Video, VIDEO_FILE);
            errors.extend(encoded.and_then(publish).err());
        }
        let (artifacts, directory) = self.shelf.close();
        (Evidence { artifacts, directory, ..self.evidence }, errors)
    }
}

/// In a case that `failed`, calls that were cut short get their end.
async fn pack(trace: &Trace, page: &Page, failed: bool) -> Result<Vec<u8>> {
    for id in trace.open_calls().iter().filter(|_| failed) {
        trace.end(id, Some("the case ended during this action"));
        page.add_snapshot(trace, id, "after").await;
    }
    io::within(PATIENCE, trace.bodies_read()).await;
    trace.pack()
}
