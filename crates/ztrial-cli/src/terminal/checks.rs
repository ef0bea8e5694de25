//! The end of a contract sweep: each failure in full, why checks did not run, then the totals.

use std::collections::BTreeMap;

use ztrial_schema::{RunSummary, Status};

use super::lines::{BAD, GOOD, WARY, headed, tally};
use super::print::{say, show_row, warning};
use super::text::{counted, duration, one_line};

pub(crate) fn conclude_checks(summary: &RunSummary, interrupted: bool) {
    let (rows, counts) = (summary.results(), summary.counts());
    rows.iter().filter(|row| row.error().is_some()).for_each(show_row);
    say("");
    for (status, style, heading) in
        [(Status::Skipped, WARY, "Skipped"), (Status::Unavailable, BAD, "Unavailable")]
    {
        let mut reasons = BTreeMap::<_, usize>::new();
        for row in rows.iter().filter(|row| row.status() == status) {
            *reasons.entry(row.reason().unwrap_or_default()).or_default() += 1;
        }
        for (reason, count) in reasons {
            say(&headed(style, heading, &format!("{count:>3}: {}", one_line(reason))));
        }
    }
    let heading = if interrupted { "Interrupted" } else { "Summary" };
    let (checks, time) =
        (counted(counts.total(), "check"), duration(summary.duration().to_duration()));
    let proof = rows.first().and_then(|row| row.proof()).unwrap_or_default();
    let style = if counts.is_green() { GOOD } else { BAD };
    say(&headed(
        style,
        heading,
        &format!("{checks} in {time} (proof: {proof}): {}", tally(counts)),
    ));
    if counts.skipped == counts.total() {
        warning("every check was skipped, so this shows nothing about the service");
    }
}
