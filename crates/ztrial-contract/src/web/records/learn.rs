//! Finds the keys of things in an exchange: by its links, by its `Location`, and by name.

use http::Method;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::expression::Exchange;
use super::names::{BARE_KEYS, collection_of, is_same_template, name_of, plain, thing_in};
use super::store::{Key, Record, Records, Standing};
use crate::document::{items, members, text_of};
use crate::web::endpoint::{Endpoint, Link, Parameter, Place};
use crate::web::media::Escaping;

struct Lesson<'a> {
    records: &'a Records,
    endpoints: &'a [Endpoint],
    source: usize,
    exchange: &'a Exchange<'a>,
    /// The path of the request, without a final slash.
    path: &'a str,
}

impl Records {
    /// Learns from a valid request to the endpoint with the number `source`.
    pub(in crate::web) fn learn(&self, endpoints: &[Endpoint], source: usize, exchange: &Exchange) {
        let (endpoint, path) = (&endpoints[source], exchange.call.path().unwrap_or_default());
        let path = path.trim_end_matches('/');
        let lesson = Lesson { records: self, endpoints, source, exchange, path };
        let described = endpoint.response(exchange.reply.status());
        described.iter().flat_map(|response| &response.links).for_each(|link| lesson.link(link));
        match endpoint.method {
            Method::POST => lesson.members(Standing::Certain),
            Method::GET => lesson.members(Standing::Seen),
            Method::PUT => lesson.own_key(),
            _ => return,
        }
        lesson.names(if endpoint.is_mutating() { Standing::Guessed } else { Standing::Seen });
    }
}

impl Lesson<'_> {
    fn endpoint(&self) -> &Endpoint {
        &self.endpoints[self.source]
    }

    /// Of a list that a write answers with, there is no telling which item is new.
    fn in_answer(&self, name: &str) -> Option<Value> {
        field(
            &self.exchange.answer,
            name,
            if self.endpoint().is_mutating() { 1 } else { usize::MAX },
        )
    }

    fn link(&self, link: &Link) {
        let Some(number) = self.endpoints.iter().position(|it| it.to_string() == link.target)
        else {
            return;
        };
        for (name, given) in &link.parameters {
            let parameter = linked_parameter(&self.endpoints[number], name);
            if let Some((parameter, value)) = parameter.zip(self.exchange.evaluate(given)) {
                let key = Key::Linked(number, parameter.place, parameter.name.clone());
                self.keep(key, value, Standing::Certain);
            }
        }
        if let Some(body) = link.body.as_ref().and_then(|given| self.exchange.evaluate(given)) {
            self.keep(Key::LinkedBody(number), body, Standing::Certain);
        }
    }

    /// The key of what a POST to a collection made, or of the first thing that a GET of it listed.
    fn members(&self, at_most: Standing) {
        let is_below = |endpoint: &Endpoint, parameter: &Parameter| {
            is_same_template(collection_of(&endpoint.path, &parameter.name), &self.endpoint().path)
        };
        let found = self.endpoints.iter().flat_map(|endpoint| {
            let below = endpoint.path_parameters().filter(move |it| is_below(endpoint, it));
            below.filter_map(|parameter| self.member_key(&parameter.name))
        });
        if let Some((value, standing)) = found.min_by_key(|(_, it)| std::cmp::Reverse(*it)) {
            // A 202 has not made it yet.
            let is_made = self.exchange.reply.status() != 202;
            let standing = standing.min(if is_made { at_most } else { Standing::Guessed });
            self.keep(Key::Under(format!("{}/", self.path)), value, standing);
        }
    }

    fn member_key(&self, parameter: &str) -> Option<(Value, Standing)> {
        let (name, thing) = (plain(parameter), thing_in(&self.endpoint().path));
        let short = name.strip_prefix(&thing).unwrap_or(&name);
        let long = format!("{thing}{short}");
        let in_answer = |name: &str| self.in_answer(name);
        let by_name = in_answer(&name).or_else(|| in_answer(short)).or_else(|| in_answer(&long));
        let is_creation = self.endpoint().is_mutating();
        let by_location = self.location().filter(|_| is_creation).map(|text| {
            // The field has the key's own type.
            by_name.clone().filter(|value| text_of(value) == text).unwrap_or(text.into())
        });
        let in_request = || field(self.exchange.call.data()?, short, 1);
        let guess = || {
            in_request().or_else(|| ["id", "uuid", "key", "slug"].into_iter().find_map(in_answer))
        };
        let certain = by_location.or(by_name).map(|value| (value, Standing::Certain));
        certain.or_else(|| Some((guess()?, Standing::Guessed)))
    }

    /// The last segment of a `Location` that is directly under the request's path.
    fn location(&self) -> Option<String> {
        let base = url::Url::parse(&self.exchange.url).ok()?;
        let location = base.join(self.exchange.reply.header("location")?).ok()?;
        let (collection, last) = location.path().trim_end_matches('/').rsplit_once('/')?;
        collection.ends_with(self.path).then(|| percent_decode_str(last).decode_utf8_lossy().into())
    }

    /// A PUT that succeeds has made what its path names.
    fn own_key(&self) {
        let Some(last) = self.endpoint().path_parameters().next_back() else { return };
        let call = self.exchange.call;
        if let Some((start, value)) =
            call.path_before(Some(&last.name)).zip(call.input(Place::Path, &last.name))
            && self.endpoint().names_one_thing()
        {
            self.keep(Key::Under(start), value.clone(), Standing::Guessed);
        }
    }

    /// Fields such as `orderId`, for paths that are not below this one.
    fn names(&self, standing: Standing) {
        let own = thing_in(&self.endpoint().path);
        for endpoint in self.endpoints {
            for parameter in endpoint.path_parameters() {
                let name = name_of(&endpoint.path, &parameter.name);
                let short = name.strip_prefix(&own).filter(|short| BARE_KEYS.contains(short));
                // Another thing's key, such as the owner's, was there before the sweep.
                let is_own = short.is_some();
                if let Some(value) = self.in_answer(&name).or_else(|| self.in_answer(short?)) {
                    self.keep(
                        Key::Named(name),
                        value,
                        if is_own { standing } else { Standing::Seen },
                    );
                }
            }
        }
    }

    fn keep(&self, key: Key, value: Value, standing: Standing) {
        let start = match &key {
            Key::Under(start) => start.clone(),
            _ => format!("{}/", self.path),
        };
        let path = start + &Escaping::All.apply(&text_of(&value));
        let record = Record { value, standing, source: self.source, path, is_deleted: false };
        self.records.keep(key, record);
    }
}

/// A link may say `path.id` for the `id` in the path.
fn linked_parameter<'a>(target: &'a Endpoint, name: &str) -> Option<&'a Parameter> {
    let places = [
        ("path.", Place::Path),
        ("query.", Place::Query),
        ("header.", Place::Header),
        ("cookie.", Place::Cookie),
    ];
    let qualified = places.iter().find_map(|(prefix, place)| {
        let key = Parameter::new(name.strip_prefix(prefix)?, *place, Value::Null).key();
        target.parameters.iter().find(|parameter| parameter.key() == key)
    });
    qualified.or_else(|| target.parameters.iter().find(|parameter| parameter.name == name))
}

/// A text or a number under `name`, in the thing that `answer` is, wraps or lists first. A list of
/// more than `most` items does not count.
fn field(answer: &Value, name: &str, most: usize) -> Option<Value> {
    let within = |thing: &Map<String, Value>| {
        let is_key =
            |value: &Value| value.is_number() || value.as_str().is_some_and(|it| !it.is_empty());
        thing.iter().find(|(key, value)| is_key(value) && plain(key) == name).map(|it| it.1.clone())
    };
    things_in(answer, most).into_iter().find_map(within)
}

/// The object itself, or the first of a list, and then what it wraps under a name such as `data`.
fn things_in(answer: &Value, most: usize) -> Vec<&Map<String, Value>> {
    const WRAPPERS: [&str; 8] =
        ["data", "result", "results", "item", "items", "content", "value", "records"];
    let first = |value| {
        Value::get(value, 0).filter(|_| items(value).len() <= most).unwrap_or(value).as_object()
    };
    let mut things = Vec::from_iter(first(answer));
    let inner: Vec<_> = members(answer).filter(|(_, it)| it.is_object() || it.is_array()).collect();
    // Beside a key of its own, an inner object is another thing, such as an order's customer.
    let has_key = members(answer).any(|(key, _)| plain(key) == "id");
    let wrapped = inner
        .iter()
        .filter(|(key, _)| !has_key && (inner.len() == 1 || WRAPPERS.contains(&key.as_str())));
    things.extend(wrapped.filter_map(|(_, value)| first(value)));
    things
}
