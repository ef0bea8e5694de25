//! Values near the edges of a schema, on both sides.

use serde_json::{Value, json};

use super::pattern::{self, Matcher};
use super::scalars::json_number;
use super::shape::{Kind, Shape};
use crate::document::items;

const LONG: usize = 2048;
/// Characters that upset decoders, stores and templates. Shrinking finds the one that did it.
const AWKWARD: &str = "é\u{1f600}'\"\\%ff<b>{{x}}";

/// Values to send in place of `valid`: first those that find the most, then the rest in an order
/// that `random` decides.
pub(crate) fn bad_values(shape: &Shape, valid: &Value, random: &mut fastrand::Rng) -> Vec<Value> {
    let (telling, mut rest) = match shape.kind() {
        Kind::Integer | Kind::Number => numbers(shape, random),
        Kind::Boolean => (vec![json!("maybe"), json!(valid != true)], vec![json!(2)]),
        Kind::Array => lists(shape, valid),
        Kind::Object => (
            vec![json!({})],
            vec![json!([]), json!("x"), json!({"": null}), json!({"__proto__": {}})],
        ),
        Kind::Text | Kind::Null => texts(shape, random),
    };
    rest.extend([json!({"a": []}), json!(true)]);
    random.shuffle(&mut rest);
    let members = items(shape.get("enum")).iter().take(8).cloned();
    let all = near_pattern(shape).into_iter().chain(members).chain(telling);
    let mut distinct: Vec<Value> = Vec::new();
    for value in all.chain([Value::Null]).chain(rest) {
        if value != *valid && !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}

/// The values that a schema names as just allowed: its bounds, and the members of its enum.
pub(crate) fn edges(shape: &Shape) -> Vec<Value> {
    let bounds = [shape.lower("minimum"), shape.upper("maximum")].into_iter().flatten();
    let lengths = [shape.lower("minLength"), shape.upper("maxLength")].into_iter().flatten();
    let texts = lengths.filter(|length| *length <= 65_536.0).map(|length| letters(length as usize));
    let members = items(shape.get("enum")).iter().cloned();
    bounds.map(json_number).chain(texts).chain(members).collect()
}

/// What a pattern lets through though its author did not mean to, then its plain matches.
fn near_pattern(shape: &Shape) -> Vec<Value> {
    let Some(pattern) = shape.get("pattern").as_str() else { return Vec::new() };
    let Some(matcher) = Matcher::new(pattern) else { return Vec::new() };
    let matches = pattern::matches(pattern, 0);
    let padded = matches.iter().flat_map(|it| [format!("{it}x"), format!("x{it}")]);
    let mut texts: Vec<_> = padded.filter(|text| matcher.accepts(text)).take(2).collect();
    texts.extend(matches.into_iter().chain(pattern::matches(pattern, 40)).take(3));
    texts.into_iter().map(Value::from).collect()
}

fn numbers(shape: &Shape, random: &mut fastrand::Rng) -> (Vec<Value>, Vec<Value>) {
    let low = shape.lower("minimum").or(shape.lower("exclusiveMinimum"));
    let high = shape.upper("maximum").or(shape.upper("exclusiveMaximum"));
    let mut telling = vec![json_number(low.map_or(-1.0, |low| low - 1.0)), json!(0)];
    telling.push(high.map_or(json!(i64::MAX), json_number));
    telling.extend([high.map(|high| high + 1.0), low].into_iter().flatten().map(json_number));
    telling.push(json!("x"));
    let mut rest = vec![json!(1_u64 << 31), json!(i64::MAX), json!(i64::MIN), json!(u64::MAX)];
    rest.extend([json!(1e308), json!(0.5), json!("NaN"), json!(""), json!(random.i32(..))]);
    (telling, rest)
}

fn lists(shape: &Shape, valid: &Value) -> (Vec<Value>, Vec<Value>) {
    let many = shape.upper("maxItems").map_or(100, |most| (most as usize).min(1000) + 1);
    let item = Some(&valid[0]).filter(|it| it.to_string().len() < 256).unwrap_or(&Value::Null);
    let telling = vec![json!([]), json!([""]), json!(vec![item; many])];
    (telling, vec![json!([item, item]), json!([null]), json!([[]]), json!("x")])
}

fn texts(shape: &Shape, random: &mut fastrand::Rng) -> (Vec<Value>, Vec<Value>) {
    let most = shape.upper("maxLength").map(|most| (most as usize).min(65_536));
    let least = shape.lower("minLength").map(|least| (least as usize).clamp(1, LONG));
    let awkward: String = AWKWARD.chars().take(most.unwrap_or(LONG)).collect();
    let mut telling = vec![json!(""), letters(most.map_or(LONG, |most| most + 1)), awkward.into()];
    telling.extend(match shape.get("format").as_str() {
        Some("date") => vec![json!("2030-02-30"), json!("0001-01-01"), json!("9999-12-31")],
        Some("date-time") => {
            vec![json!("0000-00-00T00:00:00Z"), json!("9999-12-31T23:59:59-23:59")]
        }
        Some(_) => vec![json!("@"), json!(":")],
        None => Vec::new(),
    });
    telling.extend([most, least.map(|least| least - 1), least].into_iter().flatten().map(letters));
    telling.push(json!("\0"));
    let noise: String = std::iter::repeat_with(|| random.char('!'..='~')).take(12).collect();
    let rest = [" ", "'\"\\", "%ff%", "\u{202e}", "-1", "a\r\nb", "{{x}}<b>", &noise];
    (telling, rest.into_iter().map(Value::from).chain([json!(0)]).collect())
}

fn letters(length: usize) -> Value {
    "a".repeat(length).into()
}
