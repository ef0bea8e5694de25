//! Knows the names that a process chooses anew in each run.

use std::path::Path;
use std::time::SystemTime;

use super::tracee::Tracee;

/// A smaller number may be the process's ID by chance.
const DIGITS_OF_AN_ID: usize = 3;
/// Of the seconds since 1970.
const DIGITS_OF_THE_TIME: usize = 10;

/// Whether the next run will choose another name, so that it does not matter if this one is taken.
pub(super) fn has_passing_name(path: &Path, tracee: Tracee) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_its_id = |number: &str| number.len() >= DIGITS_OF_AN_ID && tracee.goes_by(number);
    let mut numbers = name.split(|c: char| !c.is_ascii_digit());
    is_of_tempfile(&name) || numbers.any(|number| is_its_id(number) || is_the_time(number))
}

fn is_of_tempfile(name: &str) -> bool {
    let letters = name.strip_prefix(".tmp").unwrap_or_default();
    letters.len() == 6 && letters.bytes().all(|letter| letter.is_ascii_alphanumeric())
}

/// In seconds, or in any smaller unit.
fn is_the_time(number: &str) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let seconds = number.get(..DIGITS_OF_THE_TIME).and_then(|digits| digits.parse::<u64>().ok());
    seconds.is_some_and(|seconds| seconds.abs_diff(now) <= 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_will_not_come_again_is_passing() {
        let is_passing = |name: &str| has_passing_name(name.as_ref(), Tracee(4_000_000));
        let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
        for name in ["/t/.tmpA1b2C3", "/t/out-4000000.log", &format!("/t/out_{nanoseconds}")] {
            assert!(is_passing(name), "{name}");
        }
        for name in ["/t/.tmp", "/4000000/out", "/t/out-40000001", "/t/at-1700000000"] {
            assert!(!is_passing(name), "{name}");
        }
    }
}
