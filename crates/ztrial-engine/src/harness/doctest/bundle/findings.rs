//! Learns from rustc's output which doctests do not fit their bundle. Each goes by its place in it.

use std::collections::BTreeSet;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::source::{CRATE_NAME, NAME_PREFIX};

/// What the doctests do once their macros are expanded.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Findings {
    /// These put something into a section of the program, as constructors and link-time registries
    /// do. That would reach every other doctest.
    pub(super) register: BTreeSet<usize>,
    /// These hold their path in the bundle as text, as from `module_path!` or `type_name`.
    pub(super) name_themselves: BTreeSet<usize>,
}

impl Findings {
    /// In LLVM's text, each static and each constant is a line that begins with `@`.
    pub(super) fn in_ir(ir: &str) -> Self {
        let own_path = format!("{CRATE_NAME}::{NAME_PREFIX}");
        let mut findings = Self::default();
        for line in ir.lines().filter(|line| line.starts_with('@')) {
            findings.name_themselves.extend(slots_after(&own_path, line));
            if line.contains(", section \"") {
                findings.register.extend(slots_after(NAME_PREFIX, line));
            }
        }
        findings
    }
}

/// The doctests that the errors point at.
pub(super) fn blamed_by(errors: &[Diagnostic]) -> BTreeSet<usize> {
    let mut blamed = BTreeSet::new();
    for error in errors {
        let primary = error.spans.iter().filter(|span| span.is_primary);
        // An error in a library's generic code names its user only in a note.
        let of_notes = error.children.iter().flat_map(|note| &note.spans);
        blamed.extend(primary.chain(&error.spans).chain(of_notes).find_map(slot_of));
    }
    blamed
}

/// The doctest in which the span lies, or from which its macro was called.
fn slot_of(span: &DiagnosticSpan) -> Option<usize> {
    let mut callers =
        std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span));
    callers.find_map(|span| slots_after(NAME_PREFIX, &span.file_name).last())
}

fn slots_after<'a>(prefix: &'a str, text: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.split(prefix).skip(1).filter_map(|rest| rest.split_once('_')?.0.parse().ok())
}
