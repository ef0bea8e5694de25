//! Text that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Repetitions inside repetitions could otherwise ask for gigabytes.
const MAX_LENGTH: usize = 16_384;
const BRANCHES: usize = 4;

/// Likely matches that differ in their branches, each with up to `extra` optional repetitions.
/// Anchors and look-around are ignored, so the caller must try each.
pub(in crate::schema) fn matches(pattern: &str, extra: usize) -> Vec<String> {
    let Ok(tree) = regex_syntax::parse(&without_look_around(pattern)) else { return Vec::new() };
    let write = |branch| {
        let mut writer =
            Writer { text: String::new(), branch, extra, steps: 0, varies: branch >= BRANCHES };
        writer.write(&tree);
        writer.text
    };
    let mut all: Vec<String> = Vec::new();
    for text in (0..=BRANCHES).map(write) {
        all.extend((!all.contains(&text)).then_some(text));
    }
    all
}

fn without_look_around(pattern: &str) -> String {
    let (mut kept, mut characters) = (String::new(), pattern.char_indices());
    // How many groups are open within a look-around. A translated class escapes its parentheses.
    let mut depth = 0_usize;
    while let Some((at, character)) = characters.next() {
        let looks = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|it| pattern[at..].starts_with(it));
        let is_kept = depth == 0 && !looks;
        let escaped = if character == '\\' { characters.next() } else { None };
        match character {
            '(' if !is_kept => depth += 1,
            ')' if !is_kept => depth -= 1,
            _ if is_kept => kept.extend([character].into_iter().chain(escaped.map(|it| it.1))),
            _ => {}
        }
    }
    kept
}

struct Writer {
    text: String,
    branch: usize,
    extra: usize,
    steps: usize,
    /// Takes letters of both cases, digits and signs in turn, as a password's look-ahead asks.
    varies: bool,
}

impl Writer {
    fn write(&mut self, tree: &Hir) {
        self.steps += 1;
        match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(class) => {
                let preferred = ['a', 'A', '1', '!', '@'][self.text.len() % 5];
                self.text.extend(member(
                    class,
                    self.varies.then_some(preferred),
                    self.branch % BRANCHES,
                ));
            }
            HirKind::Capture(group) => self.write(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.write(part)),
            HirKind::Alternation(branches) => self.write(&branches[self.branch % branches.len()]),
            HirKind::Repetition(repeated) => {
                let room = repeated.max.map_or(usize::MAX, |max| (max - repeated.min) as usize);
                let more = self.extra.min(room);
                self.extra -= more;
                for _ in 0..repeated.min as usize + more {
                    if self.steps.max(self.text.len()) > MAX_LENGTH {
                        break;
                    }
                    self.write(&repeated.sub);
                }
            }
        }
    }
}

/// The `nth` plainest character of a class, unless it has the preferred one.
fn member(class: &Class, preferred: Option<char>, nth: usize) -> Option<char> {
    let ranges: Vec<_> = match class {
        Class::Unicode(class) => class.iter().map(|it| it.start()..=it.end()).collect(),
        Class::Bytes(class) => {
            class.iter().map(|it| char::from(it.start())..=it.end().into()).collect()
        }
    };
    let plain =
        preferred.into_iter().chain('a'..='z').chain('1'..='9').chain('A'..='Z').chain(' '..='~');
    let members = plain.filter(|it| ranges.iter().any(|range| range.contains(it)));
    members.take(nth + 1).last().or(ranges.first().map(|it| *it.start()))
}
