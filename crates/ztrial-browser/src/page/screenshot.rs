//! Steps that take pictures, and compare them with baselines.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;
use ztrial_schema::ArtifactKind;

use super::action::{Action, Attempt};
use super::baseline::{self, Baseline, UPDATE_VARIABLE};
use super::handle::Page;
use super::library::{Site, Try};
use super::locator::Locator;
use crate::driver::{Area, Frame};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Query, Step};
use crate::record::pixels::Comparison;

/// How long a picture that is not like its baseline must stay the same before that is final.
const STILL_TIME: Duration = Duration::from_secs(1);

/// What a picture is of.
enum Subject {
    Viewport,
    Document,
    Element(Query),
}

/// The masks and the stopped animations of these frames, which are undone when this is dropped.
struct Frozen {
    attempt: Attempt,
    frames: Vec<Frame>,
}

/// How a picture is not like its baseline.
struct Mismatch {
    words: String,
    comparison: Option<Comparison>,
}

impl Page {
    /// What the viewport shows, as a PNG file.
    #[track_caller]
    pub fn screenshot(&self) -> Action<Vec<u8>> {
        Action::new(self, "screenshot", "to take a screenshot".into(), async |attempt| {
            attempt.page.tab.screenshot(None).await
        })
    }

    /// Waits for the page to be still and to look like `baseline`. Animations are ended and the
    /// caret is hidden meanwhile. If the page stays otherwise for a second, the step fails, and
    /// saves both pictures and one of their difference.
    #[track_caller]
    pub fn expect_screenshot(&self, baseline: impl Into<Baseline>) -> Action {
        let baseline = baseline.into();
        let subject = if baseline.is_full_page { Subject::Document } else { Subject::Viewport };
        self.compare("the page", subject, baseline)
    }

    #[track_caller]
    fn compare(&self, what: &str, subject: Subject, baseline: Baseline) -> Action {
        let file = baseline.file_for(self.runtime());
        let goal = format!("for {what} to look like {}", file.display());
        Action::new(self, "expectScreenshot", goal, async move |attempt| {
            baseline.validate()?;
            attempt.compare(&subject, &baseline, &file).await
        })
    }
}

impl Locator {
    /// The element, as a PNG file.
    #[track_caller]
    pub fn screenshot(&self) -> Action<Vec<u8>> {
        self.step("screenshot", "take a screenshot of", async |attempt, query| {
            let subject = Subject::Element(query);
            let area = attempt.persist(|| attempt.area_of(&subject)).await?;
            attempt.page.tab.screenshot(area).await
        })
    }

    /// As [`Page::expect_screenshot`], for the element alone.
    #[track_caller]
    pub fn expect_screenshot(&self, baseline: impl Into<Baseline>) -> Action {
        let subject = Subject::Element(self.query.clone());
        self.page.compare(&self.query.to_string(), subject, baseline.into())
    }
}

impl Attempt {
    async fn compare(&self, subject: &Subject, baseline: &Baseline, file: &Path) -> Result {
        let expected = baseline::read(file)?;
        let shoot = || self.persist(|| self.still_picture(subject, baseline));
        let (mut actual, mut since) = (shoot().await?, Instant::now());
        let mut judged: Option<Mismatch> = None;
        let mismatch = loop {
            let next = shoot().await?;
            if next != actual {
                (actual, since, judged) = (next, Instant::now(), None);
                self.pause("it kept changing").await;
                continue;
            }
            let mismatch = match judged.take() {
                Some(mismatch) => mismatch,
                None => match judge(expected.clone(), actual.clone(), baseline).await {
                    Some(mismatch) => mismatch,
                    None => return Ok(()),
                },
            };
            if since.elapsed() >= STILL_TIME {
                break mismatch;
            }
            self.pause(&judged.insert(mismatch).words).await;
        };
        if baseline::is_updating() {
            return baseline::write(file, &actual);
        }
        Err(self.save_mismatch(mismatch, expected, &actual, file).await?)
    }

    async fn still_picture(&self, subject: &Subject, baseline: &Baseline) -> Try<Vec<u8>> {
        let mut frozen = Frozen { attempt: self.clone(), frames: vec![Frame::Main] };
        let nothing = json!({});
        let (inner_frames, _) = self.ask("freeze", &Query::default(), &nothing).await?;
        frozen.freeze_frames(inner_frames).await;
        let area = self.area_of(subject).await?;
        for mask in &baseline.masks {
            let ((), place) = self.ask("mask", &mask.query, &nothing).await?;
            frozen.frames.push(place.inner.frame);
        }
        let picture = self.page.tab.screenshot(area).await?;
        frozen.thaw().await;
        Ok(picture)
    }

    async fn area_of(&self, subject: &Subject) -> Try<Option<Area>> {
        let request = json!({"action": "screenshot"});
        Ok(Some(match subject {
            Subject::Viewport => return Ok(None),
            Subject::Document => self.ask("areaOfDocument", &Query::default(), &request).await?.0,
            Subject::Element(query) => {
                let (mut area, place) = self.ask("areaOfElement", query, &request).await?;
                for around in place.outer.iter().rev() {
                    area = self.ask_at("areaThroughFrame", around, &json!({"area": area})).await?;
                }
                area
            }
        }))
    }

    /// Returns the step's error, which names the files.
    async fn save_mismatch(
        &self,
        Mismatch { words, comparison }: Mismatch,
        expected: Option<Vec<u8>>,
        actual: &[u8],
        file: &Path,
    ) -> Result<Error> {
        let shelf = &self.page.shared.shelf;
        let number = shelf.next_comparison();
        let save = |role: &str, png: &[u8]| {
            shelf.save(ArtifactKind::Screenshot, &format!("comparison-{number}-{role}.png"), png)
        };
        let mut to_see = save("actual", actual)?;
        if let (Some(expected), Some(comparison)) = (expected, comparison) {
            save("expected", &expected)?;
            let drawn = tokio::task::spawn_blocking(move || comparison.picture()).await;
            let drawn = drawn.map_err(|error| ErrorKind::Capture.because(error))?;
            to_see = save("diff", &drawn.map_err(|error| ErrorKind::Capture.because(error))?)?;
        }
        Ok(ErrorKind::Mismatch.because(format!(
            "the screenshot is not like {}: {words}. See {}, and set {UPDATE_VARIABLE}=1 to accept it",
            file.display(),
            to_see.display(),
        )))
    }
}

/// On a thread of its own, since decoding would hold up every other page.
async fn judge(
    expected: Option<Vec<u8>>,
    actual: Vec<u8>,
    baseline: &Baseline,
) -> Option<Mismatch> {
    let without_picture = |words: String| Some(Mismatch { words, comparison: None });
    let Some(expected) = expected else { return without_picture("there is no such file".into()) };
    if expected == actual {
        return None;
    }
    let (tolerance, color_tolerance) = (baseline.tolerance, baseline.color_tolerance);
    let work = move || match Comparison::new(&expected, &actual, color_tolerance) {
        Ok(comparison) => {
            let words = comparison.difference(tolerance)?;
            Some(Mismatch { words, comparison: Some(comparison) })
        }
        Err(error) => without_picture(format!("it cannot be read as PNG ({error})")),
    };
    let judged = tokio::task::spawn_blocking(work).await;
    judged.unwrap_or_else(|error| without_picture(error.to_string()))
}

impl Frozen {
    /// Freezes the `count` frames of the tab's document, and those in them. One that has not loaded,
    /// or that the driver cannot enter, is left as it is.
    async fn freeze_frames(&mut self, count: usize) {
        let mut parents = vec![(Frame::Main, count)];
        while let Some((parent, count)) = parents.pop() {
            for index in 0..count {
                let element = Query(vec![Step::Css("iframe, frame".into()), Step::Nth(index)]);
                let Ok(frame) = self.attempt.frame_at(&parent, &element).await else { continue };
                if self.attempt.ensure_at_rest(&frame).is_err() {
                    continue;
                }
                self.frames.push(frame.clone());
                let site = Site::whole(frame);
                if let Ok(inner_frames) = self.attempt.ask_at("freeze", &site, &json!({})).await {
                    parents.push((site.frame, inner_frames));
                }
            }
        }
    }

    async fn thaw(mut self) {
        while let Some(frame) = self.frames.last() {
            thaw(&self.attempt, frame).await;
            self.frames.pop();
        }
    }
}

/// A step that is cut short must not leave its masks on the page.
impl Drop for Frozen {
    fn drop(&mut self) {
        for frame in self.frames.drain(..) {
            let attempt = self.attempt.clone();
            tokio::spawn(async move { thaw(&attempt, &frame).await });
        }
    }
}

/// A document that has gone needs none.
async fn thaw(attempt: &Attempt, frame: &Frame) {
    let _ = attempt.ask_at::<()>("thaw", &Site::whole(frame.clone()), &json!({})).await;
}
