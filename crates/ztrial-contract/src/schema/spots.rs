//! The places in a value where something else can be put.

use std::collections::VecDeque;

use serde_json::Value;

use super::sample::Sampler;
use super::shape::Shape;
use super::validator::Direction;
use crate::document::{items, pointer_step};

const MAX_DEPTH: usize = 4;
const MAX_SPOTS: usize = 200;

/// A value itself, or a property or an item at some depth within it.
pub(crate) struct Spot<'a> {
    steps: Vec<Step<'a>>,
    pub(crate) schemas: Vec<&'a Value>,
    /// Of its schemas' choices, the one that its valid value has taken.
    pub(crate) shape: Shape<'a>,
    /// What stands there, or would if it were not left out.
    pub(crate) valid: Value,
}

#[derive(Clone)]
struct Step<'a> {
    key: Key<'a>,
    /// A valid value for it, in case there is none.
    filler: Value,
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Property(&'a str),
    Item(usize),
}

/// The spots of `valid`, the shallowest first.
pub(crate) fn spots<'a>(sampler: Sampler<'a>, schema: &'a Value, valid: &Value) -> Vec<Spot<'a>> {
    let mut spots = Vec::new();
    let mut waiting = VecDeque::from([(Vec::new(), vec![schema], valid.clone())]);
    while let Some((steps, schemas, valid)) = waiting.pop_front() {
        let shape = shape_taken_by(sampler, &schemas, &valid);
        let room = MAX_SPOTS.saturating_sub(spots.len() + waiting.len());
        // What has no finite value has no parts to change either.
        let room = if steps.len() < MAX_DEPTH && !valid.is_null() { room } else { 0 };
        for (key, inner) in parts_of(&shape).into_iter().take(room) {
            let filler = key
                .within(&valid)
                .filter(|it| !it.is_null())
                .cloned()
                .unwrap_or_else(|| sampler.sample(&inner));
            let step = Step { key, filler: filler.clone() };
            waiting.push_back(([&steps[..], &[step]].concat(), inner, filler));
        }
        spots.push(Spot { steps, schemas, shape, valid });
    }
    spots
}

fn shape_taken_by<'a>(sampler: Sampler<'a>, schemas: &[&'a Value], valid: &Value) -> Shape<'a> {
    let first = sampler.schemas.shape(schemas);
    if first.branches == 1 || !valid.is_object() {
        return first;
    }
    let shapes = (0..first.branches.min(16))
        .map(|branch| Shape::of(&sampler.schemas.definitions, schemas, branch));
    let mut fitting = shapes
        .filter(|shape| sampler.schemas.validator(&shape.parts, Direction::Request).accepts(valid));
    fitting.next().unwrap_or(first)
}

fn parts_of<'a>(shape: &Shape<'a>) -> Vec<(Key<'a>, Vec<&'a Value>)> {
    let properties = shape.properties().into_iter();
    let properties = properties.map(|(name, schemas)| (Key::Property(name), schemas));
    let leading = items(shape.get("prefixItems")).len();
    let list = (0..leading.max(1)).map(|position| (Key::Item(position), shape.item(position)));
    properties.chain(list).filter(|(_, schemas)| !schemas.is_empty()).collect()
}

impl Spot<'_> {
    /// Where it is, such as `/lines/0/sku`. It is empty for the value itself.
    pub(crate) fn pointer(&self) -> String {
        let step = |step: &Step| match step.key {
            Key::Property(name) => format!("/{}", pointer_step(name)),
            Key::Item(position) => format!("/{position}"),
        };
        self.steps.iter().map(step).collect()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn is_a_property(&self) -> bool {
        self.steps.last().is_some_and(|step| matches!(step.key, Key::Property(_)))
    }

    /// `whole` with `value` in this spot. `None` leaves the spot out.
    pub(crate) fn put(&self, whole: &Value, value: Option<&Value>) -> Option<Value> {
        replaced(whole, &self.steps, value)
    }
}

impl Key<'_> {
    fn within(self, value: &Value) -> Option<&Value> {
        match self {
            Self::Property(name) => value.get(name),
            Self::Item(position) => value.get(position),
        }
    }
}

fn replaced(within: &Value, steps: &[Step], value: Option<&Value>) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return value.cloned() };
    let old = step.key.within(within).filter(|old| !old.is_null());
    let new = replaced(old.unwrap_or(&step.filler), rest, value);
    Some(match step.key {
        Key::Property(name) => {
            let mut object = within.as_object().cloned().unwrap_or_default();
            object.remove(name);
            object.extend(new.map(|new| (name.into(), new)));
            object.into()
        }
        Key::Item(position) => {
            let mut list = items(within).to_vec();
            list.splice(position.min(list.len())..(position + 1).min(list.len()), new);
            list.into()
        }
    })
}
