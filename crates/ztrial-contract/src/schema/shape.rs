//! A schema with its references and combinations resolved.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::definitions::Definitions;
use super::keywords::{FILE, TYPE_NAME, XML};
use crate::document::{items, members};

/// All the parts that a value must satisfy, for one way through the choices of some schemas.
pub(crate) struct Shape<'a> {
    definitions: &'a Definitions,
    pub(super) parts: Vec<&'a Value>,
    /// How many ways there are, as far as this one shows.
    pub(crate) branches: usize,
}

/// A type of JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Object,
    Array,
    Text,
    Integer,
    Number,
    Boolean,
    Null,
}

const KINDS: [(&str, Kind); 7] = [
    ("object", Kind::Object),
    ("array", Kind::Array),
    ("string", Kind::Text),
    ("number", Kind::Number),
    ("integer", Kind::Integer),
    ("boolean", Kind::Boolean),
    ("null", Kind::Null),
];

/// Keywords that show the type of a schema that names none.
const HINTS: [(&str, Kind); 10] = [
    ("properties", Kind::Object),
    ("required", Kind::Object),
    ("additionalProperties", Kind::Object),
    ("patternProperties", Kind::Object),
    ("minProperties", Kind::Object),
    ("items", Kind::Array),
    ("prefixItems", Kind::Array),
    ("contains", Kind::Array),
    ("minimum", Kind::Number),
    ("maximum", Kind::Number),
];

impl Kind {
    pub(crate) fn is_scalar(self) -> bool {
        !matches!(self, Self::Object | Self::Array)
    }

    pub(crate) fn holds(self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::Text => value.is_string(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Null => value.is_null(),
        }
    }
}

impl<'a> Shape<'a> {
    /// The `branch`th way through the choices. Null alternatives come last.
    pub(super) fn of(definitions: &'a Definitions, schemas: &[&'a Value], branch: usize) -> Self {
        let (mut rest, mut branches) = (branch, 1_usize);
        let parts = expand(definitions, schemas, |mut choices| {
            choices.sort_by_key(|parts| parts.iter().any(|part| part["type"] == "null"));
            let chosen = rest % choices.len();
            rest /= choices.len();
            branches = branches.saturating_mul(choices.len());
            choices.swap_remove(chosen)
        });
        Self { definitions, parts, branches }
    }

    /// The parts of every way at once. It tells what a value may have, not what it must.
    pub(super) fn of_any(definitions: &'a Definitions, schemas: &[&'a Value]) -> Self {
        let parts = expand(definitions, schemas, |choices| choices.concat());
        Self { definitions, parts, branches: 1 }
    }

    /// The parts that hold whichever way is taken.
    pub(super) fn of_all(definitions: &'a Definitions, schemas: &[&'a Value]) -> Self {
        Self { definitions, parts: expand(definitions, schemas, |_| Vec::new()), branches: 1 }
    }

    /// The first way through other schemas of the same document.
    pub(crate) fn inner(&self, schemas: &[&'a Value]) -> Self {
        Self::of(self.definitions, schemas, 0)
    }

    pub(crate) fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub(crate) fn get(&self, keyword: &str) -> &'a Value {
        self.all(keyword).next().unwrap_or(&Value::Null)
    }

    /// The strictest of the lower bounds under `keyword`.
    pub(super) fn lower(&self, keyword: &str) -> Option<f64> {
        self.all(keyword).filter_map(Value::as_f64).reduce(f64::max)
    }

    pub(super) fn upper(&self, keyword: &str) -> Option<f64> {
        self.all(keyword).filter_map(Value::as_f64).reduce(f64::min)
    }

    /// The type of its values. A schema that says nothing gets text.
    pub(crate) fn kind(&self) -> Kind {
        self.stated_kind().unwrap_or(Kind::Text)
    }

    pub(crate) fn stated_kind(&self) -> Option<Kind> {
        let mut kinds: Vec<_> = self.all("type").flat_map(kinds_in).collect();
        kinds.sort_by_key(|kind| *kind == Kind::Null);
        let is_allowed = |kind: &&Kind| self.all("type").all(|named| includes(named, **kind));
        let hinted = || HINTS.iter().find(|(keyword, _)| !self.get(keyword).is_null());
        kinds.iter().find(is_allowed).or(kinds.first()).copied().or_else(|| Some(hinted()?.1))
    }

    /// Whether one of its parts names `kind` as a type.
    pub(crate) fn names(&self, kind: Kind) -> bool {
        self.all("type").any(|named| includes(named, kind))
    }

    /// The schemas of each property.
    pub(crate) fn properties(&self) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.all("properties").flat_map(members) {
            all.entry(name.as_str()).or_default().push(schema);
        }
        all
    }

    /// The schemas of one property, which need not be listed.
    pub(crate) fn property(&self, name: &str) -> Vec<&'a Value> {
        let listed: Vec<_> = self.all("properties").filter_map(|all| all.get(name)).collect();
        if !listed.is_empty() {
            return listed;
        }
        let by_pattern = self.all("patternProperties").flat_map(members);
        let matching = by_pattern.filter(|(pattern, _)| super::pattern::is_match(pattern, name));
        let matching: Vec<_> = matching.map(|(_, schema)| schema).collect();
        if matching.is_empty() { self.all("additionalProperties").collect() } else { matching }
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &'a str> {
        self.all("required").flat_map(items).filter_map(Value::as_str)
    }

    /// The schemas of a list's items, after those of `prefixItems`.
    pub(crate) fn items(&self) -> Vec<&'a Value> {
        self.all("items").collect()
    }

    /// The schemas of the item at `position`.
    pub(crate) fn item(&self, position: usize) -> Vec<&'a Value> {
        let of = |part: &&'a Value| part["prefixItems"].get(position).or(part.get("items"));
        self.parts.iter().filter_map(of).collect()
    }

    /// Whether its value is the content of a file.
    pub(crate) fn is_file(&self) -> bool {
        self.get(FILE) == true
    }

    /// Whether it says `readOnly` or `writeOnly`, as `flag` asks.
    pub(crate) fn is(&self, flag: &str) -> bool {
        self.get(flag) == true
    }

    /// The names of the shared schemas in it, the outermost first.
    pub(crate) fn type_names(&self) -> impl Iterator<Item = &'a str> {
        self.all(TYPE_NAME).filter_map(Value::as_str)
    }

    /// A field of its `xml` object.
    pub(crate) fn xml(&self, field: &str) -> &'a Value {
        self.all(XML).find_map(|xml| xml.get(field)).unwrap_or(&Value::Null)
    }
}

/// `schemas` and all that they include. `choose` gives the parts to take of a choice.
fn expand<'a>(
    definitions: &'a Definitions,
    schemas: &[&'a Value],
    mut choose: impl FnMut(Vec<Vec<&'a Value>>) -> Vec<&'a Value>,
) -> Vec<&'a Value> {
    let (mut parts, mut seen, mut next) = (schemas.to_vec(), HashSet::new(), 0);
    while let Some(&part) = parts.get(next) {
        next += 1;
        let target = definitions.target(part).filter(|(number, _)| seen.insert(*number));
        parts.extend(target.map(|(_, target)| target));
        parts.extend(items(&part["allOf"]));
        for listed in [items(&part["oneOf"]), items(&part["anyOf"])] {
            if !listed.is_empty() {
                parts.extend(choose(listed.iter().map(|choice| vec![choice]).collect()));
            }
        }
        if let Some(condition) = part.get("if") {
            let when_met = [condition].into_iter().chain(part.get("then")).collect();
            parts.extend(choose(vec![Vec::from_iter(part.get("else")), when_met]));
        }
    }
    parts
}

fn kinds_in(named: &Value) -> impl Iterator<Item = Kind> {
    let names = std::iter::once(named).chain(items(named));
    names.filter_map(|name| Some(KINDS.iter().find(|(known, _)| name == known)?.1))
}

fn includes(named: &Value, kind: Kind) -> bool {
    kinds_in(named).any(|it| it == kind || (it, kind) == (Kind::Number, Kind::Integer))
}
