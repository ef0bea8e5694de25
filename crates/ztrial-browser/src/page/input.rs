//! The actions of a person. `act.js` decides when an element is ready for one.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::action::Attempt;
use super::{Action, Chord, Locator};
use crate::check::{Check, Found};
use crate::engine::{Point, Pointer};
use crate::query::Query;
use crate::{ErrorKind, Result};

/// The element that `act.js` last found ready.
const READY_ELEMENT: &str = "window[Symbol.for('ztrial')].element";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Readiness {
    At(Point),
    /// The script did all that there was to do.
    Done(()),
    Waiting(String),
    Ambiguous(Box<Found>),
    Unfit(String),
}

impl Locator {
    /// Clicks the element with the mouse. A click that would land on another is held back, and
    /// made again.
    #[track_caller]
    pub fn click(&self) -> Action {
        self.act("click", "click", async |it, query| {
            it.click(&query, json!({"action": "click"})).await
        })
    }

    /// Moves the mouse over the element.
    #[track_caller]
    pub fn hover(&self) -> Action {
        self.act("hover", "hover over", async |it, query| {
            match it.ready(&query, &json!({"action": "hover"})).await? {
                Some(point) => it.page.tab.point(point, Pointer::Move).await,
                None => Ok(()),
            }
        })
    }

    /// Clicks a checkbox or radio button unless it is checked, and waits until it is.
    #[track_caller]
    pub fn check(&self) -> Action {
        self.set_checked("check", true)
    }

    /// The opposite of [`Self::check`].
    #[track_caller]
    pub fn uncheck(&self) -> Action {
        self.set_checked("uncheck", false)
    }

    /// Replaces the text of a field or an editable element at once, as pasting does. A date, time,
    /// colour or range field has its value set.
    #[track_caller]
    pub fn fill(&self, text: impl Into<String>) -> Action {
        let text = text.into();
        self.act("fill", "fill", async move |it, query| {
            let request = json!({"action": "fill", "text": text});
            while it.ready(&query, &request).await?.is_some() {
                match text.is_empty() {
                    true => it.page.tab.press(&"Delete".parse()?).await?,
                    false => it.page.tab.insert_text(&text).await?,
                }
                if it.landed(&query).await? {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Focuses the element, and presses a character or a named key with any modifiers, such as
    /// `a`, `Enter` or `Control+Shift+ArrowLeft`. If it cannot take the focus, the page gets the keys.
    #[track_caller]
    pub fn press(&self, keys: &str) -> Action {
        let chord = keys.parse::<Chord>();
        self.act("press", &format!("press {keys} in"), async |it, query| {
            let chord = chord?;
            it.ready(&query, &json!({"action": "press"})).await?;
            it.page.tab.press(&chord).await
        })
    }

    /// Chooses the option of a `select` that has this value or label. A script does it, since no
    /// protocol reaches the list that a browser opens.
    #[track_caller]
    pub fn select(&self, option: &str) -> Action {
        self.select_all([option])
    }

    /// As [`Self::select`], for a list that allows several.
    #[track_caller]
    pub fn select_all(&self, options: impl IntoIterator<Item = impl Into<String>>) -> Action {
        let options: Vec<String> = options.into_iter().map(Into::into).collect();
        self.act("selectOption", &format!("select {options:?} in"), async move |it, query| {
            it.ready(&query, &json!({"action": "select", "options": options})).await.map(drop)
        })
    }

    /// Gives files to a file input, which may be hidden.
    #[track_caller]
    pub fn upload(&self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Action {
        let real = |path: &Path| {
            let real = path.canonicalize().ok().filter(|real| real.is_file());
            let text = real.and_then(|real| real.into_os_string().into_string().ok());
            text.ok_or_else(|| ErrorKind::InvalidInput.because(format!("{path:?} is not a file")))
        };
        let files: Result<Vec<_>> = files.into_iter().map(|path| real(path.as_ref())).collect();
        self.act("setInputFiles", "upload to", async |it, query| {
            let files = files?;
            match it.ready(&query, &json!({"action": "upload", "files": files.len()})).await? {
                Some(_) => it.page.tab.set_files(READY_ELEMENT, &files).await,
                None => Ok(()),
            }
        })
    }

    #[track_caller]
    fn set_checked(&self, method: &'static str, checked: bool) -> Action {
        self.act(method, method, async move |it, query| {
            it.click(&query, json!({"action": "check", "checked": checked})).await?;
            // Checking an item may well remove it from the page.
            match it.find(&query).await?.count {
                0 => Ok(()),
                _ => it.expect(&query, &Check::Checked(checked)).await,
            }
        })
    }

    #[track_caller]
    fn act<F>(
        &self,
        method: &'static str,
        verb: &str,
        work: impl FnOnce(Attempt, Query) -> F + Send + 'static,
    ) -> Action
    where
        F: Future<Output = Result> + Send + 'static,
    {
        let query = self.query.clone();
        Action::new(&self.page, method, format!("to {verb} {query}"), |attempt| {
            work(attempt, query)
        })
    }
}

impl Attempt {
    /// Where to aim, or `None` if no input is needed.
    async fn ready(&self, query: &Query, request: &Value) -> Result<Option<Point>> {
        loop {
            match self.call("prepare", query, request.clone()).await? {
                Readiness::At(point) => return Ok(Some(point)),
                Readiness::Done(()) => return Ok(None),
                Readiness::Waiting(seen) => self.pause(&seen).await,
                Readiness::Ambiguous(found) => return Err(found.ambiguity(query)),
                Readiness::Unfit(why) => {
                    return Err(ErrorKind::InvalidInput.because(format!("{query} {why}")));
                }
            }
        }
    }

    pub(super) async fn click(&self, query: &Query, request: Value) -> Result {
        while let Some(point) = self.ready(query, &request).await? {
            self.page.tab.point(point, Pointer::Click).await?;
            if self.landed(query).await? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the input reached the element. The page may have changed since it was found ready.
    async fn landed(&self, query: &Query) -> Result<bool> {
        let Some(miss) = self.call::<Option<String>>("miss", query, json!({})).await? else {
            return Ok(true);
        };
        self.pause(&miss).await;
        Ok(false)
    }
}
