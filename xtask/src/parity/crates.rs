//! The published crates on which ztrial must agree with `cargo test`.

/// One version of a crate on crates.io.
pub(super) struct Published {
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    /// Why it is in the list.
    pub(super) kind: &'static str,
}

const fn published(name: &'static str, version: &'static str, kind: &'static str) -> Published {
    Published { name, version, kind }
}

pub(super) const CRATES: [Published; 40] = [
    published("anyhow", "1.0.100", "trybuild, build script"),
    published("arrayvec", "0.7.6", "no_std"),
    published("assert_cmd", "2.0.17", "a binary, many doctests"),
    published("base64ct", "1.8.0", "2024, no_std, proptest"),
    published("bitflags", "2.9.4", "no_std, macros, derives"),
    published("bytes", "1.10.1", "no_std, many doctests"),
    published("cfg-if", "1.0.4", "no_std, macros"),
    published("ctrlc", "3.4.7", "custom harness, signals"),
    published("datatest-stable", "0.3.3", "custom harness on libtest-mimic"),
    published("delegate", "0.13.4", "proc macro, trybuild"),
    published("either", "1.15.0", "no_std"),
    published("env_logger", "0.11.8", "custom harnesses that start themselves"),
    published("fastrand", "2.3.0", "thread-local state"),
    published("glob", "0.3.3", "2015, changes directory"),
    published("heck", "0.5.0", "no_std"),
    published("hexyl", "0.16.0", "a binary, assert_cmd"),
    published("home", "0.5.12", "2024"),
    published("humantime", "2.3.0", "2021"),
    published("indoc", "2.0.6", "proc macro, trybuild"),
    published("insta", "1.43.2", "insta"),
    published("itertools", "0.14.0", "quickcheck, many doctests"),
    published("itoa", "1.0.15", "no_std"),
    published("libtest-mimic", "0.8.1", "prints libtest's own text"),
    published("log", "0.4.28", "global state"),
    published("num_cpus", "1.17.0", "2015"),
    published("once_cell", "1.21.3", "threads, compile_fail"),
    published("os_pipe", "1.2.3", "binaries, runs Cargo"),
    published("rand_core", "0.10.0", "2024, no_std"),
    published("rusty-fork", "0.3.1", "tests that start their own binary"),
    published("scopeguard", "1.2.0", "2015, no_std"),
    published("semver", "1.0.27", "2018"),
    published("seq-macro", "0.3.6", "proc macro, trybuild"),
    published("serial_test", "3.2.0", "static locks"),
    published("signal-hook", "0.3.18", "signals, serial_test"),
    published("similar", "2.7.0", "insta"),
    published("smallvec", "1.15.1", "no_std, an ignored debugger test"),
    published("strsim", "0.11.1", "2015"),
    published("tempfile", "3.23.0", "files, changes the environment"),
    published("thiserror", "2.0.17", "derive macro, trybuild"),
    published("walkdir", "2.5.0", "files and links"),
];
