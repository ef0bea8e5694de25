//! What filters can ask of a target, whether or not it was built.

use crate::model::{Target, TargetKind, Workspace, suite_name};

pub(super) struct Binary<'a> {
    pub(super) package: &'a str,
    pub(super) name: &'a str,
    pub(super) kind: TargetKind,
    pub(super) is_proc_macro: bool,
    /// `None` stands for the host.
    pub(super) platform: Option<&'a str>,
    /// The name of its suite, with and without the platform.
    pub(super) suite: [String; 2],
}

impl<'a> Binary<'a> {
    pub(super) fn of(target: &'a Target) -> Self {
        Self {
            package: &target.package,
            name: &target.name,
            kind: target.kind,
            is_proc_macro: target.is_proc_macro,
            platform: target.platform.as_deref(),
            suite: [target.suite.clone(), target.suite_without_platform().to_owned()],
        }
    }

    /// Every target of every member, each with whether a plain `cargo test` runs it.
    pub(super) fn all_in(workspace: &'a Workspace) -> impl Iterator<Item = (Self, bool)> {
        workspace.members.iter().flat_map(|member| {
            member.targets.iter().map(move |target| {
                let suite = suite_name(&member.name, target.kind, &target.name, Some(member));
                let binary = Self {
                    package: &member.name,
                    name: &target.name,
                    kind: target.kind,
                    is_proc_macro: target.is_proc_macro,
                    platform: None,
                    suite: [suite.clone(), suite],
                };
                (binary, target.is_tested)
            })
        })
    }

    /// Its word in `kind(...)`.
    pub(super) fn kind_name(&self) -> &'static str {
        match self.kind {
            TargetKind::Lib if self.is_proc_macro => "proc-macro",
            kind => kind.as_str(),
        }
    }

    /// Its name in `binary_id(...)`. Unlike a suite's, it always has the kind of a program.
    pub(super) fn id(&self) -> String {
        let Self { package, name, kind, .. } = self;
        match kind {
            TargetKind::Lib => (*package).to_owned(),
            TargetKind::Doc => format!("{package}::doc"),
            TargetKind::Test => format!("{package}::{name}"),
            _ => format!("{package}::{}/{name}", kind.as_str()),
        }
    }
}
