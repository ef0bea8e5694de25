//! The keys of a US keyboard, by the names that `KeyboardEvent` gives them.

use crate::error::{Error, ErrorKind, Result};

/// Each key's name, Windows key code, and character in WebDriver's private range. The first four
/// are the modifiers, in the order of their bits in the DevTools protocol.
const NAMED: [(&str, u8, char); 18] = [
    ("Alt", 18, '\u{e00a}'),
    ("Control", 17, '\u{e009}'),
    ("Meta", 91, '\u{e03d}'),
    ("Shift", 16, '\u{e008}'),
    ("Backspace", 8, '\u{e003}'),
    ("Tab", 9, '\u{e004}'),
    ("Enter", 13, '\u{e006}'),
    ("Escape", 27, '\u{e00c}'),
    ("PageUp", 33, '\u{e00e}'),
    ("PageDown", 34, '\u{e00f}'),
    ("End", 35, '\u{e010}'),
    ("Home", 36, '\u{e011}'),
    ("ArrowLeft", 37, '\u{e012}'),
    ("ArrowUp", 38, '\u{e013}'),
    ("ArrowRight", 39, '\u{e014}'),
    ("ArrowDown", 40, '\u{e015}'),
    ("Insert", 45, '\u{e016}'),
    ("Delete", 46, '\u{e017}'),
];

/// Each key's `code`, Windows key code, and what it types without and with Shift.
const SIGNS: [(&str, u8, char, char); 22] = [
    ("Digit0", 48, '0', ')'),
    ("Digit1", 49, '1', '!'),
    ("Digit2", 50, '2', '@'),
    ("Digit3", 51, '3', '#'),
    ("Digit4", 52, '4', '$'),
    ("Digit5", 53, '5', '%'),
    ("Digit6", 54, '6', '^'),
    ("Digit7", 55, '7', '&'),
    ("Digit8", 56, '8', '*'),
    ("Digit9", 57, '9', '('),
    ("Space", 32, ' ', ' '),
    ("Semicolon", 186, ';', ':'),
    ("Equal", 187, '=', '+'),
    ("Comma", 188, ',', '<'),
    ("Minus", 189, '-', '_'),
    ("Period", 190, '.', '>'),
    ("Slash", 191, '/', '?'),
    ("Backquote", 192, '`', '~'),
    ("BracketLeft", 219, '[', '{'),
    ("Backslash", 220, '\\', '|'),
    ("BracketRight", 221, ']', '}'),
    ("Quote", 222, '\'', '"'),
];

/// A key of the keyboard.
#[derive(Clone, Debug)]
pub struct Key {
    name: String,
    code: String,
    pub(crate) key_code: u8,
    /// What stands for it in WebDriver.
    #[cfg_attr(not(feature = "webdriver"), expect(dead_code))]
    pub(crate) character: char,
    /// What it types with Shift. `None` for a key with a name.
    shifted: Option<char>,
}

impl Key {
    /// `KeyboardEvent.key`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `KeyboardEvent.code`, which is empty for a character that the keyboard lacks.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Reads one key, such as `a` or `Shift`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::find(text).ok_or_else(|| no_key(text))
    }

    /// Reads a key with the modifiers before it, such as `Control+Shift+ArrowLeft`.
    pub(crate) fn parse_chord(text: &str) -> Result<Vec<Self>> {
        // The last key may itself be `+`.
        let split = text[..text.floor_char_boundary(text.len().saturating_sub(1))].rfind('+');
        let (held, last) = split.map_or(("", text), |at| (&text[..at], &text[at + 1..]));
        let modifier = |name| Self::find(name).filter(|key| key.modifier() != 0);
        let keys = held.split_terminator('+').map(modifier).chain([Self::find(last)]);
        keys.collect::<Option<_>>().ok_or_else(|| no_key(text))
    }

    /// The keys that type `text`.
    pub(crate) fn typing(text: &str) -> Result<Vec<Self>> {
        let key_for = |character| match character {
            '\n' => Self::parse("Enter"),
            '\t' => Self::parse("Tab"),
            _ => Self::parse(&character.to_string()),
        };
        text.chars().map(key_for).collect()
    }

    fn find(name: &str) -> Option<Self> {
        let platform_modifier = if cfg!(target_os = "macos") { "Meta" } else { "Control" };
        let name = if name == "ControlOrMeta" { platform_modifier } else { name };
        Self::named(name).or_else(|| Self::printing(character_of(name)?))
    }

    fn named(name: &str) -> Option<Self> {
        let function = name.strip_prefix('F').and_then(|number| number.parse::<u8>().ok());
        let (key_code, character) = match function {
            Some(number @ 1..=12) => (111 + number, char::from_u32(0xe030 + u32::from(number))?),
            _ => NAMED.iter().find(|known| known.0 == name).map(|known| (known.1, known.2))?,
        };
        let key = Self { name: name.into(), code: name.into(), key_code, character, shifted: None };
        Some(if key.modifier() == 0 { key } else { Self { code: format!("{name}Left"), ..key } })
    }

    fn printing(character: char) -> Option<Self> {
        let capital = character.to_ascii_uppercase();
        let sign = SIGNS.iter().find(|sign| [sign.2, sign.3].contains(&character));
        let (code, key_code, shifted) = match sign {
            _ if character.is_control() => return None,
            Some(&(code, key_code, _, shifted)) => (code.into(), key_code, shifted),
            None if capital.is_ascii() => (format!("Key{capital}"), capital as u8, capital),
            None => (String::new(), 0, character),
        };
        Some(Self { name: character.into(), code, key_code, character, shifted: Some(shifted) })
    }

    /// The same key while Shift is held.
    pub(crate) fn with_shift(&self) -> Self {
        self.shifted.and_then(Self::printing).unwrap_or_else(|| self.clone())
    }

    /// Its bit among the DevTools protocol's modifiers, or 0.
    pub(crate) fn modifier(&self) -> u8 {
        NAMED[..4].iter().position(|known| known.0 == self.name).map_or(0, |at| 1 << at)
    }

    /// What it types.
    pub(crate) fn text(&self) -> Option<&str> {
        if self.name == "Enter" { Some("\r") } else { self.shifted.map(|_| self.name()) }
    }
}

/// `name` is the character itself, or a `code` such as `KeyA` or `Slash`.
fn character_of(name: &str) -> Option<char> {
    let letter = name.strip_prefix("Key").and_then(|letter| letter.parse::<char>().ok());
    let letter = letter.filter(char::is_ascii_uppercase).map(|letter| letter.to_ascii_lowercase());
    let sign = || SIGNS.iter().find(|sign| sign.0 == name).map(|sign| sign.2);
    name.parse().ok().or(letter).or_else(sign)
}

fn no_key(text: &str) -> Error {
    let names = NAMED.map(|known| known.0).join(", ");
    ErrorKind::InvalidInput.because(format!(
        "{text:?} is no key; use one character, a code such as KeyA, F1 to F12, Space, {names}"
    ))
}
