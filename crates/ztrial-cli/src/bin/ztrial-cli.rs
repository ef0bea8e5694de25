//! `ztrial` under the name of its package.

mod alias;

fn main() -> std::process::ExitCode {
    alias::become_ztrial(std::env::args_os().skip(1))
}
