//! Reads a filter expression. The grammar is that of cargo-nextest's filtersets.

use std::ops::Range;

use globset::GlobBuilder;
use regex::bytes::Regex;

use super::error::ExpressionError;
use super::tree::{Matcher, Node, Predicate, Subject};

/// This keeps the recursion far from the end of the stack.
const DEEPEST_NESTING: usize = 100;
const PREDICATES: &str =
    "test, package, deps, rdeps, binary, binary_id, kind, group, platform, default, all and none";
/// What other languages write, and what stands for it here.
const FOREIGN_OPERATORS: [(&str, &str); 5] =
    [("&&", "&"), ("||", "|"), ("AND", "and"), ("OR", "or"), ("NOT", "not")];

type Parsed<T> = Result<T, ExpressionError>;

pub(super) fn parse(text: &str) -> Parsed<Node> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    let node = parser.union()?;
    parser.skip_space();
    if parser.rest().is_empty() {
        return Ok(node);
    }
    Err(parser.error("expected `&`, `|`, `-` or the end", parser.at..text.len()))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn union(&mut self) -> Parsed<Node> {
        let mut parts = vec![self.intersection()?];
        while self.take_operator(&["or", "|", "+"])? {
            parts.push(self.intersection()?);
        }
        Ok(Node::Any(parts))
    }

    fn intersection(&mut self) -> Parsed<Node> {
        let mut parts = vec![self.operand()?];
        loop {
            if self.take_operator(&["and", "&"])? {
                parts.push(self.operand()?);
            } else if self.take_operator(&["-"])? {
                parts.push(Node::Not(Box::new(self.operand()?)));
            } else {
                return Ok(Node::All(parts));
            }
        }
    }

    fn operand(&mut self) -> Parsed<Node> {
        if self.depth == DEEPEST_NESTING {
            return Err(self.error_here(format!("it is nested over {DEEPEST_NESTING} deep")));
        }
        self.depth += 1;
        let node = if self.take_operator(&["not", "!"])? {
            Node::Not(Box::new(self.operand()?))
        } else if self.take("(") {
            let inner = self.union()?;
            self.expect(")")?;
            inner
        } else {
            let start = self.at;
            let predicate = self.predicate()?;
            Node::Predicate(predicate, start..self.at)
        };
        self.depth -= 1;
        Ok(node)
    }

    fn predicate(&mut self) -> Parsed<Predicate> {
        let word = self.word();
        let place = self.at..self.at + word.len();
        let argument: fn(&mut Self) -> Parsed<Predicate> = match word {
            "all" => |_| Ok(Predicate::Fixed(true)),
            "none" => |_| Ok(Predicate::Fixed(false)),
            "default" => |_| Ok(Predicate::Default),
            "platform" => Self::platform,
            "test" => |parser| parser.named(Subject::Test),
            "group" => |parser| parser.named(Subject::Group),
            "package" => |parser| parser.named(Subject::Package),
            "deps" => |parser| parser.named(Subject::Deps),
            "rdeps" => |parser| parser.named(Subject::Rdeps),
            "kind" => |parser| parser.named(Subject::Kind),
            "binary" => |parser| parser.named(Subject::Binary),
            "binary_id" => |parser| parser.named(Subject::BinaryId),
            "" | "and" | "or" => {
                return Err(self.error("expected a predicate, such as `test(NAME)`", place));
            }
            _ => {
                let cause = format!("`{word}` is not a predicate; those are {PREDICATES}");
                return Err(self.error(cause, place));
            }
        };
        self.at = place.end;
        self.expect("(")?;
        self.skip_space();
        let predicate = argument(self)?;
        self.expect(")")?;
        Ok(predicate)
    }

    fn platform(&mut self) -> Parsed<Predicate> {
        let start = self.at;
        match self.name()?.trim() {
            "host" => Ok(Predicate::IsForHost(true)),
            "target" => Ok(Predicate::IsForHost(false)),
            _ => Err(self.error("expected `host` or `target`", start..self.at)),
        }
    }

    fn named(&mut self, subject: Subject) -> Parsed<Predicate> {
        let matcher = if self.take("/") {
            self.regex()?
        } else if self.take("#") {
            self.glob()?
        } else if self.take("=") {
            Matcher::Equal(self.name()?)
        } else if self.take("~") {
            Matcher::Contains(self.name()?)
        } else {
            match subject {
                Subject::Test => Matcher::Contains(self.name()?),
                Subject::Kind => Matcher::Equal(self.name()?),
                _ => self.glob()?,
            }
        };
        Ok(Predicate::Named(subject, matcher))
    }

    fn regex(&mut self) -> Parsed<Matcher> {
        let start = self.at;
        let mut source = String::new();
        while !self.take("/") {
            let next = if self.take(r"\/") { Some('/') } else { self.take_character() };
            let unclosed = || self.error("this `/` has no closing one", start - 1..start);
            source.push(next.ok_or_else(unclosed)?);
        }
        self.compile(&source, start..self.at - 1)
    }

    fn glob(&mut self) -> Parsed<Matcher> {
        let start = self.at;
        let text = self.name()?;
        if !text.contains(['*', '?', '[', '{', '}']) {
            return Ok(Matcher::Equal(text));
        }
        match GlobBuilder::new(&text).backslash_escape(false).empty_alternates(true).build() {
            Ok(glob) => self.compile(glob.regex(), start..self.at),
            Err(error) => {
                Err(self.error(format!("the glob is wrong: {}", error.kind()), start..self.at))
            }
        }
    }

    fn compile(&self, source: &str, place: Range<usize>) -> Parsed<Matcher> {
        Regex::new(source).map(Matcher::Regex).map_err(|error| {
            // The lines before the last quote the pattern.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            self.error(format!("the regular expression is wrong: {cause}"), place)
        })
    }

    /// The text up to the closing parenthesis. Spaces at its end belong to it.
    fn name(&mut self) -> Parsed<String> {
        let mut name = String::new();
        while !self.rest().starts_with(')') {
            let start = self.at;
            match self.take_character() {
                None => break,
                Some(',') => {
                    let cause = r"a predicate takes one name; a comma in it is written `\,`";
                    return Err(self.error(cause, start..self.at));
                }
                Some('\\') => {
                    let escaped = self.escaped();
                    name.push(escaped.ok_or_else(|| self.error("unknown escape", start..self.at))?);
                }
                Some(character) => name.push(character),
            }
        }
        if name.is_empty() { Err(self.error_here("expected a name")) } else { Ok(name) }
    }

    /// What follows a backslash.
    fn escaped(&mut self) -> Option<char> {
        match self.take_character()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'b' => Some('\u{8}'),
            'f' => Some('\u{c}'),
            itself @ ('\\' | '/' | ')' | ',') => Some(itself),
            'u' => {
                let (digits, _) = self.rest().strip_prefix('{')?.split_once('}')?;
                self.at += digits.len() + "{}".len();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)
            }
            _ => None,
        }
    }

    /// Takes one of `spellings`, if it comes next. A word must be whole.
    fn take_operator(&mut self, spellings: &[&str]) -> Parsed<bool> {
        self.skip_space();
        let comes_next = |operator: &str| match self.word() {
            "" => self.rest().starts_with(operator),
            word => word == operator,
        };
        if let Some((foreign, own)) = FOREIGN_OPERATORS.iter().find(|(text, _)| comes_next(text)) {
            let place = self.at..self.at + foreign.len();
            return Err(self.error(format!("`{foreign}` is written `{own}`"), place));
        }
        let found = spellings.iter().find(|operator| comes_next(operator));
        Ok(found.is_some_and(|operator| self.take(operator)))
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        self.skip_space();
        if self.take(sign) { Ok(()) } else { Err(self.error_here(format!("expected `{sign}`"))) }
    }

    fn take(&mut self, sign: &str) -> bool {
        let is_next = self.rest().starts_with(sign);
        if is_next {
            self.at += sign.len();
        }
        is_next
    }

    fn take_character(&mut self) -> Option<char> {
        let character = self.rest().chars().next()?;
        self.at += character.len_utf8();
        Some(character)
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
    }

    /// The letters, digits and underscores that come next.
    fn word(&self) -> &'a str {
        let ends_it = |character: char| !character.is_alphanumeric() && character != '_';
        self.rest().split(ends_it).next().unwrap_or_default()
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&self, cause: impl Into<String>, place: Range<usize>) -> ExpressionError {
        ExpressionError::new(cause, self.text, place)
    }

    fn error_here(&self, cause: impl Into<String>) -> ExpressionError {
        self.error(cause, self.at..self.at)
    }
}
