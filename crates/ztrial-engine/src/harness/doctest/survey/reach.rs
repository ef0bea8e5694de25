//! Finds what in a doctest reaches past its own code.

use super::text::{Attribute, Text};
use super::tokens::LITERAL;

/// These tell one program from another, or are lints for a whole crate.
const WORDS_THAT_LOOK_OUT: [&str; 7] = [
    "module_path",
    "type_name",
    "type_name_of_val",
    "current_exe",
    "Backtrace",
    "missing_docs",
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

/// These are known to stay within the doctest.
const INERT_ATTRIBUTES: [&str; 7] =
    ["cfg", "repr", "inline", "must_use", "non_exhaustive", "default", "macro_use"];
const INERT_DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// So are these. Keywords are among them, since `if !(a)` looks like a call of a macro.
const INERT_MACROS: [&str; 27] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "cfg",
    "concat",
    "dbg",
    "debug_assert",
    "env",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "matches",
    "panic",
    "print",
    "println",
    "stringify",
    "todo",
    "unimplemented",
    "unreachable",
    "vec",
    "write",
    "writeln",
    "if",
    "while",
    "match",
    "return",
];

/// Whether it could act otherwise in a bundle, or change what its neighbours do.
pub(super) fn needs_a_crate(text: &Text<'_>) -> bool {
    let is_for_a_crate = |attribute: Attribute<'_>| {
        let is_on_the_root = attribute.is_inner && text.tokens[attribute.places.start].is_outermost;
        (is_on_the_root && !attribute.is_lint_or_doc())
            || attribute.words.iter().any(|word| ATTRIBUTES_THAT_LOOK_OUT.contains(word))
    };
    text.places().any(|at| looks_out_at(text, at))
        || text.attributes().any(is_for_a_crate)
        || !has_plain_main(text)
}

/// Whether it calls a macro, or has an attribute, that could expand to anything.
pub(super) fn uses_unknown_macros(text: &Text<'_>) -> bool {
    let calls_one = text.places().any(|at| match text.words.split_at(at) {
        ([.., ":", ":"], [_, "!", "(" | "[" | "{", ..]) => true,
        (_, [name, "!", "(" | "[" | "{", ..]) => {
            name.contains(char::is_alphabetic) && !INERT_MACROS.contains(name)
        }
        _ => false,
    });
    calls_one || !text.attributes().all(is_inert)
}

/// No path leads to the items of a function's body.
pub(super) fn has_paths_to_own_items(text: &Text<'_>) -> bool {
    text.has("mod") || text.words.windows(3).any(|words| words == ["self", ":", ":"])
}

/// In a function's body, lints take no item for public, and a macro may expand to statements.
pub(super) fn is_laxer_in_a_function(text: &Text<'_>) -> bool {
    let mut outermost = text.places().filter(|&at| text.tokens[at].is_outermost);
    outermost.any(|at| match text.words[at..] {
        ["#", "!", ..] => false,
        ["pub", ..] | [_, "!", "(" | "[" | "{", ..] => true,
        _ => false,
    })
}

fn is_inert(attribute: Attribute<'_>) -> bool {
    match attribute.words {
        ["derive", "(", names @ .., ")"] => {
            names.iter().all(|name| *name == "," || INERT_DERIVES.contains(name))
        }
        _ => attribute.is_lint_or_doc() || INERT_ATTRIBUTES.contains(&attribute.name()),
    }
}

fn looks_out_at(text: &Text<'_>, at: usize) -> bool {
    match text.words.split_at(at) {
        (_, ["extern", "crate", "self", ..] | ["mod", _, ";", ..]) => true,
        // Another doctest's library could supply what such a block declares.
        (_, ["extern", "{", ..] | ["extern", LITERAL, "{", ..]) => true,
        ([.., "extern"], ["crate", ..]) | ([.., "pub", "("], ["crate", ")", ..]) => false,
        (_, ["crate", ..]) => true,
        (before, ["super", ..]) => {
            let earlier = before.rchunks(3).take_while(|words| *words == ["super", ":", ":"]);
            earlier.count() >= count_modules_around(text, at)
        }
        (_, [name, "!", "(" | "[" | "{", ..]) if MACROS_THAT_LOOK_OUT.contains(name) => true,
        // The lints for names that are not ASCII work only on a whole crate.
        (_, [word, ..]) => WORDS_THAT_LOOK_OUT.contains(word) || !word.is_ascii(),
        (_, []) => false,
    }
}

fn count_modules_around(text: &Text<'_>, at: usize) -> usize {
    let encloses = |&start: &usize| {
        matches!(text.words[start..], ["mod", _, "{", ..]) && text.tokens[start + 2].partner > at
    };
    (0..at).filter(encloses).count()
}

/// rustc refuses generics and `where` on a program's `main`, and on no other function.
fn has_plain_main(text: &Text<'_>) -> bool {
    let is_main = |&at: &usize| {
        text.tokens[at].is_outermost && text.words[at..].starts_with(&["fn", "main", "(", ")"])
    };
    text.places().find(is_main).is_some_and(|at| {
        let mut signature = text.words[at..].iter().take_while(|word| **word != "{");
        signature.all(|word| *word != "where")
    })
}
