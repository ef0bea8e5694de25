//! Scripts that prepare what tests need, once for a run.

use std::collections::BTreeMap;
use std::time::Duration;

use super::expression::Expression;
use super::platform::PlatformCondition;

/// A command that runs before the tests, if one of them fits it.
///
/// It runs in the workspace's root. The `KEY=VALUE` lines that it writes to the file named by
/// `ZTRIAL_ENV` become variables of those tests. If it fails, they are unavailable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// What messages call it.
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// A command that runs after the tests, however they or the first command ended. It may be empty.
    pub teardown: Vec<String>,
    /// The tests that need it. With none, all do.
    pub filter: Option<Expression>,
    /// The platforms on which they do.
    pub platform: PlatformCondition,
    /// The time limit of each of the two commands. The default is ten minutes.
    pub timeout: Option<Duration>,
    /// Further variables for both commands.
    pub variables: BTreeMap<String, String>,
}

impl Setup {
    /// A script that every test needs, and that has no teardown.
    pub fn new(name: impl Into<String>, command: Vec<String>) -> Self {
        Self {
            name: name.into(),
            command,
            teardown: Vec::new(),
            filter: None,
            platform: PlatformCondition::default(),
            timeout: None,
            variables: BTreeMap::new(),
        }
    }
}
