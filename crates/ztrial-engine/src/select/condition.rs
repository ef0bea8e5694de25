//! Settles all of a filter that a target decides, and leaves what depends on each test.

use super::binary::Binary;
use crate::model::{
    Expression, Matcher, Need, Node, Override, Pattern, PlatformCondition, Predicate, RunOptions,
    Selection, Setup, Subject, Workspace,
};

/// What is left of a filter for the tests of one target.
pub(super) enum Condition<'a> {
    Fixed(bool),
    Name(&'a Matcher),
    NamePattern(&'a Pattern),
    Group(&'a Matcher),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// A target, and all else that filters can refer to.
pub(super) struct Scope<'a> {
    workspace: &'a Workspace,
    selection: &'a Selection,
    options: &'a RunOptions,
    binary: Binary<'a>,
}

impl Condition<'_> {
    /// `group` is the name of the test's group.
    pub(super) fn holds(&self, name: &str, group: &str) -> bool {
        match self {
            Self::Fixed(value) => *value,
            Self::Name(matcher) => matcher.matches(name),
            Self::NamePattern(pattern) => pattern.matches(name),
            Self::Group(matcher) => matcher.matches(group),
            Self::Not(inner) => !inner.holds(name, group),
            Self::All(parts) => parts.iter().all(|part| part.holds(name, group)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(name, group)),
        }
    }

    /// Whether some test of the target could fit it.
    pub(super) fn may_hold(&self) -> bool {
        !matches!(self, Self::Fixed(false))
    }

    fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, false, Self::All)
    }

    fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, true, Self::Any)
    }

    /// One part that is fixed at `decisive` decides the whole.
    fn joined(
        parts: impl IntoIterator<Item = Self>,
        decisive: bool,
        join: fn(Vec<Self>) -> Self,
    ) -> Self {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Self::Fixed(value) if value == decisive => return part,
                Self::Fixed(_) => {}
                _ => open.push(part),
            }
        }
        if open.len() > 1 { join(open) } else { open.pop().unwrap_or(Self::Fixed(!decisive)) }
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        selection: &'a Selection,
        options: &'a RunOptions,
        binary: Binary<'a>,
    ) -> Self {
        Self { workspace, selection, options, binary }
    }

    /// What the selection's own expressions ask for.
    pub(super) fn asked_for(&self) -> Condition<'a> {
        match self.selection.expressions.as_slice() {
            [] => Condition::Fixed(true),
            expressions => Condition::any(expressions.iter().map(|one| self.of_node(one.root()))),
        }
    }

    /// What the default expression allows, if it is in force.
    pub(super) fn allowed(&self) -> Condition<'a> {
        self.of_expression(self.default().filter(|_| !self.selection.ignore_default_expression))
    }

    pub(super) fn of_override(&self, entry: &'a Override) -> Condition<'a> {
        if !self.is_on(&entry.platform) {
            return Condition::Fixed(false);
        }
        self.of_override_anywhere(entry)
    }

    /// The same, whatever the platform.
    pub(super) fn of_override_anywhere(&self, entry: &'a Override) -> Condition<'a> {
        let fits_suite =
            |pattern: &Pattern| self.binary.suite.iter().any(|suite| pattern.matches(suite));
        let suite = Condition::Fixed(entry.suite.as_ref().is_none_or(fits_suite));
        let names = entry.names.iter().map(Condition::NamePattern);
        Condition::all([suite, self.of_expression(entry.filter.as_ref())].into_iter().chain(names))
    }

    pub(super) fn of_setup(&self, setup: &'a Setup) -> Condition<'a> {
        let of_need = |need: &'a Need| {
            let platform = Condition::Fixed(self.is_on(&need.platform));
            Condition::all([platform, self.of_expression(need.filter.as_ref())])
        };
        match setup.needs.as_slice() {
            [] => Condition::Fixed(true),
            needs => Condition::any(needs.iter().map(of_need)),
        }
    }

    pub(super) fn is_on(&self, wanted: &PlatformCondition) -> bool {
        wanted.holds(self.workspace.platforms(), self.binary.platform)
    }

    fn default(&self) -> Option<&'a Expression> {
        let mut here = self.options.overrides.iter().filter(|entry| self.is_on(&entry.platform));
        let overridden = here.find_map(|entry| entry.default_expression.as_ref());
        overridden.or(self.selection.default_expression.as_ref())
    }

    fn of_expression(&self, expression: Option<&'a Expression>) -> Condition<'a> {
        expression.map_or(Condition::Fixed(true), |expression| self.of_node(expression.root()))
    }

    fn of_node(&self, node: &'a Node) -> Condition<'a> {
        match node {
            Node::All(parts) => Condition::all(parts.iter().map(|part| self.of_node(part))),
            Node::Any(parts) => Condition::any(parts.iter().map(|part| self.of_node(part))),
            Node::Not(inner) => match self.of_node(inner) {
                Condition::Fixed(value) => Condition::Fixed(!value),
                open => Condition::Not(Box::new(open)),
            },
            Node::Predicate(Predicate::Fixed(value), _) => Condition::Fixed(*value),
            Node::Predicate(Predicate::Default, _) => self.of_expression(self.default()),
            Node::Predicate(Predicate::IsForHost(wanted), _) => {
                Condition::Fixed(self.binary.is_proc_macro == *wanted)
            }
            Node::Predicate(Predicate::Named(subject, matcher), _) => {
                self.of_name(*subject, matcher)
            }
        }
    }

    fn of_name(&self, subject: Subject, matcher: &'a Matcher) -> Condition<'a> {
        let binary = &self.binary;
        let reach = || self.workspace.facts.reach.get().into_iter().flatten();
        Condition::Fixed(match subject {
            Subject::Test => return Condition::Name(matcher),
            Subject::Group => return Condition::Group(matcher),
            Subject::Package => matcher.matches(binary.package),
            Subject::Kind => matcher.matches(binary.kind_name()),
            Subject::Binary => matcher.matches(binary.name),
            Subject::BinaryId => matcher.matches(&binary.id()),
            Subject::Deps => {
                reach().any(|(user, used)| used.contains(binary.package) && matcher.matches(user))
            }
            Subject::Rdeps => {
                let own = reach().filter(|(user, _)| *user == binary.package);
                own.flat_map(|(_, used)| used).any(|package| matcher.matches(package))
            }
        })
    }
}
