//! Values near the edges of a schema, on both sides.

use serde_json::{Value, json};

use super::sample::json_number;
use super::{Shape, pattern};

/// How many lead the list in a fixed order, since they find the most.
const FIXED: usize = 2;
const LONG: usize = 2048;

/// Values to send in place of `valid`, the most telling first. `random` orders the rest.
pub(in crate::web) fn bad_values(
    shape: &Shape,
    valid: &Value,
    random: &mut fastrand::Rng,
) -> Vec<Value> {
    let mut values = match shape.kind() {
        "integer" | "number" => numbers(shape, random),
        "boolean" => vec![json!("maybe"), json!(2), json!(valid != true)],
        "array" => {
            let many = shape.upper("maxItems").map_or(100, |most| (most as usize).min(1000) + 1);
            let item =
                Some(&valid[0]).filter(|it| it.to_string().len() < 64).unwrap_or(&Value::Null);
            vec![
                json!([]),
                json!([""]),
                json!([null]),
                json!([[]]),
                json!(vec![item; many]),
                json!("x"),
            ]
        }
        "object" => {
            vec![json!({}), json!([]), json!("x"), json!({"": null}), json!({"__proto__": {}})]
        }
        _ => texts(shape, random),
    };
    values.extend([Value::Null, json!({"a": []}), json!(true)]);
    let fixed = FIXED.min(values.len());
    random.shuffle(&mut values[fixed..]);
    let members = shape.get("enum").as_array().into_iter().flatten().take(8).cloned();
    let mut distinct: Vec<Value> = Vec::new();
    for value in near_pattern(shape).into_iter().chain(values).chain(members) {
        distinct.extend((value != *valid && !distinct.contains(&value)).then_some(value));
    }
    distinct
}

/// What a pattern lets through though its author did not mean to, then its plain matches.
fn near_pattern(shape: &Shape) -> Vec<Value> {
    let Some((pattern, validator)) = shape.pattern() else { return Vec::new() };
    let matches = pattern::matches(pattern, 0);
    let padded =
        matches.iter().flat_map(|it| [format!("{it}x"), format!("x{it}")]).map(Value::from);
    let mut values: Vec<_> = padded.filter(|it| validator.accepts(it)).take(2).collect();
    values
        .extend(matches.into_iter().chain(pattern::matches(pattern, 40)).take(3).map(Value::from));
    values
}

fn numbers(shape: &Shape, random: &mut fastrand::Rng) -> Vec<Value> {
    let low = shape.lower("minimum").or(shape.lower("exclusiveMinimum"));
    let high = shape.upper("maximum").or(shape.upper("exclusiveMaximum"));
    let mut values = vec![json_number(low.map_or(-1.0, |low| low - 1.0)), json!(0)];
    values.extend([low, high, high.map(|high| high + 1.0)].into_iter().flatten().map(json_number));
    values.extend([
        json!("x"),
        json!(1_u64 << 31),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(u64::MAX),
    ]);
    values.extend([json!(1e308), json!(0.5), json!("NaN"), json!(""), json!(random.i32(..))]);
    values
}

fn texts(shape: &Shape, random: &mut fastrand::Rng) -> Vec<Value> {
    let long = shape.upper("maxLength").map_or(LONG, |most| (most as usize).min(65_536) + 1);
    let mut texts = vec![String::new(), "a".repeat(long)];
    let short = shape.lower("minLength").map(|least| (least as usize).clamp(1, LONG) - 1);
    texts.extend(short.map(|length| "a".repeat(length)));
    let awkward = ["\0", " ", "'\"\\", "%ff%", "é\u{202e}\u{1f600}", "-1", "a\r\nb", "{{x}}<b>"];
    texts.extend(awkward.map(String::from));
    texts.extend(shape.get("format").as_str().into_iter().flat_map(|format| match format {
        "date" => ["0000-00-00", "2030-02-30"].map(String::from),
        "date-time" => ["0000-00-00T00:00:00Z", "9999-12-31T23:59:60-23:59"].map(String::from),
        _ => ["@", ":"].map(String::from),
    }));
    texts.push(std::iter::repeat_with(|| random.char('!'..='~')).take(12).collect());
    texts.into_iter().map(Value::from).chain([json!(0)]).collect()
}
