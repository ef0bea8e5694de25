//! Steps that take requests over, or wait for them.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::action::{Action, Attempt};
use super::handle::Page;
use crate::error::{Error, ErrorKind, Result};
use crate::model::network::{Headers, Request, header, json_of, validate_headers};
use crate::record::exchange::{Exchange, Head};
use crate::record::journal::{Expected, Happening};
use crate::route::{Handler, RequestPattern};
use crate::text::Text;

/// A response that a page has got. Read its body before the page is left.
#[derive(Clone)]
pub struct Response {
    page: Page,
    exchange: Arc<Exchange>,
    request: Request,
    head: Head,
}

impl Page {
    /// Gives the requests that fit `pattern` to `handler`. Where several routes fit, the newest
    /// decides. CORS does not stand in a route's way, unless its response has a rule of its own.
    ///
    /// A string is a glob for the whole URL: `*` is any text without a slash, `**` any text, and
    /// `{a,b}` either one. It may start with `/` for the base URL, and have a method before it, as
    /// in `POST /orders/*`. A URL's query counts only if the glob has one.
    /// [`containing`](crate::containing) and [`matching`](crate::matching) work too.
    #[track_caller]
    pub fn route(&self, pattern: impl Into<Text>, handler: impl Into<Handler>) -> Action {
        let (given, handler) = (pattern.into(), handler.into());
        let (goal, pattern) = (format!("to route {given}"), self.pattern(given));
        Action::new(self, "route", goal, async |Attempt { page, .. }| {
            let pattern = pattern?;
            page.shared.context.set_intercepting(true).await?;
            page.shared.journal.routes.add(pattern, handler);
            Ok(())
        })
    }

    /// Removes the routes that were given this very pattern. It is an error if there is none.
    #[track_caller]
    pub fn unroute(&self, pattern: impl Into<Text>) -> Action {
        let given = pattern.into();
        Action::new(self, "unroute", format!("to unroute {given}"), async move |attempt| {
            let shared = &attempt.page.shared;
            if !shared.journal.routes.remove(&given) {
                return Err(ErrorKind::InvalidInput.because(format!("there is no route {given}")));
            }
            shared.context.set_intercepting(!shared.journal.routes.is_empty()).await
        })
    }

    /// Cuts the case's pages off from the network, or connects them again.
    #[track_caller]
    pub fn set_offline(&self, is_offline: bool) -> Action {
        let goal = if is_offline { "to go offline" } else { "to go online" };
        Action::new(self, "setOffline", goal.into(), async move |attempt| {
            attempt.page.shared.context.set_offline(is_offline).await
        })
    }

    /// Adds these headers to every later request, to any site, in place of those added before.
    #[track_caller]
    pub fn set_headers(
        &self,
        headers: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Action {
        let headers: Headers =
            headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Action::new(self, "setExtraHTTPHeaders", "to set headers".into(), async move |attempt| {
            validate_headers(&headers)?;
            attempt.page.shared.context.set_headers(&headers).await
        })
    }

    /// The first request from this call on that fits a [pattern](Self::route). Call it before the
    /// step that makes the request, and await it afterwards.
    #[track_caller]
    pub fn wait_for_request(&self, pattern: impl Into<Text>) -> Action<Request> {
        let given = pattern.into();
        let goal = format!("for a request {given}");
        let expected = self.expect_exchange(given, |happening| match happening {
            Happening::Request(exchange) => Some(exchange),
            _ => None,
        });
        Action::new(self, "waitForRequest", goal, async |attempt| {
            attempt.whole_request(&*attempt.next(expected?).await?).await
        })
    }

    /// The same for a response, once its status and headers have come.
    #[track_caller]
    pub fn wait_for_response(&self, pattern: impl Into<Text>) -> Action<Response> {
        let given = pattern.into();
        let goal = format!("for a response to {given}");
        let expected = self.expect_exchange(given, |happening| match happening {
            Happening::Response(exchange) => Some(exchange),
            _ => None,
        });
        Action::new(self, "waitForResponse", goal, async |attempt| {
            attempt.response_to(attempt.next(expected?).await?).await
        })
    }

    fn pattern(&self, given: Text) -> Result<RequestPattern> {
        RequestPattern::new(given, &self.shared.options.base_url)
    }

    fn expect_exchange(
        &self,
        given: Text,
        exchange_in: fn(&Happening) -> Option<&Arc<Exchange>>,
    ) -> Result<Expected<Arc<Exchange>>> {
        self.ensure_events("watching requests")?;
        let pattern = self.pattern(given)?;
        let fits = move |request: &Request| pattern.fits(&request.method, &request.url);
        let pick = move |happening: &Happening| {
            exchange_in(happening).filter(|exchange| fits(&exchange.request)).cloned()
        };
        Ok(self.shared.journal.expect(pick))
    }
}

impl Action {
    /// Has the step give the response with which it loads the page, after any redirects. It is for
    /// [`Page::goto`], and for any other step that navigates. One that does not is an error.
    pub fn response(self) -> Action<Response> {
        self.around(async |attempt, step| {
            attempt.page.ensure_events("reading a response")?;
            match attempt.document_loaded_by(step).await? {
                Some(exchange) => attempt.response_to(exchange).await,
                None => Err(ErrorKind::Navigation.because("the step asked no server for a page")),
            }
        })
    }
}

impl Attempt {
    pub(super) async fn next<T>(&self, expected: Expected<T>) -> Result<T> {
        self.wait.note(match expected.is_late {
            true => {
                "one came before this wait was made; make it before the step, and await it after"
            }
            false => "none has come",
        });
        expected.next.await.map_err(|_| ErrorKind::Closed.because("the page is closed"))
    }

    async fn whole_request(&self, exchange: &Exchange) -> Result<Request> {
        let mut request = exchange.request.clone();
        if request.body.is_empty() && !["GET", "HEAD"].contains(&request.method()) {
            request.body = self.page.shared.context.request_body(&exchange.id).await?;
        }
        Ok(request)
    }

    async fn response_to(&self, exchange: Arc<Exchange>) -> Result<Response> {
        let (head, request) = (exchange.head().await?, self.whole_request(&exchange).await?);
        Ok(Response { page: self.page.clone(), exchange, request, head })
    }
}

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.head.status
    }

    /// The URL that it came from.
    pub fn url(&self) -> &str {
        self.request.url()
    }

    /// The first header with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.head.headers, name)
    }

    /// The request that it answers.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The body, once all of it has come.
    #[track_caller]
    pub fn body(&self) -> Action<Vec<u8>> {
        self.read(|_, body| Ok(body))
    }

    /// The body as text. Bytes that are not UTF-8 become U+FFFD.
    #[track_caller]
    pub fn text(&self) -> Action<String> {
        self.read(|_, body| Ok(String::from_utf8_lossy(&body).into_owned()))
    }

    /// The body, read as JSON.
    #[track_caller]
    pub fn json<T: DeserializeOwned + Send + 'static>(&self) -> Action<T> {
        self.read(|url, body| json_of(url, &body))
    }

    #[track_caller]
    fn read<T: 'static>(&self, convert: fn(&str, Vec<u8>) -> Result<T>) -> Action<T> {
        let Self { exchange, head, .. } = self.clone();
        let goal = format!("to read the response to {}", self.url());
        Action::new(&self.page, "body", goal, async move |attempt| {
            let url = exchange.request.url();
            // The browser keeps no body for these, and gives a redirect's ID to the next request.
            if [204, 205, 301, 302, 303, 307, 308].contains(&head.status) {
                return convert(url, Vec::new());
            }
            attempt.wait.note("its body has not ended");
            exchange.finished().await?;
            let body = attempt.page.shared.context.response_body(&exchange.id).await;
            let lost = |error: Error| {
                let why = error.message();
                error.kind().because(format!("the browser has not kept the body of {url}: {why}"))
            };
            convert(url, body.map_err(lost)?)
        })
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("url", &self.url())
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}
