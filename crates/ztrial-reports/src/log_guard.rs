//! Keeps text in a CI job's log from being taken for a command.

use std::borrow::Cow;

/// What a runner obeys anywhere in a line: GitHub's older form, Azure's and TeamCity's.
const OPENINGS: [&[u8]; 3] = [b"##[", b"##vso[", b"##teamcity["];

/// Puts a backslash into each command that a CI runner would obey.
///
/// GitHub obeys a line that starts with `::`, however it is indented, and `##[` anywhere. A
/// carriage return starts a line too. One guard follows one stream, which may come in any pieces.
///
/// ```
/// let mut guard = ztrial_reports::LogGuard::new();
/// assert_eq!(*guard.defuse(b"a::b\r  ::error::no"), *b"a::b\r  :\\:error::no");
/// assert_eq!(*guard.defuse(b" ##[error]"), *b" ##\\[error]");
/// assert_eq!(*guard.defuse("\nтест::один".as_bytes()), *"\nтест::один".as_bytes());
/// ```
#[derive(Clone, Debug)]
pub struct LogGuard {
    line: Line,
    /// The stream's last bytes, with the newest last. The longest opening has one more.
    recent: [u8; 10],
}

/// What the current line holds so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    /// Only what a runner may trim, or the first bytes of a character.
    Blank,
    BlankAndColon,
    Text,
}

impl LogGuard {
    /// A guard for a stream that is at the start of a line.
    pub const fn new() -> Self {
        Self { line: Line::Blank, recent: [0; 10] }
    }

    /// The stream's next bytes, made harmless.
    pub fn defuse<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut defused = Vec::new();
        let mut copied = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            if self.is_completed_by(byte) {
                defused.extend_from_slice(&bytes[copied..at]);
                defused.push(b'\\');
                copied = at;
            }
            self.advance(byte);
        }
        if defused.is_empty() {
            return bytes.into();
        }
        defused.extend_from_slice(&bytes[copied..]);
        defused.into()
    }

    fn is_completed_by(&self, byte: u8) -> bool {
        let has_begun = |opening: &&[u8]| self.recent.ends_with(&opening[..opening.len() - 1]);
        match byte {
            b':' => self.line == Line::BlankAndColon,
            b'[' => OPENINGS.iter().any(has_begun),
            _ => false,
        }
    }

    fn advance(&mut self, byte: u8) {
        self.recent.copy_within(1.., 0);
        self.recent[9] = byte;
        self.line = match (self.line, byte) {
            (_, b'\n' | b'\r') => Line::Blank,
            (Line::Blank, b':') => Line::BlankAndColon,
            (Line::Blank, _) if self.last_character().is_none_or(is_blank) => Line::Blank,
            _ => Line::Text,
        };
    }

    /// `None` in the middle of one.
    fn last_character(&self) -> Option<char> {
        let mut endings = (1..=4).map(|length| &self.recent[self.recent.len() - length..]);
        endings.find_map(|bytes| str::from_utf8(bytes).ok()?.chars().next_back())
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character.is_control() || character == '\u{feff}'
}

impl Default for LogGuard {
    fn default() -> Self {
        Self::new()
    }
}
