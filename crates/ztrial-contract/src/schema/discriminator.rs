//! OpenAPI's `discriminator`: which value of one property names which variant of a schema.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Value, json};

use super::references::{Address, Found, References, address, name_in};
use crate::document::{items, members};

/// A schema with a discriminator, and its variants.
pub(super) struct Family<'a> {
    property: &'a str,
    /// `oneOf` or `anyOf`. Without either, the variants are the schemas that inherit from it.
    pub(super) listed_in: Option<&'static str>,
    pub(super) variants: Vec<Variant<'a>>,
}

pub(super) enum Variant<'a> {
    /// An item of `oneOf` or `anyOf`. `schema` is what it refers to.
    Listed {
        position: usize,
        schema: Option<&'a Value>,
        tag: Tag,
    },
    /// A schema that only the mapping names, or that inherits through `allOf`.
    Apart {
        schema: &'a Value,
        name: &'a str,
        tag: Tag,
    },
    Unread {
        why: String,
        tag: Tag,
    },
}

/// The values of the property that choose a variant.
#[derive(Default)]
pub(super) struct Tag {
    /// If there is none, the variant says by itself which values it takes.
    values: Vec<Value>,
    /// It also takes a value that chooses no other.
    is_default: bool,
}

/// The families of a document, each worked out when it is first needed.
#[derive(Default)]
pub(super) struct Families<'a> {
    known: HashMap<Address, Rc<Family<'a>>>,
    /// The named schemas that have each schema in their `allOf`.
    heirs: Option<HashMap<Address, Vec<Named<'a>>>>,
}

type Named<'a> = (&'a str, &'a Value);

impl<'a> Families<'a> {
    pub(super) fn of(
        &mut self,
        schema: &'a Value,
        references: &mut References<'a>,
    ) -> Option<Rc<Family<'a>>> {
        // Swagger 2 has only the property's name.
        let given = schema.get("discriminator")?;
        let property = given.as_str().or(given["propertyName"].as_str())?;
        if let Some(family) = self.known.get(&address(schema)) {
            return Some(family.clone());
        }
        let listed_in = ["oneOf", "anyOf"].into_iter().find(|key| !items(&schema[key]).is_empty());
        let mut family = Family { property, listed_in, variants: Vec::new() };
        let mut implicit_names = Vec::new();
        if let Some(keyword) = listed_in {
            for (position, branch) in items(&schema[keyword]).iter().enumerate() {
                let schema = target_of(branch, references);
                family.variants.push(Variant::Listed { position, schema, tag: Tag::default() });
                implicit_names.push(branch["$ref"].as_str().map(name_in));
            }
        } else {
            for (name, schema) in self.heirs_of(schema, references) {
                family.variants.push(Variant::Apart { schema, name, tag: Tag::default() });
                implicit_names.push(Some(name));
            }
        }
        family.apply_mapping(schema, references);
        for (variant, name) in family.variants.iter_mut().zip(implicit_names) {
            let Some(name) = name.filter(|name| given["mapping"].get(name).is_none()) else {
                continue;
            };
            // A family within a family takes the values of its own variants.
            let is_a_family = |it: &Value| {
                ["oneOf", "anyOf", "discriminator"].iter().any(|key| it.get(key).is_some())
            };
            variant.tag_mut().is_default |=
                listed_in.is_some() && variant.schema().is_some_and(is_a_family);
            if variant.schema().is_none_or(|it| allows(it, property, name, references)) {
                variant.tag_mut().values.push(name.into());
            }
        }
        Some(self.known.entry(address(schema)).or_insert(family.into()).clone())
    }

    /// For each family that `schema` inherits from, at any remove, the hint of its own tag.
    pub(super) fn hints_for(
        &mut self,
        schema: &'a Value,
        references: &mut References<'a>,
    ) -> Vec<Value> {
        let bases = parts_of(schema, references).into_iter().skip(1);
        bases.filter_map(|base| self.of(base, references)?.hint_for(schema)).collect()
    }

    /// Heirs of heirs too.
    fn heirs_of(&mut self, base: &Value, references: &mut References<'a>) -> Vec<Named<'a>> {
        let heirs = self.heirs.get_or_insert_with(|| {
            let mut heirs = HashMap::<_, Vec<_>>::new();
            for (name, schema) in members(named_schemas(references.root())) {
                let parts = items(&schema["allOf"]).iter();
                for parent in parts.filter_map(|part| target_of(part, references)) {
                    heirs.entry(address(parent)).or_default().push((name.as_str(), schema));
                }
            }
            heirs
        });
        let (mut found, mut waiting) = (Vec::new(), vec![address(base)]);
        let mut seen = HashSet::from([address(base)]);
        while let Some(parent) = waiting.pop() {
            for &(name, heir) in heirs.get(&parent).into_iter().flatten() {
                if seen.insert(address(heir)) {
                    found.push((name, heir));
                    waiting.push(address(heir));
                }
            }
        }
        found
    }
}

impl<'a> Family<'a> {
    /// `content`, for the values that choose `variant`.
    pub(super) fn branch(&self, variant: &Variant, content: Value) -> Value {
        let tag = variant.tag();
        let mut is_chosen = self.has_one_of(tag.values.iter());
        // Whether null is allowed is for the variant to say.
        is_chosen["type"] = json!(["object", "null"]);
        // Where the mapping leads past the list, a listed branch is often a copy of its target.
        let has_copies = self.variants.iter().any(|it| !matches!(it, Variant::Listed { .. }));
        let condition = match (tag.values.is_empty(), tag.is_default) {
            (true, false) if !has_copies => return content,
            (false, false) => is_chosen,
            (true, _) => self.chooses_none(),
            (false, true) => json!({"anyOf": [is_chosen, self.chooses_none()]}),
        };
        json!({"allOf": [condition, content]})
    }

    /// A base that lists no variants is a schema in its own right, for any other value.
    pub(super) fn fallback(&self) -> Option<Value> {
        let has_default = self.variants.iter().any(|variant| variant.tag().is_default);
        (self.listed_in.is_none() && !has_default).then(|| self.chooses_none())
    }

    /// If `schema` is a variant, a schema that asserts nothing, and has its tag as an example.
    pub(super) fn hint_for(&self, schema: &Value) -> Option<Value> {
        let is_it =
            |variant: &&Variant| variant.schema().is_some_and(|it| std::ptr::eq(it, schema));
        let values = &self.variants.iter().find(is_it)?.tag().values;
        Some(json!({"properties": {self.property: {"examples": values}}}))
    }

    fn has_one_of<'v>(&self, values: impl Iterator<Item = &'v Value>) -> Value {
        let values: Value = values.cloned().collect();
        let property = json!({"enum": values});
        json!({"type": "object", "required": [self.property], "properties": {self.property: property}})
    }

    fn chooses_none(&self) -> Value {
        json!({"not": self.has_one_of(self.variants.iter().flat_map(|it| &it.tag().values))})
    }

    fn apply_mapping(&mut self, base: &'a Value, references: &mut References<'a>) {
        let given = &base["discriminator"];
        for (value, target) in members(&given["mapping"]) {
            let Some(tag) = self.tag_of(base, target, references) else { continue };
            tag.values.push(value.as_str().into());
            // A mapping's keys are text, even where the property is a number or a flag.
            let scalar = serde_json::from_str(value).ok();
            tag.values.extend(scalar.filter(|it: &Value| it.is_number() || it.is_boolean()));
        }
        if let Some(tag) = self.tag_of(base, &given["defaultMapping"], references) {
            tag.is_default = true;
        }
    }

    /// The tag of the variant that a mapping names, by a schema's name or by a reference.
    fn tag_of(
        &mut self,
        base: &Value,
        target: &'a Value,
        references: &mut References<'a>,
    ) -> Option<&mut Tag> {
        let (target, tag) = (target.as_str()?, Tag::default());
        let found = match named_schemas(references.root()).get(target) {
            Some(schema) => Ok(Found::Here(schema)),
            None => references.resolve(base, target),
        };
        let variant = match found {
            Ok(Found::Here(schema)) if std::ptr::eq(schema, base) => return None,
            Ok(Found::Here(schema)) => {
                // A component is often no more than a reference to a file of its own.
                let same = [Some(schema), target_of(schema, references)].map(|it| it.map(address));
                let is_it =
                    |it: &Variant| it.schema().is_some_and(|it| same.contains(&Some(address(it))));
                if let Some(position) = self.variants.iter().position(is_it) {
                    return Some(self.variants[position].tag_mut());
                }
                Variant::Apart { schema, name: name_in(target), tag }
            }
            Ok(Found::Elsewhere(why)) => Variant::Unread { why, tag },
            // A generator that writes the variants in place leaves the mapping as it was.
            Err(_)
                if self
                    .variants
                    .iter()
                    .any(|it| matches!(it, Variant::Listed { schema: None, .. })) =>
            {
                return None;
            }
            Err(error) => Variant::Unread { why: error.to_string(), tag },
        };
        Some(self.variants.push_mut(variant).tag_mut())
    }
}

impl<'a> Variant<'a> {
    fn schema(&self) -> Option<&'a Value> {
        match self {
            Self::Listed { schema, .. } => *schema,
            Self::Apart { schema, .. } => Some(schema),
            Self::Unread { .. } => None,
        }
    }

    fn tag(&self) -> &Tag {
        let (Self::Listed { tag, .. } | Self::Apart { tag, .. } | Self::Unread { tag, .. }) = self;
        tag
    }

    fn tag_mut(&mut self) -> &mut Tag {
        let (Self::Listed { tag, .. } | Self::Apart { tag, .. } | Self::Unread { tag, .. }) = self;
        tag
    }
}

fn named_schemas(root: &Value) -> &Value {
    root.get("definitions").unwrap_or(&root["components"]["schemas"])
}

fn target_of<'a>(schema: &Value, references: &mut References<'a>) -> Option<&'a Value> {
    match references.resolve(schema, schema["$ref"].as_str()?) {
        Ok(Found::Here(target)) => Some(target),
        _ => None,
    }
}

/// Whether `variant` lets `property` be `name`. One that fixes it to `cat` is not chosen by `Cat`.
fn allows<'a>(
    variant: &'a Value,
    property: &str,
    name: &str,
    references: &mut References<'a>,
) -> bool {
    let own =
        parts_of(variant, references).into_iter().filter_map(|it| it["properties"].get(property));
    let rules: Vec<_> = own.flat_map(|schema| parts_of(schema, references)).collect();
    rules.iter().all(|rule| {
        rule.get("const").is_none_or(|only| only == name)
            && rule.get("enum").is_none_or(|all| items(all).iter().any(|it| it == name))
    })
}

/// `schema` and all that it includes through `$ref` and `allOf`.
fn parts_of<'a>(schema: &'a Value, references: &mut References<'a>) -> Vec<&'a Value> {
    let (mut parts, mut waiting, mut seen) = (Vec::new(), vec![schema], HashSet::new());
    while let Some(part) = waiting.pop() {
        if seen.insert(address(part)) {
            parts.push(part);
            waiting.extend(items(&part["allOf"]).iter().chain(target_of(part, references)));
        }
    }
    parts
}
