//! `wait_for`.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use ztrial_core::{Wait, WaitError, wait_for_async};

use crate::support::{rows, runner};

#[test]
fn a_wait_polls_at_once_and_returns_the_first_value() {
    let mut answers = [Err("down"), Ok(None), Ok(Some(3)), Ok(Some(4))].into_iter();
    assert_eq!(Wait::new().timeout(Duration::MAX).until(|| answers.next().unwrap()), Ok(3));
    assert_eq!(Wait::new().timeout(Duration::ZERO).until(|| true), Ok(()));
    let miss = Wait::new().timeout(Duration::ZERO).until(|| Ok::<_, ()>(false)).unwrap_err();
    assert_eq!(miss.to_string(), "waitFor timed out: Condition not satisfied");
}

#[tokio::test(start_paused = true)]
async fn the_default_wait_polls_every_20_ms_for_a_second_and_reports_the_last_miss() {
    let (start, mut polls) = (Instant::now(), 0);
    let waited = wait_for_async(async || {
        polls += 1;
        Err::<(), _>(polls)
    });
    assert_eq!(waited.await, Err(WaitError::TimedOut("51".into())));
    assert_eq!(start.elapsed(), Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_poll_is_never_cut_short() {
    let slow = async || {
        sleep(Duration::from_secs(60)).await;
        Some(1)
    };
    assert_eq!(wait_for_async(slow).await, Ok(1));
}

#[tokio::test]
async fn a_cancelled_scope_ends_the_wait() {
    let (sender, scopes) = std::sync::mpsc::channel();
    rows(runner(|s| {
        s.test("x", move |t| sender.send(t.scope()).unwrap());
    }));
    let ended = scopes.recv().unwrap();
    let wait = || Wait::new().timeout(Duration::MAX).interval(Duration::MAX).cancelled_by(&ended);
    assert!(matches!(wait().until(|| false), Err(WaitError::Cancelled(_))));
    assert!(matches!(wait().until_async(async || false).await, Err(WaitError::Cancelled(_))));
}

#[test]
fn a_flag_that_is_there_but_false_is_not_a_success() {
    let once = || Wait::new().timeout(Duration::ZERO);
    let flags = std::collections::HashMap::from([("ready", true), ("done", false)]);
    assert!(once().until(|| Some(false)).is_err());
    assert!(once().until(|| Ok::<_, ()>(Some(false))).is_err());
    assert!(once().until(|| flags.get("done")).is_err());
    assert!(once().until(|| Some(Some(false))).is_err());
    assert_eq!(once().until(|| Some(true)), Ok(true));
    assert_eq!(once().until(|| flags.get("ready")), Ok(&true));
    assert_eq!(once().until(|| Some(0_u8)), Ok(0));
    let local = String::from("borrowed");
    assert_eq!(once().until(|| Some(local.as_str())), Ok("borrowed"));
}
