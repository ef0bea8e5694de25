//! `ztrial` as a Cargo subcommand.

fn main() -> std::process::ExitCode {
    let mut args = std::env::args_os().skip(1).peekable();
    // Cargo passes the subcommand's name first.
    args.next_if(|first| first == "ztrial");
    ztrial_cli::main(args)
}
