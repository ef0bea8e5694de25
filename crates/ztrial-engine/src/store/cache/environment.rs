//! The variables that a result depends on. Their values are never stored.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::model::{CacheOptions, Invocation, looks_secret};

/// These differ from one shell, login or CI job to the next, and say nothing to a test. A `*` is
/// any ending. `docs/cache.md` has the same list.
const BOOKKEEPING: &str = "\
    _ OLDPWD SHLVL HOSTNAME SSH_CLIENT SSH_CONNECTION SSH_TTY TERM_SESSION_ID TMUX_PANE WINDOWID \
    XDG_SESSION_ID INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID \
    CARGO_MAKEFLAGS RUST_RECURSION_COUNT NEXTEST_RUN_ID HYPERFINE_* ZTRIAL_ARTIFACTS \
    ZTRIAL_CACHE_DIR ZTRIAL_EVENTS ZTRIAL_LIBTEST_LOG ZTRIAL_LOG ZTRIAL_RUN ZTRIAL_SLOT ZTRIAL_SUITE \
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
/// After a name, it means the value up to its first slash. A path is stored only as far as it exists.
const FIRST_PART: char = '=';

/// What a process gets.
#[derive(Clone, Debug, Default)]
pub(super) struct Environment {
    /// All but the bookkeeping.
    pub(super) counted: Variables,
    /// The secrets among the bookkeeping. The rest of that is not masked, since a path can hold its
    /// value by chance, and would be read back with the next one.
    ignored_secrets: Variables,
}

type Variables = BTreeMap<Arc<OsStr>, Arc<OsStr>>;

impl Environment {
    pub(super) fn of(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        options: &CacheOptions,
    ) -> Self {
        let mut environment = Self::default();
        for (name, value) in variables {
            environment.set(&name, Some(&value), options);
        }
        environment
    }

    /// What a process gets that inherits these.
    pub(super) fn within(&self, invocation: &Invocation, options: &CacheOptions) -> Self {
        let mut environment = self.clone();
        for (name, value) in &invocation.variables {
            environment.set(name, value.as_deref(), options);
        }
        environment
    }

    /// Puts its name in the place of each value. A test may have made a path of a secret.
    pub(super) fn mask(&self, json: &str) -> Result<String, aho_corasick::BuildError> {
        let mut by_value: BTreeMap<String, String> = BTreeMap::new();
        let names = self.counted.keys().chain(self.ignored_secrets.keys());
        // Were `PWD` masked, another directory's results could not be explained.
        let names = names.filter_map(|name| name.to_str()).filter(|name| *name != "PWD");
        for name in names.filter(|name| !name.contains(MASK)) {
            for label in [name.to_owned(), format!("{name}{FIRST_PART}")] {
                if let Some(text) =
                    self.text_of(&label).filter(|text| text.len() >= SHORTEST_MASKED)
                {
                    by_value.entry(text).or_insert(format!("{MASK}{label}{MASK}"));
                }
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
                json += &self.text_of(part).unwrap_or_else(|| as_in_json(&format!("${part}")));
            }
        }
        json
    }

    fn set(&mut self, name: &OsStr, value: Option<&OsStr>, options: &CacheOptions) {
        let variables = if counts(name, options) {
            &mut self.counted
        } else if looks_secret(name) {
            &mut self.ignored_secrets
        } else {
            return;
        };
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }

    /// What a label stands for, as JSON spells it.
    fn text_of(&self, label: &str) -> Option<String> {
        let name = OsStr::new(label.trim_end_matches(FIRST_PART));
        let value = self.counted.get(name).or(self.ignored_secrets.get(name))?.to_string_lossy();
        let text = if label.ends_with(FIRST_PART) { value.split('/').next()? } else { &value };
        Some(as_in_json(text))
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

fn as_in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_hides_each_value_and_loses_nothing() {
        let values = [
            ("DIR", "/srv/data"),
            ("KEY", "/srv/data/s\"3\ncr\u{1}t"),
            ("SHORT", "a"),
            ("CI_JOB_TOKEN", "secret/rest"),
        ];
        let variables = values.map(|(name, value)| (name.into(), value.into()));
        let environment = Environment::of(variables, &CacheOptions::default());
        let json = serde_json::to_string(&(values, "/here/secret")).unwrap();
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
