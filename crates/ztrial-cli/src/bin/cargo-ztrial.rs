//! `ztrial` as a Cargo subcommand.

mod alias;

fn main() -> std::process::ExitCode {
    let mut args = std::env::args_os().skip(1).peekable();
    // Cargo passes the subcommand's name first.
    args.next_if(|first| first == "ztrial");
    alias::become_ztrial(args)
}
