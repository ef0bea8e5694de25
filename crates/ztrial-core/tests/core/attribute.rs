//! The forms that `#[ztrial_core::test]` takes. `fixtures/projects/service` has those that fail.

use std::time::Duration;

use ztrial_core::{Context, Result, Scope};

#[ztrial_core::test]
fn takes_the_context(t: &Context) {
    assert_eq!(t.name(), "attribute::takes_the_context");
    assert_eq!(ztrial_schema::current_scope().unwrap().test_name().unwrap(), t.name());
}

#[ztrial_core::test]
fn may_block_on_a_task() -> anyhow::Result<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    tokio::spawn(async move { sender.send(7) });
    assert_eq!(receiver.recv()?, 7);
    Ok(())
}

/// It keeps its other attributes, and its future need not be `Send`.
#[ztrial_core::test(paused_time, timeout = Duration::from_secs(600),)]
pub(crate) async fn has_options(t: &Context) -> Result {
    let local = std::rc::Rc::new(t.deadline().unwrap().limit());
    tokio::time::sleep(Duration::from_secs(86_400)).await;
    assert!(*local >= Duration::from_secs(600));
    Ok(())
}

#[ztrial_core::test(fail_on_task_panic = false)]
async fn may_expect_a_tasks_panic() {
    assert!(tokio::spawn(async { panic!("on purpose") }).await.unwrap_err().is_panic());
}

#[ztrial_core::test]
#[should_panic(expected = "on purpose")]
async fn should_panic() {
    tokio::spawn(async { panic!("on purpose") }).await.unwrap()
}

macro_rules! declared {
    ($(#[$attribute:meta])* $name:ident, $returned:ty, $body:block) => {
        #[ztrial_core::test]
        $(#[$attribute])*
        fn $name() -> $returned $body
    };
}

declared!(
    #[should_panic = "on purpose"]
    comes_from_a_macro,
    Result<(), Box<dyn std::error::Error>>,
    { panic!("on purpose") }
);
