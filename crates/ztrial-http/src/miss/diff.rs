//! Shows where two bodies differ, in bounded space.

use std::time::Duration;

use similar::TextDiff;

/// Characters of one line.
const WIDTH: usize = 120;
const MAX_LINES: usize = 40;
/// Bytes on each side of the first that differs.
const BYTES_AROUND: usize = 8;
const IN_A_CREDENTIAL: &str = "differs in a credential";

pub(super) fn texts(wanted: &str, got: &str) -> String {
    if wanted == got {
        return IN_A_CREDENTIAL.into();
    }
    let same = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c);
    let (line, column) =
        same.fold(
            (1, 0),
            |(line, column), c| if c == '\n' { (line + 1, 0) } else { (line, column + 1) },
        );
    // A difference far along a line must stay in view.
    let skip = if column > WIDTH - 20 { column - 40 } else { 0 };

    let diff = TextDiff::configure().timeout(Duration::from_millis(100)).diff_lines(wanted, got);
    let groups = diff.grouped_ops(2);
    let mut changes = groups.iter().flatten().flat_map(|op| diff.iter_changes(op));
    let mut text = format!("differs from line {line}, column {} (- wanted, + got)", column + 1);
    for change in changes.by_ref().take(MAX_LINES) {
        let is_first = change.old_index().or(change.new_index()) == Some(line - 1);
        let content = change.value().strip_suffix('\n').unwrap_or(change.value());
        let shown = window(content, if is_first { skip } else { 0 });
        let ends_differ = wanted.ends_with('\n') != got.ends_with('\n');
        let note = if ends_differ && change.missing_newline() { " (no line feed)" } else { "" };
        text += &format!("\n  {} {shown}{note}", change.tag());
    }
    if changes.next().is_some() {
        text += "\n  ...";
    }
    text
}

pub(super) fn bytes(wanted: &[u8], got: &[u8]) -> String {
    if wanted == got {
        return IN_A_CREDENTIAL.into();
    }
    let offset = wanted.iter().zip(got).take_while(|(wanted, got)| wanted == got).count();
    let shown = offset.saturating_sub(BYTES_AROUND)..=offset + BYTES_AROUND;
    let line = |bytes: &[u8]| {
        let cell = |at: usize| match bytes.get(at) {
            Some(byte) if at == offset => Some(format!("[{byte:02x}]")),
            Some(byte) => Some(format!("{byte:02x}")),
            None => (at == offset).then(|| "[end]".into()),
        };
        let before = (*shown.start() > 0).then(|| "...".into());
        let after = (bytes.len() > shown.end() + 1).then(|| "...".into());
        let cells = before.into_iter().chain(shown.clone().filter_map(cell)).chain(after);
        format!("{} ({} bytes)", cells.collect::<Vec<_>>().join(" "), bytes.len())
    };
    format!("differs at offset {offset} (- wanted, + got)\n  - {}\n  + {}", line(wanted), line(got))
}

pub(super) fn quote_bytes(bytes: &[u8]) -> String {
    quote(&bytes[..bytes.len().min(WIDTH + 1)].escape_ascii().to_string())
}

pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", window(text, 0))
}

/// Part of a line, with control characters escaped so that they cannot drive a terminal.
pub(super) fn window(line: &str, skip: usize) -> String {
    let mut shown = String::from(if skip > 0 { "..." } else { "" });
    let mut rest = line.chars().skip(skip);
    for c in rest.by_ref().take(WIDTH) {
        match c.is_control() {
            true => shown.extend(c.escape_debug()),
            false => shown.push(c),
        }
    }
    shown + rest.next().map_or("", |_| "...")
}
