//! The variables that a result depends on. Their values are never stored.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::model::{CacheOptions, Invocation};

/// These differ from one shell, login or CI job to the next, and say nothing to a test. A `*` is
/// any ending. `docs/cache.md` has the same list.
const BOOKKEEPING: &str = "\
    _ OLDPWD SHLVL HOSTNAME SSH_CLIENT SSH_CONNECTION SSH_TTY TERM_SESSION_ID TMUX_PANE WINDOWID \
    XDG_SESSION_ID INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID \
    CARGO_MAKEFLAGS RUST_RECURSION_COUNT NEXTEST_RUN_ID HYPERFINE_* ZTRIAL_ARTIFACTS \
    ZTRIAL_CACHE_DIR ZTRIAL_EVENTS ZTRIAL_LIBTEST_LOG ZTRIAL_LOG ZTRIAL_RUN ZTRIAL_SUITE \
    GITHUB_ACTION GITHUB_ACTOR* GITHUB_BASE_REF GITHUB_ENV GITHUB_EVENT_* GITHUB_HEAD_REF \
    GITHUB_OUTPUT GITHUB_PATH GITHUB_REF* GITHUB_RUN_* GITHUB_SHA GITHUB_STATE \
    GITHUB_STEP_SUMMARY GITHUB_TRIGGERING_ACTOR GITHUB_WORKFLOW_* ACTIONS_* RUNNER_NAME \
    RUNNER_TRACKING_ID ImageVersion \
    CI_COMMIT_* CI_CONCURRENT_* CI_DEPENDENCY_PROXY_* CI_JOB_* CI_MERGE_REQUEST_* CI_NODE_* \
    CI_OPEN_MERGE_REQUESTS CI_PIPELINE_* CI_REGISTRY_PASSWORD CI_REPOSITORY_URL CI_RUNNER_* \
    CI_SERVER_REVISION CI_SERVER_VERSION* GITLAB_USER_*";

/// A shorter value is no secret, and is part of all sorts of text by chance.
const SHORTEST_MASKED: usize = 6;
/// Stands before and after a variable's name. JSON never holds this character as it is.
const MASK: char = '\u{1}';

/// Variables, less the bookkeeping.
#[derive(Clone, Debug, Default)]
pub(super) struct Environment(pub(super) BTreeMap<Arc<OsStr>, Arc<OsStr>>);

impl Environment {
    /// This process's.
    pub(super) fn inherited(options: &CacheOptions) -> Self {
        let counting = std::env::vars_os().filter(|(name, _)| counts(name, options));
        Self(counting.map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// What a process gets that inherits these.
    pub(super) fn of(&self, invocation: &Invocation, options: &CacheOptions) -> Self {
        let mut variables = self.0.clone();
        for (name, value) in invocation.variables.iter().filter(|(name, _)| counts(name, options)) {
            match value {
                Some(value) => variables.insert(name.as_os_str().into(), value.as_os_str().into()),
                None => variables.remove(name.as_os_str()),
            };
        }
        Self(variables)
    }

    /// Puts its name in the place of each value. A test may have made a path of a secret.
    pub(super) fn mask(&self, json: &str) -> Result<String, aho_corasick::BuildError> {
        let mut by_value: BTreeMap<String, String> = BTreeMap::new();
        for (name, value) in &self.0 {
            if let Some(name) = name.to_str().filter(|name| !name.contains(MASK))
                && value.len() >= SHORTEST_MASKED
            {
                by_value.insert(as_in_json(value), format!("{MASK}{name}{MASK}"));
            }
        }
        // The other kinds take longer to build than one search saves.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(by_value.keys())?;
        Ok(finder.replace_all(json, &by_value.values().collect::<Vec<_>>()))
    }

    /// Undoes [`Self::mask`], if the variables are the same.
    pub(super) fn unmask(&self, masked: &str) -> String {
        let mut json = String::with_capacity(masked.len());
        for (place, part) in masked.split(MASK).enumerate() {
            if place % 2 == 0 {
                json.push_str(part);
            } else {
                let unset = || as_in_json(format!("${part}").as_ref());
                json += &self.0.get(OsStr::new(part)).map_or_else(unset, |value| as_in_json(value));
            }
        }
        json
    }
}

fn counts(name: &OsStr, options: &CacheOptions) -> bool {
    static PATTERNS: LazyLock<Vec<&str>> = LazyLock::new(|| BOOKKEEPING.split(' ').collect());
    let name = name.to_string_lossy();
    let fits = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => *pattern == name,
    };
    !PATTERNS.iter().any(fits) && !options.ignored_variables.iter().any(|it| it.matches(&name))
}

fn as_in_json(value: &OsStr) -> String {
    let quoted = serde_json::Value::from(value.to_string_lossy()).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_hides_each_value_and_loses_nothing() {
        let values = [("DIR", "/srv/data"), ("KEY", "/srv/data/s\"3\ncr\u{1}t"), ("SHORT", "a")];
        let environment = Environment(
            values.map(|(name, value)| (OsStr::new(name).into(), OsStr::new(value).into())).into(),
        );
        let json = serde_json::to_string(&values).unwrap();
        let masked = environment.mask(&json).unwrap();
        assert!(!masked.contains("srv") && !masked.contains("cr"), "{masked}");
        assert_eq!(environment.unmask(&masked), json);
    }

    #[test]
    fn the_manual_lists_exactly_the_bookkeeping_variables() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cache.md");
        let manual = std::fs::read_to_string(page).unwrap();
        let rows = manual.lines().skip_while(|line| !line.starts_with("| Set by"));
        let table: String = rows.take_while(|line| line.starts_with('|')).collect();
        let listed: Vec<&str> = table.split('`').skip(1).step_by(2).collect();
        assert_eq!(listed.join(" "), BOOKKEEPING);
    }
}
