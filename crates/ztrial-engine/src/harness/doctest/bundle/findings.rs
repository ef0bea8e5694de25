//! Learns from rustc's output which doctests do not fit their bundle. Each goes by its place in it.

use std::collections::BTreeSet;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use memchr::memmem;

use super::source::{CRATE_NAME, NAME_PREFIX};

/// Enough bytes after a name's prefix for its number and the underscore.
const LONGEST_SLOT: usize = 8;

/// The doctests that put something into a section of the program, as constructors and link-time
/// registries do. That would reach every other doctest.
pub(super) fn with_sections(ir: &str) -> BTreeSet<usize> {
    // In LLVM's text, each static is a line that begins with `@`.
    let statics = ir.lines().filter(|line| line.starts_with('@') && line.contains(", section \""));
    // The counters for coverage are in sections too, and only LLVM reads those.
    let statics = statics.filter(|line| !line.starts_with("@__prof"));
    statics.flat_map(|line| slots_after(NAME_PREFIX, line)).collect()
}

/// The doctests whose path in the bundle the program holds as text, as from `module_path!` or
/// `type_name`. The names of symbols have no colons.
pub(super) fn with_own_path(program: &[u8]) -> BTreeSet<usize> {
    let prefix = format!("{CRATE_NAME}::{NAME_PREFIX}");
    let slot_at = |at: usize| {
        let end = program.len().min(at + prefix.len() + LONGEST_SLOT);
        slots_after(&prefix, &String::from_utf8_lossy(&program[at..end])).next()
    };
    memmem::find_iter(program, &prefix).filter_map(slot_at).collect()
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
