//! Lets the program that links the engine serve as the engine's helper.
//!
//! The helpers, such as the recorder, are this very program, started through links with special names.
//! It looks at its name before `main`, so that any program can link the engine, a test binary too.
#![allow(unsafe_code)]

use std::path::PathBuf;

use super::{guardian, recorder, trace};

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        serve_as_helper();
    }
    before_main
};

/// Does a helper's job and exits, if the engine started this process as one. Otherwise it returns.
///
/// With glibc and on macOS this happens by itself, before `main`. With another C library, such as
/// musl, call it first thing in `main`.
pub fn serve_as_helper() {
    let mut args = std::env::args_os();
    let Some(link) = args.next().map(PathBuf::from) else { return };
    if link.ends_with(guardian::NAME) && link.is_symlink() {
        guardian::serve(&link);
        std::process::exit(0);
    }
    trace::serve_if_called_by(&link);
    if let Some(role) = recorder::Role::of(&link) {
        std::process::exit(recorder::serve(role, args.collect()));
    }
}
