//! The gateway is local, takes only listed origins, and keeps a caller's deadline.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::caching;
use super::expect::{expect_refusal, insist};
use crate::verdict::{Passed, Verdict};
use crate::web::envelope::Meaning;
use crate::web::layers::layer::never_reached;
use crate::web::probe::Probe;

const DEADLINE: &str = "x-zerux-deadline";

pub(super) async fn check(probe: &Probe<'_>) -> Verdict {
    let valid = probe.sample();
    let usual = probe.send(&valid).await?;
    let meaning = probe.require_sound(&valid, &usual)?;
    if meaning.is_by_guard() || meaning == Meaning::Limited {
        return never_reached(probe, "the gateway", meaning, &usual);
    }
    caching::check_stream(probe, &valid, &usual)?;

    let with = |name, value: &str| valid.clone().header(name, value);
    for (name, value) in [("x-forwarded-for", "192.0.2.1"), ("forwarded", "for=192.0.2.1")] {
        expect_refusal(probe, "a forwarded request", &with(name, value), &usual).await?;
    }
    expect_refusal(
        probe,
        "an origin that is not listed",
        &with("origin", "https://ztrial.invalid"),
        &usual,
    )
    .await?;

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let at = |time: Duration| with(DEADLINE, &time.as_millis().to_string());
    let hour = Duration::from_secs(3600);
    insist(probe, "a deadline in the past", &at(now.saturating_sub(hour)), &[408]).await?;
    insist(probe, "a malformed deadline", &with(DEADLINE, "soon"), &[400]).await?;
    insist(probe, "a deadline in the future", &at(now + hour), &[usual.status().as_u16()]).await?;
    probe.show(&usual);
    if usual.status() == 400 {
        return never_reached(probe, "the check of a deadline's form", meaning, &usual);
    }
    Ok(Passed::new())
}
