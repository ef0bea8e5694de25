//! Whose limit ends a case, and what it says then.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use ztrial_schema::{BoxFuture, Cleanup, CleanupStack, Deadline, Scope, ScopeClosed};

use crate::*;

/// The title changes after the limit that a case has by itself.
const LATE: &str = "<script>setTimeout(() => document.title = 'late', 5500)</script>";

#[derive(Default)]
struct TestScope {
    cleanups: CleanupStack,
    cancellation: CancellationToken,
    deadline: Option<Deadline>,
}

impl Scope for TestScope {
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.cleanups.push(cleanup)
    }

    fn cancelled(&self) -> BoxFuture<()> {
        Box::pin(self.cancellation.clone().cancelled_owned())
    }

    fn deadline(&self) -> Option<Deadline> {
        self.deadline.clone()
    }
}

#[tokio::test]
async fn a_scope_cancels_a_case_and_waits_for_one_that_was_dropped() {
    let (scope, options) = (TestScope::default(), shared(Engine::Chromium).await);
    let started = tokio::sync::Notify::new();
    let case = ztrial_browser::with_browser_in(&scope, options.clone(), async |session| {
        session.on_cleanup(async { Err("heard".into()) })?;
        started.notify_one();
        std::future::pending::<Outcome>().await
    });
    tokio::select!(_ = case => panic!("it ended"), () = started.notified() => {});
    assert_says(
        scope.cleanups.pop_or_close().unwrap().run().await.unwrap_err(),
        "a cleanup failed: heard",
    );

    let case = ztrial_browser::with_browser_in(&scope, options, async |_| {
        scope.cancellation.cancel();
        std::future::pending::<Outcome>().await
    });
    let failure: Failure = case.await.unwrap_err();
    assert_eq!(
        (failure.status(), &*failure.to_string()),
        (Status::Failed, "the case was cancelled")
    );
}

#[tokio::test]
async fn in_a_suite_a_case_takes_the_tests_limit_and_says_what_it_waits_for() {
    let deadline = Deadline::new(Duration::from_secs(600));
    let scope = Arc::new(TestScope { deadline: Some(deadline.clone()), ..TestScope::default() });
    ztrial_schema::set_current_scope(Some(scope.clone()));
    let case = with_browser(Options::new(), async |session| {
        session.page().set_content(LATE).await?;
        session.page().expect_title("late").await?;
        Ok(session.page().text("Absent").click().await?)
    });
    let waiting = "waiting to click text(\"Absent\"); last seen: no element matches (at crates/";
    let canceller = tokio::task::spawn_blocking(move || {
        eventually("the step is noted", || deadline.notes().concat().contains(waiting));
        scope.cancellation.cancel();
        deadline
    });
    assert_says(case.await.unwrap_err(), &format!("the case was cancelled {waiting}"));
    assert_eq!(canceller.await.unwrap().notes(), [""; 0]);
    ztrial_schema::set_current_scope(None);
}

#[tokio::test]
async fn under_a_runners_limit_a_slow_step_goes_on_and_leaves_word_in_the_output() {
    if !is_in_child() {
        let stderr = passes(this_test_again().env(Deadline::LIMIT_VARIABLE, "600000"));
        return assert_says(stderr, "waiting for the page to have title \"late\"");
    }
    let case = with_browser(Options::new(), async |session| {
        session.on_cleanup(async {
            tokio::time::sleep(Duration::from_millis(1500)).await;
            Ok(())
        })?;
        session.page().set_content(LATE).await?;
        Ok(session.page().expect_title("late").await?)
    });
    case.await.unwrap();
}

#[tokio::test]
async fn under_a_debugger_not_even_a_chosen_limit_strikes() {
    if !is_in_child() {
        let variables = [(Deadline::LIMIT_VARIABLE, "600000"), (Deadline::DEBUGGER_VARIABLE, "1")];
        return drop(passes(this_test_again().envs(variables)));
    }
    let instant = Duration::from_millis(1);
    let options = Options::new().timeout(instant).launch_timeout(instant);
    let case =
        with_browser(options, async |it| Ok(it.page().goto(&site::url("/declined")).await?));
    case.await.unwrap();
}
