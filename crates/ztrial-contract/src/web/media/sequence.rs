//! Bodies that are one item after another, and may never end.

use serde_json::{Map, Value};

use crate::document::{members, text_of};

const RECORD_SEPARATOR: char = '\u{1e}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::web) enum Sequence {
    /// JSON Lines.
    Lines,
    /// JSON text sequences, as in RFC 7464.
    Records,
    /// Server-sent events.
    Events,
}

impl Sequence {
    pub(super) fn write(self, items: &[Value]) -> String {
        let written = |item: &Value| match self {
            Self::Lines => format!("{item}\n"),
            Self::Records => format!("{RECORD_SEPARATOR}{item}\n"),
            Self::Events => {
                let lines =
                    members(item).map(|(name, value)| format!("{name}: {}\n", text_of(value)));
                lines.collect::<String>() + "\n"
            }
        };
        items.iter().map(written).collect()
    }

    /// The items of `text`. If it `is_cut`, what follows the last whole item is left out.
    pub(in crate::web) fn read(self, text: &str, is_cut: bool) -> Result<Vec<Value>, String> {
        let separator = match self {
            Self::Events => return Ok(events(text)),
            Self::Lines => '\n',
            Self::Records => RECORD_SEPARATOR,
        };
        let whole = if is_cut { &text[..text.rfind('\n').unwrap_or(0)] } else { text };
        let pieces = whole.split(separator).filter(|piece| !piece.trim().is_empty());
        let parse = |(piece, number)| {
            serde_json::from_str(piece)
                .map_err(|_| format!("item {number} of the body is not JSON"))
        };
        pieces.zip(1..).map(parse).collect()
    }

    pub(in crate::web) fn has_an_item(self, start: &[u8]) -> bool {
        !self.read(&String::from_utf8_lossy(start), true).is_ok_and(|items| items.is_empty())
    }
}

/// Each event as an object of its fields. As in a browser, one without data or an end is dropped.
fn events(text: &str) -> Vec<Value> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut event) = (Vec::new(), Map::new());
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (name, event.get_mut(name)) {
            _ if line.is_empty() => {
                let ended = std::mem::take(&mut event);
                events.extend(ended.contains_key("data").then(|| ended.into()));
            }
            ("data", Some(Value::String(data))) => data.extend(["\n", value]),
            ("data" | "event" | "id", _) => drop(event.insert(name.into(), value.into())),
            ("retry", _) => event.extend(value.parse::<u64>().map(|ms| (name.into(), ms.into()))),
            _ => {}
        }
    }
    events
}
