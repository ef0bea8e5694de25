//! Makes and inspects tokens.

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

/// A use of the attribute that cannot work, and where.
pub(crate) struct Mistake(pub(crate) Span, pub(crate) &'static str);

impl Mistake {
    pub(crate) fn into_compile_error(self) -> TokenStream {
        let Self(span, message) = self;
        let message = TokenTree::from(Literal::string(message)).into();
        let tokens = joined([code("::core::compile_error!"), braces(message)]);
        spanned(tokens, span)
    }
}

/// The tokens of a piece of source that this crate has written.
pub(crate) fn code(source: &str) -> TokenStream {
    source.parse().expect("the brackets of the source are balanced")
}

pub(crate) fn joined(parts: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    parts.into_iter().collect()
}

pub(crate) fn parentheses(inner: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(Delimiter::Parenthesis, inner)).into()
}

pub(crate) fn brackets(inner: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(Delimiter::Bracket, inner)).into()
}

pub(crate) fn braces(inner: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(Delimiter::Brace, inner)).into()
}

/// Has messages about the outermost of these tokens point at `span`.
pub(crate) fn spanned(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    moved.collect()
}

pub(crate) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

pub(crate) fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if *punct == sign)
}

pub(crate) fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// The items of a list, split at each comma that is not between `<` and `>`.
pub(crate) fn items_of(list: TokenStream) -> Vec<Vec<TokenTree>> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    let mut depth = 0_usize;
    for token in list {
        let ends_an_arrow = item.last().is_some_and(|last| is_sign(last, '-'));
        if is_sign(&token, '<') {
            depth += 1;
        } else if is_sign(&token, '>') && !ends_an_arrow {
            depth = depth.saturating_sub(1);
        }
        if is_sign(&token, ',') && depth == 0 {
            items.push(std::mem::take(&mut item));
        } else {
            item.push(token);
        }
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}
