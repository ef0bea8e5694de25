//! Lets libtest hold the output of a test that is known to print a great deal.
//!
//! Output normally comes as it is printed, so that a crash cannot take it along. That costs several
//! system calls for each line, which can make such a test fifteen times as slow as under Cargo.

use std::ops::RangeInclusive;

use crate::harness::capture::Capture;

/// Less takes no time to speak of, and more is too much to hold in memory.
const BYTES: RangeInclusive<u64> = (2 << 20)..=(256 << 20);

/// Stands for the output of such a test whose process has died.
pub(super) const OUTPUT_IS_LOST: &str =
    "[libtest was holding this test's output, as it prints so much; the next run shows it]\n";

pub(super) fn is_worth_holding(output: &Capture) -> bool {
    BYTES.contains(&output.bytes_seen())
}

/// `text` without what libtest prints before the output that it held for a failure.
pub(super) fn without_heading(text: &str, name: &str) -> String {
    text.replacen(&format!("FAILED\n\nfailures:\n\n---- {name} stdout ----\n"), "", 1)
}
