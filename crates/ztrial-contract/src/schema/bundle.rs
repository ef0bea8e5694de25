//! Puts a schema together with all that it refers to, as it holds for a request or a response.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Map, Value, json};

use super::definitions::Definitions;
use super::keywords::{GAP, IN_PLACE, OF_A_PATTERN, change_subschemas, subschemas};
use super::shape::Shape;
use super::validator::{Direction, Validator};
use crate::document::items;

/// Validators of large documents are large, and a check needs only a few at a time.
const MAX_VALIDATORS: usize = 64;
/// How many shared schemas may be copied into one, to relax what they require.
const MAX_COPIES: usize = 64;

/// What the schemas of one inventory share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schemas {
    pub(super) definitions: Definitions,
    /// Every name and format that a fixture can be for.
    type_names: BTreeSet<String>,
    validators: Arc<Mutex<Validators>>,
}

/// By the text of the schemas that each is for.
type Validators = HashMap<(String, Direction), Arc<Validator>>;

impl Schemas {
    pub(super) fn new(definitions: Definitions, type_names: BTreeSet<String>) -> Self {
        Self { definitions, type_names, validators: Arc::default() }
    }

    pub(crate) fn has_type(&self, name: &str) -> bool {
        self.type_names.contains(name)
    }

    /// The first way through the choices of `schemas`.
    pub(crate) fn shape<'a>(&'a self, schemas: &[&'a Value]) -> Shape<'a> {
        Shape::of(&self.definitions, schemas, 0)
    }

    /// Every way at once.
    pub(crate) fn any_shape<'a>(&'a self, schemas: &[&'a Value]) -> Shape<'a> {
        Shape::of_any(&self.definitions, schemas)
    }

    /// A validator for values that must satisfy all of `schemas`.
    pub(crate) fn validator(&self, schemas: &[&Value], direction: Direction) -> Arc<Validator> {
        let top = json!({"allOf": std::iter::once(&&Value::Bool(true)).chain(schemas).collect::<Vec<_>>()});
        let mut validators = self.validators.lock().unwrap_or_else(PoisonError::into_inner);
        if validators.len() > MAX_VALIDATORS {
            validators.clear();
        }
        let build = || Validator::new(self.bundle(top.clone(), direction), direction).into();
        validators.entry((top.to_string(), direction)).or_insert_with(build).clone()
    }

    /// Why a part of `schema`, at any depth, could not be read. A pattern does not count.
    pub(crate) fn gap_in<'a>(&'a self, schema: &'a Value) -> Option<&'a str> {
        let reached = self.reached_from(schema);
        let mut waiting: Vec<_> =
            reached.iter().map(|number| &self.definitions.0[*number]).collect();
        waiting.push(schema);
        while let Some(part) = waiting.pop() {
            if let Some(why) = part[GAP].as_str().filter(|_| part[OF_A_PATTERN] != true) {
                return Some(why);
            }
            waiting.extend(subschemas(part));
        }
        None
    }

    fn bundle(&self, mut top: Value, direction: Direction) -> Value {
        let prepare = |schema: &mut Value| match direction {
            Direction::Request => self.relax(schema, "readOnly"),
            Direction::Response => self.relax(schema, "writeOnly"),
            Direction::Neither => {}
        };
        let mut shared = Map::new();
        for number in self.reached_from(&top) {
            let mut schema = self.definitions.0[number].clone();
            prepare(&mut schema);
            shared.insert(number.to_string(), schema);
        }
        prepare(&mut top);
        top["$defs"] = shared.into();
        top
    }

    fn reached_from(&self, schema: &Value) -> BTreeSet<usize> {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![schema]);
        while let Some(part) = waiting.pop() {
            let target =
                self.definitions.target(part).filter(|(number, _)| reached.insert(*number));
            waiting.extend(target.map(|(_, target)| target));
            waiting.extend(subschemas(part));
        }
        reached
    }

    /// Stops requiring the properties that have `flag`, at any depth.
    fn relax(&self, schema: &mut Value, flag: &str) {
        let mut copies = MAX_COPIES;
        self.relax_within(schema, flag, &BTreeSet::new(), &mut copies);
    }

    /// One part of an `allOf` may flag a property that another requires, so `outer` has the names
    /// that the schemas around this one flag for the same value.
    fn relax_within(
        &self,
        schema: &mut Value,
        flag: &str,
        outer: &BTreeSet<String>,
        copies: &mut usize,
    ) {
        let mut flagged = self.flagged(schema, flag);
        flagged.extend(outer.iter().cloned());
        let unflagged = |names: &Value| -> Value {
            let is_kept = |name: &&Value| name.as_str().is_none_or(|name| !flagged.contains(name));
            items(names).iter().filter(is_kept).cloned().collect()
        };
        if let Some(required) = schema.get_mut("required") {
            *required = unflagged(required);
        }
        if let Some(Value::Object(dependent)) = schema.get_mut("dependentRequired") {
            dependent.values_mut().for_each(|required| *required = unflagged(required));
        }
        if let Some((_, target)) = self.definitions.target(schema)
            && *copies > 0
            && self.requires_any(target, &(&flagged - &self.flagged(target, flag)))
        {
            *copies -= 1;
            if let Some(keywords) = schema.as_object_mut() {
                keywords.remove("$ref");
                let parts = keywords.entry("allOf").or_insert(json!([]));
                parts.as_array_mut().into_iter().for_each(|parts| parts.push(target.clone()));
            }
        }
        change_subschemas(schema, |keyword, inner| {
            let outer = if IN_PLACE.contains(&keyword) { &flagged } else { &BTreeSet::new() };
            self.relax_within(inner, flag, outer, copies);
        });
    }

    fn flagged(&self, schema: &Value, flag: &str) -> BTreeSet<String> {
        let properties = Shape::of_all(&self.definitions, &[schema]).properties().into_iter();
        let flagged = properties.filter(|(_, schemas)| self.shape(schemas).is(flag));
        flagged.map(|(name, _)| name.into()).collect()
    }

    fn requires_any(&self, schema: &Value, names: &BTreeSet<String>) -> bool {
        !names.is_empty() && self.any_shape(&[schema]).required().any(|name| names.contains(name))
    }
}
