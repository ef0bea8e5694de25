#![doc = include_str!("../README.md")]

mod expand;
mod function;
mod tokens;

use proc_macro::TokenStream;

use self::function::Function;

/// Makes a libtest test of a function, async or not, which may take `t: &Context`.
///
/// The options are `timeout = DURATION`, `paused_time` and `fail_on_task_panic = false`.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = Function::parse(item).and_then(|function| match function.has_rstest() {
        true => Ok(expand::after_rstest(options, function)),
        false => expand::libtest_test(options, function),
    });
    expanded.unwrap_or_else(tokens::Mistake::into_compile_error)
}
