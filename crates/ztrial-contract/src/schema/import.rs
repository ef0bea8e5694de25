//! Rewrites the schemas of Swagger 2, OpenAPI 3 and older drafts as JSON Schema 2020-12.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::bundle::Schemas;
use super::definitions::Definitions;
use super::discriminator::{Families, Variant};
use super::draft::{Draft, or_null};
use super::keywords::{
    DEFINITIONS, OF_A_LIST, OF_A_MAP, OF_A_PATTERN, OF_ONE_SCHEMA, TYPE_NAME, gap,
};
use super::pattern::translate;
use super::references::{Address, Found, References, Siblings, address, dynamic_anchor, name_in};
use crate::document::{excerpt, items, members};
use crate::error::Error;

/// Generic schemas are copied for each use, so a small document could ask for any number.
const MAX_SHARED: usize = 200_000;

/// Which keywords a document has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vocabulary {
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    JsonSchema,
    /// Also `nullable`, `discriminator` and `xml`.
    OpenApi,
}

pub(crate) struct Importer<'a> {
    pub(crate) references: References<'a>,
    vocabulary: Vocabulary,
    families: Families<'a>,
    shared: Vec<Shared<'a>>,
    numbers: HashMap<(Address, Extent, Vec<Address>), usize>,
    warnings: BTreeSet<String>,
    formats: BTreeSet<String>,
}

/// A schema that was referred to.
#[derive(Clone)]
struct Shared<'a> {
    schema: &'a Value,
    name: String,
    extent: Extent,
    bindings: Bindings<'a>,
}

/// How much of a schema with a discriminator is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Extent {
    /// A value must also be one of its variants.
    Whole,
    /// Only what its variants inherit.
    Base,
}

/// The schema that each `$dynamicAnchor` stands for. The outermost one wins.
type Bindings<'a> = BTreeMap<&'a str, &'a Value>;

impl<'a> Importer<'a> {
    pub(crate) fn new(references: References<'a>, vocabulary: Vocabulary) -> Self {
        Self {
            references,
            vocabulary,
            families: Families::default(),
            shared: Vec::new(),
            numbers: HashMap::new(),
            warnings: BTreeSet::new(),
            formats: BTreeSet::new(),
        }
    }

    /// What it refers to waits for `finish`, so that a long chain of references takes no stack.
    pub(crate) fn import(&mut self, schema: &'a Value) -> Result<Value, Error> {
        self.import_within(schema, &Bindings::new(), Extent::Whole)
    }

    /// The same, for a schema that stands in a file of another kind and refers to itself as `#`.
    pub(crate) fn import_embedded(&mut self, schema: &'a Value) -> Result<Value, Error> {
        self.references.embed(schema);
        self.import(schema)
    }

    /// Notes what could not be read, and gives a schema that stands in for it.
    pub(crate) fn warn(&mut self, why: String) -> Value {
        let schema = gap(&why);
        self.warnings.insert(why);
        schema
    }

    /// The shared schemas, and a warning for each part that could not be read.
    pub(crate) fn finish(&mut self) -> Result<(Schemas, Vec<String>), Error> {
        let mut definitions = Vec::new();
        while let Some(shared) = self.shared.get(definitions.len()).cloned() {
            if self.shared.len() > MAX_SHARED {
                return Err(Error::Document(format!("it has more than {MAX_SHARED} schemas")));
            }
            let imported = self.import_within(shared.schema, &shared.bindings, shared.extent);
            let mut imported = imported.map_err(|error| error.at(&shared.name))?;
            if let Some(keywords) = imported.as_object_mut() {
                keywords.insert(TYPE_NAME.into(), shared.name.into());
            }
            definitions.push(imported);
        }
        let names = self.shared.iter().map(|shared| &shared.name).chain(&self.formats);
        let schemas = Schemas::new(Definitions(definitions), names.cloned().collect());
        Ok((schemas, self.warnings.iter().cloned().collect()))
    }

    fn warn_of_pattern(&mut self, why: String) -> Value {
        let mut schema = self.warn(why);
        schema[OF_A_PATTERN] = true.into();
        schema
    }

    fn import_within(
        &mut self,
        schema: &'a Value,
        outer: &Bindings<'a>,
        extent: Extent,
    ) -> Result<Value, Error> {
        let given = match schema {
            Value::Object(given) => given,
            Value::Null | Value::Bool(_) => return Ok(Value::Bool(*schema != false)),
            other => return Ok(gap(&format!("{} is no schema", excerpt(&other.to_string(), 60)))),
        };
        let mut bindings = outer.clone();
        for (name, anchored) in self.references.dynamic_anchors(schema) {
            bindings.entry(name).or_insert(anchored);
        }
        let is_open_api = self.vocabulary == Vocabulary::OpenApi;
        let mut is_nullable = is_open_api && schema["x-nullable"] == true;
        let mut draft = Draft::default();
        self.add_references(&mut draft, schema, &bindings)?;
        if !schema["$ref"].is_string() || self.references.siblings(schema) == Siblings::Applied {
            for (keyword, value) in given {
                self.add_applicator(&mut draft, schema, keyword, &bindings)?;
                draft.add_assertion(keyword, value);
            }
            match schema["pattern"].as_str().map(translate) {
                Some(Ok(pattern)) => draft.set("pattern", pattern.into()),
                Some(Err(why)) => draft.all_of.push(self.warn_of_pattern(why)),
                None => {}
            }
            self.formats.extend(schema["format"].as_str().map(String::from));
            draft.add_old_forms(schema);
            if is_open_api {
                if schema.get("allOf").is_some() {
                    draft.all_of.extend(self.families.hints_for(schema, &mut self.references));
                }
                self.add_variants(&mut draft, schema, &bindings, extent);
                is_nullable |= schema["nullable"] == true;
            }
        }
        Ok(if is_nullable { or_null(draft.finish()) } else { draft.finish().into() })
    }

    fn add_references(
        &mut self,
        draft: &mut Draft,
        schema: &'a Value,
        bindings: &Bindings<'a>,
    ) -> Result<(), Error> {
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = schema[keyword].as_str() else { continue };
            let mut target = match self.references.resolve(schema, reference)? {
                Found::Here(target) => target,
                Found::Elsewhere(why) => {
                    draft.all_of.push(self.warn(why));
                    continue;
                }
            };
            let anchor = reference.split_once('#').map(|(_, fragment)| fragment);
            if keyword != "$ref" && anchor == dynamic_anchor(target) {
                target = anchor.and_then(|name| bindings.get(name)).copied().unwrap_or(target);
            }
            let shared = self.share(target, name_in(reference), Extent::Whole, bindings);
            match draft.keywords.get("$ref") {
                Some(_) => draft.all_of.push(json!({"$ref": shared})),
                None => draft.set("$ref", shared),
            }
        }
        Ok(())
    }

    /// Adds a keyword that holds schemas.
    fn add_applicator(
        &mut self,
        draft: &mut Draft,
        schema: &'a Value,
        keyword: &str,
        bindings: &Bindings<'a>,
    ) -> Result<(), Error> {
        let mut value = &schema[keyword];
        // JSON Schema has no reference in place of all the properties, but bundlers take one.
        if let Some(reference) = value["$ref"].as_str().filter(|_| keyword == "properties") {
            match self.references.resolve(value, reference)? {
                Found::Here(properties) => value = properties,
                Found::Elsewhere(why) => {
                    draft.all_of.push(self.warn(why));
                    return Ok(());
                }
            }
        }
        let mut import = |inner| self.import_within(inner, bindings, Extent::Whole);
        let is_tuple = schema["items"].is_array();
        match keyword {
            "allOf" => {
                for part in items(value) {
                    let imported = match self.inherited(schema, part, bindings) {
                        Some(base) => base,
                        None => self.import_within(part, bindings, Extent::Whole)?,
                    };
                    draft.all_of.push(imported);
                }
            }
            "items" if is_tuple && items(value).is_empty() => {}
            "items" if is_tuple => {
                draft
                    .set("prefixItems", items(value).iter().map(import).collect::<Result<_, _>>()?);
            }
            "additionalItems" if is_tuple => draft.set("items", import(value)?),
            "dependencies" => {
                for (name, needed) in members(value) {
                    draft.all_of.push(match needed {
                        Value::Array(_) => json!({"dependentRequired": {name: needed}}),
                        _ => json!({"dependentSchemas": {name: import(needed)?}}),
                    });
                }
            }
            "patternProperties" => {
                let mut all = Map::new();
                for (pattern, inner) in members(value) {
                    match translate(pattern) {
                        Ok(pattern) => {
                            all.insert(
                                pattern,
                                self.import_within(inner, bindings, Extent::Whole)?,
                            );
                        }
                        Err(why) => draft.all_of.push(self.warn_of_pattern(why)),
                    }
                }
                draft.set(keyword, all.into());
            }
            _ if OF_A_MAP.contains(&keyword) => {
                let each = members(value).map(|(name, inner)| Ok((name.clone(), import(inner)?)));
                draft.set(keyword, each.collect::<Result<_, Error>>()?);
            }
            _ if OF_A_LIST.contains(&keyword) && !items(value).is_empty() => {
                draft.set(keyword, items(value).iter().map(import).collect::<Result<_, _>>()?);
            }
            _ if OF_ONE_SCHEMA.contains(&keyword) => draft.set(keyword, import(value)?),
            _ => {}
        }
        Ok(())
    }

    /// Lets the discriminating property choose among the variants.
    fn add_variants(
        &mut self,
        draft: &mut Draft,
        schema: &'a Value,
        bindings: &Bindings<'a>,
        extent: Extent,
    ) {
        let Some(family) = self.families.of(schema, &mut self.references) else { return };
        let keyword = family.listed_in.unwrap_or("anyOf");
        let listed = draft.keywords.remove(keyword).unwrap_or_default();
        if extent == Extent::Base {
            return;
        }
        let mut branches = Vec::new();
        for variant in &family.variants {
            let content = match variant {
                Variant::Listed { position, .. } => listed[position].clone(),
                Variant::Apart { schema, name, .. } => {
                    json!({"$ref": self.share(schema, name, Extent::Whole, bindings)})
                }
                Variant::Unread { why, .. } => self.warn(why.clone()),
            };
            branches.push(family.branch(variant, content));
        }
        branches.extend(family.fallback());
        draft.set(keyword, branches.into());
    }

    /// The base that `part` refers to, if `schema` is one of that base's variants. Taking the whole
    /// would lead back to `schema`.
    fn inherited(
        &mut self,
        schema: &Value,
        part: &Value,
        bindings: &Bindings<'a>,
    ) -> Option<Value> {
        let reference = part["$ref"].as_str().filter(|_| self.vocabulary == Vocabulary::OpenApi)?;
        let Ok(Found::Here(base)) = self.references.resolve(part, reference) else { return None };
        self.families.of(base, &mut self.references)?.hint_for(schema)?;
        Some(json!({"$ref": self.share(base, name_in(reference), Extent::Base, bindings)}))
    }

    /// The reference by which imported schemas know `schema`.
    fn share(
        &mut self,
        schema: &'a Value,
        name: &str,
        extent: Extent,
        bindings: &Bindings<'a>,
    ) -> Value {
        let bound = bindings.values().map(|anchored| address(anchored)).collect();
        let number = *self.numbers.entry((address(schema), extent, bound)).or_insert_with(|| {
            let bindings = bindings.clone();
            self.shared.push(Shared { schema, name: name.into(), extent, bindings });
            self.shared.len() - 1
        });
        format!("{DEFINITIONS}{number}").into()
    }
}
