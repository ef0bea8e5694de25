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

/// A doctest or its twin, with a file of its own.
struct Part {
    file_name: String,
    text: String,
    /// The item of the root that takes the file in.
    item: String,
    /// The expression that enters it.
    call: String,
}

/// Writes the files into `directory`, and points `rustc` at them.
pub(super) fn supply(
    members: &[Member<'_>],
    recipe: &Recipe,
    directory: &Path,
    rustc: &mut Command,
) -> io::Result<()> {
    let mut root = Root::default();
    root.items.extend(members.first().map(|first| first.survey.company.root_items.join("\n")));
    for (slot, member) in members.iter().enumerate() {
        let name = format!("{NAME_PREFIX}{slot}_");
        let part = member.part(&name, format!("{name}.rs"), member.survey.shape);
        let file = directory.join(&part.file_name);
        fs::write(&file, &part.text)?;
        if recipe.can_rename_files {
            let mut renaming = OsString::from(file);
            renaming.push(format!("={}", member.doctest.file));
            rustc.arg("--remap-path-prefix").arg(renaming);
        }
        root.add(part, member.doctest.expectation.needs_a_run().then_some(slot));

        // Another doctest cannot name this one's types, and can lean on its `impl` only if that is
        // the one that fits. With a twin there are two, so rustc refuses. It also refuses a second
        // allocator, and a second exported symbol or macro of one name.
        if let Some(shape) = member.survey.twin {
            let twin = member.part(&format!("ztrial_twin_{slot}"), format!("{name}twin.rs"), shape);
            fs::write(directory.join(&twin.file_name), &twin.text)?;
            root.add(twin, None);
        }
    }
    // In any wider scope, rustc would take files of one name for one file.
    rustc.args(recipe.can_rename_files.then_some("--remap-path-scope=macro"));
    let root_file = directory.join(format!("{CRATE_NAME}.rs"));
    rustc.arg(&root_file);
    fs::write(root_file, root.into_text())
}

impl Member<'_> {
    fn part(&self, name: &str, file_name: String, shape: Shape) -> Part {
        let source = &self.survey.source;
        let entrance = format!("pub(crate) fn {name}() -> {EXIT_CODE}");
        match shape {
            Shape::Function => {
                // If the doctest's `main` is configured out, the bundle's must not stand in for it.
                let no_main = "#[allow(dead_code)] fn main(_: ()) {}";
                Part {
                    text: format!("{entrance} {{ {no_main} {{ {source}\n{CALL_OF_MAIN} }} }}\n"),
                    item: format!("::std::include!(\"{file_name}\");"),
                    call: format!("{name}()"),
                    file_name,
                }
            }
            Shape::Module => {
                // The root of a crate has this name in edition 2015.
                let std = if self.doctest.edition == 2015 { "extern crate std;" } else { "" };
                Part {
                    text: format!("{source}\n{entrance} {{ {CALL_OF_MAIN} }}\n{std}"),
                    item: format!("#[path = \"{file_name}\"] pub mod {name};"),
                    call: format!("{name}::{name}()"),
                    file_name,
                }
            }
        }
    }
}

/// The lines of the bundle's main file.
#[derive(Default)]
struct Root {
    items: Vec<String>,
    arms: Vec<String>,
    only_checked: Vec<String>,
}

impl Root {
    /// A part without a `slot` cannot be entered.
    fn add(&mut self, part: Part, slot: Option<usize>) {
        self.items.push(part.item);
        match slot {
            Some(slot) => self.arms.push(format!("Ok(\"{slot}\") => {},", part.call)),
            None => self.only_checked.push(format!("{};", part.call)),
        }
    }

    fn into_text(self) -> String {
        let [items, arms, only_checked] =
            [self.items, self.arms, self.only_checked].map(|lines| lines.join("\n"));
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
}
