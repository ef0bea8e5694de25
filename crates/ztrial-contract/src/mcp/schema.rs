//! A tool's input or output schema.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::mirror;
use crate::document::excerpt;
use crate::schema::{
    Direction, Documents, Fit, Importer, References, Schemas, Siblings, Vocabulary,
};
use crate::verdict::{Passed, Unmet, Verdict};

pub(super) struct ToolSchema {
    pub(super) schemas: Schemas,
    pub(super) top: Value,
}

impl ToolSchema {
    /// The error says why a client could not use it.
    pub(super) fn read(given: &Value) -> Result<Self, String> {
        let dialect = jsonschema::meta::validator_for(given);
        let dialect = dialect.map_err(|error| {
            format!("its `$schema` is not known: {}", excerpt(&error.to_string(), 200))
        })?;
        // Patterns are tried below, as JavaScript reads them.
        let is_of_a_format = |error: &jsonschema::ValidationError| {
            matches!(error.kind(), ValidationErrorKind::Format { .. })
        };
        if let Some(error) = dialect.iter_errors(given).find(|error| !is_of_a_format(error)) {
            return Err(excerpt(&format!("at {}: {error}", error.instance_path()), 300));
        }
        let documents = Documents::alone(given.clone());
        let references = References::new(&documents, Siblings::Applied);
        let mut importer = Importer::new(references, Vocabulary::JsonSchema);
        let top = importer.import(documents.root()).map_err(|error| error.to_string())?;
        let (schemas, warnings) = importer.finish().map_err(|error| error.to_string())?;
        let validator = schemas.validator(&[&top], Direction::Neither);
        match warnings.first().map(String::as_str).or(validator.problem()) {
            Some(why) => Err(why.into()),
            None => Ok(Self { schemas, top }),
        }
    }

    pub(super) fn check(&self, value: &Value) -> Fit {
        self.schemas.validator(&[&self.top], Direction::Neither).check(value)
    }

    /// A wrong `format` is no refusal.
    pub(super) fn refuses(&self, value: &Value) -> bool {
        matches!(self.check(value), Fit::Misfit(_))
    }
}

/// `input-schema`, for a tool's entry in the listing.
pub(super) fn check_input_schema(listed: &Value) -> Verdict {
    let given = &listed["inputSchema"];
    let problem = match ToolSchema::read(given) {
        _ if given.is_null() => Some("there is none".into()),
        Err(why) => Some(why),
        Ok(_) if given["type"] != "object" => Some("its `type` must be `object`".into()),
        Ok(_) => mirror::problem(given),
    };
    problem.map_or(Ok(Passed::new()), |why| {
        Err(Unmet::Failed(format!("its inputSchema is not valid: {why}")))
    })
}
