//! Limiters that the sweep has no way to reset.

use std::sync::Mutex;
use std::time::Duration;

use http::StatusCode;
use tokio::time::Instant;
use ztrial_contract::{Inventory, Sweep, Target};

use crate::{header, service, told};

/// The `rate-limit` row of an endpoint with a stated limit of 5.
async fn row(
    real_limit: u32,
    counts_strangers: bool,
    window: Duration,
    earlier_requests_expire: bool,
) -> String {
    let state = Mutex::new((Instant::now(), 0, 0));
    let (router, _) = service(move |request| {
        let is_a_stranger = header(request, "x-key").is_empty();
        let (start, taken, seen) = &mut *state.lock().unwrap();
        *seen += 1;
        if start.elapsed() >= window || (earlier_requests_expire && *seen == 3) {
            (*start, *taken) = (Instant::now(), 0);
        }
        *taken += u32::from(counts_strangers || !is_a_stranger);
        match *taken > real_limit {
            true if counts_strangers || !is_a_stranger => StatusCode::TOO_MANY_REQUESTS,
            _ if is_a_stranger => StatusCode::UNAUTHORIZED,
            _ => StatusCode::OK,
        }
    });
    let inventory =
        Inventory::from_endpoints("- {method: GET, path: /a, auth: true, rateLimit: 5}").unwrap();
    let summary =
        Sweep::new(inventory, Target::service(router)).header("x-key", "abcd").run().await.unwrap();
    told(&summary, "rate-limit > GET /a")
}

#[tokio::test(start_paused = true)]
async fn one_request_too_many_or_too_few_fails() {
    for counts_strangers in [false, true] {
        for (real_limit, expected) in [
            (5, "passed"),
            (6, "failed: it took more than its limit of 5"),
            (4, "failed: it took only 4 of 5"),
        ] {
            let told = row(real_limit, counts_strangers, Duration::from_secs(60), false).await;
            assert!(told.starts_with(expected), "{real_limit}, {counts_strangers}: {told}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_window_that_ends_between_two_layers_is_counted_again() {
    assert_eq!(row(5, false, Duration::from_secs(1), true).await, "passed: in a window of its own");
}

#[tokio::test]
async fn a_strangers_own_allowance_does_not_count() {
    let taken = Mutex::new(std::collections::HashSet::new());
    let (router, _) = service(move |request| match header(request, "x-key") {
        key if !taken.lock().unwrap().insert(key.to_owned()) => StatusCode::TOO_MANY_REQUESTS,
        "" => StatusCode::UNAUTHORIZED,
        _ => StatusCode::OK,
    });
    let inventory =
        Inventory::from_endpoints("- {method: GET, path: /a, auth: true, rateLimit: 1}").unwrap();
    let summary =
        Sweep::new(inventory, Target::service(router)).header("x-key", "abcd").run().await.unwrap();
    assert!(told(&summary, "rate-limit > GET /a").starts_with("passed"));
}
