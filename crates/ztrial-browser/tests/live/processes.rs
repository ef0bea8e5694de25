//! No process and no file outlives its case. Each scenario runs in a child with an empty `TMPDIR`,
//! whose path is then in the environment of all that the child starts.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use futures_util::FutureExt;

use crate::*;

const LOOP: &str = "() => { for (;;); }";

/// The processes with a `TMPDIR` beneath `directory`, and their command lines.
fn survivors(directory: &Path) -> Vec<String> {
    let mark = format!("{}/", directory.display());
    let read = |path: &Path, name| {
        String::from_utf8_lossy(&fs::read(path.join(name)).unwrap_or_default()).into_owned()
    };
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let own = all.filter(|path| {
        read(path, "environ").contains(&mark) || read(path, "cmdline").contains(&mark)
    });
    own.map(|path| read(&path, "cmdline")).collect()
}

#[track_caller]
fn assert_clean(directory: &Path) {
    eventually("no process is left", || survivors(directory).is_empty());
    assert_eq!(fs::read_dir(directory).unwrap().flatten().map(|it| it.path()).next(), None);
}

/// Starts the calling test again in a child, and returns that; in the child, returns `None`.
fn respawn() -> Option<(std::process::Child, tempfile::TempDir)> {
    if is_in_child() {
        return None;
    }
    let directory = tempfile::tempdir().unwrap();
    let child = this_test_again().env("TMPDIR", directory.path()).stdout(Stdio::piped()).spawn();
    Some((child.unwrap(), directory))
}

async fn every_ending_leaves_nothing(engine: Engine) {
    if let Some((child, _directory)) = respawn() {
        let output = child.wait_with_output().unwrap();
        return assert_says(String::from_utf8_lossy(&output.stdout), "1 passed");
    }
    with_browser(patient(engine), async |it| Ok(it.page().goto("/").await?)).await.unwrap();
    assert_clean(&std::env::temp_dir());
    let panics = with_browser::<()>(patient(engine), async |_| panic!("on purpose"));
    assert!(std::panic::AssertUnwindSafe(panics).catch_unwind().await.is_err());
    assert_clean(&std::env::temp_dir());
    let loops = with_browser::<()>(patient(engine).timeout(SHORT), async |it| {
        Ok(it.page().evaluate(LOOP).await?)
    });
    assert_says(loops.await.unwrap_err(), "timed out after 500 ms waiting to evaluate");
    assert_clean(&std::env::temp_dir());
}

async fn sigkill_leaves_nothing(engine: Engine) {
    if let Some((mut child, directory)) = respawn() {
        assert!(
            BufReader::new(child.stdout.as_mut().unwrap())
                .lines()
                .any(|line| line.unwrap().ends_with("looping"))
        );
        assert!(survivors(directory.path()).len() > 2);
        child.kill().unwrap();
        child.wait().unwrap();
        return assert_clean(directory.path());
    }
    let case = with_browser(patient(engine), async |it| {
        it.page().evaluate::<()>(LOOP).timeout(SHORT).await.unwrap_err();
        std::io::Write::write_all(&mut std::io::stdout(), b"looping\n")?;
        std::future::pending::<Outcome>().await
    });
    case.await.unwrap();
}

macro_rules! per_engine {
    ($($module:ident $engine:ident),*) => {$(
        mod $module {
            #[tokio::test]
            async fn every_ending_leaves_nothing() {
                super::every_ending_leaves_nothing(crate::Engine::$engine).await;
            }

            #[tokio::test]
            async fn sigkill_leaves_nothing() {
                super::sigkill_leaves_nothing(crate::Engine::$engine).await;
            }
        }
    )*};
}

per_engine!(chromium Chromium, firefox Firefox, webkit WebKit);

#[tokio::test]
async fn cases_share_a_browser_until_it_is_killed() {
    if let Some((child, _directory)) = respawn() {
        let output = child.wait_with_output().unwrap();
        return assert_says(String::from_utf8_lossy(&output.stdout), "1 passed");
    }
    let seen = std::cell::RefCell::new(Vec::new());
    // The browser's own process is the one with a pipe for commands and no `--type`.
    let browser = || {
        let listed = output("ps", &["-eww", "-o", "pid=,args="]);
        let profile = format!("--user-data-dir={}/", std::env::temp_dir().display());
        let mut own = listed.lines().filter(|it| {
            it.contains(&profile) && !it.contains("--type=") && !it.contains("/bin/sh")
        });
        own.next().unwrap().split_whitespace().next().unwrap().to_owned()
    };
    let visit = async |it: &ztrial_browser::Session| {
        seen.borrow_mut().push(browser());
        Ok(it.page().goto("/").await?)
    };
    let runner = Runner::new(patient(Engine::Chromium)).test("a", visit).test("b", visit);
    let runner = runner.test("kills", async |it| {
        output("kill", &["-KILL", &browser()]);
        Ok(it.page().text("Absent").click().await?)
    });
    let summary = runner.test("c", visit).run().await.unwrap();
    assert_eq!(
        statuses(&summary),
        [Status::Passed, Status::Passed, Status::Failed, Status::Passed]
    );
    assert_says(summary.results()[2].error().unwrap(), "the browser has ended");
    let apart =
        Runner::new(patient(Engine::Chromium)).browser_per_case().test("d", visit).test("e", visit);
    assert!(apart.run().await.unwrap().counts().is_green());
    assert_eq!(
        seen.borrow().windows(2).map(|it| it[0] == it[1]).collect::<Vec<_>>(),
        [true, false, false, false]
    );
    assert_clean(&std::env::temp_dir());
}
