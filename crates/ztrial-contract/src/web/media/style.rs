//! OpenAPI's styles: how a parameter's value becomes text.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::document::text_of;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// What `allowReserved` must still escape, since it would end the value or the query.
const BEYOND_RESERVED: &AsciiSet = &UNRESERVED
    .remove(b':')
    .remove(b'/')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');
const IN_TEMPLATE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'\'')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\')
    .add(b'{')
    .add(b'}');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::web) struct Style {
    pub(in crate::web) layout: Layout,
    /// Each item or property stands by itself.
    pub(in crate::web) explodes: bool,
    pub(in crate::web) escaping: Escaping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::web) enum Layout {
    /// `simple`, `form` and `cookie`, which differ only by where they stand.
    Commas,
    Label,
    Matrix,
    DeepObject,
    /// The items are joined by this, and then escaped as one text.
    Joined(&'static str),
    /// The whole value as JSON.
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::web) enum Escaping {
    All,
    /// `allowReserved`.
    KeepsReserved,
    /// For the fixed text of a path.
    Template,
    /// For a header, a cookie of the style `cookie`, and a part of a multipart body.
    None,
}

impl Escaping {
    pub(in crate::web) fn apply(self, text: &str) -> String {
        let escaped = match self {
            Self::All => UNRESERVED,
            Self::KeepsReserved => BEYOND_RESERVED,
            Self::Template => IN_TEMPLATE,
            Self::None => return text.into(),
        };
        utf8_percent_encode(text, escaped).to_string()
    }
}

impl Style {
    /// The default of a query, a cookie and a form.
    pub(in crate::web) const FORM: Self =
        Self { layout: Layout::Commas, explodes: true, escaping: Escaping::All };
    /// The default of a path.
    pub(in crate::web) const SIMPLE: Self = Self { explodes: false, ..Self::FORM };
    pub(in crate::web) const HEADER: Self = Self { escaping: Escaping::None, ..Self::SIMPLE };

    /// The names and texts, both escaped, of a value in a query, a cookie or a form.
    pub(in crate::web) fn pairs(self, name: &str, value: &Value) -> Vec<(String, String)> {
        let pair = |name: &str, value: &Value| (self.escaping.apply(name), self.scalar(value));
        match (value, self.layout) {
            (_, Layout::Json) => vec![pair(name, &value.to_string().into())],
            (Value::Object(members), Layout::DeepObject) => {
                let member = |(key, inner)| self.pairs(&format!("{name}[{key}]"), inner);
                members.iter().flat_map(member).collect()
            }
            (Value::Array(items), _) if self.explodes || self.layout == Layout::DeepObject => {
                items.iter().map(|item| pair(name, item)).collect()
            }
            (Value::Object(members), _) if self.explodes => {
                let member = |(key, inner): (&String, &Value)| match inner {
                    Value::Array(_) => self.pairs(key, inner),
                    _ => vec![pair(key, inner)],
                };
                members.iter().flat_map(member).collect()
            }
            _ => vec![(self.escaping.apply(name), self.joined(value, ","))],
        }
    }

    /// The escaped text of a value in a path or a header.
    pub(in crate::web) fn text(self, name: &str, value: &Value) -> String {
        match self.layout {
            Layout::Json => self.escaping.apply(&value.to_string()),
            Layout::Label => {
                format!(".{}", self.joined(value, if self.explodes { "." } else { "," }))
            }
            Layout::Matrix => self
                .pairs(name, value)
                .iter()
                .map(|(name, text)| format!(";{name}={text}"))
                .collect(),
            _ => self.joined(value, ","),
        }
    }

    fn joined(self, value: &Value, separator: &str) -> String {
        if let Layout::Joined(separator) = self.layout {
            let plain = Self { layout: Layout::Commas, escaping: Escaping::None, ..self };
            return self.escaping.apply(&plain.joined(value, separator));
        }
        let within = if self.explodes { "=" } else { separator };
        let texts: Vec<_> = match value {
            Value::Array(items) => items.iter().map(|item| self.scalar(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, inner)| self.escaping.apply(key) + within + &self.scalar(inner))
                .collect(),
            _ => vec![self.scalar(value)],
        };
        texts.join(separator)
    }

    fn scalar(self, value: &Value) -> String {
        self.escaping.apply(&text_of(value))
    }
}

/// Escaped pairs as a query or a form. A pair without a name is the whole query.
pub(in crate::web) fn query_string(pairs: impl Iterator<Item = (String, String)>) -> String {
    let written =
        |(name, text): (String, String)| if name.is_empty() { text } else { name + "=" + &text };
    pairs.map(written).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_style_gives_the_text_that_openapi_shows() {
        let values = [json!("a b"), json!(["x", "y"]), json!({"G": 2, "R": 1})];
        let style = |layout, explodes| Style { layout, explodes, ..Style::FORM };
        for (style, expected) in [
            (style(Layout::Matrix, false), [";c=a%20b", ";c=x,y", ";c=G,2,R,1"]),
            (style(Layout::Matrix, true), [";c=a%20b", ";c=x;c=y", ";G=2;R=1"]),
            (style(Layout::Label, false), [".a%20b", ".x,y", ".G,2,R,1"]),
            (style(Layout::Label, true), [".a%20b", ".x.y", ".G=2.R=1"]),
            (style(Layout::Commas, false), ["a%20b", "x,y", "G,2,R,1"]),
            (style(Layout::Commas, true), ["a%20b", "x,y", "G=2,R=1"]),
            (Style::HEADER, ["a b", "x,y", "G,2,R,1"]),
        ] {
            assert_eq!(values.each_ref().map(|value| style.text("c", value)), expected);
        }
        for (style, expected) in [
            (style(Layout::Commas, false), ["c=a%20b", "c=x,y", "c=G,2,R,1"]),
            (style(Layout::Commas, true), ["c=a%20b", "c=x&c=y", "G=2&R=1"]),
            (style(Layout::Joined("|"), false), ["c=a%20b", "c=x%7Cy", "c=G%7C2%7CR%7C1"]),
            (style(Layout::DeepObject, false), ["c=a%20b", "c=x&c=y", "c%5BG%5D=2&c%5BR%5D=1"]),
        ] {
            let query = |value| query_string(style.pairs("c", value).into_iter());
            assert_eq!(values.each_ref().map(query), expected);
        }
    }
}
