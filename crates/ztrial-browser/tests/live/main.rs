//! Real browsers, on pages from a server of the tests' own.

/// Makes a test for each of these engines from each function that takes a page.
macro_rules! on_engines {
    ([$($module:ident $engine:ident),*] $($test:ident)*) => {
        on_engines!(@each [$($module $engine),*] [$($test)*]);
    };
    (@each [$($module:ident $engine:ident),*] $tests:tt) => {
        $(on_engines!(@one $module $engine $tests);)*
    };
    (@one $module:ident $engine:ident [$($test:ident)*]) => {
        mod $module {$(
            #[tokio::test]
            async fn $test() {
                crate::on_page(crate::Engine::$engine, super::$test).await;
            }
        )*}
    };
}

#[macro_use]
mod sample;

mod capture;
mod chromium;
mod contexts;
mod deadlines;
mod doubles;
mod engines;
mod evidence;
mod injected;
mod network;
mod processes;
mod runner;
mod screenshots;
mod side_by_side;
mod site;
mod todomvc;
mod waiting;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard, OnceCell};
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

/// Firefox's windows take the focus from one another, so tests take turns in the shared one.
async fn turn(engine: Engine) -> Option<MutexGuard<'static, ()>> {
    static FIREFOX: Mutex<()> = Mutex::const_new(());
    if engine == Engine::Firefox { Some(FIREFOX.lock().await) } else { None }
}

async fn on_page(engine: Engine, body: impl AsyncFnOnce(&Page) -> Outcome) {
    let _turn = turn(engine).await;
    with_browser(shared(engine).await, async |session| body(session.page()).await).await.unwrap();
}

/// Keeps both cores busy while `work` is done.
async fn under_load<T>(work: impl Future<Output = T>) -> T {
    let wanted = std::sync::Arc::new(());
    for _ in 0..2 {
        let wanted = std::sync::Arc::downgrade(&wanted);
        std::thread::spawn(move || {
            while wanted.strong_count() > 0 {
                std::hint::spin_loop();
            }
        });
    }
    work.await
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

/// The calling test in a process of its own, for what depends on the environment.
fn this_test_again() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env("IN_CHILD", "1");
    command
}

fn is_in_child() -> bool {
    std::env::var_os("IN_CHILD").is_some()
}

/// Returns the test's standard error.
#[track_caller]
fn passes(test: &mut Command) -> String {
    let output = test.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{stderr}");
    stderr
}

/// The directory of a package that the slow checks install.
fn npm_package(name: &str) -> PathBuf {
    let modules = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("targets/node_modules");
    let package = modules.join(name);
    assert!(package.exists(), "{name} is missing; `cargo xtask verify --setup --full` installs it");
    package
}

#[track_caller]
fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
