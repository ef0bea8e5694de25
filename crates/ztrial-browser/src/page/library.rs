//! Calls the functions in `scripts/`, in whichever frame a query leads to.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::action::Attempt;
use super::wait::still_loading;
use crate::check::Found;
use crate::driver::Frame;
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::json::literal;
use crate::query::Query;
use crate::roles::{NAMED_BY_CONTENT, ROLES};

/// Where a document keeps the functions, once it has been given them.
const LIBRARY: &str = "window[Symbol.for('ztrial')]";
/// The element that the last function found.
pub(super) const ELEMENT: &str = "window[Symbol.for('ztrial')].element()";

static INSTALL: LazyLock<String> = LazyLock::new(|| {
    let scripts = [
        include_str!("scripts/tree.js"),
        include_str!("scripts/name.js"),
        include_str!("scripts/find.js"),
        include_str!("scripts/aim.js"),
        include_str!("scripts/guard.js"),
        include_str!("scripts/toggle.js"),
        include_str!("scripts/act.js"),
        include_str!("scripts/still.js"),
        include_str!("scripts/exports.js"),
    ];
    let (scripts, roles, named) = (scripts.concat(), json!(ROLES), json!(NAMED_BY_CONTENT));
    format!("({LIBRARY} ??= ((ROLES, NAMED_BY_CONTENT) => {{\n{scripts}}})({roles}, {named}))")
});

/// A document, and the part of a query that applies in it.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) frame: Frame,
    pub(super) query: Query,
    /// No frame around it is hidden.
    is_shown: bool,
    /// Its frame names a document to load.
    has_source: bool,
}

/// Where a query has led.
pub(super) struct Place {
    /// The documents around, outermost first, each with the query for the frame inside it.
    pub(super) outer: Vec<Site>,
    pub(super) inner: Site,
}

/// Why a try has come to nothing.
pub(super) enum Setback {
    /// The page is not ready. This is what was seen.
    NotYet(String),
    Failed(Error),
}

pub(super) type Try<T> = std::result::Result<T, Setback>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Reply<T> {
    Answer(T),
    Waiting(String),
    /// The first `used` steps of the query have found a frame.
    Frame {
        used: usize,
        is_shown: bool,
        has_source: bool,
    },
    Ambiguous {
        used: usize,
        found: Box<Found>,
    },
    Unfit(String),
}

/// How the page stands after input.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Conclusion {
    /// Why the input has not reached its element.
    pub(super) miss: Option<String>,
    pub(super) is_focus_in_frame: bool,
}

/// A navigation ends a script, with an error that each engine words in its own way.
impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Protocol => Self::NotYet(error.message().into()),
            _ => Self::Failed(error),
        }
    }
}

impl Site {
    pub(super) fn whole(frame: Frame) -> Self {
        Self { frame, query: Query::default(), is_shown: true, has_source: false }
    }
}

impl Place {
    pub(super) fn main() -> Self {
        Self { outer: Vec::new(), inner: Site::whole(Frame::Main) }
    }

    /// Innermost first.
    pub(super) fn frames(&self) -> impl Iterator<Item = &Frame> {
        [&self.inner].into_iter().chain(self.outer.iter().rev()).map(|site| &site.frame)
    }
}

impl Attempt {
    /// Tries `work` until the page is ready for it.
    pub(super) async fn persist<T, F>(&self, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Try<T>>,
    {
        if self.page.is_unsettled.swap(false, Ordering::Relaxed) {
            self.conclude(&Frame::Main, json!({})).await?;
        }
        loop {
            match work().await {
                Ok(value) => return Ok(value),
                Err(Setback::NotYet(seen)) => self.pause(&seen).await,
                Err(Setback::Failed(error)) => return Err(error),
            }
        }
    }

    /// Runs a script of the page's own document that may be run again.
    pub(super) async fn read<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        let once = async || {
            self.ensure_at_rest(&Frame::Main)?;
            Ok(self.page.run(&Frame::Main, expression).await?)
        };
        self.persist(once).await
    }

    /// A document that is about to be replaced says nothing about the page.
    pub(super) fn ensure_at_rest(&self, frame: &Frame) -> Try<()> {
        let pending = self.page.tab.pending_navigation(frame);
        pending.map_or(Ok(()), |url| Err(Setback::NotYet(still_loading(&url))))
    }

    /// The same for several documents, such as a frame's and those around it.
    pub(super) fn ensure_all_at_rest<'a>(
        &self,
        frames: impl IntoIterator<Item = &'a Frame>,
    ) -> Try<()> {
        frames.into_iter().try_for_each(|frame| self.ensure_at_rest(frame))
    }

    /// Calls `function` in the frame that `query` leads to.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        function: &str,
        query: &Query,
        request: &Value,
    ) -> Try<(T, Place)> {
        query.validate()?;
        let mut place = Place::main();
        place.inner.query = query.clone();
        loop {
            self.ensure_at_rest(&place.inner.frame)?;
            let reply = self.send(function, &place.inner, request).await?;
            let Reply::Frame { used, is_shown, has_source } = reply else {
                let before = query.0.len() - place.inner.query.0.len();
                return Ok((answer_in(reply, query, before)?, place));
            };
            let mut around = place.inner;
            let rest = Query(around.query.0.split_off(used.min(around.query.0.len())));
            let frame = self.frame_at(&around.frame, &around.query).await?;
            let is_shown = is_shown && around.is_shown;
            place.inner = Site { frame, query: rest, is_shown, has_source };
            place.outer.push(around);
        }
    }

    /// The frame in the element that `query` finds in `parent`.
    pub(super) async fn frame_at(&self, parent: &Frame, query: &Query) -> Result<Frame> {
        let steps = literal(&json!(query).to_string());
        self.page.tab.frame_in(parent, &format!("{LIBRARY}?.first(JSON.parse({steps}))")).await
    }

    /// Calls `function` in a document that a query has already led to.
    pub(super) async fn ask_at<T: DeserializeOwned>(
        &self,
        function: &str,
        site: &Site,
        request: &Value,
    ) -> Try<T> {
        answer_in(self.send(function, site, request).await?, &site.query, 0)
    }

    /// Lets a document finish its answer to what has just happened. One that has gone has done so.
    pub(super) async fn conclude(&self, frame: &Frame, request: Value) -> Result<Conclusion> {
        let conclude = async {
            let conclusion = self.ask_at("conclude", &Site::whole(frame.clone()), &request).await?;
            self.page.tab.catch_up().await?;
            Ok(conclusion)
        };
        match conclude.await {
            Ok(conclusion) => Ok(conclusion),
            Err(Setback::Failed(error)) if !self.page.tab.is_closed() => Err(error),
            Err(_) => Ok(Conclusion::default()),
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        function: &str,
        site: &Site,
        request: &Value,
    ) -> Result<Reply<T>> {
        let mut request = request.clone();
        request["query"] = json!(site.query);
        request["isTop"] = (site.frame == Frame::Main).into();
        request["isShown"] = site.is_shown.into();
        request["hasSource"] = site.has_source.into();
        let call = format!("run('{function}', JSON.parse({}))", literal(&request.to_string()));
        match self.page.run(&site.frame, &format!("{LIBRARY}?.{call}")).await? {
            Some(reply) => Ok(reply),
            None => self.page.run(&site.frame, &format!("{}.{call}", *INSTALL)).await,
        }
    }
}

/// `before` steps of `query` have led to the document that replied.
fn answer_in<T>(reply: Reply<T>, query: &Query, before: usize) -> Try<T> {
    Err(match reply {
        Reply::Answer(answer) => return Ok(answer),
        Reply::Waiting(seen) => Setback::NotYet(seen),
        Reply::Frame { .. } => Setback::NotYet("it was being replaced".into()),
        Reply::Ambiguous { used, found } => {
            let steps = query.0.iter().take(before + used).cloned().collect();
            Setback::Failed(found.ambiguity(&Query(steps)))
        }
        Reply::Unfit(why) => {
            Setback::Failed(ErrorKind::InvalidInput.because(format!("{query} {why}")))
        }
    })
}
