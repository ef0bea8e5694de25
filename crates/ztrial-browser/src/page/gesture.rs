//! What comes before and after any input: finding where to aim, and waiting for what it starts.

use serde::Deserialize;
use serde_json::{Value, json};

use super::action::Attempt;
use super::library::{Place, Site, Try};
use crate::driver::{Frame, Input, Key, Point};
use crate::error::Result;
use crate::query::Query;

/// The actions that aim the mouse, for which an element must be at rest.
const WITH_THE_MOUSE: [&str; 5] = ["click", "check", "hover", "drag", "drop"];

/// An element that is ready for input.
pub(super) struct Target {
    /// In the tab's viewport.
    pub(super) point: Point,
    pub(super) place: Place,
    pub(super) begun: Begun,
}

/// What a script has already done of an action.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Begun {
    /// No input is needed.
    pub(super) is_done: bool,
    /// How a checkbox stood among the others.
    pub(super) before: Value,
}

#[derive(Deserialize)]
struct Prepared {
    /// In its own frame's viewport. A hidden file input has none.
    point: Option<Point>,
    #[serde(flatten)]
    begun: Begun,
}

impl Attempt {
    /// Waits until the element is ready for the `action` that `request` names.
    pub(super) async fn aim(&self, query: &Query, request: &Value) -> Result<Target> {
        let mut request = request.clone();
        let uses_mouse = WITH_THE_MOUSE.iter().any(|action| request["action"] == *action);
        request["needsRest"] = (uses_mouse && !self.allows_moving).into();
        self.persist(|| self.aim_once(query, &request)).await
    }

    async fn aim_once(&self, query: &Query, request: &Value) -> Try<Target> {
        let (Prepared { mut point, mut begun }, place) =
            self.ask("prepare", query, request).await?;
        if !place.outer.is_empty() && !begun.is_done {
            for around in place.outer.iter().rev() {
                let Some(inner_point) = point else { break };
                let mut request = request.clone();
                request["point"] = json!(inner_point);
                point = Some(self.ask_at("prepareFrame", around, &request).await?);
            }
            begun = self.ask_at("begin", &place.inner, request).await?;
        }
        if !begun.is_done {
            // A navigation may have begun while the frames passed.
            self.ensure_all_at_rest(place.frames())?;
        }
        Ok(Target { point: point.unwrap_or_default(), place, begun })
    }

    /// Gives the input that `give` makes until it has reached the element, which may have changed
    /// since it was found ready. Then waits for the navigation that it starts.
    pub(super) async fn perform<F>(
        &self,
        query: &Query,
        request: &Value,
        give: impl Fn(Point, Frame) -> F,
    ) -> Result<Begun>
    where
        F: Future<Output = Result>,
    {
        loop {
            let Target { point, place, begun } = self.aim(query, request).await?;
            if !begun.is_done {
                self.unless_it_closed_the_page(give(point, place.inner.frame.clone()).await)?;
            }
            match self.follow_through(&place).await? {
                Some(miss) => self.pause(&miss).await,
                None => return Ok(begun),
            }
        }
    }

    /// Gives input that is for no element in particular, and waits for the navigation that it starts.
    pub(super) async fn give(&self, inputs: &[Input]) -> Result {
        // A step that ran out of time may have left a guard that would hold this input back.
        let (main, request) = (Site::whole(Frame::Main), json!({}));
        let release = async || {
            self.ensure_at_rest(&Frame::Main)?;
            self.ask_at::<()>("release", &main, &request).await
        };
        self.persist(release).await?;
        self.unless_it_closed_the_page(self.page.tab.input(inputs).await)?;

        // The input went to the frame that has the focus, if one has.
        let mut frames = vec![Frame::Main];
        while let Some(frame) = frames.last()
            && self.conclude(frame, json!({"followsInput": true})).await?.is_focus_in_frame
            && let Ok(inner) = self.page.tab.frame_in(frame, "document.activeElement").await
        {
            frames.push(inner);
        }
        self.wait_for_navigations(&frames).await
    }

    /// Presses one key after another. As under a person's fingers, the page answers each in full
    /// before the next comes.
    pub(super) async fn type_keys(&self, keys: &[Key]) -> Result {
        for key in keys.chunks(1) {
            self.give(&Input::chord(key)).await?;
        }
        Ok(())
    }

    /// Waits for the navigation that input has started. Says why, if the input missed its element.
    pub(super) async fn follow_through(&self, place: &Place) -> Result<Option<String>> {
        let frames: Vec<Frame> = place.frames().cloned().collect();
        let mut miss = None;
        for frame in &frames {
            miss = miss.or(self.conclude(frame, json!({"followsInput": true})).await?.miss);
        }
        self.wait_for_navigations(&frames).await?;
        Ok(miss)
    }

    pub(super) async fn wait_for_navigations(&self, frames: &[Frame]) -> Result {
        self.persist(async || self.ensure_all_at_rest(frames)).await
    }

    /// A page that closes itself on a click never says that it got the click.
    fn unless_it_closed_the_page(&self, outcome: Result) -> Result {
        if self.page.tab.is_closed() { Ok(()) } else { outcome }
    }
}
