//! Tells a failure from one that only the engine's pipe has caused.
//!
//! Cargo lets libtest capture what tests print. In a batch it goes straight into a pipe, which
//! refuses it if it is full and a test has made it non-blocking. `println!` then panics.

use ztrial_schema::Status;

use crate::model::{Attempt, Cause};

/// `was_blocked` says that the pipe is known to have been non-blocking, and may have been full.
pub(super) fn may_explain(attempt: &Attempt, was_blocked: bool) -> bool {
    if attempt.status() != Status::Failed || attempt.cause != Cause::Verdict {
        return false;
    }
    let output = attempt.result.output().unwrap_or_default();
    let says = |text: &str| output.contains(text);
    let is_refusal = says("temporarily unavailable") || says("WouldBlock");
    // The full pipe may have refused the panic's message too. A child may print other tests'.
    let own_panic = format!("thread '{}'", attempt.result.name());
    let has_no_message = !says(&own_panic) && !says("Error: ");
    // A test may have made the pipe blocking again before the engine looked.
    let is_refused_print = says("failed printing to std") && is_refusal;
    is_refused_print || (was_blocked && (is_refusal || has_no_message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_that_the_pipe_can_have_caused_is_doubted() {
        let panic = |message| format!("thread 'a' panicked at a.rs:1:1:\n{message}\n");
        let refused = panic("failed printing to stdout: Resource temporarily unavailable");
        for (output, was_blocked, expected) in [
            (refused, false, true),
            (String::new(), true, true),
            (String::new(), false, false),
            (panic("called `Result::unwrap()` on an `Err` value: WouldBlock"), false, false),
            (panic("wrong sum"), true, false),
            (panic("wrong sum").replace("'a'", "'of_a_child'"), true, true),
        ] {
            let attempt = Attempt::failed("a", None, output.clone());
            assert_eq!(may_explain(&attempt, was_blocked), expected, "{output} {was_blocked}");
        }
    }
}
