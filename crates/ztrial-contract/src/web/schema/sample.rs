//! The smallest value that a schema accepts. The same schema always gives the same value.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::{Fixture, REQUIRED_IN_REQUESTS, Schemas, TYPE_NAME, pattern};
use crate::document::{items, members};
use crate::validator::Validator;

/// Plain text, by which the records that a sweep made can be found.
const WORD: &str = "ztrial";
const MAX_DEPTH: usize = 32;
/// The values, counting each character of padding, that one sample may take.
const FUEL: usize = 100_000;

#[derive(Clone, Copy)]
pub(in crate::web) struct Sampler<'a> {
    pub(in crate::web) schemas: &'a Schemas,
    pub(in crate::web) fixtures: &'a BTreeMap<String, Fixture>,
}

/// A schema with its references and combinations resolved: all the parts that a value must satisfy.
pub(in crate::web) struct Shape<'a> {
    parts: Vec<&'a Value>,
    branches: usize,
}

impl<'a> Sampler<'a> {
    /// `null` if the schema has no finite value.
    pub(in crate::web) fn sample(self, schema: &'a Value) -> Value {
        self.sample_all(&[schema])
    }

    /// The same, for a value that must satisfy several schemas.
    pub(in crate::web) fn sample_all(self, schemas: &[&'a Value]) -> Value {
        Walk { sampler: self, within: Vec::new(), fuel: FUEL }.value(schemas, 0).unwrap_or_default()
    }

    /// Takes the `branch`th alternative wherever there is a choice. Null alternatives come last.
    pub(in crate::web) fn shape(self, schemas: &[&'a Value], branch: usize) -> Shape<'a> {
        let (mut shape, mut seen) =
            (Shape { parts: schemas.to_vec(), branches: 1 }, HashSet::new());
        let mut next = 0;
        while let Some(&part) = shape.parts.get(next) {
            next += 1;
            let target = self.schemas.target(&part["$ref"]).filter(|(key, _)| seen.insert(*key));
            shape
                .parts
                .extend(target.map(|(_, target)| target).into_iter().chain(items(&part["allOf"])));
            for choice in [&part["oneOf"], &part["anyOf"]] {
                let mut choices: Vec<_> = items(choice).iter().collect();
                choices.sort_by_key(|it| it["type"] == "null");
                shape.branches = shape.branches.max(choices.len());
                shape.parts.extend(choices.get(branch).or(choices.last()));
            }
        }
        shape
    }

    /// The properties that a multipart form sends as files.
    pub(in crate::web) fn file_fields(self, schema: &'a Value) -> Vec<String> {
        let is_file = |schemas: &[&'a Value]| {
            let shape = self.shape(schemas, 0);
            [shape.get("format"), self.shape(&shape.items(), 0).get("format")]
                .contains(&&json!("binary"))
        };
        let properties = self.shape(&[schema], 0).properties().into_iter();
        properties.filter(|(_, schemas)| is_file(schemas)).map(|(name, _)| name.into()).collect()
    }

    /// The fixture for the shape's name, or else for its format.
    pub(in crate::web) fn fixture(self, shape: &Shape) -> Option<&'a Fixture> {
        shape
            .all(TYPE_NAME)
            .chain(shape.all("format"))
            .find_map(|name| self.fixtures.get(name.as_str()?))
    }
}

impl<'a> Shape<'a> {
    pub(super) fn all(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(key))
    }

    pub(super) fn get(&self, key: &str) -> &'a Value {
        self.all(key).next().unwrap_or(&Value::Null)
    }

    /// The strictest of the lower bounds under `key`.
    pub(super) fn lower(&self, key: &str) -> Option<f64> {
        self.all(key).filter_map(Value::as_f64).reduce(f64::max)
    }

    pub(super) fn upper(&self, key: &str) -> Option<f64> {
        self.all(key).filter_map(Value::as_f64).reduce(f64::min)
    }

    pub(super) fn kind(&self) -> &'a str {
        let named = self.get("type");
        let named = named
            .as_str()
            .or(items(named).iter().filter_map(Value::as_str).find(|it| *it != "null"));
        let hints = [
            ("properties", "object"),
            ("required", "object"),
            ("items", "array"),
            ("minimum", "number"),
        ];
        named
            .or(hints.into_iter().find(|(key, _)| !self.get(key).is_null()).map(|it| it.1))
            .unwrap_or("string")
    }

    /// The schemas of each property.
    pub(in crate::web) fn properties(&self) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.all("properties").flat_map(members) {
            all.entry(name.as_str()).or_default().push(schema);
        }
        all
    }

    /// The schemas of a list's items.
    pub(in crate::web) fn items(&self) -> Vec<&'a Value> {
        self.all("items").collect()
    }

    pub(super) fn pattern(&self) -> Option<(&'a str, Validator)> {
        let pattern = self.get("pattern").as_str()?;
        Some((pattern, Validator::new(&json!({"pattern": pattern})).ok()?))
    }
}

struct Walk<'a> {
    sampler: Sampler<'a>,
    /// The schemas of the values that are being made around this one.
    within: Vec<&'a Value>,
    fuel: usize,
}

impl<'a> Walk<'a> {
    /// `nth` tells apart the items of a list whose items must differ.
    fn value(&mut self, schemas: &[&'a Value], nth: usize) -> Option<Value> {
        let own = schemas.first().copied().unwrap_or(&Value::Null);
        if self.within.iter().any(|outer| std::ptr::eq(*outer, own))
            || self.within.len() == MAX_DEPTH
        {
            return None;
        }
        self.within.push(own);
        let mut branches = 0..self.sampler.shape(schemas, 0).branches;
        let value =
            branches.find_map(|branch| self.of_shape(&self.sampler.shape(schemas, branch), nth));
        self.within.pop();
        value
    }

    fn of_shape(&mut self, shape: &Shape<'a>, nth: usize) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(shape.parts.len().max(1))?;
        let listed = |values: &'a [Value]| values.iter().filter(|it| !it.is_null()).nth(nth);
        let given = self.sampler.fixture(shape).and_then(|fixture| fixture.valid.get(nth));
        let default = Some(shape.get("default")).filter(|it| nth == 0 && !it.is_null());
        let given = given.or(shape.all("const").next()).or(listed(items(shape.get("examples"))));
        if let Some(given) = given.or(default).or(listed(items(shape.get("enum")))) {
            return Some(given.clone());
        }
        Some(match shape.kind() {
            "object" => self.object(shape)?.into(),
            "array" => self.array(shape)?.into(),
            "integer" => number(shape, Some(1.0), nth),
            "number" => number(shape, None, nth),
            "boolean" => (nth % 2 == 1).into(),
            "null" => Value::Null,
            _ => {
                self.fuel =
                    self.fuel.checked_sub(shape.lower("minLength").unwrap_or(0.0) as usize)?;
                text(shape, nth).into()
            }
        })
    }

    fn object(&mut self, shape: &Shape<'a>) -> Option<Map<String, Value>> {
        let required = shape
            .parts
            .iter()
            .flat_map(|it| items(it.get(REQUIRED_IN_REQUESTS).unwrap_or(&it["required"])));
        let (properties, mut object) = (shape.properties(), Map::new());
        for name in required.filter_map(Value::as_str) {
            object.insert(
                name.into(),
                self.value(properties.get(name).map_or(&[], Vec::as_slice), 0)?,
            );
        }
        let least = shape.lower("minProperties").unwrap_or(0.0) as usize;
        let others: Vec<_> = shape.all("additionalProperties").collect();
        let invented = (0..).map(|n| (format!("{WORD}{n}"), &others));
        for (name, schemas) in
            properties.iter().map(|(name, it)| (name.to_string(), it)).chain(invented)
        {
            if object.len() >= least {
                break;
            }
            object.insert(name, self.value(schemas, 0)?);
        }
        Some(object)
    }

    fn array(&mut self, shape: &Shape<'a>) -> Option<Vec<Value>> {
        let (leading, rest) = (items(shape.get("prefixItems")), shape.items());
        let least = (shape.lower("minItems").unwrap_or(0.0) as usize).max(leading.len());
        let item = |at: usize| match leading.get(at) {
            Some(schema) => self.value(&[schema], 0),
            None => self.value(&rest, if shape.get("uniqueItems") == true { at } else { 0 }),
        };
        let mut all: Vec<_> = (0..least).map(item).collect::<Option<_>>()?;
        // One item reaches more of a service than none, and keeps a query parameter from vanishing.
        if all.is_empty()
            && !rest.is_empty()
            && shape.upper("maxItems") != Some(0.0)
            && self.within.len() < 4
        {
            all.extend(self.value(&rest, 0));
        }
        Some(all)
    }
}

fn number(shape: &Shape, unit: Option<f64>, nth: usize) -> Value {
    let step = shape.get("multipleOf").as_f64().filter(|it| *it > 0.0).or(unit);
    let bounds = ["minimum", "exclusiveMinimum"].map(|key| shape.lower(key).unwrap_or(f64::MIN));
    let ([least, above], [most, below]) =
        (bounds, ["maximum", "exclusiveMaximum"].map(|key| shape.upper(key).unwrap_or(f64::MAX)));
    let (low, high, stride) = (least.max(above), most.min(below), step.unwrap_or(1.0));
    let near = (1.0_f64.max(low).min(high) / stride).round();
    let nearby = [0.0, 1.0, -1.0].map(|shift| (near + shift + nth as f64) * stride);
    let fits = |it: &f64| (least..=most).contains(it) && *it > above && *it < below;
    json_number(nearby.into_iter().find(fits).unwrap_or(low / 2.0 + high / 2.0))
}

/// Writes a whole number without `.0`, which a typed service would refuse.
pub(super) fn json_number(number: f64) -> Value {
    match number {
        _ if number.fract() != 0.0 || number.abs() >= u64::MAX as f64 => json!(number),
        0.0.. => json!(number as u64),
        _ => json!(number as i64),
    }
}

fn text(shape: &Shape, nth: usize) -> String {
    let (least, most) =
        (shape.lower("minLength").unwrap_or(0.0), shape.upper("maxLength").unwrap_or(f64::MAX));
    let (least, most) = (least as usize, most as usize);
    let word = if nth == 0 { WORD.into() } else { format!("{nth}{WORD}") };
    let plain =
        formatted(shape.get("format").as_str().unwrap_or_default(), nth).unwrap_or_else(|| {
            word.chars()
                .chain(std::iter::repeat('a'))
                .take(word.len().max(least).min(most))
                .collect()
        });
    let Some((pattern, validator)) = shape.pattern() else { return plain };
    let shortest = pattern::matches(pattern, 0).first().map_or(0, |it| it.chars().count());
    let extras = [least.max(1).saturating_sub(shortest) + nth, nth, 1, 2, 4, 8, least];
    let made = extras.into_iter().flat_map(|extra| pattern::matches(pattern, extra));
    let fits =
        |it: &String| (least..=most).contains(&it.chars().count()) && validator.accepts(&json!(it));
    std::iter::once(plain.clone()).chain(made).find(fits).unwrap_or(plain)
}

/// Hosts and addresses are of the kinds that are reserved for examples, and lead nowhere.
fn formatted(format: &str, nth: usize) -> Option<String> {
    let (number, year) = (nth + 1, 2030 + nth);
    Some(match format {
        "date-time" => format!("{year}-01-02T03:04:05Z"),
        "date" => format!("{year}-01-02"),
        "time" => "03:04:05Z".into(),
        "duration" => format!("P{number}D"),
        "email" | "idn-email" => format!("{WORD}{number}@example.test"),
        "hostname" | "idn-hostname" => format!("{WORD}{number}.example.test"),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.test/{number}")
        }
        "ipv4" => format!("192.0.2.{}", number % 256),
        "ipv6" => format!("2001:db8::{number:x}"),
        "uuid" | "uuid4" => format!("00000000-0000-4000-8000-{number:012x}"),
        "byte" => "enRyaWFs".into(),
        "json-pointer" => format!("/{number}"),
        "int32" | "int64" | "uint64" | "decimal" => number.to_string(),
        _ => return None,
    })
}
