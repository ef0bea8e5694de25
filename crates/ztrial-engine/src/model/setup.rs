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
    /// What the path of each command's program starts from.
    pub base: ProgramBase,
    /// A test needs it if it fits any of these. With none, all do.
    pub needs: Vec<Need>,
    /// The time limit of each of the two commands. The default is ten minutes.
    pub timeout: Option<Duration>,
    /// Further variables for both commands.
    pub variables: BTreeMap<String, String>,
}

/// Some tests that need a script.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Need {
    /// Which tests. With none, all.
    pub filter: Option<Expression>,
    /// On which platforms.
    pub platform: PlatformCondition,
}

/// Where a script's program is looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProgramBase {
    /// In the workspace's root, or on the path if it is a bare name.
    #[default]
    Workspace,
    /// In Cargo's target directory, or in what an archive holds of that.
    Target,
}

impl Setup {
    /// A script that every test needs, and that has no teardown.
    pub fn new(name: impl Into<String>, command: Vec<String>) -> Self {
        Self {
            name: name.into(),
            command,
            teardown: Vec::new(),
            base: ProgramBase::default(),
            needs: Vec::new(),
            timeout: None,
            variables: BTreeMap::new(),
        }
    }
}
