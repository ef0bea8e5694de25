//! Tells an error that only passes a skip on from one that holds failures beside it.
//!
//! All that is known of an error is that it has `Display` and `Debug`, so this reads its shape from
//! `Debug`. A shape that it does not know counts as a failure.

use ztrial_schema::Skip;

/// The names of fields that say where or when an error's source happened, and are no errors.
const DESCRIPTIVE: [&str; 20] = [
    "action",
    "address",
    "backtrace",
    "context",
    "file",
    "host",
    "id",
    "key",
    "kind",
    "line",
    "location",
    "name",
    "operation",
    "path",
    "port",
    "resource",
    "service",
    "step",
    "table",
    "url",
];

/// `debugged` is an error's `{:#?}`, in which `skip` was shown.
pub(crate) fn is_only(skip: &Skip, debugged: &str) -> bool {
    let shape = compact(debugged);
    let shows_it = shape.contains("Skip(")
        || debugged.contains(skip.reason())
        || shape.contains(&as_context(skip));
    shows_it && holds_only(skip, &shape)
}

/// How anyhow shows a skip that is the context of another error.
fn as_context(skip: &Skip) -> String {
    format!("context:{:?}", skip.reason())
}

fn holds_only(skip: &Skip, value: &str) -> bool {
    // A wrapper's `Debug` may be the skip's `Display`.
    if value == "None" || value == compact(skip.reason()) {
        return true;
    }
    let Some((name, members)) = take_apart(value) else { return false };
    if name == "Skip" {
        return matches!(members[..], [reason] if reason.starts_with('"'));
    }
    // The user has said what the failure below means.
    if name == "Error" && members.first() == Some(&as_context(skip).as_str()) {
        return true;
    }
    members.iter().all(|member| {
        let (field, value) = field(member);
        let only_describes = DESCRIPTIVE.contains(&field) && !value.contains("Skip(");
        only_describes || holds_only(skip, value)
    })
}

/// `name:value` as both, and a bare value with an empty name.
fn field(member: &str) -> (&str, &str) {
    member.split_once(':').filter(|(name, _)| is_name(name)).unwrap_or(("", member))
}

fn is_name(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The name and the members of `Name(a,b)`, `Name{a:1}` or `[a,b]`.
fn take_apart(value: &str) -> Option<(&str, Vec<&str>)> {
    let (name, rest) = value.split_once(['(', '[', '{']).filter(|(name, _)| is_name(name))?;
    let inner = rest.strip_suffix([')', ']', '}'])?;
    let (mut members, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c, _) in characters(inner).filter(|(.., is_quoted)| !is_quoted) {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            ',' if depth == 0 => {
                members.push(&inner[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    members.push(&inner[start..]);
    members.retain(|member| !member.is_empty());
    Some((name, members))
}

/// Without the spaces and line breaks that are not in a string.
fn compact(debugged: &str) -> String {
    let kept = characters(debugged).filter(|&(_, c, is_quoted)| is_quoted || !c.is_whitespace());
    kept.map(|(_, c, _)| c).collect()
}

/// Each character with its place, and whether it is in a string.
fn characters(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.char_indices().map(move |(at, c)| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        (at, c, is_quoted)
    })
}
