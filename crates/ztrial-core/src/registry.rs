//! A tree of suites, laid flat in the order in which it runs.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::execution::Callback;
use crate::suite::{Child, Hooks, Node};
use crate::{Options, RunError, Suite};

#[derive(Default)]
pub(crate) struct Registry {
    /// Each comes before those inside it.
    pub(crate) suites: Vec<SuiteEntry>,
    pub(crate) tests: Vec<TestEntry>,
    blank_name: Option<&'static Location<'static>>,
}

pub(crate) struct SuiteEntry {
    /// Its own name, without those of the suites around it.
    pub(crate) name: String,
    /// The suites around it and then itself, as indexes.
    pub(crate) path: Arc<[usize]>,
    pub(crate) hooks: Hooks,
    pub(crate) hook_timeout: Option<Duration>,
}

pub(crate) struct TestEntry {
    pub(crate) name: Arc<str>,
    /// The suites around it, outermost first.
    pub(crate) path: Arc<[usize]>,
    /// With those of its suites folded in.
    pub(crate) options: Options,
    pub(crate) body: Callback,
}

impl Registry {
    pub(crate) fn new(root: Suite) -> Self {
        let mut registry = Self::default();
        registry.add(root, String::new(), "", &[], &Options::default());
        registry
    }

    fn add(&mut self, suite: Suite, name: String, prefix: &str, around: &[usize], outer: &Options) {
        let inherited = suite.options.within(outer);
        let path: Arc<[usize]> = around.iter().copied().chain([self.suites.len()]).collect();
        let (hooks, hook_timeout) = (suite.hooks, inherited.hook_timeout);
        self.suites.push(SuiteEntry { name, path: Arc::clone(&path), hooks, hook_timeout });
        for Child { name, declared, node } in suite.children {
            if name.as_ref().is_some_and(|name| name.trim().is_empty()) {
                self.blank_name.get_or_insert(declared);
            }
            match (node, name) {
                (Node::Test(options, body), name) => self.tests.push(TestEntry {
                    name: [prefix, &name.unwrap_or_default()].concat().into(),
                    path: Arc::clone(&path),
                    options: options.within(&inherited),
                    body,
                }),
                (Node::Suite(inner), Some(name)) => {
                    let prefix = format!("{prefix}{name} > ");
                    self.add(*inner, name, &prefix, &path, &inherited);
                }
                (Node::Suite(cases), None) => {
                    self.add(*cases, String::new(), prefix, &path, &inherited);
                }
            }
        }
    }

    /// The first test that narrows the run to those marked `only`.
    pub(crate) fn focus(&self) -> Option<&TestEntry> {
        self.tests.iter().find(|test| test.options.only && test.options.skip.is_none())
    }

    pub(crate) fn validate(&self, forbid_only: bool) -> Result<(), RunError> {
        if let Some(declared) = self.blank_name {
            return Err(RunError::BlankName { location: declared.into() });
        }
        match self.focus().filter(|_| forbid_only) {
            None => Ok(()),
            Some(test) => Err(RunError::OnlyForbidden {
                name: test.name.to_string(),
                location: test.body.declared().into(),
            }),
        }
    }
}

impl TestEntry {
    /// Why the test's own marks, or another's `only`, leave it out.
    pub(crate) fn left_out(&self, focused: bool) -> Option<&str> {
        self.options.skip.as_deref().or((focused && !self.options.only).then_some(FILTERED))
    }
}

pub(crate) const FILTERED: &str = "filtered";
