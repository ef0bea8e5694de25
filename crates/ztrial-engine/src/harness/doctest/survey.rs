//! Reads a doctest's text, to decide whether and with which others it can be bundled.
//!
//! In a bundle it is a module instead of a crate. What macros expand to cannot be seen from here,
//! and is caught when the bundle is compiled.

use std::collections::BTreeSet;
use std::ops::Range;

use super::tokens::{LITERAL, Token, tokens_of};
use crate::model::{Doctest, Expectation, Recipe};

/// These tell a module from a crate's root, or one program from another.
const WORDS_THAT_LOOK_OUT: [&str; 6] = [
    "module_path",
    "type_name",
    "type_name_of_val",
    "current_exe",
    "Backtrace",
    "unused_crate_dependencies",
];
/// These read files by their own file's place, or reach the whole program.
const MACROS_THAT_LOOK_OUT: [&str; 5] =
    ["file", "include", "include_str", "include_bytes", "global_asm"];
const ATTRIBUTES_THAT_LOOK_OUT: [&str; 14] = [
    "no_mangle",
    "export_name",
    "link",
    "link_section",
    "used",
    "macro_export",
    "global_allocator",
    "panic_handler",
    "path",
    "track_caller",
    "target_feature",
    "ctor",
    "dtor",
    "distributed_slice",
];
/// Only these mean the same on a module as on a crate.
const MODULE_ATTRIBUTES: [&str; 6] = ["allow", "expect", "warn", "deny", "forbid", "doc"];
const INERT_ATTRIBUTES: [&str; 7] =
    ["cfg", "repr", "inline", "must_use", "non_exhaustive", "default", "macro_use"];
const INERT_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// Keywords are among these, since `if !(a)` looks like a call of a macro.
const INERT_MACROS: &str = "assert assert_eq assert_ne cfg concat dbg debug_assert env eprint \
    eprintln format format_args matches panic print println stringify todo unimplemented \
    unreachable vec write writeln if while match return";

/// What a bundle needs to know of a doctest that it can hold.
pub(super) struct Survey {
    pub(super) company: Company,
    /// Its source as that of a module. No token has moved.
    pub(super) module: String,
    /// It has, or its macros may make, an `impl` that other doctests could lean on.
    pub(super) may_implement: bool,
}

/// Doctests can share a bundle only if this is the same for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Company {
    pub(super) edition: u16,
    /// Its `extern crate` items, which mean more at a crate's root and are repeated there.
    pub(super) root_items: Vec<String>,
    /// A crate is linked only if it is named, and can change a program just by being linked.
    named_crates: BTreeSet<String>,
}

struct Text<'a> {
    source: &'a str,
    tokens: &'a [Token],
    words: Vec<&'a str>,
}

/// `#[...]` or `#![...]`
struct Attribute<'a> {
    is_inner: bool,
    /// Between the brackets.
    words: &'a [&'a str],
    places: Range<usize>,
}

/// `None` if the doctest must be a program of its own.
pub(super) fn survey(doctest: &Doctest, recipe: &Recipe) -> Option<Survey> {
    let is_refused = matches!(doctest.expectation, Expectation::IsRefused(_));
    if is_refused || doctest.is_standalone || doctest.uses_libtest {
        return None;
    }
    let tokens = tokens_of(&doctest.source)?;
    let words = tokens.iter().map(|token| token.text.as_str()).collect();
    let text = Text { source: &doctest.source, tokens: &tokens, words };
    let attributes = text.attributes();
    let needs_a_crate = text.places().any(|at| text.looks_out_at(at))
        || attributes.iter().any(|attribute| text.needs_a_crate(attribute));
    if needs_a_crate || !text.has_plain_main() {
        return None;
    }

    let mut module = doctest.source.clone();
    let root_items = text.lift_extern_crates(&attributes, &mut module);
    // Whether `#[macro_use]` goes unused can no longer be seen once it is shared.
    if module != doctest.source && text.has_any(&["deny", "forbid"]) {
        return None;
    }
    let named_crates = text.named_crates(&recipe.crate_names);
    Some(Survey {
        company: Company { edition: doctest.edition, root_items, named_crates },
        module,
        may_implement: text.may_implement() || !attributes.iter().all(Attribute::is_inert),
    })
}

impl Text<'_> {
    fn places(&self) -> Range<usize> {
        0..self.words.len()
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(word))
    }

    fn looks_out_at(&self, at: usize) -> bool {
        match self.words.split_at(at) {
            (_, ["extern", "crate", "self", ..] | ["mod", _, ";", ..]) => true,
            // Another doctest's library could supply what such a block declares.
            (_, ["extern", "{", ..] | ["extern", LITERAL, "{", ..]) => true,
            ([.., "extern"], ["crate", ..]) | ([.., "pub", "("], ["crate", ")", ..]) => false,
            (_, ["crate", ..]) => true,
            (before, ["super", ..]) => {
                let earlier = before.rchunks(3).take_while(|words| *words == ["super", ":", ":"]);
                earlier.count() >= self.count_modules_around(at)
            }
            (_, [name, "!", ..]) if MACROS_THAT_LOOK_OUT.contains(name) => true,
            // The lints for names that are not ASCII work only on a whole crate.
            (_, [word, ..]) => WORDS_THAT_LOOK_OUT.contains(word) || !word.is_ascii(),
            (_, []) => false,
        }
    }

    fn count_modules_around(&self, at: usize) -> usize {
        let encloses = |&start: &usize| {
            matches!(self.words[start..], ["mod", _, "{", ..])
                && self.tokens[start + 2].partner > at
        };
        (0..at).filter(encloses).count()
    }

    fn needs_a_crate(&self, attribute: &Attribute<'_>) -> bool {
        let is_of_the_crate =
            attribute.is_inner && self.tokens[attribute.places.start].is_outermost;
        (is_of_the_crate && !MODULE_ATTRIBUTES.contains(&attribute.name()))
            || attribute.words.iter().any(|word| ATTRIBUTES_THAT_LOOK_OUT.contains(word))
    }

    /// rustc refuses generics and `where` on a program's `main`, and on no other function.
    fn has_plain_main(&self) -> bool {
        let is_main = |&at: &usize| {
            self.tokens[at].is_outermost && self.words[at..].starts_with(&["fn", "main", "(", ")"])
        };
        self.places().find(is_main).is_some_and(|at| {
            self.words[at..].iter().take_while(|word| **word != "{").all(|word| *word != "where")
        })
    }

    fn may_implement(&self) -> bool {
        let is_inert = |name: &str| INERT_MACROS.split(' ').any(|inert| inert == name);
        let calls_a_macro = self.words.windows(3).any(|words| match words {
            [name, "!", "(" | "[" | "{"] => name.contains(char::is_alphabetic) && !is_inert(name),
            _ => false,
        });
        calls_a_macro || (self.has_any(&["impl"]) && self.has_any(&["for"]))
    }

    fn named_crates(&self, available: &BTreeSet<String>) -> BTreeSet<String> {
        let named_at = |at: usize| match self.words.split_at(at) {
            ([.., "extern", "crate"], [name, ..]) => Some(*name),
            ([.., "use"], [name, ..]) | (_, [name, ":", ":", ..] | [name, "as", ..]) => {
                available.contains(*name).then_some(*name)
            }
            _ => None,
        };
        self.places().filter_map(named_at).map(str::to_owned).collect()
    }

    fn attributes(&self) -> Vec<Attribute<'_>> {
        let attribute_at = |at: usize| {
            let (is_inner, opening) = match self.words[at..] {
                ["#", "[", ..] => (false, at + 1),
                ["#", "!", "[", ..] => (true, at + 2),
                _ => return None,
            };
            let closing = self.tokens[opening].partner;
            let words = &self.words[opening + 1..closing];
            Some(Attribute { is_inner, words, places: at..closing + 1 })
        };
        self.places().filter_map(attribute_at).collect()
    }

    /// Returns the `extern crate` items for a bundle's root. `#[macro_use]` is allowed only there,
    /// and is blanked out of `module`.
    fn lift_extern_crates(&self, attributes: &[Attribute<'_>], module: &mut String) -> Vec<String> {
        let mut items = Vec::new();
        for at in self.places().filter(|&at| self.tokens[at].is_outermost) {
            let mut item = match self.words[at..] {
                ["extern", "crate", name, "as", "_", ..] => format!("extern crate r#{name} as _;"),
                ["extern", "crate", name, "as", alias, ..] => {
                    format!("extern crate r#{name} as r#{alias};")
                }
                ["extern", "crate", name, ..] => format!("extern crate r#{name};"),
                _ => continue,
            };
            let mut start = if self.words[..at].ends_with(&["pub"]) { at - 1 } else { at };
            while let Some(attribute) =
                attributes.iter().find(|before| !before.is_inner && before.places.end == start)
            {
                let bytes = self.tokens[attribute.places.start].bytes.start
                    ..self.tokens[start - 1].bytes.end;
                if !MODULE_ATTRIBUTES.contains(&attribute.name()) {
                    item = format!("{} {item}", &self.source[bytes.clone()]);
                }
                if attribute.name() == "macro_use" {
                    blank_out(module, bytes);
                }
                start = attribute.places.start;
            }
            items.push(item);
        }
        items
    }
}

impl Attribute<'_> {
    fn name(&self) -> &str {
        self.words.first().copied().unwrap_or_default()
    }

    /// Whether it is sure to make no `impl` that another doctest could lean on.
    fn is_inert(&self) -> bool {
        match self.words {
            ["derive", "(", names @ .., ")"] => {
                names.iter().all(|name| *name == "," || INERT_DERIVES.contains(name))
            }
            _ => {
                MODULE_ATTRIBUTES.contains(&self.name()) || INERT_ATTRIBUTES.contains(&self.name())
            }
        }
    }
}

fn blank_out(source: &mut String, bytes: Range<usize>) {
    let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
    let blanks: String = source[bytes.clone()].bytes().map(blank).collect();
    source.replace_range(bytes, &blanks);
}
