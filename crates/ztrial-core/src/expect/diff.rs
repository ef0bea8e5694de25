//! Shows values in a message of bounded size.

use std::fmt::Debug;
use std::time::Duration;

use similar::TextDiff;

/// Values up to this long are told apart at a glance.
const SHORT: usize = 60;
const MAX_VALUE_CHARS: usize = 240;
const MAX_DIFF_LINES: usize = 200;

pub(super) fn brief(value: &impl Debug) -> String {
    clip(&format!("{value:?}"))
}

pub(super) fn clip(text: &str) -> String {
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}... ({} more bytes)", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}

/// How two values differ, unless both are short or they look the same.
pub(super) fn difference(expected: &impl Debug, actual: &impl Debug) -> Option<String> {
    if format!("{expected:?}").len().max(format!("{actual:?}").len()) <= SHORT {
        return None;
    }
    // A string's `Debug` form is one line, however many the string has.
    let lines = |value: &dyn Debug| format!("{value:#?}\n").replace("\\n", "\\n\n");
    let (expected, actual) = (lines(expected), lines(actual));
    let same = expected.chars().zip(actual.chars()).take_while(|(a, b)| a == b).count();
    if expected == actual {
        return None;
    }
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&expected, &actual);
    let diff = diff.unified_diff().to_string();
    let mut shown = vec!["- expected, + actual".to_owned()];
    shown.extend(diff.lines().take(MAX_DIFF_LINES).map(clip));
    let hidden = diff.lines().count().saturating_sub(MAX_DIFF_LINES);
    shown.extend((hidden > 0).then(|| format!("... and {hidden} more lines")));
    if diff.lines().any(|line| line.starts_with(['-', '+']) && line.len() > MAX_VALUE_CHARS) {
        let around = |text: &str| -> String {
            text.chars().skip(same.saturating_sub(SHORT / 2)).take(SHORT).collect()
        };
        let (expected, actual) = (around(&expected), around(&actual));
        shown.push(format!(
            "around the first difference:\n-{}\n+{}",
            expected.trim_end(),
            actual.trim_end()
        ));
    }
    Some(shown.join("\n"))
}
