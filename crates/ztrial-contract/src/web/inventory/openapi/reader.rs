//! What every part of an OpenAPI document needs: its version, references and schemas.

use serde_json::{Value, json};

use crate::document::{items, members};
use crate::error::Error;
use crate::schema::{Found, Importer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Swagger2,
    OpenApi30,
    /// 3.1 or 3.2.
    Later,
}

impl Version {
    pub(super) fn of(root: &Value) -> Result<Self, Error> {
        // YAML reads an unquoted `2.0` as a number.
        let named = |key| root[key].to_string().trim_matches('"').trim().to_owned();
        match named("openapi").split('.').take(2).collect::<Vec<_>>()[..] {
            ["3", "0"] => Ok(Self::OpenApi30),
            ["3", "1" | "2"] => Ok(Self::Later),
            _ if named("swagger").starts_with('2') => Ok(Self::Swagger2),
            _ => {
                let found = root.get("openapi").map(|version| format!("version {version}"));
                let found = found.unwrap_or("no version".into());
                Err(Error::Document(format!(
                    "expected OpenAPI 3.0 to 3.2, or Swagger 2.0; it has {found}"
                )))
            }
        }
    }
}

pub(super) struct Reader<'a, 'i> {
    pub(super) root: &'a Value,
    pub(super) version: Version,
    pub(super) importer: &'i mut Importer<'a>,
}

impl<'a> Reader<'a, '_> {
    /// `value` and each object that its chain of references leads through, or why that breaks off.
    pub(super) fn chain(
        &mut self,
        value: &'a Value,
    ) -> Result<Result<Vec<&'a Value>, String>, Error> {
        let (mut chain, mut last) = (vec![value], value);
        while let Some(reference) = last["$ref"].as_str() {
            if chain.len() > 64 {
                return Err(Error::Document(format!(
                    "the reference {reference:?} leads back to itself"
                )));
            }
            match self.importer.references.resolve(last, reference)? {
                Found::Here(target) => last = target,
                Found::Elsewhere(why) => {
                    self.importer.warn(why.clone());
                    return Ok(Err(why));
                }
            }
            chain.push(last);
        }
        Ok(Ok(chain))
    }

    /// What `value` is or refers to. If that is out of reach, `unread` gets the reason.
    pub(super) fn follow(
        &mut self,
        value: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<&'a Value, Error> {
        Ok(match self.chain(value)? {
            Ok(chain) => chain[chain.len() - 1],
            Err(why) => {
                unread.get_or_insert(why);
                &Value::Null
            }
        })
    }

    pub(super) fn schema(&mut self, schema: Option<&'a Value>) -> Result<Option<Value>, Error> {
        schema.map(|schema| self.importer.import(schema)).transpose()
    }

    /// `schema`, with the examples of the parameter or media type that holds it.
    pub(super) fn with_examples(&mut self, holder: &'a Value, schema: Value) -> Value {
        let mut examples = Vec::from_iter(holder.get("example").or(holder.get("x-example")));
        for (_, example) in members(&holder["examples"]) {
            // A sample does without an example that is out of reach.
            let example = self.follow(example, &mut None).unwrap_or(&Value::Null);
            examples.extend(example.get("dataValue").or(example.get("value")));
        }
        if examples.is_empty() { schema } else { json!({"examples": examples, "allOf": [schema]}) }
    }

    /// Swagger's `consumes` or `produces`.
    pub(super) fn media_types(&self, operation: &'a Value, key: &str) -> Vec<&'a str> {
        items(operation.get(key).unwrap_or(&self.root[key]))
            .iter()
            .filter_map(Value::as_str)
            .collect()
    }
}
