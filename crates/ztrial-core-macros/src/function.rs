//! A function, taken apart only as far as the attribute needs.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use crate::tokens::{Mistake, as_group, code, is_sign, is_word, items_of, joined};

pub(crate) struct Function {
    pub(crate) attributes: Vec<Attribute>,
    /// From its visibility up to its parameters.
    pub(crate) head: TokenStream,
    pub(crate) name: Ident,
    pub(crate) is_async: bool,
    pub(crate) parameters: Vec<Vec<TokenTree>>,
    /// Its return type and its body.
    pub(crate) tail: Vec<TokenTree>,
}

/// What is in the brackets of `#[...]`.
pub(crate) struct Attribute(Group);

impl Function {
    pub(crate) fn parse(item: TokenStream) -> Result<Self, Mistake> {
        let no_function = || Mistake(Span::call_site(), "only a function can be a test");
        let tokens: Vec<TokenTree> = item.into_iter().collect();
        let mut rest = tokens.as_slice();
        let mut attributes = Vec::new();
        while let [hash, TokenTree::Group(content), later @ ..] = rest
            && is_sign(hash, '#')
        {
            attributes.push(Attribute(content.clone()));
            rest = later;
        }

        let keyword = rest.iter().position(|token| is_word(token, "fn")).ok_or_else(no_function)?;
        let name = rest.get(keyword + 1).and_then(as_name).ok_or_else(no_function)?;
        let mut groups = rest.iter().enumerate().skip(keyword + 2);
        let (list_at, list) = groups
            .find_map(|(at, token)| Some((at, as_group(token, Delimiter::Parenthesis)?)))
            .ok_or_else(no_function)?;
        Ok(Self {
            attributes,
            head: rest[..list_at].iter().cloned().collect(),
            name,
            is_async: rest[..keyword].iter().any(|token| is_word(token, "async")),
            parameters: items_of(list.stream()),
            tail: rest[list_at + 1..].to_vec(),
        })
    }

    pub(crate) fn has_rstest(&self) -> bool {
        self.attributes.iter().any(|attribute| attribute.is("rstest"))
    }

    /// The function that its last statement calls. For one of rstest's cases, that is the test.
    pub(crate) fn last_call(&self) -> Option<String> {
        let body = as_group(self.tail.last()?, Delimiter::Brace)?;
        let tokens: Vec<TokenTree> = body.stream().into_iter().collect();
        let list_at =
            tokens.iter().rposition(|it| as_group(it, Delimiter::Parenthesis).is_some())?;
        Some(as_name(tokens[..list_at].last()?)?.to_string())
    }
}

/// A name that came through `macro_rules!` may be in a group without brackets.
fn as_name(token: &TokenTree) -> Option<Ident> {
    match token {
        TokenTree::Ident(name) => Some(name.clone()),
        _ => as_name(&as_group(token, Delimiter::None)?.stream().into_iter().next()?),
    }
}

impl Attribute {
    /// Whether its path ends in `name`.
    pub(crate) fn is(&self, name: &str) -> bool {
        let is_in_path = |it: &TokenTree| matches!(it, TokenTree::Ident(_)) || is_sign(it, ':');
        let path = self.tokens().into_iter().take_while(is_in_path);
        path.last().is_some_and(|last| is_word(&last, name))
    }

    /// The value in `name = VALUE` or `name(key = VALUE)`.
    pub(crate) fn value(&self) -> Option<TokenTree> {
        let mut tokens = self.tokens();
        if let Some(list) = as_group(tokens.last()?, Delimiter::Parenthesis) {
            tokens = list.stream().into_iter().collect();
        }
        tokens.into_iter().skip_while(|token| !is_sign(token, '=')).nth(1)
    }

    pub(crate) fn span(&self) -> Span {
        self.0.span()
    }

    pub(crate) fn to_tokens(&self) -> TokenStream {
        joined([code("#"), TokenTree::from(self.0.clone()).into()])
    }

    /// One that came through `macro_rules!` is in a group without brackets.
    fn tokens(&self) -> Vec<TokenTree> {
        let unwrapped = |token: TokenTree| match as_group(&token, Delimiter::None) {
            Some(group) => group.stream(),
            None => token.into(),
        };
        self.0.stream().into_iter().flat_map(unwrapped).collect()
    }
}
