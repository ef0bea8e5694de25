//! Numbers and texts that fit a shape.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::pattern::{self, Matcher};
use super::shape::{Kind, Shape};

/// Plain text, by which the records that a sweep made can be found.
pub(super) const WORD: &str = "ztrial";

/// A number near 1. `nth` gives different ones, as far as the bounds allow.
pub(super) fn number(shape: &Shape, nth: usize) -> Value {
    let least = shape.lower("minimum").unwrap_or(f64::MIN);
    let above = shape.lower("exclusiveMinimum").unwrap_or(f64::MIN);
    let most = shape.upper("maximum").unwrap_or(f64::MAX);
    let below = shape.upper("exclusiveMaximum").unwrap_or(f64::MAX);
    let (low, high) = (least.max(above), most.min(below));
    let factors: Vec<_> = shape.all("multipleOf").filter_map(Value::as_f64).collect();
    let stride = factors.iter().copied().filter(|it| *it > 0.0).reduce(f64::max).unwrap_or(1.0);
    let is_whole = |number: f64| (number - number.round()).abs() < 1e-9;
    let fits = |number: &f64| {
        (least..=most).contains(number)
            && *number > above
            && *number < below
            && (shape.kind() != Kind::Integer || is_whole(*number))
            && factors.iter().all(|factor| is_whole(number / factor))
    };
    let nearest = (1.0_f64.max(low).min(high) / stride).round();
    let steps = (0..1000).chain((-1000..0).rev());
    let nearby = steps.map(|step| rounded((nearest + f64::from(step)) * stride));
    let found = nearby.filter(fits).take(nth + 1).last();
    json_number(found.unwrap_or(low / 2.0 + high / 2.0))
}

/// Three times 0.1 is to be 0.3.
fn rounded(number: f64) -> f64 {
    if number.fract() == 0.0 { number } else { format!("{number:.12e}").parse().unwrap_or(number) }
}

/// Writes a whole number without `.0`, which a typed service would refuse.
pub(super) fn json_number(number: f64) -> Value {
    match number {
        _ if number.fract() != 0.0 || number >= u64::MAX as f64 || number < i64::MIN as f64 => {
            json!(number)
        }
        0.0.. => json!(number as u64),
        _ => json!(number as i64),
    }
}

pub(super) fn text(shape: &Shape, nth: usize) -> String {
    let least = shape.lower("minLength").unwrap_or(0.0) as usize;
    let most = shape.upper("maxLength").unwrap_or(f64::MAX) as usize;
    let word = if nth == 0 { WORD.into() } else { format!("{nth}{WORD}") };
    let padded = word.chars().chain(std::iter::repeat('a')).take(word.len().max(least).min(most));
    let format = shape.get("format").as_str().or(shape.get("contentEncoding").as_str());
    let plain = formatted(format.unwrap_or_default(), nth).unwrap_or_else(|| padded.collect());

    let patterns: Vec<_> = shape.all("pattern").filter_map(Value::as_str).collect();
    let matchers: Vec<_> = patterns.iter().filter_map(|pattern| Matcher::new(pattern)).collect();
    let made = patterns.iter().flat_map(|pattern| {
        let shortest = pattern::matches(pattern, 0).first().map_or(0, |it| it.chars().count());
        let extras = [least.max(1).saturating_sub(shortest) + nth, nth, 1, 2, 4, 8, 12, least];
        extras.into_iter().flat_map(|extra| pattern::matches(pattern, extra))
    });
    let fits = |text: &String| {
        (least..=most).contains(&text.chars().count())
            && matchers.iter().all(|matcher| matcher.accepts(text))
    };
    if fits(&plain) {
        return plain;
    }
    let mut seen = HashSet::new();
    made.filter(|text| fits(text) && seen.insert(text.clone()))
        .take(nth + 1)
        .last()
        .unwrap_or(plain)
}

/// Hosts and addresses are of the kinds that are reserved for examples, and lead nowhere.
fn formatted(format: &str, nth: usize) -> Option<String> {
    let (number, year) = (nth + 1, 2030 + nth);
    Some(match format {
        "date-time" => format!("{year}-01-02T03:04:05Z"),
        "date" => format!("{year}-01-02"),
        "date-time-local" => format!("{year}-01-02T03:04:05"),
        "time-local" | "partial-time" => "03:04:05".into(),
        "time" => "03:04:05Z".into(),
        "duration" => format!("P{number}D"),
        "email" | "idn-email" => format!("{WORD}{number}@example.test"),
        "hostname" | "idn-hostname" => format!("{WORD}{number}.example.test"),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.test/{number}")
        }
        "ipv4" => format!("192.0.2.{}", number % 256),
        "ipv6" => format!("2001:db8::{number:x}"),
        "uuid" | "uuid4" => format!("00000000-0000-4000-8000-{number:012x}"),
        "byte" | "base64" | "base64url" => "enRyaWFs".into(),
        "json-pointer" => format!("/{number}"),
        "int32" | "int64" | "uint64" | "decimal" => number.to_string(),
        _ => return None,
    })
}
