//! Makes tests' text safe to show, and numbers easy to read.

use std::borrow::Cow;
use std::time::Duration;

/// `text` without escape sequences or control characters, apart from white space.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    // Line by line, so that a sequence that never ends takes no more than its line with it.
    let strip = |line| anstream::adapter::strip_str(line).to_string().replace(is_unprintable, "");
    text.split('\n').map(strip).collect::<Vec<_>>().join("\n").into()
}

/// The same on one line.
pub(super) fn one_line(text: &str) -> String {
    plain(text).replace(['\r', '\n'], " ")
}

/// A carriage return ends a line too. A terminal would write over that line, and a CI log takes
/// what follows for a new one.
pub(super) fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

fn is_unprintable(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\r' | '\t')
}

/// One line of output for a terminal. Colours stay, as a diff may need them, unless the line
/// also holds sequences that could move the cursor or worse.
pub(super) fn colours_only(line: &str) -> Cow<'_, str> {
    let mut pieces = line.split('\u{1b}');
    let before = pieces.next().unwrap_or_default();
    let is_colour = |piece: &str| {
        let parameters = |c: char| c.is_ascii_digit() || c == ';';
        let rest = piece.strip_prefix('[').map(|piece| piece.trim_start_matches(parameters));
        rest.is_some_and(|rest| rest.starts_with('m') && !rest.contains(is_unprintable))
    };
    if before.len() < line.len() && !before.contains(is_unprintable) && pieces.all(is_colour) {
        format!("{line}{}", anstyle::Reset).into()
    } else {
        plain(line)
    }
}

pub(super) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.2}s", duration.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_sequence_hides_only_its_own_line() {
        assert_eq!(plain("a\u{1b}]0;title\nthe \u{1b}[31mmessage\0\u{9b}"), "a\nthe message");
    }

    #[test]
    fn colours_reach_the_terminal_and_cursor_moves_do_not() {
        assert_eq!(colours_only("\u{1b}[1;31mred"), "\u{1b}[1;31mred\u{1b}[0m");
        assert_eq!(colours_only("\u{1b}[31mred\u{1b}[2J"), "red");
    }
}
