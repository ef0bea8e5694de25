//! Writes a bundle's source.
//!
//! Each doctest has a file that holds rustdoc's program line for line and goes by the
//! documentation's name. So `file!()`, `line!()` and `Location` give what they give under rustdoc.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::harness::doctest::survey::{Shape, Survey};
use crate::model::{Doctest, Recipe};

/// Tells a bundle which doctest to enter. An argument would show in `env::args()`.
pub(in crate::harness::doctest) const SLOT_VARIABLE: &str = "ZTRIAL_DOCTEST";
/// What a bundle prints if that variable does not reach it.
pub(in crate::harness::doctest) const NOT_ENTERED: &str = "this bundle was not told its doctest";
/// A doctest's name in its bundle is this, its place there, and an underscore.
pub(super) const NAME_PREFIX: &str = "ztrial_doctest_";
/// The name that rustdoc's programs have.
pub(super) const CRATE_NAME: &str = "rust_out";

const EXIT_CODE: &str = "::std::process::ExitCode";
/// The type refuses a `main` that a program could not have.
const CALL_OF_MAIN: &str =
    "let ztrial_main: fn() -> _ = main; ::std::process::Termination::report(ztrial_main())";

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
        let name = name_of(slot);
        let file = directory.join(format!("{name}.rs"));
        fs::write(&file, member.text(&name))?;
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

impl Member<'_> {
    /// Its file, which has a function `name` that enters it.
    fn text(&self, name: &str) -> String {
        let source = &self.survey.source;
        let entrance = format!("pub(crate) fn {name}() -> {EXIT_CODE}");
        match self.survey.shape {
            Shape::Function => {
                // If the doctest's `main` is configured out, the bundle's must not stand in for it.
                let no_main = "#[allow(dead_code)] fn main(_: ()) {}";
                format!("{entrance} {{ {no_main} {{ {source}\n{CALL_OF_MAIN} }} }}\n")
            }
            Shape::Module => {
                // The root of a crate has this name in edition 2015.
                let std = if self.doctest.edition == 2015 { "extern crate std;" } else { "" };
                format!("{source}\n{entrance} {{ {CALL_OF_MAIN} }}\n{std}")
            }
        }
    }
}

fn name_of(slot: usize) -> String {
    format!("{NAME_PREFIX}{slot}_")
}

fn root_of(members: &[Member<'_>]) -> String {
    let mut items =
        members.first().map_or(Vec::new(), |first| first.survey.company.root_items.clone());
    let (mut arms, mut only_checked) = (Vec::new(), Vec::new());
    for (slot, Member { doctest, survey }) in members.iter().enumerate() {
        let name = name_of(slot);
        let (item, call) = match survey.shape {
            Shape::Function => (format!("::std::include!(\"{name}.rs\");"), format!("{name}()")),
            Shape::Module => (format!("pub mod {name};"), format!("{name}::{name}()")),
        };
        items.push(item);
        if doctest.expectation.needs_a_run() {
            arms.push(format!("Ok(\"{slot}\") => {call},"));
        } else {
            only_checked.push(format!("{call};"));
        }
        // Another doctest cannot name this one's types, and can lean on its `impl` only if that is
        // the one that fits. With a twin there are two, so rustc refuses. It also refuses a second
        // allocator, and a second exported symbol or macro of one name.
        if survey.may_implement {
            items.push(format!("#[path = \"{name}.rs\"] pub mod ztrial_twin_{slot};"));
            only_checked.push(format!("ztrial_twin_{slot}::{name}();"));
        }
    }
    let [items, arms, only_checked] = [items, arms, only_checked].map(|lines| lines.join("\n"));
    format!(
        r#"{items}

fn main() -> {EXIT_CODE} {{
    match ::std::env::var("{SLOT_VARIABLE}").as_deref() {{
        {arms}
        _ => ::std::panic!("{NOT_ENTERED}"),
    }}
}}

// No code is generated for these, and yet they do not count as dead.
#[allow(dead_code, unused_must_use)]
fn ztrial_only_checked() {{
    {only_checked}
}}
"#
    )
}
