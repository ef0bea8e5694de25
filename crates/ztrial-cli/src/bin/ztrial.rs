//! The `ztrial` command.

fn main() -> std::process::ExitCode {
    ztrial_cli::main(std::env::args_os().skip(1))
}
