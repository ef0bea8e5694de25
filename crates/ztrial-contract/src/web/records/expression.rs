//! OpenAPI's runtime expressions, such as `$response.body#/id`.

use serde_json::Value;

use crate::document::text_of;
use crate::web::call::Call;
use crate::web::endpoint::Place;
use crate::web::transport::Reply;

/// A request that succeeded, and its answer.
pub(in crate::web) struct Exchange<'a> {
    pub(in crate::web) call: &'a Call,
    pub(in crate::web) reply: &'a Reply,
    /// The URL of the request.
    pub(in crate::web) url: String,
    /// The answer's body, or `null` if that is not JSON.
    pub(in crate::web) answer: Value,
}

impl Exchange<'_> {
    /// What a link's value comes to. `None` if it names something that is not there.
    pub(super) fn evaluate(&self, given: &Value) -> Option<Value> {
        match given {
            Value::String(text) if text.starts_with('$') => self.expression(text),
            Value::String(text) => self.embedded(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.evaluate(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| Some((key.clone(), self.evaluate(it)?))).collect()
            }
            constant => Some(constant.clone()),
        }
    }

    fn embedded(&self, text: &str) -> Option<String> {
        let mut pieces = text.split("{$");
        let mut filled = pieces.next()?.to_owned();
        for piece in pieces {
            let (expression, rest) = piece.split_once('}')?;
            filled += &text_of(&self.expression(&format!("${expression}"))?);
            filled += rest;
        }
        Some(filled)
    }

    fn expression(&self, expression: &str) -> Option<Value> {
        let (source, pointer) = expression.split_once('#').unwrap_or((expression, ""));
        let whole = match source.splitn(3, '.').collect::<Vec<_>>()[..] {
            ["$url"] => &self.url.as_str().into(),
            ["$method"] => &self.call.method.as_str().into(),
            ["$statusCode"] => &self.reply.status().as_u16().into(),
            ["$request", "path", name] => self.call.input(Place::Path, name)?,
            ["$request", "query", name] => self.call.input(Place::Query, name)?,
            ["$request", "header", name] => self.call.input(Place::Header, name)?,
            ["$request", "body"] => self.call.data()?,
            ["$response", "header", name] => &self.reply.header(name)?.into(),
            ["$response", "body"] => &self.answer,
            _ => return None,
        };
        whole.pointer(pointer).filter(|value| !value.is_null()).cloned()
    }
}
