//! The bad requests for one endpoint. Each differs from the valid one in a single spot.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::web::endpoint::{JSON, Parameter, Place, is_json};
use crate::web::schema::{Sampler, bad_values};
use crate::web::{Call, Probe};

const MAX_DEPTH: usize = 4;
const MAX_FIELDS: usize = 200;

pub(super) struct Case {
    /// Where the bad value is, such as ``header `If-Match` ``.
    pub(super) spot: String,
    pub(super) call: Call,
    /// A fixture says that the value is invalid.
    pub(super) must_be_refused: bool,
}

/// A parameter or a field of the body, with what to put there. `None` leaves it out.
struct Spot<'a> {
    name: String,
    invalid: &'a [Value],
    values: Vec<Option<Value>>,
    put: Put<'a>,
}

type Put<'a> = Box<dyn Fn(Option<&Value>) -> Call + 'a>;

/// The fixed cases and the fixtures' values, then as many others as the sweep allows. Those go
/// round the spots, so that each gets its most telling value before any gets a second.
pub(super) fn all(probe: &Probe) -> Vec<Case> {
    let salt = probe
        .endpoint
        .to_string()
        .bytes()
        .fold(0_u64, |sum, it| sum.wrapping_mul(31) ^ u64::from(it));
    let mut random = fastrand::Rng::with_seed(probe.settings.seed ^ salt);
    let (valid, body) = (probe.sample(), probe.body());
    let mut spots = parameters(probe, &valid, &mut random);
    if let (Some(declared), Some(body)) = (&probe.endpoint.body, &body) {
        spots.extend(fields(probe.sampler(), &declared.schema, body, &valid, &mut random));
    }
    let case = |spot: &Spot, value: Option<&Value>, must_be_refused| {
        let call = (spot.put)(value);
        probe.request(&call).map(|_| Case { spot: spot.name.clone(), call, must_be_refused })
    };
    let mut cases = fixed(probe, &valid);
    cases.extend(
        spots
            .iter()
            .flat_map(|spot| spot.invalid.iter().filter_map(|it| case(spot, Some(it), true))),
    );
    let rounds = spots.iter().map(|spot| spot.values.len()).max().unwrap_or(0);
    let round = |round: usize| {
        spots.iter().filter_map(move |spot| case(spot, spot.values.get(round)?.as_ref(), false))
    };
    cases.extend((0..rounds).flat_map(round).take(probe.settings.fuzz_cases.max(spots.len())));
    cases
}

fn fixed(probe: &Probe, valid: &Call) -> Vec<Case> {
    let case = |spot: &str, call| Case { spot: spot.into(), call, must_be_refused: false };
    let mut cases = vec![
        case("an unknown query parameter", valid.clone().query("ztrial[", "\0'é")),
        case("header `Accept`", valid.clone().header("accept", "application/json;q=x, ;")),
    ];
    if probe.endpoint.is_mutating() {
        let declared = probe.body().map(|(media_type, _)| media_type);
        let media_type = declared.filter(|it| is_json(it)).unwrap_or(JSON);
        let junk = [
            json!(null),
            json!([]),
            json!([1, 2, 3]),
            json!("junk"),
            json!(1_234_567_890),
            json!(true),
            json!({"a": {"b": {"c": {"d": "a".repeat(10_000)}}}}),
            json!({"constructor": {"prototype": {"ztrial": true}}}),
            json!({"a": null, "c": null}),
        ];
        let bodies = junk.iter().map(Value::to_string).chain(["{\"a\":".into(), String::new()]);
        cases.extend(bodies.map(|body| case("the body", valid.clone().raw(media_type, body))));
    }
    cases
}

fn parameters<'a>(probe: &Probe<'a>, valid: &'a Call, random: &mut fastrand::Rng) -> Vec<Spot<'a>> {
    let sampler = probe.sampler();
    let spot = |parameter: &'a Parameter| {
        let (shape, sample) =
            (sampler.shape(&[&parameter.schema], 0), sampler.sample(&parameter.schema));
        let mut values: Vec<_> =
            bad_values(&shape, &sample, random).into_iter().map(Some).collect();
        if parameter.place != Place::Path {
            values.insert(values.len().min(2), (!parameter.required).then_some(sample));
        }
        Spot {
            name: parameter.to_string(),
            invalid: sampler.fixture(&shape).map_or(&[], |it| &it.invalid),
            values,
            put: Box::new(move |value| valid.clone().with(parameter, value)),
        }
    };
    probe.parameters().map(spot).collect()
}

/// One step into a body, with a valid value for it in case the body has none there.
#[derive(Clone)]
struct Step<'a> {
    /// `None` is the first item of a list.
    key: Option<&'a str>,
    filler: Value,
}

/// The body and what is in it, the shallowest first.
fn fields<'a>(
    sampler: Sampler<'a>,
    schema: &'a Value,
    (media_type, body): &'a (&str, Value),
    valid: &'a Call,
    random: &mut fastrand::Rng,
) -> Vec<Spot<'a>> {
    let (mut spots, mut waiting) =
        (Vec::new(), VecDeque::from([(Vec::<Step>::new(), vec![schema])]));
    while let Some((steps, schemas)) = waiting.pop_front() {
        let shape = sampler.shape(&schemas, 0);
        let properties =
            shape.properties().into_iter().map(|(name, schemas)| (Some(name), schemas));
        let inner = properties.chain(Some((None, shape.items())).filter(|it| !it.1.is_empty()));
        let room = if steps.len() < MAX_DEPTH {
            MAX_FIELDS.saturating_sub(spots.len() + waiting.len())
        } else {
            0
        };
        for (key, schemas) in inner.take(room) {
            let step = Step { key, filler: sampler.sample_all(&schemas) };
            waiting.push_back(([&steps[..], &[step]].concat(), schemas));
        }
        let own = steps.last().map_or(body, |step| &step.filler);
        let mut values: Vec<_> = bad_values(&shape, own, random).into_iter().map(Some).collect();
        values.insert(values.len().min(2), None);
        let pointer: String =
            steps.iter().map(|step| format!("/{}", step.key.unwrap_or("0"))).collect();
        spots.push(Spot {
            name: if steps.is_empty() {
                "the body".into()
            } else {
                format!("the body at {pointer}")
            },
            invalid: sampler.fixture(&shape).map_or(&[], |it| &it.invalid),
            values,
            put: Box::new(move |value| {
                valid
                    .clone()
                    .encoded(media_type, &replaced(Some(body), &steps, value).unwrap_or_default())
            }),
        });
    }
    spots
}

/// `within` with `value` at the end of `steps`.
fn replaced(within: Option<&Value>, steps: &[Step], value: Option<&Value>) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return value.cloned() };
    let within = within.unwrap_or(&Value::Null);
    let old = step.key.map_or(within.get(0), |key| within.get(key));
    let new = replaced(old.or(Some(&step.filler)), rest, value);
    let Some(key) = step.key else { return Some(new.into_iter().collect()) };
    let mut object = within.as_object().cloned().unwrap_or_default();
    object.remove(key);
    object.extend(new.map(|new| (key.into(), new)));
    Some(object.into())
}
