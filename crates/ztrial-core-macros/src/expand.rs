//! What the attribute turns a function into.

use proc_macro::{Literal, TokenStream, TokenTree};

use crate::function::{Attribute, Function};
use crate::tokens::{
    Mistake, braces, brackets, code, is_sign, is_word, items_of, joined, parentheses, spanned,
};

/// The function with this attribute last, where rstest copies it to each case. The context is
/// marked, so that rstest does not take it for a fixture.
pub(crate) fn after_rstest(options: TokenStream, function: Function) -> TokenStream {
    let parameters = function.parameters.into_iter().map(|parameter| {
        let is_marked = parameter.first().is_some_and(|first| is_sign(first, '#'));
        let is_context = parameter.iter().any(|token| is_sign(token, '&'))
            && parameter.last().is_some_and(|last| is_word(last, "Context"));
        let mark = if is_context && !is_marked { "#[ignore]" } else { "" };
        joined([code(mark), parameter.into_iter().collect(), code(",")])
    });
    joined([
        joined(function.attributes.iter().map(Attribute::to_tokens)),
        code("#"),
        brackets(joined([code("::ztrial_core::test"), parentheses(options)])),
        function.head,
        parentheses(joined(parameters)),
        function.tail.into_iter().collect(),
    ])
}

/// A `#[test]` that holds the function, and has ztrial-core call it. The function keeps its name,
/// after which insta names snapshots.
pub(crate) fn libtest_test(
    options: TokenStream,
    function: Function,
) -> Result<TokenStream, Mistake> {
    if let Some(second) = function.parameters.get(1) {
        let message = "a test takes only `t: &Context`; for more, add `#[rstest]` on the next line";
        return Err(Mistake(second[0].span(), message));
    }
    if let Some(other) = function.attributes.iter().find(|attribute| attribute.is("test")) {
        return Err(Mistake(other.span(), "remove this: `#[ztrial_core::test]` takes its place"));
    }
    // Left to libtest, this would also excuse a timeout or a failed cleanup.
    let (should_panic, kept): (Vec<_>, Vec<_>) =
        function.attributes.iter().partition(|attribute| attribute.is("should_panic"));

    let name = TokenStream::from(TokenTree::from(function.name.clone()));
    let mut test = code(&format!(
        "::ztrial_core::__private::Attributed::new(::core::module_path!(), {}, {})",
        Literal::string(&function.name.to_string()),
        Literal::string(&function.last_call().unwrap_or_default()),
    ));
    for attribute in should_panic {
        let expected = attribute.value().unwrap_or_else(|| Literal::string("").into());
        test.extend([code(".should_panic"), parentheses(expected.into())]);
    }
    for option in items_of(options) {
        test.extend(setter(option)?);
    }

    let (method, closure, awaited) = match function.is_async {
        true => (".run_async", "async |_t|", ".await"),
        false => (".run", "|_t|", ""),
    };
    let argument = if function.parameters.is_empty() { "()" } else { "(_t)" };
    let call = joined([name.clone(), code(argument), code(awaited)]);
    // At the function's name, so that a failure or a type error points there.
    let at_name = |source| spanned(code(source), function.name.span());
    let conversion = at_name("::ztrial_core::__private::TestOutput::into_result");
    let body = joined([code(closure), conversion, parentheses(call)]);
    test.extend([at_name(method), parentheses(body)]);

    let parameters = parentheses(function.parameters.into_iter().flatten().collect());
    let inner = joined([function.head, parameters, function.tail.into_iter().collect()]);
    Ok(joined([
        joined(kept.into_iter().map(Attribute::to_tokens)),
        code("#[::core::prelude::v1::test] fn"),
        name,
        code("()"),
        braces(joined([inner, test])),
    ]))
}

/// The call that sets one option.
fn setter(option: Vec<TokenTree>) -> Result<TokenStream, Mistake> {
    let takes_a_value = |key| is_word(key, "timeout") || is_word(key, "fail_on_task_panic");
    let value = match option.as_slice() {
        [key] if is_word(key, "paused_time") => &[],
        [key, equals, value @ ..] if takes_a_value(key) && is_sign(equals, '=') => value,
        _ => {
            let message = "the options are `timeout = DURATION`, `paused_time` and \
                           `fail_on_task_panic = false`";
            return Err(Mistake(option[0].span(), message));
        }
    };
    Ok(joined([code("."), option[0].clone().into(), parentheses(value.iter().cloned().collect())]))
}
