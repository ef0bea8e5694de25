//! Opens a context and its first page.

use std::sync::Arc;

use super::handle::{Owner, Page, Shared};
use crate::browser::Browser;
use crate::error::{Error, ErrorKind, Result};
use crate::io;
use crate::options::{Keep, Options};
use crate::record::journal::Journal;
use crate::record::shelf::Shelf;
use crate::record::trace::Trace;

impl Browser {
    /// Opens a page of your own, in a fresh context. No case ends it: it stays open until you
    /// [close](Page::close) it or drop its last clone. Each step on it gets the limit of a case.
    ///
    /// # Errors
    /// A setting is invalid, `options` ask for recordings or coverage, which only a case makes, or
    /// the browser is gone.
    pub async fn new_page(&self, options: &Options) -> Result<Page> {
        options.validate()?;
        if options.records() || options.coverage.is_some() {
            return Err(ErrorKind::InvalidInput
                .because("recordings and coverage need a case; use `with_browser` or a `Runner`"));
        }
        let (browser, options) = (self.clone(), Arc::new(options.clone()));
        let shelf = Arc::new(Shelf::new(options.artifacts.clone()));
        let owner = Owner::Caller(self.clone());
        io::run(async move { Page::open(&browser, options, shelf, owner).await }).await
    }
}

impl Page {
    /// If this fails, it leaves no context behind, or else taints the browser.
    pub(crate) async fn open(
        browser: &Browser,
        options: Arc<Options>,
        shelf: Arc<Shelf>,
        owner: Owner,
    ) -> Result<Self> {
        let (limit, profile) = (options.launch_limit(), &options.profile);
        let trace = || Trace::new(&options.engine.to_string(), &profile.device);
        let journal = Arc::new(Journal::new((options.trace != Keep::Never).then(trace)));
        let blame = |error: &Error| {
            if ![ErrorKind::InvalidInput, ErrorKind::Unsupported].contains(&error.kind()) {
                browser.taint();
            }
        };
        let opening = browser.host.open(profile, journal.clone());
        let context = io::limited(limit, "opening a page", opening).await.inspect_err(blame)?;
        if let Some(trace) = &journal.trace {
            trace.read_bodies_from(&context);
        }
        let (waits, is_closed) = Default::default();
        let shared = Arc::new(Shared { context, journal, options, shelf, owner, waits, is_closed });

        let page = io::limited(limit, "opening a page", Self::first_in(&shared)).await;
        if let Err(error) = &page {
            blame(error);
            let limit = shared.options.teardown_limit();
            let _ =
                io::limited(limit, "closing a context", shared.close()).await.inspect_err(blame);
        }
        page
    }

    async fn first_in(shared: &Arc<Shared>) -> Result<Self> {
        let tab = shared.context.new_tab().await?;
        let page =
            Self { tab, shared: Arc::clone(shared), is_first: true, is_unsettled: Arc::default() };
        if let Some(state) = &shared.options.storage {
            page.restore(state).await?;
        }
        if !shared.options.headers.is_empty() {
            shared.context.set_headers(&shared.options.headers).await?;
        }
        Ok(page)
    }
}
