//! Learns which commit a run tests.

use std::path::Path;
use std::process::{Command, Stdio};

use ztrial_schema::RunInfo;

/// GitHub's, GitLab's and Jenkins's. A job may have no Git, or a checkout that Git distrusts.
const COMMIT_VARIABLES: [&str; 3] = ["GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT"];

pub(crate) struct Checkout {
    commit: Option<String>,
    has_changes: bool,
}

impl Checkout {
    /// Ask before the tests run, since they may change files.
    pub(crate) fn at(directory: &Path) -> Self {
        let is_a_hash = |text: &String| {
            (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let status = git_status(directory).unwrap_or_default();
        let of_git = status.lines().find_map(|line| line.strip_prefix("# branch.oid "));
        let of_ci = COMMIT_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        Self {
            commit: of_git.map(str::to_owned).into_iter().chain(of_ci).find(is_a_hash),
            has_changes: status.lines().any(|line| !line.starts_with('#')),
        }
    }

    pub(crate) fn add_to(&self, run: RunInfo) -> RunInfo {
        let has_changes = self.has_changes && self.commit.is_some();
        run.with_commit(self.commit.clone()).with_uncommitted_changes(has_changes)
    }
}

/// Lines that start with `#`, and then one for each tracked file that has changed.
fn git_status(directory: &Path) -> Option<String> {
    let directory = directory.canonicalize().ok()?;
    let top = directory.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    // A project that was unpacked into another's ignored directory is no part of that one's commit.
    if top != directory && git(&directory, &["check-ignore", "."]).is_some() {
        return None;
    }
    let status =
        ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"];
    git(&directory, &status)
}

/// What Git prints, if it succeeds.
fn git(directory: &Path, args: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    // Without this flag Git would rewrite its index, which a watcher may be looking at.
    git.arg("--no-optional-locks").args(args).current_dir(directory).stdin(Stdio::null());
    log::debug!("to learn the commit: {git:?}");
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
