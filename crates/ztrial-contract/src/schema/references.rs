//! Finds what a reference leads to, among documents that someone else loads.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::document::{excerpt, items, members};
use crate::error::Error;

/// The document that was given, and those that it refers to.
#[derive(Debug)]
pub(crate) struct Documents {
    /// By where each came from. The given one is first.
    loaded: Vec<(Url, Value)>,
    /// Those that will not be loaded, and why.
    refused: BTreeMap<Url, String>,
}

impl Documents {
    pub(crate) fn new(location: Url, root: Value) -> Self {
        Self { loaded: vec![(location, root)], refused: BTreeMap::new() }
    }

    /// A document that was given as a value, and so has no neighbours.
    pub(crate) fn alone(root: Value) -> Self {
        Self::new(Url::parse("ztrial:/document").expect("this URL is well formed"), root)
    }

    pub(crate) fn root(&self) -> &Value {
        &self.loaded[0].1
    }

    pub(crate) fn add(&mut self, location: Url, content: Result<Value, String>) {
        match content {
            Ok(root) => self.loaded.push((location, root)),
            Err(why) => drop(self.refused.insert(location, why)),
        }
    }
}

/// Whether the keywords beside a `$ref` count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Siblings {
    /// As in Swagger 2, OpenAPI 3.0 and JSON Schema up to draft 7.
    Ignored,
    Applied,
}

pub(crate) enum Found<'a> {
    Here(&'a Value),
    /// It is in a document that is not loaded. The text says which, and why.
    Elsewhere(String),
}

/// Tells two equal values apart by where they stand.
pub(super) type Address = usize;

pub(super) fn address(value: &Value) -> Address {
    std::ptr::from_ref(value).addr()
}

/// A part of a document in which references are resolved alike.
#[derive(Clone)]
struct Scope<'a> {
    /// Where its document came from.
    location: &'a Url,
    /// That location, or what `$self` or `$id` says instead.
    base: Url,
    /// What `#` means.
    resource: &'a Value,
    /// The value that opened it: a resource, or a schema with definitions of its own.
    top: &'a Value,
    outer: Option<usize>,
    siblings: Siblings,
}

pub(crate) struct References<'a> {
    documents: &'a Documents,
    scopes: Vec<Scope<'a>>,
    /// The scope of each object that holds a reference of some kind.
    scope_of: HashMap<Address, usize>,
    resources: HashMap<Url, &'a Value>,
    anchors: HashMap<(Address, &'a str), &'a Value>,
    dynamic_anchors: HashMap<Address, Vec<(&'a str, &'a Value)>>,
    wanted: BTreeSet<Url>,
}

const HOLDS_A_REFERENCE: [&str; 5] =
    ["$ref", "$dynamicRef", "$recursiveRef", "discriminator", "operationRef"];

impl<'a> References<'a> {
    /// `siblings` holds wherever no `$schema` says otherwise.
    pub(crate) fn new(documents: &'a Documents, siblings: Siblings) -> Self {
        let mut references = Self {
            documents,
            scopes: Vec::new(),
            scope_of: HashMap::new(),
            resources: HashMap::new(),
            anchors: HashMap::new(),
            dynamic_anchors: HashMap::new(),
            wanted: BTreeSet::new(),
        };
        for (location, root) in &documents.loaded {
            let named = root["$self"].as_str().and_then(|name| location.join(name).ok());
            let base = named.unwrap_or_else(|| location.clone());
            references.resources.insert(location.clone(), root);
            references.resources.insert(base.clone(), root);
            let scope = Scope { location, base, resource: root, top: root, outer: None, siblings };
            let scope = references.open(scope);
            references.scan(root, scope);
        }
        references
    }

    /// Makes `#` mean `schema` within it, for a schema that stands in a file of another kind.
    pub(crate) fn embed(&mut self, schema: &'a Value) {
        let scope =
            Scope { resource: schema, top: schema, outer: Some(0), ..self.scopes[0].clone() };
        let scope = self.open(scope);
        self.scan(schema, scope);
    }

    /// The documents that references have asked for, and that are neither loaded nor refused.
    pub(crate) fn wanted(&self) -> Vec<Url> {
        self.wanted.iter().cloned().collect()
    }

    /// What `reference` leads to, where it stands in the object `holder`.
    pub(crate) fn resolve(&mut self, holder: &Value, reference: &str) -> Result<Found<'a>, Error> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let scope = self.scope(holder).clone();
        let target = if document.is_empty() {
            self.within_scope(&scope, &fragment)
        } else {
            match self.resource(&scope, document) {
                Ok(resource) => self.within(resource, &fragment),
                Err(why) => {
                    let reference = excerpt(reference, 200);
                    let why = format!("the reference to {reference} is not followed: {why}");
                    return Ok(Found::Elsewhere(why));
                }
            }
        };
        let nowhere = || Error::Document(format!("the reference {reference:?} leads nowhere"));
        target.map(Found::Here).ok_or_else(nowhere)
    }

    pub(super) fn root(&self) -> &'a Value {
        self.documents.root()
    }

    pub(super) fn siblings(&self, holder: &Value) -> Siblings {
        self.scope(holder).siblings
    }

    /// The `$dynamicAnchor`s that come into force when a value is held against `schema`.
    pub(super) fn dynamic_anchors(&self, schema: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let of = |resource| self.dynamic_anchors.get(&address(resource)).into_iter().flatten();
        // Documents often leave out the `$id` that would make a schema a resource of its own.
        let inner = members(&schema["$defs"]).map(|(_, inner)| inner);
        let own = std::iter::once(schema).chain(inner.filter(|inner| inner.get("$id").is_none()));
        let mut all: Vec<_> = own.filter_map(|it| Some((dynamic_anchor(it)?, it))).collect();
        all.extend(of(schema));
        let resource = self.scope(schema).resource;
        if self.scope_of.contains_key(&address(schema)) && resource.get("openapi").is_none() {
            all.extend(of(resource));
        }
        all
    }

    fn scope(&self, holder: &Value) -> &Scope<'a> {
        &self.scopes[self.scope_of.get(&address(holder)).copied().unwrap_or(0)]
    }

    /// Generators paste schemas into a document with their pointers unchanged, so a pointer that
    /// misses in its resource is tried from each schema around it.
    fn within_scope(&self, scope: &Scope<'a>, fragment: &str) -> Option<&'a Value> {
        let around = std::iter::successors(Some(scope), |inner| Some(&self.scopes[inner.outer?]));
        let mut tops = std::iter::once(scope.resource).chain(around.map(|scope| scope.top));
        tops.find_map(|top| self.within(top, fragment))
    }

    fn within(&self, resource: &'a Value, fragment: &str) -> Option<&'a Value> {
        if fragment.is_empty() || fragment.starts_with('/') {
            return resource.pointer(fragment);
        }
        self.anchors.get(&(address(resource), fragment)).copied()
    }

    /// A document may name itself by a public URL while its neighbours lie beside it, so a name is
    /// tried against the base and then against the location.
    fn resource(&mut self, scope: &Scope<'a>, name: &str) -> Result<&'a Value, String> {
        let mut why = String::from("it is no URL");
        for url in [scope.base.join(name), scope.location.join(name)].into_iter().flatten() {
            if let Some(resource) = self.resources.get(&url) {
                return Ok(resource);
            }
            let Some(refusal) = self.documents.refused.get(&url) else {
                self.wanted.insert(url);
                return Err("it is in another document".into());
            };
            why.clone_from(refusal);
        }
        Err(why)
    }

    fn open(&mut self, scope: Scope<'a>) -> usize {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    fn scan(&mut self, value: &'a Value, outer: usize) {
        let Some(object) = value.as_object() else {
            return items(value).iter().for_each(|item| self.scan(item, outer));
        };
        let scope = self.scope_opened_by(value, outer).unwrap_or(outer);
        if HOLDS_A_REFERENCE.iter().any(|key| object.contains_key(*key)) {
            self.scope_of.insert(address(value), scope);
        }
        let resource = address(self.scopes[scope].resource);
        let by_old_id = value["$id"].as_str().and_then(|id| id.strip_prefix('#'));
        let names = [value["$anchor"].as_str(), value["$dynamicAnchor"].as_str(), by_old_id];
        for name in names.into_iter().flatten() {
            self.anchors.entry((resource, name)).or_insert(value);
        }
        if let Some(name) = dynamic_anchor(value) {
            self.dynamic_anchors.entry(resource).or_default().push((name, value));
        }
        object.values().for_each(|inner| self.scan(inner, scope));
    }

    fn scope_opened_by(&mut self, value: &'a Value, outer: usize) -> Option<usize> {
        let is_a_sibling =
            value["$ref"].is_string() && self.scopes[outer].siblings == Siblings::Ignored;
        let id = value["$id"].as_str().filter(|id| !id.starts_with('#') && !is_a_sibling);
        let dialect = value["$schema"].as_str().or(value["jsonSchemaDialect"].as_str());
        let has_definitions = value["$defs"].is_object() || value["definitions"].is_object();
        if id.is_none() && dialect.is_none() && !has_definitions {
            return None;
        }
        let mut scope = Scope { top: value, outer: Some(outer), ..self.scopes[outer].clone() };
        if let Some(mut base) = id.and_then(|id| scope.base.join(id).ok()) {
            base.set_fragment(None);
            self.resources.entry(base.clone()).or_insert(value);
            (scope.base, scope.resource) = (base, value);
        }
        match dialect {
            Some(dialect) if dialect.contains("/draft-0") => scope.siblings = Siblings::Ignored,
            Some(dialect) if dialect.contains("/draft/20") => scope.siblings = Siblings::Applied,
            _ => {}
        }
        Some(self.open(scope))
    }
}

/// Draft 2019-09's `$recursiveAnchor` is a dynamic anchor without a name.
pub(super) fn dynamic_anchor(schema: &Value) -> Option<&str> {
    schema["$dynamicAnchor"].as_str().or((schema["$recursiveAnchor"] == true).then_some(""))
}

/// The name of the schema that a reference leads to: `Pet` for `#/$defs/Pet` and for `Pet.yaml`.
pub(super) fn name_in(reference: &str) -> &str {
    let last = reference.trim_end_matches('#').rsplit(['/', '#']).next().unwrap_or_default();
    [".json", ".yaml", ".yml"].iter().find_map(|ending| last.strip_suffix(ending)).unwrap_or(last)
}
