//! Rust source as a flat list of tokens, without its comments and the insides of its literals.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The text of every literal.
pub(super) const LITERAL: &str = "0";

pub(super) struct Token {
    /// A word without its `r#`, one mark of punctuation, a bracket, or [`LITERAL`].
    pub(super) text: String,
    /// Whether it lies outside all brackets. The outermost brackets do.
    pub(super) is_outermost: bool,
    /// For an opening bracket, the place of the closing one. Otherwise its own.
    pub(super) partner: usize,
    /// Where it is in the source. For an opening bracket, this reaches to the closing one.
    pub(super) bytes: Range<usize>,
}

/// `None` if the source is not made of Rust's tokens.
pub(super) fn tokens_of(source: &str) -> Option<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut trees = source.parse::<TokenStream>().ok()?.into_iter();
    // For each open bracket: its place, its closing text, and the trees that follow that.
    let mut open = Vec::new();
    loop {
        let at = tokens.len();
        let Some(tree) = trees.next() else {
            let Some((opened_at, closing, after)) = open.pop() else { return Some(tokens) };
            let opening: &mut Token = &mut tokens[opened_at];
            opening.partner = at;
            let (is_outermost, bytes) = (opening.is_outermost, opening.bytes.clone());
            tokens.push(Token { text: String::from(closing), is_outermost, partner: at, bytes });
            trees = after;
            continue;
        };
        let is_outermost = open.is_empty();
        let text = match &tree {
            TokenTree::Ident(word) => word.to_string().trim_start_matches("r#").to_owned(),
            TokenTree::Punct(mark) => mark.to_string(),
            TokenTree::Literal(_) => LITERAL.to_owned(),
            TokenTree::Group(group) => {
                let (opening, closing) = brackets(group.delimiter());
                let after = std::mem::replace(&mut trees, group.stream().into_iter());
                open.push((at, closing, after));
                opening.to_owned()
            }
        };
        tokens.push(Token { text, is_outermost, partner: at, bytes: tree.span().byte_range() });
    }
}

/// `None` if the source has no `main` at its root.
pub(in crate::harness::doctest) fn with_main_renamed(source: &str, name: &str) -> Option<String> {
    let tokens = tokens_of(source)?;
    let is_main =
        |pair: &&[Token]| pair[0].is_outermost && pair[0].text == "fn" && pair[1].text == "main";
    let mut renamed = source.to_owned();
    // There may be one for each platform.
    for pair in tokens.windows(2).rev().filter(is_main) {
        renamed.replace_range(pair[1].bytes.clone(), name);
    }
    (renamed != source).then_some(renamed)
}

fn brackets(delimiter: Delimiter) -> (&'static str, &'static str) {
    match delimiter {
        Delimiter::Brace => ("{", "}"),
        Delimiter::Bracket => ("[", "]"),
        Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
    }
}
