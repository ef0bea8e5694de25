//! What a driver tells of a context's pages.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::tab::Tab;
use crate::error::Error;
use crate::model::dialog::Answer;
use crate::model::network::{Request, Verdict};

/// Hears of all that happens in one context. No method blocks.
#[async_trait]
pub trait Listener: Send + Sync {
    /// Takes note of `event`.
    fn hear(&self, event: Event);

    /// Answers an `alert`, `confirm` or `prompt`.
    fn answer(&self, message: &str) -> Answer;

    /// Decides on a request that the driver holds, since the context intercepts them.
    async fn decide(&self, request: Request) -> Verdict;
}

/// Something that has happened in a page, a frame or a worker.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A script wrote to the console.
    Console {
        /// The method's name, such as `warn`.
        level: String,
        /// Its arguments, with spaces between them.
        text: String,
    },
    /// An error or a rejection went uncaught.
    PageError {
        /// The error as a string.
        text: String,
        /// The script's URL and line, if they are known.
        source: Option<String>,
    },
    /// A page has opened another.
    Popup(Arc<dyn Tab>),
    /// A request is under way. After a redirect, the next one may have the same ID.
    Request {
        /// What later events and calls name it by.
        id: String,
        /// The request. Its body may be left to [`Context::request_body`](super::Context).
        request: Request,
        /// The ID of the tab whose own document it loads, if it loads one.
        document_of: Option<String>,
    },
    /// The head of a response has come.
    Response {
        /// The request's ID.
        id: String,
        /// The status code.
        status: u16,
        /// The headers.
        headers: Vec<(String, String)>,
    },
    /// The whole response has come.
    Finished {
        /// The request's ID.
        id: String,
    },
    /// A request has failed.
    Failed {
        /// The request's ID.
        id: String,
        /// The browser's word for the cause.
        reason: String,
        /// The page or the browser no longer wanted it, which is no fault.
        was_cancelled: bool,
    },
    /// The driver could not do what it was asked, where no call can return that. The case fails.
    Fault(Error),
    /// A download has ended.
    Download {
        /// The file name that the site suggests.
        name: String,
        /// Where it came from.
        url: String,
        /// Where it is until the context closes, or `None` if it broke off.
        path: Option<PathBuf>,
    },
}

impl fmt::Debug for dyn Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").finish_non_exhaustive()
    }
}
