//! What a person does with an element. `scripts/act.js` decides when it is ready for that.

use std::path::Path;

use serde_json::json;

use super::action::{Action, Attempt};
use super::gesture::Target;
use super::library::ELEMENT;
use super::locator::Locator;
use crate::driver::{Input, Key, Point, unsupported};
use crate::error::{ErrorKind, Result};
use crate::model::input::Button;
use crate::query::Query;

/// A drag starts only once the mouse has moved this many pixels.
const DRAG_THRESHOLD: i32 = 8;

impl Locator {
    /// Clicks the element with the mouse. A click that would land on another is held back, and
    /// made again.
    #[track_caller]
    pub fn click(&self) -> Action {
        self.step("click", "click", async |attempt, query| {
            attempt.click(&query, Button::Left, 1).await
        })
    }

    /// Clicks the element twice in quick succession.
    #[track_caller]
    pub fn double_click(&self) -> Action {
        self.step("dblclick", "double-click", async |attempt, query| {
            attempt.click(&query, Button::Left, 2).await
        })
    }

    /// Clicks the element with the right button.
    #[track_caller]
    pub fn right_click(&self) -> Action {
        self.step("click", "right-click", async |attempt, query| {
            attempt.click(&query, Button::Right, 1).await
        })
    }

    /// Moves the mouse over the element.
    #[track_caller]
    pub fn hover(&self) -> Action {
        self.step("hover", "hover over", async |attempt, query| {
            let hover = async |point, _| attempt.page.tab.input(&[Input::MoveTo(point)]).await;
            attempt.perform(&query, &json!({"action": "hover"}), hover).await.map(drop)
        })
    }

    /// Drags the element with the mouse, and drops it on the middle of `target`.
    #[track_caller]
    pub fn drag_to(&self, target: &Self) -> Action {
        let (source, is_elsewhere) =
            (self.query.clone(), target.page.tab.id() != self.page.tab.id());
        let goal = format!("to drag {source} to {}", target.query);
        let target = target.query.clone();
        Action::new(&self.page, "dragAndDrop", goal, async move |attempt| {
            if is_elsewhere {
                return Err(ErrorKind::InvalidInput.because(format!("{target} is on another page")));
            }
            attempt.drag(&source, &target).await
        })
    }

    /// Clicks a checkbox or radio button unless it is checked, and waits until it is. If the page
    /// takes the box away for the click, it is enough that the box took the click.
    #[track_caller]
    pub fn check(&self) -> Action {
        self.step("check", "check", async |attempt, query| attempt.set_checked(&query, true).await)
    }

    /// The opposite of [`Self::check`].
    #[track_caller]
    pub fn uncheck(&self) -> Action {
        self.step("uncheck", "uncheck", async |attempt, query| {
            attempt.set_checked(&query, false).await
        })
    }

    /// Replaces the text of a field or an editable element at once, as pasting does. A date, time,
    /// colour or range field has its value set.
    #[track_caller]
    pub fn fill(&self, text: impl Into<String>) -> Action {
        let text = text.into();
        self.step("fill", "fill", async move |attempt, query| {
            let (tab, delete) = (&attempt.page.tab, Input::chord(&[Key::parse("Delete")?]));
            let replace = async |_, frame| match text.is_empty() {
                true => tab.input(&delete).await,
                false => tab.insert_text(&frame, &text).await,
            };
            attempt
                .perform(&query, &json!({"action": "fill", "text": text}), replace)
                .await
                .map(drop)
        })
    }

    /// Focuses the element, and presses a character or a named key with any modifiers, such as
    /// `a`, `Enter` or `Control+Shift+ArrowLeft`. If it cannot take the focus, the page gets the keys.
    #[track_caller]
    pub fn press(&self, keys: &str) -> Action {
        let inputs = Key::parse_chord(keys).map(|keys| Input::chord(&keys));
        self.step("press", &format!("press {keys} in"), async |attempt, query| {
            attempt.press(&query, &inputs?).await
        })
    }

    /// Focuses the element, and presses a key for each character of `text`.
    #[track_caller]
    pub fn type_text(&self, text: &str) -> Action {
        let keys = Key::typing(text);
        self.step("type", "type into", async |attempt, query| {
            let keys = keys?;
            attempt.focus(&query).await?;
            attempt.type_keys(&keys).await
        })
    }

    /// Gives the element the focus.
    #[track_caller]
    pub fn focus(&self) -> Action {
        self.step("focus", "focus", async |attempt, query| attempt.focus(&query).await)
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
        self.step("selectOption", &format!("select {options:?} in"), async move |attempt, query| {
            let request = json!({"action": "select", "options": options});
            attempt.perform(&query, &request, async |_, _| Ok(())).await.map(drop)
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
        self.step("setInputFiles", "upload to", async |attempt, query| {
            let files = files?;
            let give = async |_, frame| attempt.page.tab.set_files(&frame, ELEMENT, &files).await;
            let request = json!({"action": "upload", "files": files.len()});
            attempt.perform(&query, &request, give).await.map(drop)
        })
    }
}

impl Attempt {
    pub(super) async fn click(&self, query: &Query, button: Button, times: u8) -> Result {
        let click =
            async |point, _| self.page.tab.input(&Input::clicks(point, button, times)).await;
        self.perform(query, &json!({"action": "click"}), click).await.map(drop)
    }

    async fn focus(&self, query: &Query) -> Result {
        self.perform(query, &json!({"action": "focus"}), async |_, _| Ok(())).await.map(drop)
    }

    async fn press(&self, query: &Query, inputs: &[Input]) -> Result {
        let press = async |_, _| self.page.tab.input(inputs).await;
        self.perform(query, &json!({"action": "press"}), press).await.map(drop)
    }

    async fn set_checked(&self, query: &Query, checked: bool) -> Result {
        let click =
            async |point, _| self.page.tab.input(&Input::clicks(point, Button::Left, 1)).await;
        let begun =
            self.perform(query, &json!({"action": "check", "checked": checked}), click).await?;
        if begun.is_done || self.page.tab.is_closed() {
            return Ok(());
        }
        let request = json!({"checked": checked, "before": begun.before});
        self.persist(|| self.ask::<bool>("confirmToggle", query, &request)).await.map(drop)
    }

    async fn drag(&self, source: &Query, target: &Query) -> Result {
        let (tab, button) = (&self.page.tab, Button::Left);
        let Target { point: start, place, .. } =
            self.aim(source, &json!({"action": "drag"})).await?;
        // Towards the middle, so as not to leave the viewport.
        let towards = if start.x > DRAG_THRESHOLD { -1 } else { 1 };
        let moved = |pixels| Input::MoveTo(Point { x: start.x + towards * pixels, ..start });
        let lift = [moved(0), Input::Down { button, count: 1 }, moved(1), moved(DRAG_THRESHOLD)];
        tab.input(&lift).await?;
        // A target may appear only once the drag has begun.
        let end = self.aim(target, &json!({"action": "drop"})).await?;
        // The first move gives `dragenter`, and only the second `dragover`.
        let arrive = Input::MoveTo(end.point);
        tab.input(&[arrive.clone(), arrive, Input::Up { button, count: 1 }]).await?;
        self.follow_through(&end.place).await?;
        if !tab.can_drag()
            && matches!(self.ask_at("isDragStuck", &place.inner, &json!({})).await, Ok(true))
        {
            return Err(unsupported(tab.runtime(), "dragging a `draggable` element"));
        }
        Ok(())
    }
}
