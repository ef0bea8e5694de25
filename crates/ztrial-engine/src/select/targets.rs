//! Leaves out whole targets, before anything is spent on listing them.

use std::sync::Arc;

use super::binary::Binary;
use super::condition::Scope;
use crate::model::{Manifest, RunOptions, Selection, Target, TargetKind, Warning};

pub(crate) struct SelectedTargets {
    pub(crate) targets: Vec<Arc<Target>>,
    /// How many more there would be without the default expression.
    pub(crate) left_out_by_default: usize,
}

pub(crate) fn select_targets(
    manifest: &Manifest,
    selection: &Selection,
    options: &RunOptions,
    warn: &mut dyn FnMut(Warning),
) -> SelectedTargets {
    let mut targets = by_kind_and_source(manifest, selection, warn);
    let mut left_out_by_default = 0;
    targets.retain(|target| {
        let scope = Scope::new(&manifest.workspace, selection, options, Binary::of(target));
        let (is_asked_for, is_allowed) = (scope.asked_for().may_hold(), scope.allowed().may_hold());
        left_out_by_default += usize::from(is_asked_for && !is_allowed);
        is_asked_for && is_allowed
    });
    SelectedTargets { targets, left_out_by_default }
}

fn by_kind_and_source(
    manifest: &Manifest,
    selection: &Selection,
    warn: &mut dyn FnMut(Warning),
) -> Vec<Arc<Target>> {
    let mut targets = manifest.targets.clone();
    if selection.no_doctests {
        targets.retain(|target| target.kind != TargetKind::Doc);
    }
    let Some(patterns) = &selection.sources else { return targets };

    let root = selection.source_root.as_deref().unwrap_or(manifest.workspace.root());
    let built = targets.len();
    targets.retain(|target| {
        let path = target.source.strip_prefix(root).unwrap_or(&target.source);
        patterns.iter().any(|pattern| pattern.matches(&path.to_string_lossy()))
    });
    if targets.len() < built {
        warn(Warning::SourcesLeaveOut { left_out: built - targets.len(), built });
    }
    targets
}
