//! Panics in spawned tasks.

use tokio::sync::{mpsc, oneshot};
use ztrial_core::expect;

use crate::support::{lines, runner};

/// One test, since every runner of a process shares the tasks of one runtime.
#[test]
fn a_tasks_panic_fails_the_test_that_asks_for_that() {
    let runner = runner(|s| {
        let server = s.before_all_async(async |_| {
            let (requests, mut inbox) = mpsc::unbounded_channel::<oneshot::Sender<()>>();
            tokio::spawn(async move {
                while let Some(reply) = inbox.recv().await {
                    tokio::spawn(async {
                        let _reply = reply;
                        panic!("in a handler")
                    });
                }
            });
            Ok(requests)
        });
        let call = async move |t: &ztrial_core::Context| {
            let (reply, replied) = oneshot::channel();
            t.get(server).send(reply).unwrap();
            replied.await.unwrap_err();
        };
        s.test_async("by default", call);
        s.describe("asking", |s| {
            s.options().fail_on_task_panic(true);
            s.test_async("a hook's task", call);
            s.test("the next", |_| ());
            s.test_async("not here", call).fail_on_task_panic(false);
            s.test_async("paused", async |_| drop(tokio::spawn(async { panic!("paused") }).await))
                .paused_time();
            s.test_async("a skip", async |t| {
                drop(tokio::task::spawn_blocking(|| panic!("blocking")).await);
                t.skip("why")
            });
            s.test_async("expected", async |_| {
                Ok(tokio::spawn(async { expect(|| panic!("fine")).to_panic() }).await.map(drop)?)
            });
        });
    });
    let failed = "failed AggregateError: A spawned task panicked -";
    let expected = [
        "by default: passed".into(),
        format!("asking > a hook's task: {failed} Panic: in a handler"),
        "asking > the next: passed".into(),
        "asking > not here: passed".into(),
        format!("asking > paused: {failed} Panic: paused"),
        format!("asking > a skip: {failed} IntentionalSkipError: why - Panic: blocking"),
        "asking > expected: passed".into(),
    ];
    assert_eq!(lines(runner), expected);
}
