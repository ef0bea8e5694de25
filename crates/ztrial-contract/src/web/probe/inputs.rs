//! An endpoint's valid request: what the user gave, then what was learnt, then samples.

use serde_json::{Value, json};

use super::Probe;
use crate::document::text_of;
use crate::schema::{Direction, Sampler};
use crate::web::call::Call;
use crate::web::endpoint::{Parameter, Place, takes_a_body};
use crate::web::records::{Key, Record, Standing, name_of};
use crate::web::rule::Role;

/// Headers that frame or sign a request, and so are no input.
const RESERVED: [&str; 8] = [
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "transfer-encoding",
];

/// Where the value of a path parameter comes from.
#[derive(Clone, Debug)]
pub(in crate::web) enum Origin {
    Given,
    Learnt(Key, Record),
    /// From its schema alone, so "not found" is a fair answer.
    Invented,
}

impl<'a> Probe<'a> {
    /// A valid, signed-in request: the endpoint's inputs, what earlier answers say exists, and
    /// samples for what else it requires.
    pub fn sample(&self) -> Call {
        self.sample_with_origins().0
    }

    /// The same, and where each of its path's parameters comes from.
    pub(in crate::web) fn sample_with_origins(&self) -> (Call, Vec<Origin>) {
        let (rule, records) = (&self.endpoint.rule, &self.site.records);
        let (mut call, mut origins) = (self.plain_sample(), Vec::new());
        for (position, parameter) in self.endpoint.path_parameters().enumerate() {
            let origin = match rule.path.get(&parameter.name).or(self.given_path.get(position)) {
                Some(given) => {
                    call =
                        call.with(parameter, Some(self.given_path.get(position).unwrap_or(given)));
                    Origin::Given
                }
                None => self.learnt(parameter, &call),
            };
            if let Origin::Learnt(_, record) = &origin {
                call = call.with(parameter, Some(&record.value));
            }
            origins.push(origin);
        }
        for parameter in self.parameters().filter(|it| it.place != Place::Path) {
            let is_given = rule.query.contains_key(&parameter.name)
                || rule.headers.contains_key(&parameter.name);
            if let Some(record) = records.live(&self.link_key(parameter)).filter(|_| !is_given) {
                call = call.with(parameter, Some(&record.value));
            }
        }
        if let Some(linked) = records.live(&Key::LinkedBody(self.number))
            && rule.body.is_none()
            && let Some(sample) = call.data()
        {
            let body = merged(sample.clone(), linked.value);
            call = call.with_data(Some(body));
        }
        (call, origins)
    }

    pub(in crate::web) fn sampler(&self) -> Sampler<'a> {
        let edition = self.site.state(self.number).edition;
        Sampler { schemas: &self.settings.schemas, fixtures: &self.settings.fixtures, edition }
    }

    /// An empty object would vanish from a path or a query, so that one gets its optional fields.
    pub(in crate::web) fn sample_of(&self, parameter: &Parameter) -> Value {
        let (sampler, schemas) = (Sampler { edition: 0, ..self.sampler() }, [&parameter.schema]);
        let sample = sampler.sample(&schemas);
        let is_needed = parameter.required && !parameter.name.is_empty();
        let fuller = (is_needed && sample == json!({}))
            .then(|| sampler.alternatives(&schemas).into_iter().next());
        fuller.flatten().unwrap_or(sample)
    }

    /// The parameters that are input, which those that frame or sign a request are not.
    pub(in crate::web) fn parameters(&self) -> impl Iterator<Item = &'a Parameter> + use<'a> {
        let (headers, csrf_header) = (&self.settings.headers, &self.settings.csrf_header);
        self.endpoint.parameters.iter().filter(move |parameter| match parameter.key() {
            (Place::Header, name) => {
                !(RESERVED.contains(&name.as_str()) || headers.has(&name) || name == *csrf_header)
            }
            (Place::Cookie, name) => !headers.has_cookie(&name),
            (Place::Path | Place::Query, _) => true,
        })
    }

    /// Where to look for the value of a path parameter, the most exact first. `call` has the values
    /// of those before it.
    pub(super) fn keys(&self, parameter: &Parameter, call: &Call) -> Vec<Key> {
        let under = call.path_before(Some(&parameter.name)).map(Key::Under);
        let named = Key::Named(name_of(&self.endpoint.path, &parameter.name));
        [Some(self.link_key(parameter)), under, Some(named)].into_iter().flatten().collect()
    }

    /// Makes later samples differ, and says whether they can.
    pub(super) fn next_edition(&self) -> bool {
        let before = self.plain_sample();
        let mut state = self.site.state(self.number);
        (state.edition, state.sample) = (state.edition + 1, None);
        drop(state);
        self.plain_sample().data() != before.data()
    }

    /// Valid bodies other than the sample's, the first time that they are asked for.
    pub(super) fn untried_bodies(&self) -> Vec<Value> {
        let is_first =
            !std::mem::replace(&mut self.site.state(self.number).has_tried_other_bodies, true);
        let sample = self.plain_sample();
        match self.declared_body().zip(sample.data()) {
            Some((declared, tried)) if is_first && self.endpoint.rule.body.is_none() => {
                let all = self.sampler().alternatives(&[&declared.schema]).into_iter();
                all.filter(|body| body != tried).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Gives later samples this body.
    pub(super) fn adopt_body(&self, body: Value) {
        let sample = self.plain_sample().with_data(Some(body));
        self.site.state(self.number).sample = Some(sample);
    }

    fn link_key(&self, parameter: &Parameter) -> Key {
        Key::Linked(self.number, parameter.place, parameter.name.clone())
    }

    fn learnt(&self, parameter: &Parameter, call: &Call) -> Origin {
        let validator = self.settings.schemas.validator(&[&parameter.schema], Direction::Request);
        let usable = |key: Key| {
            let record = self.site.records.live(&key)?;
            if record.standing == Standing::Seen && self.endpoint.is_mutating() {
                return None;
            }
            // In a path, 7 and "7" are the same.
            let text = text_of(&record.value);
            let forms = [Some(record.value.clone()), text.parse().ok(), Some(text.into())];
            let fitting = forms.into_iter().flatten().find(|value| validator.accepts(value));
            let is_linked = matches!(key, Key::Linked(..));
            let value = fitting.or(is_linked.then(|| record.value.clone()))?;
            Some(Origin::Learnt(key, record.with_value(value)))
        };
        self.keys(parameter, call).into_iter().find_map(usable).unwrap_or(Origin::Invented)
    }

    fn plain_sample(&self) -> Call {
        if let Some(call) = &self.site.state(self.number).sample {
            return call.clone();
        }
        let (endpoint, rule, sampler) = (self.endpoint, &self.endpoint.rule, self.sampler());
        let mut call = Call::to(endpoint);
        for parameter in self.parameters().filter(|it| it.required) {
            call = call.with(parameter, Some(&self.sample_of(parameter)));
        }
        for (place, given) in [(Place::Query, &rule.query), (Place::Header, &rule.headers)] {
            for (name, value) in given {
                call = call.with(&endpoint.parameter(place, name), Some(value));
            }
        }
        if takes_a_body(&endpoint.method) {
            let sample = self.declared_body().map(|body| sampler.sample(&[&body.schema]));
            let is_vague = sample.as_ref().is_none_or(|sample| *sample == json!({}));
            call = call.with_data(
                rule.body.clone().or(self.body_of_role().filter(|_| is_vague)).or(sample),
            );
        }
        self.site.state(self.number).sample.insert(call).clone()
    }

    /// A body that any endpoint of this role takes.
    fn body_of_role(&self) -> Option<Value> {
        match self.role().filter(|_| self.endpoint.is_mutating())? {
            Role::Graphql => Some(json!({"query": "{ __typename }"})),
            Role::Gateway if matches!(self.endpoint.path(), "/rpc" | "/mcp") => {
                Some(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))
            }
            Role::FormAction => Some(json!({})),
            _ => None,
        }
    }
}

/// A link often gives only the fields that come from the earlier answer.
fn merged(sample: Value, linked: Value) -> Value {
    match (sample, linked) {
        (Value::Object(mut sample), Value::Object(linked)) => {
            sample.extend(linked);
            sample.into()
        }
        (_, linked) => linked,
    }
}
