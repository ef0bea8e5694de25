//! Makes a failing request as small as it can be while it fails in the same way.

use std::collections::HashSet;

use serde_json::Value;

use super::cases::Slot;
use super::trial::{Fault, Finding, try_out};
use crate::document::{items, members, pointer_step};
use crate::schema::Shape;
use crate::web::call::{Call, Payload};
use crate::web::endpoint::Place;
use crate::web::probe::Probe;

/// The most requests that one finding may take.
const MAX_REQUESTS: usize = 100;

struct Shrinker<'a> {
    probe: &'a Probe<'a>,
    slot: &'a Slot,
    smallest: Finding,
    /// The requests that were tried, as they print.
    tried: HashSet<String>,
    /// The service stalls or is gone.
    is_stopped: bool,
}

pub(super) async fn shrink(probe: &Probe<'_>, slot: &Slot, finding: Finding) -> Finding {
    // A stall takes the whole deadline each time, and the other faults depend on the exact input.
    if !matches!(finding.fault, Fault::Unsound | Fault::BrokeOff) {
        return finding;
    }
    let mut shrinker =
        Shrinker { probe, slot, smallest: finding, tried: HashSet::new(), is_stopped: false };
    shrinker.drop_optional_parameters().await;
    shrinker.drop_optional_fields().await;
    match slot {
        Slot::Input((_, name)) => shrinker.shrink_parameter(name).await,
        _ => shrinker.shrink_own_value().await,
    }
    shrinker.smallest
}

impl Shrinker<'_> {
    async fn drop_optional_parameters(&mut self) {
        for parameter in
            self.probe.parameters().filter(|it| !it.required && it.place != Place::Path)
        {
            let is_sent = self.smallest.call.input(parameter.place, &parameter.name).is_some();
            if is_sent && *self.slot != Slot::Input(parameter.key()) {
                self.adopts(self.smallest.call.clone().with(parameter, None)).await;
            }
        }
    }

    async fn drop_optional_fields(&mut self) {
        let Some((declared, body)) = self.probe.declared_body().zip(self.smallest.call.data())
        else {
            return;
        };
        let mut optional = Vec::new();
        optional_fields(
            body,
            &self.probe.settings.schemas.shape(&[&declared.schema]),
            "",
            &mut optional,
        );
        for (parent, name) in optional {
            let own = format!("{parent}/{}/", pointer_step(&name));
            let holds_the_slot =
                matches!(self.slot, Slot::Body(at) if format!("{at}/").starts_with(&own));
            let mut call = self.smallest.call.clone();
            let object =
                value_at(&mut call, &Slot::Body(parent), "").and_then(Value::as_object_mut);
            if !holds_the_slot && object.and_then(|object| object.remove(&name)).is_some() {
                self.adopts(call).await;
            }
        }
    }

    /// Many endpoints often share a parameter and its fault, and then the first result serves them all.
    async fn shrink_parameter(&mut self, name: &str) {
        let Some(given) = self.value("") else { return };
        let key = (name.to_owned(), given.to_string());
        let known = self.probe.site.shrunk().get(&key).cloned();
        if let Some(known) = known
            && (known == given || self.adopts_value("", known).await)
        {
            return;
        }
        self.shrink_own_value().await;
        self.probe.site.shrunk().extend(self.value("").map(|smallest| (key, smallest)));
    }

    /// Goes through the value from the outside in.
    async fn shrink_own_value(&mut self) {
        let mut waiting = vec![String::new()];
        while let Some(pointer) = waiting.pop() {
            match self.value(&pointer) {
                Some(Value::Number(number)) => self.shrink_number(&pointer, &number).await,
                Some(_) => self.drop_pieces(&pointer).await,
                None => {}
            }
            let left = self.value(&pointer).unwrap_or_default();
            waiting.extend((0..items(&left).len()).map(|position| format!("{pointer}/{position}")));
            waiting.extend(
                members(&left).map(|(name, _)| format!("{pointer}/{}", pointer_step(name))),
            );
        }
    }

    /// Drops characters, items or members: first in halves, and at last one by one.
    async fn drop_pieces(&mut self, pointer: &str) {
        let Some(mut value) = self.value(pointer) else { return };
        let mut size = length(&value).next_power_of_two();
        while size > 0 {
            let mut start = 0;
            while start < length(&value) && !self.is_spent() {
                let smaller = without(&value, start..(start + size).min(length(&value)));
                if self.adopts_value(pointer, smaller.clone()).await {
                    value = smaller;
                } else {
                    start += size;
                }
            }
            size /= 2;
        }
    }

    /// Looks for the failing number that is nearest to zero.
    async fn shrink_number(&mut self, pointer: &str, number: &serde_json::Number) {
        let capped = number.as_f64().map(|float| i128::from(float as i64));
        let Some(mut failing) = number.as_i128().or(capped) else { return };
        let as_value =
            |whole: i128| serde_json::Number::from_i128(whole).map_or(Value::Null, Value::Number);
        if number.is_f64() && !self.adopts_value(pointer, as_value(failing)).await {
            return;
        }
        if failing == 0 || self.adopts_value(pointer, 0.into()).await {
            return;
        }
        let mut passing = 0;
        while (failing - passing).abs() > 1 && !self.is_spent() {
            let middle = passing + (failing - passing) / 2;
            if self.adopts_value(pointer, as_value(middle)).await {
                failing = middle;
            } else {
                passing = middle;
            }
        }
    }

    fn value(&mut self, pointer: &str) -> Option<Value> {
        value_at(&mut self.smallest.call, self.slot, pointer).cloned()
    }

    async fn adopts_value(&mut self, pointer: &str, value: Value) -> bool {
        let mut call = self.smallest.call.clone();
        let Some(place) = value_at(&mut call, self.slot, pointer) else { return false };
        *place = value;
        self.adopts(call).await
    }

    /// Sends `call`, and keeps it if it fails as the smallest so far does.
    async fn adopts(&mut self, call: Call) -> bool {
        let Some(request) = self.probe.request(&call) else { return false };
        if self.is_spent() || !self.tried.insert(format!("{request:?}")) {
            return false;
        }
        match try_out(self.probe, call, self.slot).await {
            Ok(Err(finding)) if finding.is_like(&self.smallest) => {
                self.smallest = finding;
                return true;
            }
            Ok(Err(Finding { fault: Fault::Stalled, .. })) | Err(_) => self.is_stopped = true,
            Ok(_) => {}
        }
        false
    }

    fn is_spent(&self) -> bool {
        self.is_stopped || self.tried.len() >= MAX_REQUESTS
    }
}

/// The value at `pointer` within what `slot` holds.
fn value_at<'a>(call: &'a mut Call, slot: &Slot, pointer: &str) -> Option<&'a mut Value> {
    let own = match (slot, &mut call.body) {
        (Slot::Input(key), _) => &mut call.inputs.get_mut(key)?.value,
        (Slot::Body(at), Some(Payload::Data(body) | Payload::Json(body))) => {
            body.pointer_mut(at)?
        }
        _ => return None,
    };
    own.pointer_mut(pointer)
}

/// Adds the pointer of the object, and the name, of each field that `value` could do without.
fn optional_fields(value: &Value, shape: &Shape, pointer: &str, found: &mut Vec<(String, String)>) {
    for (name, inner) in members(value) {
        if !shape.required().any(|required| required == name) {
            found.push((pointer.into(), name.clone()));
        }
        optional_fields(
            inner,
            &shape.inner(&shape.property(name)),
            &format!("{pointer}/{}", pointer_step(name)),
            found,
        );
    }
    for (position, item) in items(value).iter().enumerate().take(1) {
        optional_fields(
            item,
            &shape.inner(&shape.item(position)),
            &format!("{pointer}/{position}"),
            found,
        );
    }
}

fn length(value: &Value) -> usize {
    value.as_str().map_or(items(value).len() + members(value).count(), |text| text.chars().count())
}

fn without(value: &Value, gone: std::ops::Range<usize>) -> Value {
    fn kept<T>(
        all: impl Iterator<Item = T>,
        gone: std::ops::Range<usize>,
    ) -> impl Iterator<Item = T> {
        all.enumerate()
            .filter(move |(position, _)| !gone.contains(position))
            .map(|(_, piece)| piece)
    }
    match value {
        Value::String(text) => kept(text.chars(), gone).collect::<String>().into(),
        Value::Array(all) => kept(all.iter().cloned(), gone).collect(),
        Value::Object(all) => kept(all.clone().into_iter(), gone).collect(),
        other => other.clone(),
    }
}
