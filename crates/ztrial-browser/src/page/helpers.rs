//! The JavaScript package's three helpers.

use serde_json::json;

use super::action::Action;
use super::handle::Page;
use crate::error::{Error, ErrorKind};
use crate::model::input::Button;

/// As [`Page::goto`], but only for `http://` and `https://`.
#[track_caller]
pub fn visit(page: &Page, url: &str) -> Action {
    let url = page.shared.options.resolve(url);
    if ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)) {
        return page.goto(&url);
    }
    Action::new(page, "goto", format!("to load {url}"), async move |_| {
        Err(ErrorKind::InvalidInput.because(format!("{url:?} is not an http:// or https:// URL")))
    })
}

/// Clicks the first element that fits a CSS selector, and fails at once if there is none.
#[track_caller]
pub fn click(page: &Page, selector: &str) -> Action {
    let (first, missing) = (page.css(selector).nth(0), format!("Element not found: {selector}"));
    Action::new(page, "click", format!("to click {}", first.query), async move |attempt| {
        let request = json!({"needsWholeDocument": true});
        if attempt.persist(|| attempt.observe(&first.query, &request)).await?.count == 0 {
            return Err(ErrorKind::NotFound.because(missing));
        }
        attempt.click(&first.query, Button::Left, 1).await
    })
}

/// Awaits `steps` in order.
///
/// # Errors
/// That of the first step to fail. Later ones do not happen.
pub async fn run_e2e(steps: impl IntoIterator<Item = Action>) -> Result<(), Error> {
    for step in steps {
        step.await?;
    }
    Ok(())
}
