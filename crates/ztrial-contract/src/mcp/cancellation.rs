//! `cancellation`. It judges by what the server sends, since a client can always stop waiting.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};

use super::session::call;
use super::tool::Tool;
use crate::verdict::{Passed, Unmet, Verdict, skip};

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
        let mut pending =
            self.session.begin("tools/call", call(self.name, &json!(case.input))).await?;
        let (delay, limit) =
            (Duration::from_millis(case.abort_after_ms.unwrap_or(50)), self.session.timeout);
        let connection = self.session.connection()?;
        let cancelled = match timeout(delay, connection.answer(&mut pending)).await {
            Ok(Ok(_)) => return skip("the call ended before it was cancelled"),
            Ok(Err(why)) => Err(why),
            Err(_) => timeout(limit, connection.cancel(&pending))
                .await
                .unwrap_or(Err("it took no cancellation".into())),
        };
        let can_watch = match cancelled {
            Ok(can_watch) => can_watch,
            Err(why) => return Err(self.session.lost(why).await),
        };
        let cancelled = Instant::now();
        let mut success = None;
        if can_watch
            && let Ok(Ok(Ok(result))) = timeout(WATCH, connection.answer(&mut pending)).await
        {
            success = (result["isError"] != true).then(|| cancelled.elapsed());
        }
        self.session.call(self.name, &valid).await.map_err(|unmet| match unmet {
            Unmet::Failed(text) => Unmet::Failed(format!("after the cancellation, {text}")),
            other => other,
        })?;
        match success {
            _ if !can_watch => skip(
                "it takes new calls, but without a session nothing shows whether it stopped work",
            ),
            Some(delay) if delay < CROSSING => skip("the call ended as it was cancelled"),
            Some(delay) => Err(Unmet::Failed(format!(
                "the call succeeded {} ms after it was cancelled",
                delay.as_millis()
            ))),
            None if pending.last_progress.is_some_and(|at| at > cancelled + CROSSING) => {
                Ok(Passed::noting("it gave no result, but went on reporting progress"))
            }
            None => Ok(Passed::new()),
        }
    }
}
