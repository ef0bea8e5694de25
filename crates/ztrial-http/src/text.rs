//! Looks at a body as text. For JSON that keeps the order of keys and the digits of numbers, and
//! builds no tree.

/// `None` for a binary body.
pub(crate) fn as_text(body: &[u8]) -> Option<&str> {
    str::from_utf8(body).ok().filter(|text| !text.contains('\0'))
}

/// JSON that is an object or a list. A lone number is as likely to be plain text.
#[cfg(feature = "record")]
pub(crate) fn as_json(body: &[u8]) -> Option<&str> {
    let text = as_text(body).filter(|text| text.trim_start().starts_with(['{', '[']))?;
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok().then_some(text)
}

/// Without the spaces and line breaks that are not in a string.
pub(crate) fn compact(json: &str) -> String {
    let kept = characters(json).filter(|&(c, is_quoted)| is_quoted || !c.is_ascii_whitespace());
    kept.map(|(c, _)| c).collect()
}

/// How many values it holds at every depth. An empty list or object counts twice.
pub(crate) fn count_values(json: &str) -> usize {
    let starts_one = |&(c, is_quoted): &(char, bool)| !is_quoted && matches!(c, ',' | '[' | '{');
    1 + characters(json).filter(starts_one).count()
}

/// Each character, and whether it is in a string.
fn characters(json: &str) -> impl Iterator<Item = (char, bool)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    json.chars().map(move |c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        (c, is_quoted)
    })
}
