//! Outcomes survive wrapping, and cleanups run last first.

use std::sync::{Arc, Mutex};

use ztrial_schema::{BoxError, Cleanup, CleanupStack, Skip, Unavailable};

#[test]
fn outcomes_are_found_through_boxes_and_anyhow() {
    let skip = Skip::new("no database");
    let wrapped: [BoxError; 3] = [
        skip.clone().into(),
        anyhow::Error::new(skip.clone()).into(),
        anyhow::Error::new(skip.clone()).context("connecting").into(),
    ];
    for error in wrapped {
        assert_eq!(Skip::find(&*error), Some(skip.clone()));
        assert_eq!(Unavailable::find(&*error), None);
    }
    let error: BoxError = anyhow::Error::new(Unavailable::new("chromium")).into();
    assert_eq!(Unavailable::find(&*error).unwrap().what(), "chromium");
    assert_eq!(error.to_string(), "Test environment unavailable: chromium");
}

#[test]
fn an_error_that_only_reads_like_a_skip_is_not_one() {
    let error: BoxError = "skipped on purpose".into();
    assert_eq!(Skip::find(&*error), None);
}

#[test]
fn cleanups_run_last_first_and_a_late_one_is_given_back() {
    let order = Arc::new(Mutex::new(Vec::new()));
    let note = |name| {
        let order = Arc::clone(&order);
        Cleanup::sync(move || {
            order.lock().unwrap().push(name);
            Ok(())
        })
    };
    let run = |cleanup: Cleanup| pollster::block_on(cleanup.run()).unwrap();
    let stack = CleanupStack::default();
    stack.push(note("first")).unwrap();
    stack.push(note("second")).unwrap();
    run(stack.pop_or_close().unwrap());
    stack.push(note("while draining")).unwrap();
    std::iter::from_fn(|| stack.pop_or_close()).for_each(run);
    run(stack.push(note("late")).unwrap_err().into_cleanup());
    assert_eq!(*order.lock().unwrap(), ["second", "while draining", "first", "late"]);
}
