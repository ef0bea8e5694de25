//! Real browsers, on pages from a server of the tests' own.

#[macro_use]
mod sample;

mod capture;
mod chromium;
mod doubles;
mod engines;
mod processes;
mod runner;
mod site;

use std::process::Command;
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use ztrial_browser::{
    Browser, Engine, ErrorKind, Failure, Keep, Options, Page, Runner, containing, with_browser,
};
use ztrial_schema::{BoxError, RunSummary, Status};

type Outcome = Result<(), BoxError>;

const SHORT: Duration = Duration::from_millis(500);
/// For a step that must fail, and must have looked at the page by then, on a busy machine too.
const GLANCE: Duration = Duration::from_secs(3);

/// Limits that a busy machine does not reach.
fn patient(engine: Engine) -> Options {
    let options =
        Options::new().engine(engine).base_url(site::url("")).timeout(Duration::from_secs(90));
    options.cleanup_timeout(Duration::from_secs(150)).launch_timeout(Duration::from_secs(180))
}

/// The same, in a browser that all tests share, whatever their runtimes.
async fn shared(engine: Engine) -> Options {
    static BROWSERS: [OnceCell<Browser>; 3] = [const { OnceCell::const_new() }; 3];
    let launch = async || Browser::launch(&patient(engine)).await.unwrap();
    patient(engine).browser(BROWSERS[engine as usize].get_or_init(launch).await)
}

async fn on_page(engine: Engine, body: impl AsyncFnOnce(&Page) -> Outcome) {
    with_browser(shared(engine).await, async |session| body(session.page()).await).await.unwrap();
}

fn statuses(summary: &RunSummary) -> Vec<Status> {
    summary.results().iter().map(|row| row.status()).collect()
}

#[track_caller]
fn assert_says(error: impl ToString, words: &str) {
    assert!(error.to_string().contains(words), "{words:?} is not in: {}", error.to_string());
}

fn output(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output().unwrap_or_else(|error| {
        panic!("cannot run {program} ({error}); `cargo xtask verify --setup` installs it")
    });
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
