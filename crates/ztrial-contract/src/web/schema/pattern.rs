//! Text that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Repetitions inside repetitions could otherwise ask for gigabytes.
const MAX_LENGTH: usize = 16_384;

/// Matches that differ in their branches, each with up to `extra` optional repetitions. Anchors are
/// ignored, and a pattern with look-around gives none.
pub(super) fn matches(pattern: &str, extra: usize) -> Vec<String> {
    let Ok(tree) = regex_syntax::parse(pattern) else { return Vec::new() };
    let write = |branch| {
        let mut writer = Writer { text: String::new(), branch, extra, steps: 0 };
        writer.write(&tree);
        writer.text
    };
    let mut all: Vec<String> = Vec::new();
    for text in (0..4).map(write) {
        all.extend((!all.contains(&text)).then_some(text));
    }
    all
}

struct Writer {
    text: String,
    branch: usize,
    extra: usize,
    steps: usize,
}

impl Writer {
    fn write(&mut self, tree: &Hir) {
        self.steps += 1;
        match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(class) => self.text.extend(member(class)),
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

/// The plainest character of a class.
fn member(class: &Class) -> Option<char> {
    let ranges: Vec<_> = match class {
        Class::Unicode(class) => class.iter().map(|it| it.start()..=it.end()).collect(),
        Class::Bytes(class) => {
            class.iter().map(|it| char::from(it.start())..=it.end().into()).collect()
        }
    };
    let mut plain = ('a'..='z').chain('1'..='9').chain('A'..='Z').chain(' '..='~');
    plain
        .find(|it| ranges.iter().any(|range| range.contains(it)))
        .or(ranges.first().map(|it| *it.start()))
}
