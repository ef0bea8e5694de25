//! The half of a case that owns its resources. It runs on the browser thread, so it tears down
//! even when the caller's future is gone.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use ztrial_schema::{BoxError, Skip, Status};

use crate::browser::Browser;
use crate::capture::Capture;
use crate::error::{ErrorKind, Result};
use crate::io;
use crate::launch::Pool;
use crate::options::Options;
use crate::outcome::{Evidence, Failure, announce};
use crate::page::{Owner, Page};
use crate::panicked::Panicked;
use crate::record::shelf::Shelf;
use crate::session::Session;

/// What a runner's cases have in common. The runner also reports for them.
pub(crate) struct Company {
    pub(crate) pool: Option<Arc<Pool>>,
}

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
        let page = match self.open(held, capture.shelf()).await {
            // The shared browser may have died so lately that the pool did not know.
            Err(error) if error.kind() == ErrorKind::Closed && !held.owns_browser => {
                self.open(held, capture.shelf()).await
            }
            opened => opened,
        };
        let capture = held.capture.insert(capture);
        let (cleanups, cancellation) = Default::default();
        let session = held.session.insert(Session { page: page?, cleanups, cancellation });
        let limit = self.options.launch_limit();
        io::limited(limit, "starting to record", capture.start(&session.page)).await?;
        Ok(session.clone())
    }

    async fn open(&self, held: &mut Held, shelf: Arc<Shelf>) -> Result<Page> {
        let pool = self.company.as_ref().and_then(|company| company.pool.as_ref());
        let browser = held.browser.insert(match (&self.options.borrowed, pool) {
            (Some(borrowed), _) => borrowed.clone(),
            (None, Some(pool)) => pool.get(&self.options).await?,
            (None, None) => {
                held.owns_browser = true;
                Browser::launch(&self.options).await?
            }
        });
        Page::open(browser, Arc::clone(&self.options), shelf, Owner::Case).await
    }

    async fn release(&self, held: Held, dropped: bool, errors: &mut Vec<BoxError>) -> Evidence {
        let Held { mut capture, browser, owns_browser, session } = held;
        let limit = self.options.teardown_limit();
        let failed =
            |errors: &[BoxError]| dropped || errors.iter().any(|it| Skip::find(&**it).is_none());
        if let Some(session) = &session {
            self.clean_up(session, errors).await;
            errors.extend(session.page.shared.journal.take_faults());
            if let Some(capture) = &mut capture {
                let faults = capture.take_from(&session.page, failed(errors), limit).await;
                errors.extend(faults.into_iter().map(Into::into));
            }
            let closing = session.page.shared.close();
            let closed = io::limited(limit, "closing the page and its context", closing).await;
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
        let limit = self.options.cleanup_limit();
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
