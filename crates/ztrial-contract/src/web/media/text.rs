//! Gives text the types that its schema says it has.

use serde_json::{Map, Value};

use crate::document::json_or_string;
use crate::schema::{Kind, Schemas, Shape};

/// A number, a flag or null where the shape takes that and `text` spells it, and else the text.
pub(in crate::web) fn scalar(text: &str, shape: &Shape) -> Value {
    let Ok(parsed) = serde_json::from_str::<Value>(text.trim()) else { return text.into() };
    let kinds = [Kind::Integer, Kind::Number, Kind::Boolean, Kind::Null];
    let is_listed = shape
        .all("const")
        .chain(shape.all("enum").flat_map(crate::document::items))
        .any(|it| *it == parsed);
    let is_wanted = kinds.iter().any(|kind| shape.names(*kind) && kind.holds(&parsed));
    if (is_wanted && !shape.names(Kind::Text)) || (is_listed && !parsed.is_string()) {
        parsed
    } else {
        text.into()
    }
}

/// The value of a header, in the style `simple`.
pub(in crate::web) fn simple_value(text: &str, schema: &Value, schemas: &Schemas) -> Value {
    let shape = schemas.any_shape(&[schema]);
    let typed = |text: &str, inner: Vec<&Value>| scalar(text.trim(), &schemas.any_shape(&inner));
    match shape.kind() {
        Kind::Array => text.split(',').map(|item| typed(item, shape.items())).collect(),
        Kind::Object => {
            let words: Vec<_> = text.split([',', '=']).map(str::trim).collect();
            let member =
                |pair: &[&str]| (pair[0].to_owned(), typed(pair[1], shape.property(pair[0])));
            words.chunks_exact(2).map(member).collect()
        }
        _ => scalar(text, &shape),
    }
}

/// A URL-encoded form as an object.
pub(in crate::web) fn form_value(form: &[u8], schema: &Value, schemas: &Schemas) -> Value {
    let (shape, mut object) = (schemas.any_shape(&[schema]), Map::new());
    let typed = |text: &str, shape: &Shape| match shape.kind() {
        Kind::Object => json_or_string(text),
        _ => scalar(text, shape),
    };
    for (name, text) in url::form_urlencoded::parse(form) {
        let field = schemas.any_shape(&shape.property(&name));
        if field.kind() != Kind::Array {
            object.insert(name.into(), typed(&text, &field));
        } else if let Value::Array(list) = object.entry(name).or_insert(Value::Array(Vec::new())) {
            list.push(typed(&text, &schemas.any_shape(&field.items())));
        }
    }
    object.into()
}
