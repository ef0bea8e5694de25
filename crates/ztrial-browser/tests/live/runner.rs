//! Hooks and rows, and browsers that will not start.

use std::sync::{Arc, Mutex};

use ztrial_schema::{Environment, Skip, Unavailable};

use crate::*;

#[derive(Clone, Default)]
struct Steps(Arc<Mutex<Vec<&'static str>>>);

impl Steps {
    fn note(&self, step: &'static str, outcome: Result<(), &str>) -> Outcome {
        self.0.lock().unwrap().push(step);
        Ok(outcome?)
    }

    fn all(&self) -> String {
        self.0.lock().unwrap().join(", ")
    }
}

#[tokio::test]
async fn teardown_runs_in_order_and_keeps_every_error() {
    let steps = Steps::default();
    let runner = Runner::new(shared(Engine::Chromium).await)
        .before_each(async |session| {
            let (first, second, page) = (steps.clone(), steps.clone(), session.page().clone());
            session.on_cleanup(async move {
                page.title().await.map(|_| first.note("first cleanup", Ok(())))?
            })?;
            session.on_cleanup(async move { second.note("second cleanup", Err("c")) })?;
            steps.note("before", Err("a"))
        })
        .before_each(async |_| steps.note("later hook", Ok(())))
        .after_each(async |_| panic!("b"))
        .after_each(async |_| steps.note("after", Ok(())))
        .test("case", async |_| steps.note("body", Ok(())));
    let summary = runner.run().await.unwrap();
    assert_eq!(steps.all(), "before, after, second cleanup, first cleanup");
    let error = summary.results()[0].error().unwrap();
    assert_eq!(error.to_string(), "AggregateError: a\nand then: b\nand then: a cleanup failed: c");
}

#[tokio::test]
async fn rows_keep_their_order_and_their_meaning() {
    let (meet, options) = (tokio::sync::Barrier::new(2), shared(Engine::Chromium).await);
    let meets = async |_: &ztrial_browser::Session| {
        meet.wait().await;
        Ok(())
    };
    let runner = Runner::new(options.timeout(GLANCE * 3).cleanup_timeout(SHORT))
        .workers(3)
        .test("times out", async |it| Ok(it.page().text("Absent").click().await?))
        .test("meets", meets)
        .test("meets too", meets)
        .skip("declared", "later")
        .test("skips", async |_| Err(Skip::new("why").into()))
        .test("lacks", async |_| Err(Unavailable::new("a printer").into()))
        .test("skips, but cannot clean up", async |it| {
            it.on_cleanup(std::future::pending())?;
            Err(Skip::new("why").into())
        });
    let summary = runner.run().await.unwrap();
    let rows: Vec<_> =
        summary.results().iter().map(|it| format!("{} {:?}", it.status(), it.reason())).collect();
    let expected = r#"failed Some("timeout"), passed None, passed None, skipped Some("later"), skipped Some("why"), environment-unavailable Some("a printer"), failed None"#;
    assert_eq!(rows.join(", "), expected);
    let first = &summary.results()[0];
    assert_says(
        first.error().unwrap(),
        "waiting to click text(\"Absent\"); last seen: no element matches",
    );
    assert_eq!(first.environment(), Environment::Browser);
    assert_eq!(runner.workers(0).run().await.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_browser_that_is_missing_or_will_not_start_is_unavailable() {
    for engine in [Engine::Chromium, Engine::Firefox, Engine::WebKit] {
        for (program, words) in [
            (
                "/no/such",
                "\"/no/such\", which is not a program. Install it; on Debian: apt-get install",
            ),
            ("false", "false would not start"),
        ] {
            let failure = with_browser(patient(engine).executable(program), async |_| Ok(()))
                .await
                .unwrap_err();
            assert_eq!(failure.status(), Status::Unavailable, "{failure}");
            assert_says(Unavailable::find(&failure).unwrap(), words);
        }
    }
    let runner = Runner::new(Options::new().executable("/no/such"))
        .skip("a", "later")
        .test("b", async |_| Ok(()));
    assert_eq!(statuses(&runner.run().await.unwrap()), [Status::Skipped, Status::Unavailable]);
}

#[tokio::test]
async fn if_the_first_browser_on_the_path_will_not_start_the_next_is_tried() {
    if is_in_child() {
        let case =
            with_browser(patient(Engine::Chromium), async |it| Ok(it.page().goto("/").await?));
        return case.await.map(drop).unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/false", directory.path().join("chromium-headless-shell"))
        .unwrap();
    let path = format!("{}:{}", directory.path().display(), std::env::var("PATH").unwrap());
    passes(this_test_again().env("PATH", path));
}
