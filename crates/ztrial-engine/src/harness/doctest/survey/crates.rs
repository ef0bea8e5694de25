//! Finds the crates that a doctest uses.

use std::collections::BTreeSet;
use std::ops::Range;

use super::text::{Attribute, Text};
use crate::model::Recipe;

/// Those that it declares, and those of the recipe with which it begins a path.
pub(super) fn named_in(text: &Text<'_>, recipe: &Recipe) -> BTreeSet<String> {
    let has_list_of_crates = text.words.windows(2).any(|words| words == ["use", "{"]);
    let named_at = |at: usize| {
        let name = match text.words.split_at(at) {
            ([.., "extern", "crate"], [name, ..]) => return Some(*name),
            ([.., "use"] | [.., "use", ":", ":"], [name, ..]) => name,
            (_, [name, ":", ":", ..] | [name, "as", ..]) => name,
            ([.., "{" | ","], [name, "," | "}", ..]) if has_list_of_crates => name,
            _ => return None,
        };
        recipe.crates.contains_key(*name).then_some(*name)
    };
    text.places().filter_map(named_at).map(str::to_owned).collect()
}

pub(super) fn conditions_in(text: &Text<'_>) -> BTreeSet<String> {
    let conditions = text.attributes().filter(|attribute| attribute.name().starts_with("cfg"));
    conditions.map(|attribute| text.source[attribute.bytes].to_owned()).collect()
}

/// Returns its `extern crate` items for a bundle's root, and its source without `#[macro_use]` on
/// them, which only a root may have.
pub(super) fn lift_extern_crates(text: &Text<'_>) -> (Vec<String>, String) {
    let outer_attributes: Vec<Attribute<'_>> =
        text.attributes().filter(|attribute| !attribute.is_inner).collect();
    let attribute_before =
        |at: usize| outer_attributes.iter().find(|attribute| attribute.places.end == at);
    let mut items = Vec::new();
    let mut source = text.source.to_owned();
    for at in text.places().filter(|&at| text.tokens[at].is_outermost) {
        let Some(mut item) = extern_crate(&text.words[at..]) else { continue };
        let mut start = if text.words[..at].ends_with(&["pub"]) { at - 1 } else { at };
        while let Some(attribute) = attribute_before(start) {
            if !attribute.is_lint_or_doc() {
                item = format!("{} {item}", &text.source[attribute.bytes.clone()]);
            }
            if attribute.name() == "macro_use" {
                blank_out(&mut source, attribute.bytes.clone());
            }
            start = attribute.places.start;
        }
        items.push(item);
    }
    (items, source)
}

/// The item that `words` begin with, always spelt the same way.
fn extern_crate(words: &[&str]) -> Option<String> {
    match words {
        ["extern", "crate", name, "as", "_", ..] => Some(format!("extern crate r#{name} as _;")),
        ["extern", "crate", name, "as", alias, ..] => {
            Some(format!("extern crate r#{name} as r#{alias};"))
        }
        ["extern", "crate", name, ..] => Some(format!("extern crate r#{name};")),
        _ => None,
    }
}

fn blank_out(source: &mut String, bytes: Range<usize>) {
    let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
    let blanks: String = source[bytes.clone()].bytes().map(blank).collect();
    source.replace_range(bytes, &blanks);
}
