//! Answers the flags of nextest's that ztrial does not take.

use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Flags, and what to do instead.
const ANSWERS: [(&[&str], &str); 16] = [
    (
        &["--config-file", "--tool-config-file", "--user-config-file"],
        "`ztrial import nextest FILE` converts such a file, and --config FILE reads the result",
    ),
    (&["--tracer"], "use --wrapper COMMAND, with --no-capture to see what that prints"),
    (&["--rerun", "-R"], "use --failed"),
    (&["--stress-duration"], "use --repeat N"),
    (&["--platform-filter"], "use -E 'platform(host)' or -E 'platform(target)'"),
    (
        &["--message-format", "--message-format-version", "-T"],
        "use --reporter json, or --events FILE for each row as it is settled",
    ),
    (&["--list-type"], "use --reporter json, which has each test's suite"),
    (&["--cargo-quiet"], "use -q"),
    (&["--cargo-verbose"], "ZTRIAL_LOG=debug shows each command that ztrial starts"),
    (
        &["--cargo-message-format", "--unit-graph", "--timings", "--future-incompat-report"],
        "give it to `cargo test --no-run` first, and ztrial then finds the build fresh",
    ),
    (&["--show-progress"], "use --hide-progress-bar, or --status-level"),
    (
        &["--max-progress-running", "--no-output-indent", "--no-input-handler", "--no-pager"],
        "leave it out; --status-level and --failure-output say what is shown",
    ),
    (
        &["--archive-format", "--zstd-level"],
        "leave it out; an archive is always a gzipped tar file",
    ),
    (&["--persist-extract-tempdir"], "use --extract-to DIR"),
    (
        &["--cargo-metadata", "--binaries-metadata", "--target-dir-remap", "--build-dir-remap"],
        "use `ztrial archive --archive-file FILE`, and then `ztrial run --archive-file FILE`",
    ),
    (&["--override-version-check"], "lower `minVersion` in the configuration, or update ztrial"),
];

/// What to tell a user whose command line has such a flag.
pub(crate) fn answer_to(error: &clap::Error) -> Option<String> {
    let unknown =
        error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument);
    let Some(ContextValue::String(flag)) = unknown else { return None };
    let (_, answer) = ANSWERS.iter().find(|(flags, _)| flags.contains(&flag.as_str()))?;
    Some(format!("{flag} is nextest's flag; {answer}"))
}
