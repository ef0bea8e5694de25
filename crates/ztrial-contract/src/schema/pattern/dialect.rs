//! Rewrites the loose forms that JavaScript takes in a pattern (ECMA-262, annex B) as strict ones.
//!
//! An engine that takes them as they are would backtrack without a limit, and the fuzzer's long
//! texts could then stall a sweep.

/// One unit of a pattern.
enum Atom {
    Character(char),
    /// An escape that stands for a set of characters, such as `\d`.
    Set(String),
}

struct Reader<'a> {
    rest: &'a str,
    /// Text has no half of a pair, so a pattern that names one has no strict form.
    has_a_lone_surrogate: bool,
}

pub(super) fn strict_form(pattern: &str) -> String {
    let (mut reader, mut strict) =
        (Reader { rest: pattern, has_a_lone_surrogate: false }, String::new());
    while let Some(next) = reader.next() {
        match next {
            '[' => strict += &reader.class(),
            '{' => strict += &reader.repetition().unwrap_or(r"\{".into()),
            '}' | ']' => strict += &literal(next),
            '\\' => strict += &reader.assertion().unwrap_or_else(|| reader.escape().written()),
            other => strict.push(other),
        }
    }
    if reader.has_a_lone_surrogate { pattern.into() } else { strict }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.take(next.len_utf8());
        Some(next)
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.starts_with(start) && !self.take(start.len()).is_empty()
    }

    /// What follows a `{`, if that starts `{2}`, `{2,}` or `{2,5}`.
    fn repetition(&mut self) -> Option<String> {
        let end = self.rest.find(|it: char| !it.is_ascii_digit() && it != ',')?;
        let (counts, after) = self.rest.split_at(end);
        let is_valid = counts.starts_with(|it: char| it.is_ascii_digit())
            && counts.matches(',').count() <= 1
            && after.starts_with('}');
        is_valid.then(|| format!("{{{}", self.take(end + 1)))
    }

    /// What follows a `\` outside a class, if that is no character.
    fn assertion(&mut self) -> Option<String> {
        let written = match self.rest.chars().next()? {
            kept @ ('b' | 'B' | '1'..='9') => format!("\\{kept}"),
            'k' if self.rest.starts_with("k<") => r"\k".into(),
            // JavaScript reads these as letters, but they come from Ruby, Python and Java.
            'A' => "^".into(),
            'z' | 'Z' => "$".into(),
            _ => return None,
        };
        self.take(1);
        Some(written)
    }

    /// What follows a `[`.
    fn class(&mut self) -> String {
        let is_negated = self.skip("^");
        if self.skip("]") {
            return if is_negated { r"[\s\S]" } else { r"[^\s\S]" }.into();
        }
        let mut class = String::from(if is_negated { "[^" } else { "[" });
        while !self.skip("]") {
            let Some(first) = self.member() else { return class };
            let is_range = !self.rest.starts_with("-]") && self.skip("-");
            let last = if is_range { self.member() } else { None };
            class += &match (first, last) {
                (Atom::Character(first), Some(Atom::Character(last))) => {
                    format!("{}-{}", literal(first), literal(last))
                }
                // Beside a set, a hyphen is itself.
                (first, Some(last)) => first.written() + &literal('-') + &last.written(),
                (first, None) => first.written(),
            };
        }
        class + "]"
    }

    fn member(&mut self) -> Option<Atom> {
        Some(match self.next()? {
            '\\' if self.skip("b") => Atom::Character('\u{8}'),
            '\\' => self.escape(),
            other => Atom::Character(other),
        })
    }

    /// What follows a `\`.
    fn escape(&mut self) -> Atom {
        if self.rest.starts_with(|it| ('0'..='7').contains(&it)) {
            return Atom::Character(self.octal());
        }
        let Some(next) = self.next() else { return Atom::Set("\\".into()) };
        Atom::Character(match next {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Atom::Set(format!("\\{next}")),
            'p' | 'P'
                if self.rest.starts_with('{')
                    && let Some(end) = self.rest.find('}') =>
            {
                return Atom::Set(format!("\\{next}{}", self.take(end + 1)));
            }
            't' => '\t',
            'n' => '\n',
            'v' => '\u{b}',
            'f' => '\u{c}',
            'r' => '\r',
            'c' if self.rest.starts_with(|it: char| it.is_ascii_alphabetic()) => {
                char::from(self.take(1).as_bytes()[0] % 32)
            }
            'x' => self.hexadecimal(2).and_then(char::from_u32).unwrap_or(next),
            'u' => self.code_point().unwrap_or(next),
            other => other,
        })
    }

    fn octal(&mut self) -> char {
        let most = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        let digits = self.rest.bytes().take(most).take_while(|it| (b'0'..=b'7').contains(it));
        u8::from_str_radix(self.take(digits.count()), 8).unwrap_or_default().into()
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let digits =
            self.rest.get(..length).filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()));
        let number = u32::from_str_radix(digits?, 16).ok()?;
        self.take(length);
        Some(number)
    }

    /// What follows a `\u`.
    fn code_point(&mut self) -> Option<char> {
        if let Some((digits, rest)) = self.rest.strip_prefix('{').and_then(|it| it.split_once('}'))
        {
            let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
            self.rest = rest;
            return Some(character);
        }
        let first = self.hexadecimal(4)?;
        let mut ahead = Self { ..*self };
        let second = ahead.skip("\\u").then(|| ahead.hexadecimal(4)).flatten();
        if let (0xD800..0xDC00, Some(second @ 0xDC00..0xE000)) = (first, second) {
            self.rest = ahead.rest;
            return char::from_u32(0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00));
        }
        self.has_a_lone_surrogate |= char::from_u32(first).is_none();
        char::from_u32(first)
    }
}

impl Atom {
    fn written(self) -> String {
        match self {
            Self::Character(character) => literal(character),
            Self::Set(escape) => escape,
        }
    }
}

/// A form that means `character` in a class and outside one, to JavaScript and to Rust.
fn literal(character: char) -> String {
    match character {
        _ if r"^$\.*+?()[]{}|".contains(character) => format!("\\{character}"),
        '-' | '&' | '~' | '\0'..' ' => format!("\\x{:02X}", u32::from(character)),
        _ => character.into(),
    }
}

#[cfg(test)]
mod tests {
    use crate::schema::pattern::{Matcher, translate};

    #[test]
    fn what_javascript_accepts_matches_the_same_texts() {
        let pieces = [
            r"[\w-.]", r"[+-\d]", "[a-]", "[]", "[^]", "[[a]", "[a&&b]", r"[\b]", r"[\--a]",
            "[~~]", r"\_", r"\@", r"\-", r"\/", r"\ ", r"\<", r"\e", r"\0", r"\cJ", r"\x41",
            r"\xg", r"\u0041", "{", "}", "]", "{,2}", "a{2}", "a", ".", r"\.", "+", "?", "|",
            "(a|-)", "(?!a).", "(?<=a).", "^", "$", r"\d", r"\W", r"\s", r"\b",
        ];
        let letters =
            ['a', 'A', '1', '-', '.', '_', '@', '/', ' ', '<', 'e', '{', '}', ']', '[', '&'];
        let (mut random, mut matched) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..600 {
            let length = random.usize(1..4);
            let pattern: String = (0..length).map(|_| random.choice(pieces).unwrap()).collect();
            let Ok(javascript) = regress::Regex::new(&pattern) else { continue };
            let ours = Matcher::new(&translate(&pattern).unwrap()).unwrap();
            for _ in 0..30 {
                let text: String = (0..4).map(|_| random.choice(letters).unwrap()).collect();
                let expected = javascript.find(&text).is_some();
                assert_eq!(ours.accepts(&text), expected, "{pattern} on {text:?}");
                matched += usize::from(expected);
            }
        }
        assert!(matched > 1000, "only {matched} texts matched");
    }

    #[test]
    fn pairs_properties_and_foreign_anchors_are_read() {
        for (pattern, text, other) in [
            (r"^\uD83D\uDE00$", "\u{1f600}", "a"),
            (r"^[\p{L}-]+$", "é-", "1"),
            (r"\A\d+\z", "12", "A1z"),
            (r"^(?<digit>\d)\k<digit>$", "11", "12"),
        ] {
            let matcher = Matcher::new(&translate(pattern).unwrap()).unwrap();
            assert!(matcher.accepts(text) && !matcher.accepts(other), "{pattern}");
        }
        assert!(translate("(a").unwrap_err().contains("cannot be read"));
    }
}
