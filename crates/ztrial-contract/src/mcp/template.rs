//! Resource templates, as in RFC 6570.

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use iri_string::template::simple_context::{SimpleContext, Value as Variable};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::Value;

use crate::document::{members, text_of};
use crate::verdict::Unmet;

/// The URI that `template` gives for the variables in `input`.
pub(super) fn expand(template: &str, input: &Value) -> Result<String, Unmet> {
    let escaped = utf8_percent_encode(template, CONTROLS).to_string();
    let malformed = |error| Unmet::Failed(format!("it is no URI template: {error}"));
    let (parsed, mut context) =
        (UriTemplateStr::new(&escaped).map_err(malformed)?, SimpleContext::new());
    for (name, value) in members(input) {
        if !parsed.variables().any(|variable| variable.as_str() == name) {
            return Err(Unmet::Failed(format!("the template has no variable `{name}`")));
        }
        let variable = match value {
            Value::Null => Variable::Undefined,
            Value::Array(all) => Variable::List(all.iter().map(text_of).collect()),
            Value::Object(all) => {
                Variable::Assoc(all.iter().map(|(key, it)| (key.clone(), text_of(it))).collect())
            }
            other => Variable::String(text_of(other)),
        };
        context.insert(name, variable);
    }
    Ok(parsed.expand::<UriSpec, _>(&context).map_err(malformed)?.to_string())
}

/// Whether some variables could make `template` give `uri`.
pub(super) fn covers(template: &str, uri: &str) -> bool {
    // Where in the URI the pieces so far can end.
    let mut ends = vec![0];
    for (position, piece) in template.split(['{', '}']).enumerate() {
        let is_expression = position % 2 == 1;
        let mut reached = vec![false; uri.len() + 1];
        for start in ends {
            let rest = &uri.as_bytes()[start..];
            if !is_expression {
                if rest.starts_with(piece.as_bytes()) {
                    reached[start + piece.len()] = true;
                }
            } else if !reached[start] {
                // Only these expansions can hold a slash.
                let spans_segments = piece.starts_with(['+', '#', '/', '?', '&']);
                let length =
                    rest.iter().take_while(|byte| spans_segments || **byte != b'/').count();
                reached[start..=start + length].fill(true);
            }
        }
        ends = (0..=uri.len()).filter(|end| reached[*end]).collect();
    }
    ends.contains(&uri.len())
}
