//! Small values that a schema accepts in a request. The same schema always gives the same value.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::bundle::Schemas;
use super::fixture::Fixture;
use super::pattern;
use super::scalars::{self, WORD};
use super::shape::{Kind, Shape};
use super::validator::Direction;
use crate::document::items;

const MAX_DEPTH: usize = 32;
/// The most ways through a schema's choices that are tried.
const MAX_BRANCHES: usize = 64;
/// The values, counting each character of padding, that one sample may take.
const FUEL: usize = 100_000;
/// What it costs of that to hold a value against its schema.
const CHECK_COST: usize = 200;

#[derive(Clone, Copy)]
pub(crate) struct Sampler<'a> {
    pub(crate) schemas: &'a Schemas,
    pub(crate) fixtures: &'a BTreeMap<String, Fixture>,
    /// Above 0, texts differ from those of the usual sample, for a service that refuses a duplicate.
    pub(crate) edition: usize,
}

/// How a value is made. The first of these that gives a valid value is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Recipe {
    /// An example, a default or a member of an enum, or else as `Least`.
    Given,
    /// Only what is required.
    Least,
    /// With the optional properties too.
    Full,
    /// As `Least`, with another number, text or member.
    Other(usize),
}

const RECIPES: [Recipe; 6] = [
    Recipe::Given,
    Recipe::Least,
    Recipe::Full,
    Recipe::Other(1),
    Recipe::Other(2),
    Recipe::Other(3),
];

impl<'a> Sampler<'a> {
    /// A value that satisfies all of `schemas`, or `null` if they have no finite value.
    pub(crate) fn sample(self, schemas: &[&'a Value]) -> Value {
        let Some(quick) = Walk::new(self, false).value(schemas, 0) else { return Value::Null };
        if self.accepts(schemas, &quick) {
            return quick;
        }
        Walk::new(self, true).value(schemas, 0).unwrap_or(quick)
    }

    /// Further valid values: one with every optional property, and one for each other branch.
    pub(crate) fn alternatives(self, schemas: &[&'a Value]) -> Vec<Value> {
        let first = self.schemas.shape(schemas);
        if first.branches == 1 && first.kind() != Kind::Object {
            return Vec::new();
        }
        let made = (0..first.branches.min(8)).filter_map(|branch| {
            let shape = Shape::of(&self.schemas.definitions, schemas, branch);
            let make = |recipe| Walk::new(self, false).of_shape(&shape, recipe, 0);
            [Recipe::Full, Recipe::Least]
                .into_iter()
                .filter_map(make)
                .find(|it| self.accepts(schemas, it))
        });
        made.collect()
    }

    /// The fixture for the shape's name, or else for its format.
    pub(crate) fn fixture(self, shape: &Shape) -> Option<&'a Fixture> {
        let formats = shape.all("format").filter_map(Value::as_str);
        shape.type_names().chain(formats).find_map(|name| self.fixtures.get(name))
    }

    fn accepts(self, schemas: &[&Value], value: &Value) -> bool {
        self.schemas.validator(schemas, Direction::Request).accepts(value)
    }
}

struct Walk<'a> {
    sampler: Sampler<'a>,
    /// Holds each value against its schemas, and tries other ways until one fits.
    is_careful: bool,
    /// The schemas of the values that are being made around this one.
    within: Vec<&'a Value>,
    fuel: usize,
}

impl<'a> Walk<'a> {
    fn new(sampler: Sampler<'a>, is_careful: bool) -> Self {
        Self { sampler, is_careful, within: Vec::new(), fuel: FUEL }
    }

    /// `nth` tells apart the items of a list whose items must differ.
    fn value(&mut self, schemas: &[&'a Value], nth: usize) -> Option<Value> {
        let own = schemas.first().copied().unwrap_or(&Value::Null);
        let is_endless = self.within.iter().any(|outer| std::ptr::eq(*outer, own));
        if is_endless || self.within.len() == MAX_DEPTH {
            return None;
        }
        self.within.push(own);
        let value = self.first_fit(schemas, nth);
        self.within.pop();
        value
    }

    /// The first value that fits, or else the first that could be made.
    fn first_fit(&mut self, schemas: &[&'a Value], nth: usize) -> Option<Value> {
        let (mut first, mut branch, mut branches) = (None, 0, 1);
        while branch < branches.min(MAX_BRANCHES) {
            let shape = Shape::of(&self.sampler.schemas.definitions, schemas, branch);
            (branch, branches) = (branch + 1, branches.max(shape.branches));
            if let Some(given) =
                self.sampler.fixture(&shape).and_then(|it| it.valid_values().get(nth))
            {
                return Some(given.clone());
            }
            for recipe in RECIPES {
                let Some(value) = self.of_shape(&shape, recipe, nth) else { break };
                if !self.is_careful {
                    return Some(value);
                }
                self.fuel = self.fuel.saturating_sub(CHECK_COST);
                if self.sampler.accepts(schemas, &value) {
                    return Some(value);
                }
                first.get_or_insert(value);
            }
        }
        first
    }

    fn of_shape(&mut self, shape: &Shape<'a>, recipe: Recipe, nth: usize) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(shape.parts.len().max(1))?;
        if shape.parts.contains(&&Value::Bool(false)) {
            return None;
        }
        let nth = if let Recipe::Other(more) = recipe { nth + more } else { nth };
        if let Some(given) = self.given(shape, recipe, nth) {
            return Some(given);
        }
        Some(match shape.kind() {
            Kind::Object => self.object(shape, recipe, nth)?.into(),
            Kind::Array => self.array(shape, recipe)?.into(),
            Kind::Integer | Kind::Number => scalars::number(shape, nth),
            Kind::Boolean => (nth % 2 == 1).into(),
            Kind::Null => Value::Null,
            Kind::Text => {
                let length = shape.lower("minLength").unwrap_or(0.0);
                self.fuel = self.fuel.checked_sub(length as usize)?;
                match shape.all("contentSchema").next() {
                    Some(content) => self.value(&[content], nth)?.to_string().into(),
                    None => scalars::text(shape, nth + self.sampler.edition).into(),
                }
            }
        })
    }

    /// A value that the schema itself spells out.
    fn given(&self, shape: &Shape<'a>, recipe: Recipe, nth: usize) -> Option<Value> {
        if let Some(only) = shape.all("const").next() {
            return Some(only.clone());
        }
        let is_allowed = |value: &&Value| {
            shape.all("enum").all(|members| items(members).contains(value))
                && shape.stated_kind().is_none_or(|kind| kind.holds(value))
        };
        let members = items(shape.get("enum"));
        let is_repeated =
            self.sampler.edition > 0 && members.is_empty() && shape.kind() != Kind::Integer;
        if recipe == Recipe::Given && !is_repeated {
            let examples = shape.all("examples").flat_map(items).chain(shape.all("default"));
            if let Some(example) = examples.filter(|it| !it.is_null()).filter(is_allowed).nth(nth) {
                return Some(without_read_only(shape, example));
            }
        }
        let member =
            members.iter().filter(|it| !it.is_null()).filter(is_allowed).take(nth + 1).last();
        member.or(members.first()).cloned()
    }

    fn object(
        &mut self,
        shape: &Shape<'a>,
        recipe: Recipe,
        nth: usize,
    ) -> Option<Map<String, Value>> {
        let is_sent = |name: &&str| !shape.inner(&shape.property(name)).is("readOnly");
        let mut object = Map::new();
        for name in shape.required().filter(is_sent) {
            self.add(&mut object, shape, name, nth)?;
        }
        let least = shape.lower("minProperties").unwrap_or(0.0) as usize;
        let least = if nth > 0 { least.max(1) } else { least };
        let most = shape.upper("maxProperties").unwrap_or(f64::MAX) as usize;
        for name in shape.properties().into_keys().filter(is_sent) {
            if object.len() < least || (recipe == Recipe::Full && object.len() < most) {
                // An optional property may have no value, as when it leads back to its object.
                let _ = self.add(&mut object, shape, name, nth);
            }
        }
        for number in 0..least.saturating_sub(object.len()) {
            let name = self.invented_name(shape, number)?;
            self.add(&mut object, shape, &name, nth)?;
        }
        Some(object)
    }

    /// Adds a property, and those that must come with it.
    fn add(
        &mut self,
        object: &mut Map<String, Value>,
        shape: &Shape<'a>,
        name: &str,
        nth: usize,
    ) -> Option<()> {
        if object.contains_key(name) {
            return Some(());
        }
        object.insert(name.into(), self.value(&shape.property(name), nth)?);
        let needed = shape.all("dependentRequired").flat_map(|all| items(&all[name]));
        for other in needed.filter_map(Value::as_str) {
            self.add(object, shape, other, nth)?;
        }
        for dependent in shape.all("dependentSchemas").filter_map(|all| all.get(name)) {
            let together = shape.inner(&[&shape.parts[..], &[dependent]].concat());
            for other in shape.inner(&[dependent]).required() {
                self.add(object, &together, other, nth)?;
            }
        }
        Some(())
    }

    fn invented_name(&mut self, shape: &Shape<'a>, number: usize) -> Option<String> {
        if let Some(names) = shape.all("propertyNames").next() {
            return self.value(&[names], number)?.as_str().map(String::from);
        }
        let pattern = shape.get("patternProperties").as_object().and_then(|all| all.keys().next());
        let matching =
            pattern.and_then(|pattern| pattern::matches(pattern, number).into_iter().next());
        Some(matching.unwrap_or_else(|| format!("{WORD}{number}")))
    }

    fn array(&mut self, shape: &Shape<'a>, recipe: Recipe) -> Option<Vec<Value>> {
        let leading = shape.all("prefixItems").map(|all| items(all).len()).max().unwrap_or(0);
        let contained: Vec<_> = shape.all("contains").collect();
        let matches = shape.lower("minContains").unwrap_or(1.0) as usize;
        let with_matches = leading.saturating_add(if contained.is_empty() { 0 } else { matches });
        let least = (shape.lower("minItems").unwrap_or(0.0) as usize).max(with_matches);
        let must_differ = shape.all("uniqueItems").any(|flag| flag == true);
        let mut all = Vec::new();
        for position in 0..least {
            let mut schemas = shape.item(position);
            if (leading..with_matches).contains(&position) {
                schemas.extend(&contained);
            }
            all.push(self.value(&schemas, if must_differ { position } else { 0 })?);
        }
        // One item reaches more of a service than none, and keeps a query parameter from vanishing.
        let has_room = shape.upper("maxItems") != Some(0.0) && self.within.len() < 4;
        if all.is_empty() && has_room && recipe != Recipe::Least && !shape.items().is_empty() {
            all.extend(self.value(&shape.items(), 0));
        }
        Some(all)
    }
}

/// One example often serves both requests and responses.
fn without_read_only(shape: &Shape, example: &Value) -> Value {
    match example {
        Value::Object(members) => {
            let kept = members.iter().filter_map(|(name, value)| {
                let inner = shape.inner(&shape.property(name));
                (!inner.is("readOnly")).then(|| (name.clone(), without_read_only(&inner, value)))
            });
            kept.collect()
        }
        Value::Array(all) => {
            let inner = shape.inner(&shape.items());
            all.iter().map(|item| without_read_only(&inner, item)).collect()
        }
        other => other.clone(),
    }
}
