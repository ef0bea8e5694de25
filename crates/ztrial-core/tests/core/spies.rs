//! Spies and slots.

use ztrial_core::CallResult::{NotKept, Panicked, Returned, Unfinished};
use ztrial_core::{AsyncSpy, Slot, Spy, check, expect};

use crate::support::{lines, runner};

#[test]
fn a_spy_records_calls_and_changes_its_behaviour() {
    let spy = Spy::new(|n: u8| 10 / n);
    spy.returns_once(7).returns_once(8);
    assert_eq!([1, 2, 5].map(spy.function()), [7, 8, 2]);
    expect(|| spy.call(0)).to_panic();
    assert_eq!(spy.returns(1).call(9), 1);
    assert_eq!(spy.calls(), [1, 2, 5, 0, 9]);
    assert_eq!(spy.results(), [Returned(7), Returned(8), Returned(2), Panicked, Returned(1)]);
    spy.behaves(|n| n + 1).clear();
    assert_eq!((spy.call(1), spy.call_count()), (2, 1));
}

#[test]
fn a_spy_may_call_itself_and_return_what_cannot_be_cloned() {
    let factorial = Spy::new(|_: u8| 1);
    let again = factorial.function();
    factorial.behaves(move |n| if n == 1 { 1 } else { n * again(n - 1) }).call(3);
    assert_eq!(factorial.results(), [Returned(6), Returned(2), Returned(1)]);

    let read = Spy::without_results(|path: &str| std::fs::read(path));
    assert!(read.call("").is_err());
    expect(&read).to_have_been_called_with("");
    let quiet = Spy::without_results(|()| 1);
    assert_eq!((quiet.call(()), quiet.results()), (1, vec![NotKept]));
}

#[test]
fn a_miss_lists_the_calls() {
    let spy = Spy::new(|_: (String, u8)| ());
    let never = check(&spy).to_have_been_called().unwrap_err();
    assert_eq!(never.to_string(), "Expected the spy to have been called\nit was never called");
    spy.call(("a".into(), 1));
    spy.call(("b".into(), 2));
    expect(&spy).to_have_been_called_times(2);
    expect(&spy).to_have_been_called_with(("a".to_owned(), 1));
    expect(&spy).not().to_have_been_called_with(("a".to_owned(), 2));
    expect(&spy).not().to_have_been_last_called_with(("a".to_owned(), 1));
    expect(&spy).to_have_been_last_called_with(("b".to_owned(), 2));
    let miss = check(&spy).to_have_been_called_times(1).unwrap_err().to_string();
    assert_eq!(
        miss,
        "Expected the spy to have been called 1 time\ncall 1: (\"a\", 1)\ncall 2: (\"b\", 2)"
    );
}

#[tokio::test]
async fn an_async_spy_records_a_result_when_it_comes() {
    let spy = AsyncSpy::new(|n: u8| async move { n * 2 });
    let forgotten = spy.call(9);
    spy.clear();
    let (first, second) = (spy.call(1), spy.function()(2));
    assert_eq!((second.await, forgotten.await), (4, 18));
    assert_eq!(spy.results(), [Unfinished, Returned(4)]);
    assert_eq!(tokio::spawn(first).await.unwrap(), 2);
    spy.returns(5).returns_once(6);
    assert_eq!([spy.call(0).await, spy.call(0).await], [6, 5]);
    expect(&spy).to_have_been_called_times(4);
}

#[test]
fn a_slot_is_restored_in_any_order_and_after_a_panic() {
    let slot = Slot::new(0);
    let (older, newer) = (slot.replace(1), slot.replace(2));
    drop(older);
    assert_eq!(slot.get(), 2);
    drop(newer);
    assert_eq!(slot.get(), 0);

    let shared = slot.clone();
    let runner = runner(|s| {
        s.test("x", move |t| {
            shared.replace_in(t, 3).unwrap();
            panic!("with {}", shared.get());
        });
    });
    assert_eq!((lines(runner), slot.get()), (vec!["x: failed Panic: with 3".into()], 0));
}
