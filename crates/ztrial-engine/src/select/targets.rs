//! Leaves out whole targets, before anything is spent on listing them.

use std::sync::Arc;

use crate::model::{Manifest, Selection, Target, TargetKind, Warning};

pub(crate) fn select_targets(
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
