//! Writes a bundle's source.
//!
//! Each doctest is a module, in a file that holds rustdoc's program line for line and goes by the
//! documentation's name. So `file!()`, `line!()` and `Location` give what they give under rustdoc.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::harness::doctest::survey::Survey;
use crate::model::{Doctest, Recipe};

/// Tells a bundle which doctest to enter. An argument would show in `env::args()`.
pub(in crate::harness::doctest) const SLOT_VARIABLE: &str = "ZTRIAL_DOCTEST";
/// What a bundle prints if that variable does not reach it.
pub(in crate::harness::doctest) const NOT_ENTERED: &str = "this bundle was not told its doctest";
/// A module's name is this, the doctest's place in the bundle, and an underscore.
pub(super) const MODULE_PREFIX: &str = "ztrial_doctest_";
/// The name that rustdoc's programs have.
pub(super) const CRATE_NAME: &str = "rust_out";

const ENTRANCE: &str = "
pub(super) fn ztrial_enter() -> ::std::process::ExitCode {
    let entrance: fn() -> _ = main;
    ::std::process::Termination::report(entrance())
}
";

pub(super) struct Member<'a> {
    pub(super) doctest: &'a Doctest,
    pub(super) survey: Survey,
}

/// Writes the files into `directory`, and points `rustc` at them.
pub(super) fn supply(
    members: &[Member<'_>],
    recipe: &Recipe,
    directory: &Path,
    rustc: &mut Command,
) -> io::Result<()> {
    for (slot, member) in members.iter().enumerate() {
        let file = directory.join(format!("{MODULE_PREFIX}{slot}_.rs"));
        fs::write(&file, [&member.survey.module, ENTRANCE].concat())?;
        if recipe.can_rename_files {
            let mut renaming = OsString::from(file);
            renaming.push(format!("={}", member.doctest.file));
            rustc.arg("--remap-path-prefix").arg(renaming);
        }
    }
    // In any wider scope, rustc would take files of one name for one file.
    rustc.args(recipe.can_rename_files.then_some("--remap-path-scope=macro"));
    let root = directory.join(format!("{CRATE_NAME}.rs"));
    fs::write(&root, root_of(members))?;
    rustc.arg(root);
    Ok(())
}

fn root_of(members: &[Member<'_>]) -> String {
    let shared_items = members.first().map(|first| first.survey.company.root_items.join("\n"));
    let mut items = shared_items.unwrap_or_default();
    let (mut arms, mut only_checked) = (String::new(), String::new());
    for (slot, Member { doctest, survey }) in members.iter().enumerate() {
        let module = format!("{MODULE_PREFIX}{slot}_");
        items += &format!("\npub mod {module};");
        if doctest.expectation.needs_a_run() {
            arms += &format!("\n        Ok(\"{slot}\") => {module}::ztrial_enter(),");
        } else {
            only_checked += &format!("\n    {module}::ztrial_enter();");
        }
        // Another doctest cannot name this one's types, and can lean on its `impl` only if that is
        // the one that fits. With a twin there are two, so rustc refuses. It also refuses a second
        // allocator, and a second exported symbol or macro of one name.
        if survey.may_implement {
            items += &format!("\n#[path = \"{module}.rs\"]\npub mod {module}twin;");
            only_checked += &format!("\n    {module}twin::ztrial_enter();");
        }
    }
    format!(
        r#"{items}

fn main() -> ::std::process::ExitCode {{
    match ::std::env::var("{SLOT_VARIABLE}").as_deref() {{{arms}
        _ => ::std::panic!("{NOT_ENTERED}"),
    }}
}}

// No code is generated for these, and yet they do not count as dead.
#[allow(dead_code, unused_must_use)]
fn only_checked() {{{only_checked}
}}
"#
    )
}
