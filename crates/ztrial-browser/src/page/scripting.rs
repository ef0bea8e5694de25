//! Runs a test's own JavaScript.

use std::sync::atomic::Ordering;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::action::{Action, Attempt};
use super::handle::Page;
use super::library::ELEMENT;
use super::locator::Locator;
use crate::driver::Frame;
use crate::error::{ErrorKind, Result};
use crate::protocol::json::literal;
use crate::text::clipped;

impl Page {
    /// The value of a JavaScript expression, through JSON. A function is called, and a promise is
    /// awaited. `undefined` reads as `null`. The next step waits for a navigation that it starts.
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
        let json = serde_json::to_string(&argument);
        let script = json.map(|json| call(function, &format!("JSON.parse({})", literal(&json))));
        let goal = format!("to evaluate `{}`", clipped(function.trim(), 80));
        Action::new(self, "evaluateExpression", goal, async |attempt| {
            let script = script.map_err(|error| ErrorKind::InvalidInput.because(error))?;
            attempt.wait_for_navigations(&[Frame::Main]).await?;
            attempt.evaluate(&Frame::Main, &script).await
        })
    }
}

impl Locator {
    /// Calls a JavaScript function with the element, in the element's own frame. The value comes as
    /// that of [`Page::evaluate`] does.
    #[track_caller]
    pub fn evaluate<T: DeserializeOwned + Send + 'static>(&self, function: &str) -> Action<T> {
        let script = call(function, ELEMENT);
        self.step("evaluateExpression", "run a script on", async move |attempt, query| {
            let request = json!({});
            let ((), place) = attempt.persist(|| attempt.ask("hold", &query, &request)).await?;
            let value = attempt.evaluate(&place.inner.frame, &script).await?;
            if place.inner.frame != Frame::Main {
                attempt.conclude(&place.inner.frame, request).await?;
            }
            Ok(value)
        })
    }
}

impl Attempt {
    async fn evaluate<T: DeserializeOwned>(&self, frame: &Frame, script: &str) -> Result<T> {
        let outcome = self.page.run(frame, script).await;
        self.page.is_unsettled.store(true, Ordering::Relaxed);
        outcome
    }
}

/// Calls `function` with the expression `argument`, or gives its value if it is no function.
fn call(function: &str, argument: &str) -> String {
    let function = function.trim().trim_end_matches(';');
    format!("((it) => typeof it === 'function' ? it({argument}) : it)(({function}\n))")
}
