//! Declares tests and hooks.

use std::fmt;
use std::panic::Location;

use crate::execution::Callback;
use crate::{Context, Fresh, Options, Returned, Shared};

/// Tests, the hooks around them, and the suites inside. A [`Runner`](crate::Runner) hands out the
/// outermost one.
///
/// Callbacks run on other threads, so they are `Send` and `Sync`. The futures that they make need
/// not be.
pub struct Suite {
    pub(crate) options: Options,
    pub(crate) hooks: Hooks,
    pub(crate) children: Vec<Child>,
}

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) before_all: Vec<Callback>,
    pub(crate) before_each: Vec<Callback>,
    pub(crate) after_each: Vec<Callback>,
    pub(crate) after_all: Vec<Callback>,
}

pub(crate) struct Child {
    /// `None` for the suite that holds the cases of one [`Each`](crate::Each).
    pub(crate) name: Option<String>,
    pub(crate) declared: &'static Location<'static>,
    pub(crate) node: Node,
}

pub(crate) enum Node {
    Test(Options, Callback),
    Suite(Box<Suite>),
}

impl Suite {
    pub(crate) fn declared_by(declare: impl FnOnce(&mut Self)) -> Self {
        let mut suite =
            Self { options: Options::default(), hooks: Hooks::default(), children: Vec::new() };
        declare(&mut suite);
        suite
    }

    /// Adds a suite. Its name and ` > ` come before the names of its tests.
    #[track_caller]
    pub fn describe(
        &mut self,
        name: impl Into<String>,
        declare: impl FnOnce(&mut Self),
    ) -> &mut Options {
        self.add(Some(name.into()), Node::Suite(Box::new(Self::declared_by(declare))))
    }

    /// Adds a test.
    #[track_caller]
    pub fn test<R: Returned<Value = ()>>(
        &mut self,
        name: impl Into<String>,
        body: impl Fn(&Context) -> R + Send + Sync + 'static,
    ) -> &mut Options {
        self.add_test(name.into(), Callback::blocking(body, |_, ()| ()))
    }

    /// Adds a test written as `async |t| { ... }`.
    #[track_caller]
    pub fn test_async<R: Returned<Value = ()>>(
        &mut self,
        name: impl Into<String>,
        body: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
    ) -> &mut Options {
        self.add_test(name.into(), Callback::awaited(body, |_, ()| ()))
    }

    /// This suite's own settings.
    pub fn options(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Runs `hook` once, before the first test of this suite. What it returns is a fixture.
    #[track_caller]
    pub fn before_all<R: Returned<Value: Send + Sync + 'static>>(
        &mut self,
        hook: impl Fn(&Context) -> R + Send + Sync + 'static,
    ) -> Shared<R::Value> {
        let fixture = Shared::new();
        self.hooks.before_all.push(Callback::blocking(hook, move |t, it| fixture.provide(t, it)));
        fixture
    }

    /// The async form of [`Self::before_all`]. Tasks that it spawns outlive it.
    #[track_caller]
    pub fn before_all_async<R: Returned<Value: Send + Sync + 'static>>(
        &mut self,
        hook: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
    ) -> Shared<R::Value> {
        let fixture = Shared::new();
        self.hooks.before_all.push(Callback::awaited(hook, move |t, it| fixture.provide(t, it)));
        fixture
    }

    /// Runs `hook` before each attempt at a test of this suite. What it returns is a fixture.
    #[track_caller]
    pub fn before_each<R: Returned<Value: Send + 'static>>(
        &mut self,
        hook: impl Fn(&Context) -> R + Send + Sync + 'static,
    ) -> Fresh<R::Value> {
        let fixture = Fresh::new();
        self.hooks.before_each.push(Callback::blocking(hook, move |t, it| fixture.provide(t, it)));
        fixture
    }

    /// The async form of [`Self::before_each`].
    #[track_caller]
    pub fn before_each_async<R: Returned<Value: Send + 'static>>(
        &mut self,
        hook: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
    ) -> Fresh<R::Value> {
        let fixture = Fresh::new();
        self.hooks.before_each.push(Callback::awaited(hook, move |t, it| fixture.provide(t, it)));
        fixture
    }

    /// Runs `hook` after each attempt at a test of this suite, however that ended.
    #[track_caller]
    pub fn after_each<R: Returned<Value = ()>>(
        &mut self,
        hook: impl Fn(&Context) -> R + Send + Sync + 'static,
    ) {
        self.hooks.after_each.push(Callback::blocking(hook, |_, ()| ()));
    }

    /// The async form of [`Self::after_each`].
    #[track_caller]
    pub fn after_each_async<R: Returned<Value = ()>>(
        &mut self,
        hook: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
    ) {
        self.hooks.after_each.push(Callback::awaited(hook, |_, ()| ()));
    }

    /// Runs `hook` once, after the last test of this suite. That test's row gets its error.
    #[track_caller]
    pub fn after_all<R: Returned<Value = ()>>(
        &mut self,
        hook: impl Fn(&Context) -> R + Send + Sync + 'static,
    ) {
        self.hooks.after_all.push(Callback::blocking(hook, |_, ()| ()));
    }

    /// The async form of [`Self::after_all`].
    #[track_caller]
    pub fn after_all_async<R: Returned<Value = ()>>(
        &mut self,
        hook: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
    ) {
        self.hooks.after_all.push(Callback::awaited(hook, |_, ()| ()));
    }

    #[track_caller]
    pub(crate) fn add_cases(&mut self, cases: Self) -> &mut Options {
        self.add(None, Node::Suite(Box::new(cases)))
    }

    #[track_caller]
    pub(crate) fn add_test(&mut self, name: String, body: Callback) -> &mut Options {
        self.add(Some(name), Node::Test(Options::default(), body))
    }

    #[track_caller]
    fn add(&mut self, name: Option<String>, node: Node) -> &mut Options {
        match &mut self.children.push_mut(Child { name, declared: Location::caller(), node }).node {
            Node::Test(options, _) => options,
            Node::Suite(suite) => &mut suite.options,
        }
    }
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("options", &self.options).finish_non_exhaustive()
    }
}
