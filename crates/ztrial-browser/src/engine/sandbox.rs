//! Starts a browser's programs, so that none outlives this process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::Mutex;

use crate::error::{ErrorKind, Result};
use crate::io;

/// Reads process groups until its input ends, which even SIGKILL of this process brings about.
/// Then it kills them, and removes the directory, in which they may be writing as they die.
const WATCHDOG: &str = r#"
    trap '' HUP INT TERM
    while read -r group; do groups="$groups -$group"; done
    for group in $groups; do kill -s KILL -- "$group"; done
    for try in 1 2 3 4 5 6 7 8 9 10; do rm -rf -- "$0" && sleep 0.02 && [ ! -e "$0" ] && exit; sleep 0.2; done
    exit 1"#;

/// Programs with a private directory, and the watchdog that ends them.
pub(super) struct Sandbox {
    directory: PathBuf,
    running: Mutex<Running>,
}

struct Running {
    watchdog: Child,
    /// Dropping this sets the watchdog off.
    leash: Option<ChildStdin>,
    /// Not waited for before the watchdog has acted, so that no other process gets their IDs.
    children: Vec<Child>,
}

impl Sandbox {
    pub(super) fn new() -> Result<Self> {
        let make = || {
            // Short, since Chromium puts a socket beneath it.
            let directory = tempfile::TempDir::with_prefix("zt")?;
            let mut watchdog = detached("sh");
            watchdog.args(["-c", WATCHDOG]).arg(directory.path()).stdin(Stdio::piped());
            let mut watchdog = watchdog.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            let running = Running { leash: watchdog.stdin.take(), watchdog, children: Vec::new() };
            std::io::Result::Ok(Self { directory: directory.keep(), running: Mutex::new(running) })
        };
        make().map_err(|error| {
            ErrorKind::Unavailable
                .because(format!("a temporary directory and `sh`, for the browser ({error})"))
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.directory
    }

    /// A command whose files and messages go into the directory.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = detached(program);
        for name in ["TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env(name, &self.directory);
        }
        let log = || File::options().append(true).create(true).open(self.directory.join("log"));
        let log = || log().map_or(Stdio::null(), Stdio::from);
        command.stdin(Stdio::null()).stdout(log()).stderr(log());
        command
    }

    /// Returns what `take` takes of the child.
    pub(super) async fn spawn<T>(
        &self,
        command: &mut Command,
        take: impl FnOnce(&mut Child) -> Option<T>,
    ) -> Result<T> {
        let mut running = self.running.lock().await;
        let started = async {
            let child = command.spawn()?;
            if let (Some(leash), Some(id)) = (&mut running.leash, child.id()) {
                leash.write_all(format!("{id}\n").as_bytes()).await?;
            }
            take(running.children.push_mut(child))
                .ok_or_else(|| std::io::Error::other("it has no pipes"))
        };
        started.await.map_err(|error| ErrorKind::Closed.because(error))
    }

    /// What the programs have printed.
    pub(super) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.directory.join("log")).unwrap_or_default())
            .into_owned()
    }

    /// Asks `probe` until it has an answer, or a program has ended.
    #[cfg(feature = "webdriver")]
    pub(super) async fn until<T, F: Future<Output = Option<T>>>(
        &self,
        probe: impl Fn() -> F,
    ) -> Result<T> {
        use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
        let has_ended = |child: &Child| {
            let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
            let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            id.is_none_or(|id| !matches!(waitid(WaitId::Pid(id), peek), Ok(None)))
        };
        loop {
            if let Some(answer) = probe().await {
                return Ok(answer);
            }
            if self.running.lock().await.children.iter().any(has_ended) {
                return Err(ErrorKind::Closed.because("it exited"));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Awaits the start of `program`. If that fails, the program is unavailable, and is cleared away.
    pub(super) async fn started<T>(
        &self,
        program: &Path,
        limit: Duration,
        start: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let error = match io::limited(limit, "while starting", start).await {
            Ok(started) => return Ok(started),
            Err(error) => error,
        };
        let log = self.log();
        let said = log[log.ceil_char_boundary(log.len().saturating_sub(600))..].trim();
        let said = if said.is_empty() { String::new() } else { format!("; it said: {said}") };
        let _ = self.close().await;
        Err(ErrorKind::Unavailable.because(format!(
            "{} would not start: {}{said}",
            program.display(),
            error.message()
        )))
    }

    pub(super) async fn close(&self) -> Result {
        let mut running = self.running.lock().await;
        running.leash = None;
        let cleared = running.watchdog.wait().await.is_ok_and(|status| status.success());
        for mut child in running.children.drain(..) {
            let _ = child.kill().await;
        }
        match cleared {
            true => Ok(()),
            false => {
                Err(ErrorKind::Closed
                    .because(format!("cannot remove {}", self.directory.display())))
            }
        }
    }
}

/// A command in a process group of its own, which `ztrial run` does not take for a leak.
fn detached(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.process_group(0).env_remove("ZTRIAL_RUN");
    command
}
