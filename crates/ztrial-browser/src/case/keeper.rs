//! The half of a case that owns its resources. It runs on the browser thread, so it tears down
//! even when the caller's future is gone.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use ztrial_schema::{BoxError, Skip, Status};

use super::Company;
use crate::capture::Capture;
use crate::engine::Tab;
use crate::outcome::{Evidence, Panicked, announce};
use crate::page::Log;
use crate::{Browser, ErrorKind, Failure, Options, Page, Result, Session, io};

/// The least that each of the browser's own steps gets. On a busy machine they take seconds.
const STEP_LIMIT: Duration = Duration::from_secs(20);

pub(super) type Outcome = std::result::Result<Evidence, Failure>;

pub(super) struct Keeper {
    pub(super) options: Arc<Options>,
    pub(super) company: Option<Company>,
    /// The test that the case belongs to, if its scope knows.
    pub(super) test: Option<String>,
}

/// What has been acquired so far.
#[derive(Default)]
struct Held {
    capture: Option<Capture>,
    browser: Option<Browser>,
    owns_browser: bool,
    session: Option<Session>,
}

impl Keeper {
    pub(super) async fn keep(
        self,
        opened: oneshot::Sender<Session>,
        mut ended: oneshot::Receiver<Vec<BoxError>>,
    ) -> Outcome {
        let mut held = Held::default();
        let (mut errors, mut dropped) = (Vec::new(), false);
        // An acquisition is never cut short, or what it had made would not be released.
        match self.acquire(&mut held).await {
            Ok(session) => drop(opened.send(session)),
            Err(error) => {
                drop(opened);
                errors.push(error.into());
            }
        }
        match (&mut ended).await {
            Ok(own) => drop(errors.splice(..0, own)),
            Err(_) => dropped = true,
        }
        let evidence = self.release(held, dropped, &mut errors).await;
        if self.company.is_none() {
            let failure = Failure::new(errors, evidence.clone());
            let row = if failure.errors().is_empty() {
                evidence.row("", Status::Passed)
            } else {
                failure.row("")
            };
            errors = failure.into_errors();
            errors.extend(announce(&[row], self.test).err().map(Into::into));
        }
        if errors.is_empty() { Ok(evidence) } else { Err(Failure::new(errors, evidence)) }
    }

    async fn acquire(&self, held: &mut Held) -> Result<Session> {
        self.options.validate()?;
        let capture = Capture::prepare(&self.options)?;
        let log = Arc::new(Log::new(&self.options));
        let tab = match self.open(held, &log).await {
            // The shared browser may have died so lately that the pool did not know.
            Err(error) if error.kind() == ErrorKind::Closed && !held.owns_browser => {
                self.open(held, &log).await
            }
            opened => opened,
        };
        let capture = held.capture.insert(capture);
        let page = Page::new(tab?, log, Arc::clone(&self.options));
        let session = Session { page, cleanups: Arc::default(), cancellation: Default::default() };
        let session = held.session.insert(session);
        io::limited(
            self.options.launch_timeout,
            "starting to record",
            capture.start(&session.page),
        )
        .await?;
        Ok(session.clone())
    }

    async fn open(&self, held: &mut Held, log: &Arc<Log>) -> Result<Arc<dyn Tab>> {
        let pool = self.company.as_ref().and_then(|company| company.pool.as_ref());
        let browser = held.browser.insert(match (&self.options.borrowed, pool) {
            (Some(borrowed), _) => borrowed.clone(),
            (None, Some(pool)) => pool.get(&self.options).await?,
            (None, None) => {
                held.owns_browser = true;
                Browser::launch(&self.options).await?
            }
        });
        let opening = browser.host.open(&self.options, Arc::clone(log));
        let opened = io::limited(self.options.launch_timeout, "opening a page", opening).await;
        opened.inspect_err(|_| browser.taint())
    }

    async fn release(&self, held: Held, dropped: bool, errors: &mut Vec<BoxError>) -> Evidence {
        let Held { mut capture, browser, owns_browser, session } = held;
        let limit = self.options.cleanup_timeout.max(STEP_LIMIT);
        let failed =
            |errors: &[BoxError]| dropped || errors.iter().any(|it| Skip::find(&**it).is_none());
        if let Some(session) = &session {
            self.clean_up(session, errors).await;
            errors.extend(session.page.log().take_handler_panics().into_iter().map(Into::into));
            if let Some(capture) = &mut capture {
                let faults = capture.take_from(&session.page, failed(errors), limit).await;
                errors.extend(faults.into_iter().map(Into::into));
            }
            let closed =
                io::limited(limit, "closing the page and its context", session.page.tab().close())
                    .await;
            if let (Err(error), Some(browser)) = (closed, &browser) {
                browser.taint();
                errors.push(error.into());
            }
        }
        let (evidence, faults) = match capture {
            Some(capture) => capture.finish(failed(errors), limit).await,
            None => Default::default(),
        };
        errors.extend(faults.into_iter().map(Into::into));
        if let Some(browser) = browser.filter(|_| owns_browser) {
            errors.extend(
                io::limited(limit, "closing the browser", browser.close())
                    .await
                    .err()
                    .map(Into::into),
            );
        }
        evidence
    }

    async fn clean_up(&self, session: &Session, errors: &mut Vec<BoxError>) {
        session.cancellation.cancel();
        let limit = self.options.cleanup_timeout;
        while let Some(cleanup) = session.cleanups.pop_or_close() {
            // On a thread of its own, since it may block.
            let work = move || Handle::current().block_on(io::within(limit, cleanup.run()));
            let text = match io::within(limit, tokio::task::spawn_blocking(work)).await {
                Some(Ok(Some(Ok(())))) => continue,
                Some(Ok(Some(Err(error)))) => format!("a cleanup failed: {error:#}"),
                Some(Err(error)) => match error.try_into_panic() {
                    Ok(panic) => format!("a cleanup panicked: {}", Panicked::new(&*panic)),
                    Err(error) => error.to_string(),
                },
                None | Some(Ok(None)) => {
                    format!("a cleanup timed out after {} ms", limit.as_millis())
                }
            };
            errors.push(text.into());
        }
    }
}
