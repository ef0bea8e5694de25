//! Keys, by the names that `KeyboardEvent.key` gives them.

use std::str::FromStr;

use crate::{Error, ErrorKind};

/// Each key's name, Windows key code, and character in WebDriver's private range.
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

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) key_code: u8,
    pub(crate) character: char,
}

/// Keys that go down in order, and come up in reverse.
#[derive(Clone, Debug)]
pub(crate) struct Chord(pub(crate) Vec<Key>);

impl Key {
    fn parse(name: &str) -> Option<Self> {
        let key =
            |name: &str, key_code, character| Some(Self { name: name.into(), key_code, character });
        let function = name.strip_prefix('F').and_then(|it| it.parse::<u8>().ok());
        if let Some(&(_, key_code, character)) = NAMED.iter().find(|known| known.0 == name) {
            return key(name, key_code, character);
        }
        if let Some(number @ 1..=12) = function {
            return key(name, 111 + number, char::from_u32(0xe030 + u32::from(number))?);
        }
        let name = if name == "Space" { " " } else { name };
        let character = name.parse::<char>().ok().filter(|c| !c.is_control())?;
        let plain =
            u8::try_from(character).ok().filter(|it| it.is_ascii_alphanumeric() || *it == b' ');
        key(name, plain.unwrap_or_default().to_ascii_uppercase(), character)
    }

    /// Its bit among the DevTools protocol's modifiers, or 0.
    pub(crate) fn modifier(&self) -> i64 {
        NAMED[..4].iter().position(|known| known.0 == self.name).map_or(0, |at| 1 << at)
    }

    /// What it types.
    pub(crate) fn text(&self) -> Option<&str> {
        if self.name == "Enter" {
            Some("\r")
        } else {
            self.name.starts_with(self.character).then_some(&self.name)
        }
    }

    /// `KeyboardEvent.code`, on a US keyboard.
    pub(crate) fn code(&self) -> String {
        match self.character {
            ' ' => "Space".into(),
            '0'..='9' => format!("Digit{}", self.name),
            'a'..='z' | 'A'..='Z' => format!("Key{}", self.name.to_ascii_uppercase()),
            _ if self.modifier() != 0 => format!("{}Left", self.name),
            _ if self.key_code != 0 => self.name.clone(),
            _ => String::new(),
        }
    }
}

impl FromStr for Chord {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // The last key may itself be `+`.
        let split = text[..text.floor_char_boundary(text.len().saturating_sub(1))].rfind('+');
        let (held, last) = split.map_or(("", text), |at| (&text[..at], &text[at + 1..]));
        let held = held
            .split_terminator('+')
            .map(|name| Key::parse(name).filter(|key| key.modifier() != 0));
        held.chain([Key::parse(last)]).collect::<Option<_>>().map(Self).ok_or_else(|| {
            let names = NAMED.map(|known| known.0).join(", ");
            ErrorKind::InvalidInput.because(format!(
                "{text:?} is no key; use one character, F1 to F12, Space, {names}"
            ))
        })
    }
}
