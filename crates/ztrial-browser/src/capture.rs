//! What a case leaves behind: recordings and coverage.

mod directory;
mod trace;
mod video;

use std::sync::Arc;
use std::time::Duration;

use ztrial_schema::{Artifact, ArtifactKind, v8};

use self::directory::Directory;
pub(crate) use self::trace::{Call, Trace};
use self::video::Video;
use crate::outcome::Evidence;
use crate::{Error, ErrorKind, Keep, Options, Page, Result, io};

/// How long a page may ignore a trivial script before its own script is ended.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Capture {
    options: Arc<Options>,
    /// `None` if nothing is recorded.
    directory: Option<Directory>,
    video: Option<Video>,
    trace: Option<Vec<u8>>,
    evidence: Evidence,
    /// The page is being measured.
    measures: bool,
}

impl Capture {
    /// Refuses a bad directory before a browser is started.
    pub(crate) fn prepare(options: &Arc<Options>) -> Result<Self> {
        let records = [options.screenshot, options.video, options.trace] != [Keep::Never; 3];
        let directory =
            records.then(|| Directory::new(options.artifacts.as_deref())).transpose()?;
        let root = directory.as_ref().map(|it| it.root().to_owned()).unwrap_or_default();
        let evidence = Evidence { directory: root, ..Evidence::default() };
        Ok(Self {
            options: Arc::clone(options),
            directory,
            video: None,
            trace: None,
            evidence,
            measures: false,
        })
    }

    pub(crate) async fn start(&mut self, page: &Page) -> Result {
        if let Some(sources) = self.options.sources() {
            match page.tab().start_coverage().await {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    let records = v8::unsupported(&[], page.runtime(), &sources);
                    self.evidence.coverage =
                        Some(records.map_err(|fault| ErrorKind::Capture.because(fault))?);
                }
                Err(error) => return Err(error),
                Ok(()) => self.measures = true,
            }
        }
        if let Some(directory) =
            self.directory.as_ref().filter(|_| self.options.video != Keep::Never)
        {
            let frames = page.tab().frames().await?;
            self.video = Some(Video::start(
                frames,
                self.options.viewport,
                &directory.staged(ArtifactKind::Video),
            )?);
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
        let (tab, mut errors) = (page.tab(), Vec::new());
        let shoots = self.options.screenshot.applies(failed);
        let needs_page =
            shoots || self.measures || self.video.is_some() || self.options.trace.applies(failed);
        if needs_page && io::within(PATIENCE, tab.evaluate("''")).await.is_none() {
            io::within(limit, tab.interrupt()).await;
        }
        if let Some(sources) = self.options.sources().filter(|_| self.measures) {
            let taken = io::limited(limit, "taking coverage", tab.take_coverage(&sources)).await;
            errors.extend(taken.map(|records| self.evidence.coverage = Some(records)).err());
        }
        if shoots {
            let taken = io::limited(limit, "taking the screenshot", tab.screenshot()).await;
            errors.extend(
                taken.and_then(|png| self.save(ArtifactKind::Screenshot, Some(&png))).err(),
            );
        }
        if let Some(video) = &mut self.video {
            video.end_with(io::within(limit, tab.last_frame()).await.and_then(Result::ok));
        }
        if let Some(trace) = &page.log().trace {
            errors.extend(trace.finish(page, failed).await.map(|zip| self.trace = Some(zip)).err());
        }
        errors
    }

    /// Saves the rest, once the context is closed.
    pub(crate) async fn finish(mut self, failed: bool, limit: Duration) -> (Evidence, Vec<Error>) {
        let mut errors = Vec::new();
        if let Some(zip) = self.trace.take().filter(|_| self.options.trace.applies(failed)) {
            errors.extend(self.save(ArtifactKind::Trace, Some(&zip)).err());
        }
        if let Some(video) = self.video.take().filter(|_| self.options.video.applies(failed)) {
            let encoded = io::limited(limit, "encoding the video", video.finish()).await;
            errors.extend(encoded.and_then(|()| self.save(ArtifactKind::Video, None)).err());
        }
        (self.evidence, errors)
    }

    /// Without `bytes`, the file is staged already.
    fn save(&mut self, kind: ArtifactKind, bytes: Option<&[u8]>) -> Result {
        let Some(directory) = &mut self.directory else { return Ok(()) };
        let saved = directory.publish(kind, bytes);
        let path = saved.map_err(|error| {
            ErrorKind::Capture.because(format!("cannot save the {kind}: {error}"))
        })?;
        self.evidence.artifacts.push(Artifact::new(kind, path));
        Ok(())
    }
}
