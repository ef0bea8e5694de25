//! Scripted time and randomness.

use ztrial_http::ErrorCode::*;
use ztrial_http::{ClockError, RandomError, SequenceRandom, TestClock};

use crate::*;

fn a_bad_hour() -> Script {
    patient(root(Reply::status(503).delay(HOUR)).reply(Reply::ok().body("up"))).max_delay(None)
}

async fn retry(client: ztrial_http::Client) -> String {
    loop {
        let response = client.get("/").await.unwrap();
        if response.status().is_success() {
            return response.into_body().text().await.unwrap();
        }
    }
}

#[tokio::test]
async fn an_hour_passes_on_the_test_clock() {
    let clock = TestClock::starting_at(MS);
    let fake = a_bad_hour().clock(clock.clone()).start().unwrap();
    let task = tokio::spawn(retry(fake.client()));
    assert_eq!(clock.asleep().await, Ok(HOUR));
    clock.advance(HOUR - MS);
    assert_eq!((clock.asleep().await, fake.diagnostics().waiting), (Ok(MS), 1));
    clock.advance(MS);
    assert_eq!(task.await.unwrap(), "up");
    assert_eq!(fake.calls().iter().map(|call| call.at).collect::<Vec<_>>(), [MS, HOUR + MS]);
    assert_eq!((clock.pending(), fake.diagnostics().waiting), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn an_hour_passes_on_paused_tokio_time() {
    let (fake, began) = (a_bad_hour().start().unwrap(), tokio::time::Instant::now());
    assert_eq!(retry(fake.client()).await, "up");
    assert!(began.elapsed() >= HOUR);
}

#[tokio::test(start_paused = true)]
async fn a_paused_timeout_does_not_beat_an_immediate_reply() {
    let fake = start(root(Reply::ok().chunk("a").chunk("b")));
    assert_eq!(tokio::time::timeout(MS, retry(fake.client())).await.unwrap(), "ab");
}

#[test]
fn a_delay_needs_no_runtime() {
    let fake = start(root(Reply::ok().delay(5 * MS).chunk_after(5 * MS, "up")));
    let began = Instant::now();
    assert_eq!(pollster::block_on(retry(fake.client())), "up");
    assert!(began.elapsed() >= 10 * MS);
}

#[tokio::test]
async fn a_chunk_is_not_started_before_it_is_read() {
    let clock = TestClock::new();
    let fake =
        patient(root(Reply::ok().chunk_after(MS, "a"))).clock(clock.clone()).start().unwrap();
    let mut body = fake.get("/").await.unwrap().into_body();
    assert_eq!(clock.pending(), 0);
    assert!(tokio::time::timeout(MS, body.chunk()).await.is_err());
    assert_eq!(clock.pending(), 1);
    drop(body);
    assert_eq!(clock.pending(), 0);
}

#[tokio::test]
async fn sleepers_wake_by_deadline_and_close_fails_the_rest() {
    let (clock, (woke, mut order)) = (TestClock::new(), tokio::sync::mpsc::unbounded_channel());
    clock.sleep(Duration::ZERO).await.unwrap();
    for millis in [30, 10, 99, 20] {
        let (sleep, woke) = (clock.sleep(MS * millis), woke.clone());
        tokio::spawn(async move { woke.send((sleep.await, millis)) });
    }
    tokio::task::yield_now().await;
    clock.advance(30 * MS);
    clock.close();
    for wanted in [(Ok(()), 10), (Ok(()), 20), (Ok(()), 30), (Err(ClockError::Closed), 99)] {
        assert_eq!(order.recv().await, Some(wanted));
    }
    assert_eq!(clock.asleep().await, Err(ClockError::Closed));
}

#[tokio::test]
async fn pending_sleeps_are_limited() {
    let clock = TestClock::new();
    let sleeps: Vec<_> = (0..128).map(|_| clock.sleep(MS)).collect();
    assert_eq!(clock.sleep(MS).await, Err(ClockError::TooManySleepers));
    drop(sleeps);
    assert_eq!(clock.pending(), 0);
}

#[tokio::test]
async fn each_call_draws_one_random_value() {
    let random = SequenceRandom::new([0.1, 0.2]).unwrap();
    let fake = patient(root(Reply::ok()).repeat()).random(random).start().unwrap();
    fake.get("/").await.unwrap();
    assert_eq!(fake.inputs().unwrap().random, 0.2);
    fails(fake.get("/").await, InvalidDeterministicInput, "used up");
    fails(fake.finish(), ExpectationFailed, "used up");

    assert_eq!(start(Script::new()).inputs().unwrap().random, 0.5);
    fails(
        Script::new().random(|| 1.0).start().unwrap().inputs(),
        InvalidDeterministicInput,
        "[0, 1)",
    );
    assert!(SequenceRandom::new([0.0; 1024]).is_ok());
    assert_eq!(SequenceRandom::new(std::iter::repeat(0.0)).unwrap_err(), RandomError::Length);
    assert_eq!(SequenceRandom::new([]).unwrap_err(), RandomError::Length);
    assert!(SequenceRandom::new([f64::NAN]).is_err());
}
