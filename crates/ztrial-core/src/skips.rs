//! Tells an error that only passes a skip on from one that holds failures beside it.
//!
//! All that is known of an error is that it has `Display` and `Debug`, so this reads its shape from
//! `Debug`. A shape that it does not know counts as a failure.

use ztrial_schema::Skip;

/// `debugged` is an error's `{:#?}`, in which `skip` was shown.
pub(crate) fn is_only(skip: &Skip, debugged: &str) -> bool {
    let quoted_reason = format!("{:?}", skip.reason());
    // anyhow shows a context by its `Display`. One that is a skip says what the failure means.
    let as_context = format!("Error{{context:{quoted_reason},source:");
    let shape = compact(debugged);
    debugged == skip.reason() || shape.starts_with(&as_context) || holds_only_skips(&shape)
}

fn holds_only_skips(value: &str) -> bool {
    let Some((name, members)) = take_apart(value) else { return value == "None" };
    if name == "Skip" {
        return matches!(members[..], [reason] if reason.starts_with('"'));
    }
    let has_source = members.iter().any(|member| matches!(field(member).0, "source" | "cause"));
    members.iter().all(|member| {
        let (field, value) = field(member);
        // Beside a source, a plain value says where it happened. `kind` is `io::Error`'s.
        let only_describes = (has_source || field == "kind") && take_apart(value).is_none();
        let is_source = matches!(field, "source" | "cause");
        (only_describes && !is_source) || holds_only_skips(value)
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
