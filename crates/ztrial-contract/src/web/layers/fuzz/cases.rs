//! The requests that `fuzz` sends to one endpoint. Each differs from the valid one in a single spot.

use serde_json::{Value, json};

use crate::schema::spots;
use crate::schema::{Direction, Fit, Kind, Shape, Spot, bad_values, edges};
use crate::web::call::Call;
use crate::web::endpoint::{Parameter, Place, takes_a_body};
use crate::web::media::{Body, JSON, Syntax};
use crate::web::probe::Probe;

pub(super) struct Case {
    /// Where it differs, such as ``header `If-Match` ``.
    pub(super) spot: String,
    pub(super) slot: Slot,
    pub(super) call: Call,
    pub(super) validity: Validity,
}

/// Where in its call a case's own value is.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Slot {
    Input((Place, String)),
    /// A JSON pointer.
    Body(String),
    /// In no one place.
    Nowhere,
}

/// What the inventory says of a case's input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Validity {
    Valid,
    /// Valid, and named by the schema itself: a bound, or a member of an enum.
    AtAnEdge,
    /// A service may fairly take it or refuse it, as with `"7"` for a number.
    Unclear,
    Invalid,
    /// A fixture says that it is invalid.
    Forbidden,
}

/// The cases of one spot: those from fixtures, and the others with the most telling first.
#[derive(Default)]
struct Series {
    forbidden: Vec<Case>,
    others: Vec<Case>,
}

struct Maker<'a> {
    probe: &'a Probe<'a>,
    valid: &'a Call,
    random: fastrand::Rng,
}

/// The fixed cases and the fixtures' values, then as many others as the sweep allows. Those go
/// round the spots, so that each gets its most telling value before any gets a second.
pub(super) fn all(probe: &Probe, valid: &Call) -> Vec<Case> {
    let name = probe.endpoint.to_string();
    let salt = name.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(31) ^ u64::from(byte));
    let mut maker =
        Maker { probe, valid, random: fastrand::Rng::with_seed(probe.settings.seed ^ salt) };
    let mut series: Vec<_> = probe.parameters().map(|it| maker.of_parameter(it)).collect();
    if let Some((declared, body)) = probe.declared_body().zip(valid.data()) {
        let spots = spots(probe.sampler(), &declared.schema, body);
        series.extend(spots.iter().map(|spot| maker.of_field(declared, body, spot)));
    }

    let can_be_sent = |case: &Case| probe.request(&case.call).is_some();
    let allowed = probe.settings.fuzz_cases.max(series.len());
    let (mut cases, mut ranked) = (maker.fixed(), Vec::new());
    for Series { forbidden, others } in series {
        cases.extend(forbidden.into_iter().filter(can_be_sent));
        ranked.extend(others.into_iter().filter(can_be_sent).take(allowed).enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    cases.extend(ranked.into_iter().take(allowed).map(|(_, case)| case));
    cases
}

impl Maker<'_> {
    fn fixed(&self) -> Vec<Case> {
        let (probe, valid) = (self.probe, self.valid);
        let case = |spot: &str, slot, call| Case {
            spot: spot.into(),
            slot,
            call,
            validity: Validity::Unclear,
        };
        let input = |place, name: &str| Slot::Input((place, name.into()));
        let mut cases = vec![
            case(
                "an unknown query parameter",
                input(Place::Query, "ztrial["),
                valid.clone().query("ztrial[", "\0'é"),
            ),
            case(
                "header `Accept`",
                input(Place::Header, "accept"),
                valid.clone().header("accept", "application/json;q=x, ;"),
            ),
        ];
        let optional: Vec<_> =
            probe.parameters().filter(|it| valid.input(it.place, &it.name).is_none()).collect();
        if optional.len() > 1 {
            let with = |call: Call, it: &&Parameter| call.with(it, Some(&probe.sample_of(it)));
            cases.push(case(
                "its optional parameters together",
                Slot::Nowhere,
                optional.iter().fold(valid.clone(), with),
            ));
        }
        // One that declares no body gets junk too, unless it deletes: each request would need a new thing.
        let reads_a_body = valid.body.is_some()
            || (probe.endpoint.is_mutating() && valid.method != http::Method::DELETE);
        if !(reads_a_body && takes_a_body(&valid.method)) {
            return cases;
        }
        let own_type = Some(probe.media_type()).filter(|it| Syntax::of(it) == Syntax::Json);
        for junk in junk() {
            let call = match own_type {
                Some(_) => valid.clone().with_data(Some(junk)),
                None => valid.clone().json(&junk),
            };
            cases.push(case("the body", Slot::Body(String::new()), call));
        }
        for text in ["{\"a\":", ""] {
            let call = valid.clone().raw(own_type.as_deref().unwrap_or(JSON), text);
            cases.push(case("the body", Slot::Nowhere, call));
        }
        cases
    }

    fn of_parameter(&mut self, parameter: &Parameter) -> Series {
        let (schemas, sample) = (&self.probe.settings.schemas, self.probe.sample_of(parameter));
        let shape = schemas.shape(&[&parameter.schema]);
        let validator = schemas.validator(&[&parameter.schema], Direction::Request);
        let case = |value: Option<Value>| {
            let validity = match &value {
                None if parameter.required && !parameter.name.is_empty() => Validity::Invalid,
                Some(value) if survives_as_text(value, &shape) => {
                    validity(&validator.check(value), Some(value), &shape)
                }
                _ => Validity::Unclear,
            };
            let call = self.valid.clone().with(parameter, value.as_ref());
            Case { spot: parameter.to_string(), slot: Slot::Input(parameter.key()), call, validity }
        };
        let mut values: Vec<_> =
            bad_values(&shape, &sample, &mut self.random).into_iter().map(Some).collect();
        let alternatives = self.probe.sampler().alternatives(&[&parameter.schema]).into_iter();
        values.extend(alternatives.filter(|value| *value != sample).map(Some));
        if parameter.place != Place::Path {
            values.insert(values.len().min(2), (!parameter.required).then_some(sample));
        }
        series(self.probe, &shape, values, case)
    }

    fn of_field(&mut self, declared: &Body, body: &Value, spot: &Spot) -> Series {
        let (probe, shape, pointer) = (self.probe, &spot.shape, spot.pointer());
        let validator = probe.settings.schemas.validator(&[&declared.schema], Direction::Request);
        let keeps_types = Syntax::of(&probe.media_type()) == Syntax::Json;
        let can_tell = validator.check(body) == Fit::Fits && !shape.is("readOnly");
        let name =
            if pointer.is_empty() { "the body".into() } else { format!("the body at {pointer}") };
        let case = |value: Option<Value>| {
            let changed = spot.put(body, value.as_ref()).unwrap_or_default();
            let is_clear = match &value {
                Some(value) => keeps_types || survives_as_text(value, shape),
                None => !pointer.is_empty(),
            };
            let validity = match can_tell && is_clear {
                true => validity(&validator.check(&changed), value.as_ref(), shape),
                false => Validity::Unclear,
            };
            let call = self.valid.clone().with_data(Some(changed));
            Case { spot: name.clone(), slot: Slot::Body(pointer.clone()), call, validity }
        };
        let mut values: Vec<_> =
            bad_values(shape, &spot.valid, &mut self.random).into_iter().map(Some).collect();
        if body.pointer(&pointer).is_some() {
            values.insert(values.len().min(2), None);
        }
        if !spot.valid.is_null() {
            let alternatives = probe.sampler().alternatives(&spot.schemas).into_iter();
            values.splice(..0, alternatives.filter(|value| *value != spot.valid).map(Some));
        }
        series(probe, shape, values, case)
    }
}

fn series(
    probe: &Probe,
    shape: &Shape,
    values: Vec<Option<Value>>,
    case: impl Fn(Option<Value>) -> Case,
) -> Series {
    let invalid =
        probe.sampler().fixture(shape).map_or(&[][..], |fixture| fixture.invalid_values());
    let forbidden = invalid
        .iter()
        .map(|value| Case { validity: Validity::Forbidden, ..case(Some(value.clone())) });
    Series { forbidden: forbidden.collect(), others: values.into_iter().map(&case).collect() }
}

/// `fit` is that of the whole input with `value` in one spot, or with that spot left out.
fn validity(fit: &Fit, value: Option<&Value>, shape: &Shape) -> Validity {
    let is_beyond_coercion = |value: &Value| match (shape.kind(), value) {
        (kind, _) if kind.holds(value) => true,
        (Kind::Integer | Kind::Number | Kind::Boolean, Value::String(text)) => {
            text == "x" || text == "maybe"
        }
        (kind, Value::Object(_)) => kind.is_scalar(),
        _ => false,
    };
    match fit {
        Fit::Fits if value.is_some_and(|value| edges(shape).contains(value)) => Validity::AtAnEdge,
        Fit::Fits => Validity::Valid,
        Fit::Misfit(_) if value.is_none_or(is_beyond_coercion) => Validity::Invalid,
        _ => Validity::Unclear,
    }
}

/// Whether a service that gets `value` as text, in a URL, a header or a form, reads the same value.
fn survives_as_text(value: &Value, shape: &Shape) -> bool {
    match value {
        Value::String(text) => {
            let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
            is_plain
                && shape.kind().is_scalar()
                && (shape.kind() == Kind::Text || text.parse::<f64>().is_err())
        }
        Value::Number(_) | Value::Bool(_) => shape.kind().holds(value),
        _ => false,
    }
}

fn junk() -> [Value; 9] {
    [
        json!(null),
        json!([]),
        json!([1, 2, 3]),
        json!("junk"),
        json!(1_234_567_890),
        json!(true),
        json!({"a": {"b": {"c": {"d": "a".repeat(10_000)}}}}),
        json!({"constructor": {"prototype": {"ztrial": true}}}),
        json!({"a": null, "c": null}),
    ]
}
