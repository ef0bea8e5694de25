//! `cancellation`. It judges by what the server sends, since a client can always stop waiting.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::session::call;
use super::tool::Tool;
use crate::verdict::skip;
use crate::{Passed, Unmet, Verdict};

/// How long the server is watched after the cancellation.
const WATCH: Duration = Duration::from_secs(2);
/// A message this soon after the cancellation may have crossed it on the wire.
const CROSSING: Duration = Duration::from_millis(100);

impl Tool<'_> {
    pub(super) async fn cancellation(&mut self) -> Verdict {
        let Some(case) = &self.fixture.cancellation else {
            return skip("the fixture has no cancellation");
        };
        let valid = self.proven_input()?;
        let mut handle =
            self.session.begin("tools/call", call(self.name, &json!(case.input))).await?;
        match timeout(Duration::from_millis(case.abort_after_ms.unwrap_or(50)), &mut handle.rx)
            .await
        {
            Ok(Ok(Ok(_) | Err(rmcp::ServiceError::McpError(_)))) => {
                return skip("the call ended before it was cancelled");
            }
            Ok(_) => {
                return Err(Unmet::Failed(format!(
                    "the server closed the connection{}",
                    self.session.stop().await
                )));
            }
            Err(_) => {}
        }
        timeout(self.session.timeout, handle.cancel(None)).await??;
        let cancelled = Instant::now();
        sleep(WATCH).await;
        let seen = self.session.log.seen().call.clone();
        self.session.call(self.name, &valid).await.map_err(|unmet| match unmet {
            Unmet::Failed(text) => Unmet::Failed(format!("after the cancellation, {text}")),
            other => other,
        })?;
        match seen.succeeded.map(|at| at.saturating_duration_since(cancelled)) {
            Some(delay) if delay < CROSSING => skip("the call ended as it was cancelled"),
            Some(delay) => Err(Unmet::Failed(format!(
                "the call succeeded {} ms after it was cancelled",
                delay.as_millis()
            ))),
            None if seen.last_progress.is_some_and(|at| at > cancelled + CROSSING) => {
                Ok(Passed::noting("it gave no result, but went on reporting progress"))
            }
            None => Ok(Passed::new()),
        }
    }
}
