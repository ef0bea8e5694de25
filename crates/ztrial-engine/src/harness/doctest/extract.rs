//! Has rustdoc write out a package's doctests, and run none.

use std::collections::HashMap;

use serde::Deserialize;

use super::flags::Flags;
use super::hindrance::Hindrance;
use super::program::Code;
use super::toolchain::{BOOTSTRAP_VARIABLE, Toolchain};
use crate::harness::listing::Lister;
use crate::model::{Doctest, Expectation, Extracted, Recipe};

/// How the one format that is known here begins.
const OPENING: &str = r#"{"format_version":2,"#;
/// The first release whose rustc takes `--remap-path-scope`.
const RENAMES_FILES_SINCE: u32 = 95;

#[derive(Deserialize)]
struct Document {
    doctests: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    file: String,
    line: u32,
    original_code: String,
    doctest_attributes: Attributes,
    /// `None` if rustdoc could not parse it.
    doctest_code: Option<Code>,
}

#[derive(Deserialize)]
struct Attributes {
    /// The text after the opening fence.
    original: String,
    should_panic: bool,
    no_run: bool,
    compile_fail: bool,
    test_harness: bool,
    standalone_crate: bool,
    ignore: Ignore,
    error_codes: Vec<String>,
    edition: Option<String>,
}

#[derive(Deserialize)]
enum Ignore {
    None,
    All,
    /// On the platforms whose triple holds one of these.
    Some(Vec<String>),
}

/// What decides the meaning of a doctest's attributes.
struct Setting<'a> {
    edition: u16,
    platform: &'a str,
    allows_unstable: bool,
}

pub(super) fn extract(lister: &Lister<'_>) -> Result<Extracted, Hindrance> {
    let invocation = &lister.target.invocation;
    if let Some(flag) = lister.launcher.policy.harness_args.for_batches().next() {
        return Err(Hindrance::Flag(flag.to_owned()));
    }
    let flags = Flags::read(invocation)?;
    let toolchain = Toolchain::ask(lister)?;
    let allows_unstable = toolchain.allows_unstable(invocation, &flags.recipe.own_crate);
    if flags.has_unstable && !allows_unstable {
        return Err(Hindrance::Flag("-Z".to_owned()));
    }

    let mut command = lister.launcher.command(lister.target);
    command.args(["-Zunstable-options", "--output-format", "doctest"]);
    if !allows_unstable {
        // The variable is for the flag above, and must not let the crate use unstable features.
        command.env(BOOTSTRAP_VARIABLE, &flags.recipe.own_crate).arg("-Zallow-features=");
    }
    let reply = lister.ask_within(command, lister.launcher.policy.compile_timeout());
    if !reply.ending.is_success() {
        return Err(Hindrance::CannotExtract);
    }

    let setting = Setting {
        edition: flags.edition.unwrap_or(2015),
        platform: flags.target.as_deref().unwrap_or(&toolchain.host),
        allows_unstable,
    };
    let doctests = doctests_in(&reply.text, &setting).ok_or(Hindrance::UnknownFormat)?;
    let can_rename_files = toolchain.minor_version >= RENAMES_FILES_SINCE;
    let recipe =
        Recipe { rustc: toolchain.rustc, can_rename_files, allows_unstable, ..flags.recipe };
    Ok(Extracted { recipe, doctests })
}

/// In the order of their names, as libtest runs them. Warnings may surround the document.
fn doctests_in(printed: &str, setting: &Setting<'_>) -> Option<Vec<Doctest>> {
    let text = &printed[printed.rfind(OPENING)?..];
    let document = Document::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
    let mut counts_by_place: HashMap<(String, u32), usize> = HashMap::new();
    let mut doctests = Vec::new();
    for entry in document.doctests {
        if setting.allows_unstable || entry.doctest_attributes.is_rust_on_stable() {
            let count = counts_by_place.entry((entry.file.clone(), entry.line)).or_default();
            doctests.push(entry.into_doctest(*count, setting)?);
            *count += 1;
        }
    }
    doctests.sort_by(|one, other| one.name.cmp(&other.name));
    Some(doctests)
}

impl Entry {
    /// Macros can put several doctests on one line. `earlier` is how many came before this one.
    fn into_doctest(self, earlier: usize, setting: &Setting<'_>) -> Option<Doctest> {
        let Self { name, file, line, original_code, doctest_attributes: attributes, doctest_code } =
            self;
        let is_standalone = attributes.standalone_crate || doctest_code.is_none();
        let code = doctest_code.unwrap_or_else(|| Code::unparsed(&original_code));
        let program = code.into_program(&original_code, &format!("{file}_{line}_{earlier}"));
        Some(Doctest {
            name: name.into(),
            file,
            line,
            source: program.source,
            line_shift: i64::from(line) + program.line_shift,
            edition: attributes.edition.as_deref().map_or(Ok(setting.edition), str::parse).ok()?,
            is_ignored: match &attributes.ignore {
                Ignore::None => false,
                Ignore::All => true,
                Ignore::Some(parts) => parts.iter().any(|part| setting.platform.contains(part)),
            },
            uses_libtest: attributes.test_harness,
            is_standalone,
            built: None,
            expectation: attributes.expectation(setting),
        })
    }
}

impl Attributes {
    fn expectation(self, setting: &Setting<'_>) -> Expectation {
        if self.compile_fail {
            // Only a nightly rustdoc looks for the codes.
            let codes = if setting.allows_unstable { self.error_codes } else { Vec::new() };
            Expectation::IsRefused(codes)
        } else if self.no_run {
            Expectation::Compiles
        } else if self.should_panic {
            Expectation::Fails
        } else {
            Expectation::Succeeds
        }
    }

    /// rustdoc extracts as a nightly one, which knows error codes. To a stable one they are the
    /// names of other languages, and the order of the words decides whether the block is Rust.
    fn is_rust_on_stable(&self) -> bool {
        let (mut has_code, mut is_rust) = (false, false);
        for word in self.original.split([',', ' ', '\t']) {
            match word {
                "rust" => is_rust = true,
                "compile_fail" | "test_harness" | "standalone_crate" => is_rust |= !has_code,
                "should_panic" | "no_run" | "ignore" => is_rust = !has_code,
                _ if word.starts_with("ignore-") => is_rust = !has_code,
                _ => has_code |= self.error_codes.iter().any(|code| code == word),
            }
        }
        is_rust || !has_code
    }
}
