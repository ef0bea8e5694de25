//! A page, and what can be done on it. All of it is written once, above [`Tab`].

mod action;
mod helpers;
mod input;
mod keys;
mod locator;
mod log;

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::action::Action;
use self::action::Attempt;
pub use self::helpers::{click, run_e2e, visit};
pub(crate) use self::keys::{Chord, Key};
pub use self::locator::Locator;
pub(crate) use self::log::Log;
pub use self::log::{Answer, ConsoleMessage, Dialog};
use crate::check::text_miss;
use crate::engine::{Tab, parse_json};
use crate::query::{Query, Step, finders};
use crate::{Driver, Error, ErrorKind, Options, Result, Text};

const LOADED: &str = "new Promise((done) => document.readyState === 'complete' ? done(null) \
                      : addEventListener('load', () => setTimeout(done, 0, null)))";

/// A tab in a case's context. Clones stand for the same one.
#[derive(Clone)]
pub struct Page {
    tab: Arc<dyn Tab>,
    log: Arc<Log>,
    options: Arc<Options>,
}

impl Page {
    pub(crate) fn new(tab: Arc<dyn Tab>, log: Arc<Log>, options: Arc<Options>) -> Self {
        Self { tab, log, options }
    }

    finders!(Locator);

    /// Loads `url`, and waits for its `load` event. An HTTP error status is a page like any other.
    #[track_caller]
    pub fn goto(&self, url: &str) -> Action {
        let url = self.options.resolve(url);
        Action::new(self, "goto", format!("to load {url}"), async move |attempt| {
            attempt.page.tab.navigate(&url).await?;
            attempt.read(LOADED).await
        })
    }

    /// Loads the page again.
    #[track_caller]
    pub fn reload(&self) -> Action {
        Action::new(self, "reload", "to reload the page".into(), async |attempt| {
            attempt.page.tab.reload().await?;
            attempt.read(LOADED).await
        })
    }

    /// Replaces the document with `html`, whose scripts run.
    #[track_caller]
    pub fn set_content(&self, html: &str) -> Action {
        let script =
            format!("(document.open(), document.write({}), document.close(), null)", literal(html));
        Action::new(self, "setContent", "to set the content".into(), async move |attempt| {
            attempt.page.run::<()>(&script).await?;
            attempt.read(LOADED).await
        })
    }

    /// The value of a JavaScript expression, through JSON. A function is called, and a promise is
    /// awaited. `undefined` reads as `null`.
    #[track_caller]
    pub fn evaluate<T: DeserializeOwned + Send + 'static>(&self, expression: &str) -> Action<T> {
        self.evaluate_with(expression, ())
    }

    /// Calls a JavaScript function with `argument`, which is data and never code.
    #[track_caller]
    pub fn evaluate_with<T: DeserializeOwned + Send + 'static>(
        &self,
        function: &str,
        argument: impl Serialize,
    ) -> Action<T> {
        let function = function.trim().trim_end_matches(';');
        let script = serde_json::to_string(&argument).map(|json| {
            let argument = literal(&json);
            format!("((it) => typeof it === 'function' ? it(JSON.parse({argument})) : it)(({function}\n))")
        });
        let shown = &function[..function.floor_char_boundary(80)];
        Action::new(self, "evaluateExpression", format!("to evaluate `{shown}`"), async |attempt| {
            attempt.page.run(&script.map_err(|error| ErrorKind::InvalidInput.because(error))?).await
        })
    }

    /// The document's title.
    #[track_caller]
    pub fn title(&self) -> Action<String> {
        Action::new(self, "title", "to read the title".into(), async |it| {
            it.read("document.title").await
        })
    }

    /// The document's URL.
    #[track_caller]
    pub fn url(&self) -> Action<String> {
        Action::new(self, "url", "to read the URL".into(), async |it| {
            it.read("location.href").await
        })
    }

    /// Waits for the document to have this title.
    #[track_caller]
    pub fn expect_title(&self, title: impl Into<Text>) -> Action {
        self.expect("title", "document.title", title.into().tidied())
    }

    /// Waits for the document to have this URL. A whole one may start with `/`.
    #[track_caller]
    pub fn expect_url(&self, url: impl Into<Text>) -> Action {
        self.expect("URL", "location.href", url.into().map_whole(|url| self.options.resolve(url)))
    }

    #[track_caller]
    fn expect(&self, what: &'static str, expression: &'static str, wanted: Text) -> Action {
        let goal = format!("for the page to have {what} {wanted}");
        Action::new(self, "expect", goal, async move |attempt| {
            while let Some(miss) =
                text_miss(what, &wanted, Some(&attempt.read::<String>(expression).await?))
            {
                attempt.pause(&miss).await;
            }
            Ok(())
        })
    }

    /// What the viewport shows, as a PNG file.
    #[track_caller]
    pub fn screenshot(&self) -> Action<Vec<u8>> {
        Action::new(self, "screenshot", "to take a screenshot".into(), async |it| {
            it.page.tab.screenshot().await
        })
    }

    /// Opens another page with the same cookies and storage.
    #[track_caller]
    pub fn new_tab(&self) -> Action<Page> {
        Action::new(self, "newPage", "to open a tab".into(), async |Attempt { page, .. }| {
            Ok(Self { tab: page.tab.open_sibling().await?, ..page })
        })
    }

    /// Has `handler` answer each `alert`, `confirm` and `prompt` of the case's pages, which are
    /// otherwise dismissed. It must not block.
    pub fn on_dialog(&self, handler: impl Fn(&Dialog) -> Answer + Send + Sync + 'static) {
        self.log.set_handler(Arc::new(handler));
    }

    /// The dialogs that the case's pages have opened.
    pub fn dialogs(&self) -> Vec<Dialog> {
        self.log.dialogs()
    }

    /// The last 1,000 console messages of the case's pages.
    ///
    /// # Errors
    /// The engine does not report them.
    pub fn console(&self) -> std::result::Result<Vec<ConsoleMessage>, Error> {
        self.tab.ensure_logs().map(|()| self.log.console())
    }

    /// The last 1,000 uncaught errors and rejections of the case's pages. They fail no case.
    ///
    /// # Errors
    /// The engine does not report them.
    pub fn errors(&self) -> std::result::Result<Vec<String>, Error> {
        self.tab.ensure_logs().map(|()| self.log.errors())
    }

    /// The browser and its version, such as `chromium:131.0`.
    pub fn runtime(&self) -> &str {
        self.tab.runtime()
    }

    /// The protocol beneath this page, for what the API lacks.
    pub fn driver(&self) -> Driver {
        self.tab.driver()
    }

    fn then(&self, step: Step) -> Locator {
        Locator::new(self.clone(), Query(vec![step]))
    }

    pub(crate) fn tab(&self) -> &dyn Tab {
        &*self.tab
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    /// Every engine can return a string, so a value travels as JSON text.
    pub(crate) async fn run<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            value: serde_json::Value,
            thrown: Option<String>,
        }

        let script = format!(
            "(async () => {{ try {{ return JSON.stringify({{ value: await ({expression}\n) }}) }} \
             catch (error) {{ return JSON.stringify({{ thrown: String(error) }}) }} }})()"
        );
        match parse_json(self.tab.evaluate(&script).await?.as_bytes())? {
            Reply { thrown: Some(text), .. } => {
                Err(ErrorKind::Script.because(format!("the script threw {text}")))
            }
            Reply { value, .. } => serde_json::from_value(value).map_err(|error| {
                ErrorKind::Script.because(format!("the script's value does not fit: {error}"))
            }),
        }
    }
}

/// `text` as a JavaScript string.
pub(crate) fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("runtime", &self.runtime()).finish_non_exhaustive()
    }
}
