//! XML to a value and back, as a schema's `xml` objects say.

use roxmltree::Node;
use serde_json::{Map, Value};

use super::text::scalar;
use crate::document::{items, members, text_of};
use crate::schema::{Kind, Schemas, Shape};

/// The parser and the reader recurse, and JSON has the same limit.
const MAX_DEPTH: usize = 128;
const INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// What a property is in its parent's element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Attribute,
    Text,
    Element,
    /// A list whose items stand directly in the parent.
    Unwrapped,
}

fn role(shape: &Shape) -> Role {
    match shape.xml("nodeType").as_str() {
        Some("attribute") => Role::Attribute,
        Some("text" | "cdata") => Role::Text,
        Some("element") => Role::Element,
        _ if shape.xml("attribute") == true => Role::Attribute,
        _ if shape.kind() == Kind::Array && shape.xml("wrapped") != true => Role::Unwrapped,
        _ => Role::Element,
    }
}

fn name_of<'a>(shape: &Shape<'a>, otherwise: &'a str) -> &'a str {
    shape.xml("name").as_str().unwrap_or(otherwise)
}

pub(super) fn write(value: &Value, shape: &Shape) -> String {
    element(shape.type_names().next().unwrap_or("root"), value, shape)
}

fn element(default_name: &str, value: &Value, shape: &Shape) -> String {
    let (mut attributes, mut content) = (String::new(), String::new());
    if let Some(namespace) = shape.xml("namespace").as_str() {
        let prefix = shape.xml("prefix").as_str().map(|prefix| format!(":{prefix}"));
        attributes += &format!(" xmlns{}=\"{}\"", prefix.unwrap_or_default(), escaped(namespace));
    }
    let each_item = |name: &str, list: &Value, shape: &Shape| -> String {
        items(list).iter().map(|item| element(name, item, &shape.inner(&shape.items()))).collect()
    };
    for (name, value) in members(value).filter(|(_, value)| !value.is_null()) {
        let inner = shape.inner(&shape.property(name));
        match role(&inner) {
            Role::Attribute => {
                attributes +=
                    &format!(" {}=\"{}\"", qualified(&inner, name), escaped(&text_of(value)));
            }
            Role::Text => content += &escaped(&text_of(value)),
            Role::Unwrapped if value.is_array() => content += &each_item(name, value, &inner),
            Role::Unwrapped | Role::Element => content += &element(name, value, &inner),
        }
    }
    match value {
        Value::Object(_) | Value::Null => {}
        Value::Array(_) => content += &each_item(name_of(shape, default_name), value, shape),
        other => content += &escaped(&text_of(other)),
    }
    let name = qualified(shape, default_name);
    format!("<{name}{attributes}>{content}</{name}>")
}

fn qualified(shape: &Shape, default_name: &str) -> String {
    let prefix = shape.xml("prefix").as_str().map(|prefix| format!("{prefix}:"));
    prefix.unwrap_or_default() + name_of(shape, default_name)
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The value that a document stands for.
pub(in crate::web) fn read(text: &str, schema: &Value, schemas: &Schemas) -> Result<Value, String> {
    if nesting(text) > MAX_DEPTH {
        return Err(format!("the body is nested more than {MAX_DEPTH} deep"));
    }
    let document = roxmltree::Document::parse(text);
    let document = document.map_err(|error| format!("the body is not XML: {error}"))?;
    let (root, shape) = (document.root_element(), schemas.any_shape(&[schema]));
    let is_one_name = shape.inner(&[schema]).branches == 1;
    match shape.xml("name").as_str() {
        Some(name) if is_one_name && name != root.tag_name().name() => {
            Err(format!("the body's root element is not `{name}`"))
        }
        _ => Ok(value_of(root, &shape, schemas)),
    }
}

/// At least how deep the elements go. Markup in comments and CDATA counts too.
fn nesting(text: &str) -> usize {
    let depths = text.split('<').skip(1).scan(0_usize, |depth, rest| {
        let tag = rest.split('>').next().unwrap_or_default();
        if tag.starts_with('/') {
            *depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
            *depth += 1;
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn value_of(node: Node, shape: &Shape, schemas: &Schemas) -> Value {
    let has_children = node.first_element_child().is_some();
    match shape.stated_kind() {
        _ if node.attribute((INSTANCE, "nil")) == Some("true") => Value::Null,
        Some(Kind::Array) => {
            let each = schemas.any_shape(&shape.items());
            node.children()
                .filter(Node::is_element)
                .map(|it| value_of(it, &each, schemas))
                .collect()
        }
        Some(Kind::Object) => object(node, shape, schemas).into(),
        _ if has_children => object(node, shape, schemas).into(),
        _ => scalar(&own_text(node), shape),
    }
}

fn object(node: Node, shape: &Shape, schemas: &Schemas) -> Map<String, Value> {
    let mut object = Map::new();
    let mut unread: Vec<_> = node.children().filter(Node::is_element).collect();
    let properties = shape.properties();
    for (&property, listed) in &properties {
        let inner = schemas.any_shape(listed);
        let mut take = |name| -> Vec<_> {
            unread.extract_if(.., |child| child.tag_name().name() == name).collect()
        };
        let value = match role(&inner) {
            Role::Attribute => {
                let found = node.attributes().find(|it| it.name() == name_of(&inner, property));
                found.map(|attribute| scalar(attribute.value(), &inner))
            }
            Role::Text => Some(scalar(&own_text(node), &inner)),
            Role::Element => {
                take(name_of(&inner, property)).first().map(|it| value_of(*it, &inner, schemas))
            }
            Role::Unwrapped => {
                let each = schemas.any_shape(&inner.items());
                let found = take(name_of(&each, property));
                // An empty list leaves no trace.
                let is_there = !found.is_empty() || shape.required().any(|name| name == property);
                is_there.then(|| found.iter().map(|it| value_of(*it, &each, schemas)).collect())
            }
        };
        object.extend(value.map(|value| (property.into(), value)));
    }
    for child in unread {
        let name = child.tag_name().name();
        if !properties.contains_key(name) {
            let inner = schemas.any_shape(&shape.property(name));
            object.insert(name.into(), value_of(child, &inner, schemas));
        }
    }
    object
}

fn own_text(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}
