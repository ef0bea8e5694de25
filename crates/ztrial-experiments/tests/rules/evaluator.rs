use std::error::Error as _;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use ztrial_experiments::ErrorCode::*;
use ztrial_experiments::*;

use crate::memory::{Flaw, Memory};
use crate::samples::{TENANT, builder, builder_of, catalog, definition, subject};

#[track_caller]
fn code<T: std::fmt::Debug>(outcome: Result<T, Error>) -> ErrorCode {
    outcome.unwrap_err().code()
}

#[tokio::test]
async fn a_denial_has_no_effect_and_a_stored_assignment_costs_one_read() {
    let memory = Memory::new(None);
    let recording = builder().store(memory.clone()).recorder(memory.clone(), OnFailure::Error);
    let recording = recording.build().unwrap();
    for (tenant, environment, consent, reason) in [
        ("other", "staging", Consent::Denied, Denial::Tenant),
        (TENANT, "staging", Consent::Unknown, Denial::Consent),
        (TENANT, "staging", Consent::Granted, Denial::Environment),
    ] {
        let context = Context::new(tenant, "subject_0123456789", environment, consent);
        assert_eq!(
            recording.evaluate("checkout", context).await.unwrap(),
            Decision::Denied { reason }
        );
    }
    let evaluator = builder().store(memory.clone()).build().unwrap();
    for _ in 0..3 {
        evaluator.evaluate("checkout", subject(1)).await.unwrap();
    }
    assert_eq!(memory.state().calls, ["register", "get", "swap", "get", "get"]);
}

#[tokio::test]
async fn a_store_that_fails_gives_no_variant_until_it_is_back() {
    let memory = Memory::new(Some(Flaw::Down));
    let evaluator = builder().store(memory.clone()).build().unwrap();
    let error = evaluator.evaluate("checkout", subject(1)).await.unwrap_err();
    assert_eq!(error.code(), DependencyUnavailable);
    assert_eq!(error.source().unwrap().to_string(), "the line is down");
    memory.state().flaw = Some(Flaw::LosesEverySwap);
    assert_eq!(code(evaluator.evaluate("checkout", subject(1)).await), AssignmentConflict);
    assert_eq!(
        memory.state().calls[1..],
        ["register", "get", "swap", "get", "swap", "get", "swap"]
    );
    memory.state().flaw = None;
    evaluator.evaluate("checkout", subject(1)).await.unwrap();
}

#[tokio::test]
async fn the_loser_of_a_race_takes_the_winners_variant() {
    let memory = Memory::new(None);
    let [one, other] = ["a", "b"].map(|variant| {
        let forced = Override::new("checkout", 1, "subject_0000000001", variant).unwrap();
        builder().store(memory.clone()).overrides([forced]).build().unwrap()
    });
    let held = memory.gate.write().await;
    let (first, second, ()) = tokio::join!(
        one.evaluate("checkout", subject(1)),
        other.evaluate("checkout", subject(1)),
        async { drop(held) },
    );
    assert_eq!(first.unwrap().variant(), second.unwrap().variant());
    assert_eq!(memory.state().calls.iter().filter(|call| **call == "swap").count(), 2);
}

#[tokio::test]
async fn an_edited_version_and_another_secret_conflict() {
    let memory = Memory::new(None);
    let first = builder().store(memory.clone()).build().unwrap();
    first.evaluate("checkout", subject(1)).await.unwrap();
    let secret = Secret::from_hex(&format!(" {}\r\n", "aB".repeat(32))).unwrap();
    for builder in [
        builder_of(catalog(&[definition(1, "initial", &[1, 9999])])),
        Evaluator::builder(first.catalog().clone(), TENANT.parse().unwrap(), secret),
    ] {
        let evaluator = builder.store(memory.clone()).build().unwrap();
        for _ in 0..2 {
            assert_eq!(code(evaluator.evaluate("checkout", subject(2)).await), VersionConflict);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_freed_by_a_deadline_and_by_a_drop() {
    let memory = Memory::new(None);
    let evaluator = builder().store(memory.clone()).max_concurrent(1).build().unwrap();
    let _held = memory.gate.write().await;
    let mut waiting = Box::pin(evaluator.evaluate("checkout", subject(1)));
    assert!((&mut waiting).now_or_never().is_none());
    assert_eq!(code(evaluator.evaluate("missing", subject(2)).await), Overload);
    drop(waiting);
    let started = tokio::time::Instant::now();
    assert_eq!(code(evaluator.evaluate("checkout", subject(2)).await), Deadline);
    assert_eq!((started.elapsed(), evaluator.diagnostics().pending), (Duration::from_secs(3), 0));
}

#[tokio::test]
async fn closing_waits_for_a_write_and_starts_no_later_stage() {
    let memory = Memory::new(None);
    let builder = builder().store(memory.clone()).recorder(memory.clone(), OnFailure::Ignore);
    let resolver = |context: Option<Context>| async move {
        if context.is_none() { std::future::pending().await } else { Ok(context) }
    };
    let evaluator = builder.timeout(Duration::from_secs(60)).build_with(resolver).unwrap();
    let held = memory.gate.write().await;
    let mut writing = pin!(evaluator.evaluate("checkout", Some(subject(1))));
    let mut resolving = pin!(evaluator.evaluate("checkout", None));
    let mut closing = pin!(evaluator.close());
    assert!((&mut writing).now_or_never().is_none() && (&mut resolving).now_or_never().is_none());
    assert!((&mut closing).now_or_never().is_none());
    assert_eq!(code(resolving.await), Cancelled);
    assert_eq!(code(evaluator.evaluate("checkout", None).await), Closed);
    assert!((&mut writing).now_or_never().is_none() && (&mut closing).now_or_never().is_none());
    drop(held);
    assert_eq!(code(writing.await), Cancelled);
    closing.await;
    evaluator.close().await;
    assert_eq!(memory.state().calls, ["register", "get", "swap"]);
    assert_eq!((memory.state().records.len(), evaluator.diagnostics().closed), (1, true));
}

#[tokio::test]
async fn each_failure_to_record_is_an_error_or_is_marked() {
    for on_failure in [OnFailure::Error, OnFailure::Ignore] {
        let memory = Memory::new(None);
        let builder = builder().recorder(memory.clone(), on_failure).max_records(1);
        let evaluator =
            builder.max_record_pending(1).timeout(Duration::from_secs(60)).build().unwrap();
        let recording = async |n| {
            let decision = evaluator.evaluate("checkout", subject(n)).await;
            decision.map(|it| it.assignment().unwrap().recording()).map_err(|error| error.code())
        };
        let failure =
            |code| if on_failure == OnFailure::Error { Err(code) } else { Ok(Recording::Failed) };
        let held = memory.gate.write().await;
        let mut first = pin!(recording(1));
        assert!((&mut first).now_or_never().is_none());
        assert_eq!(evaluator.diagnostics().record_pending, 1);
        assert_eq!(recording(2).await, failure(RecordingOverload));
        drop(held);
        assert_eq!(
            (first.await, recording(1).await),
            (Ok(Recording::Recorded), Ok(Recording::Duplicate))
        );
        assert_eq!(recording(2).await, failure(RecordingCapacity));
        memory.state().flaw = Some(Flaw::Down);
        assert_eq!(recording(1).await, failure(RecordingUncertain));
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    for builder in [
        builder().max_concurrent(0),
        builder().max_concurrent(129),
        builder().timeout(Duration::ZERO),
        builder().timeout(Duration::MAX),
        builder().max_records(10_000_001),
        builder().max_record_pending(17),
    ] {
        assert_eq!(code(builder.build()), InvalidLimit);
    }
    let overrides = |count| {
        (0..count).map(|n| Override::new("checkout", 1, &format!("subject_{n:010}"), "a").unwrap())
    };
    builder().overrides(overrides(1024)).build().unwrap();
    assert_eq!(code(builder().overrides(overrides(1025)).build()), OverrideLimit);
    assert_eq!(code(builder().store(Memory::new(None)).build_stateless()), InvalidConfiguration);
    assert_eq!(
        [code(Secret::new(&[7; 31])), code(Secret::from_hex("07"))],
        [InvalidConfiguration; 2]
    );
}

#[tokio::test]
async fn no_subject_tenant_or_secret_is_shown() {
    let forced = || Override::new("checkout", 1, "subject_0000000001", "b").unwrap();
    let builder = || builder().overrides([forced()]);
    let failing =
        builder().build_with(|name: String| async move { Err(format!("no {name}").into()) });
    let failing = failing.unwrap();
    let error = failing.evaluate("checkout", "subject_0000000001".into()).await.unwrap_err();
    assert_eq!(error.resolver_error().unwrap().to_string(), "no subject_0000000001");
    assert!(error.source().is_none());
    let allocator = builder().build_stateless().unwrap();
    let email = Context::new(TENANT, "subject_1@example.test", "production", Consent::Granted);
    let shown = format!(
        "{:?}",
        (
            (builder(), &failing, &allocator, forced(), subject(1), Secret::new(&[7; 32])),
            (&error, error.to_string(), builder().overrides([forced()]).build()),
            (allocator.assign("checkout", &subject(1)), allocator.assign("checkout", &email)),
        )
    );
    for private in ["subject_", "tenant_", "7, 7", "0707"] {
        assert!(!shown.contains(private), "{private} is in {shown}");
    }
}
