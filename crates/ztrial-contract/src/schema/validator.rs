//! Holds a value against a bundled schema. It fetches nothing.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Number, Value};

use super::keywords::GAP;
use crate::document::excerpt;

/// The way that a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    /// A `readOnly` property is not required.
    Request,
    /// A `writeOnly` property is not required, and must not be there.
    Response,
    /// Neither flag means anything.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    Neither,
}

/// How a value compares with a schema. No text quotes the value, since it may be a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Fits,
    /// It fits but for a `format`.
    BadFormat(String),
    Misfit(String),
    /// The schema could not be read where the value needed it.
    Unchecked(String),
}

impl Fit {
    /// The worse of two, for a value that must satisfy both.
    pub(crate) fn and(self, other: Self) -> Self {
        if other.severity() > self.severity() { other } else { self }
    }

    /// The better of two, for a value that may satisfy either.
    pub(crate) fn or(self, other: Self) -> Self {
        if other.severity() < self.severity() { other } else { self }
    }

    fn severity(&self) -> u8 {
        match self {
            Self::Fits => 0,
            Self::BadFormat(_) => 1,
            Self::Unchecked(_) => 2,
            Self::Misfit(_) => 3,
        }
    }
}

/// What a wrong `format` is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Formats {
    #[default]
    Noted,
    Checked,
}

/// A gap accepts anything and names no property, which can make these refuse a sound value.
const UPSET_BY_GAPS: [&str; 7] = [
    "oneOf",
    "not",
    "if",
    "maxContains",
    "patternProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
];

type Compiled = Result<jsonschema::Validator, String>;

pub(crate) struct Validator {
    schema: Value,
    plain: Compiled,
    with_formats: OnceLock<Compiled>,
    /// The first gap that the value at hand has met.
    gap: Arc<Mutex<Option<String>>>,
    has_formats: bool,
    has_secrets: bool,
    is_upset_by_gaps: bool,
}

impl Validator {
    pub(super) fn new(schema: Value, direction: Direction) -> Self {
        let (gap, text) = (Arc::default(), schema.to_string());
        let has = |keyword: &str| text.contains(&format!("\"{keyword}\":"));
        Self {
            plain: compile(&schema, Formats::Noted, &gap),
            with_formats: OnceLock::new(),
            has_formats: has("format"),
            has_secrets: direction == Direction::Response && has("writeOnly"),
            is_upset_by_gaps: UPSET_BY_GAPS.into_iter().any(has),
            schema,
            gap,
        }
    }

    /// Whether nothing is known to be wrong with `value`, its formats included.
    pub(crate) fn accepts(&self, value: &Value) -> bool {
        matches!(self.check(value), Fit::Fits | Fit::Unchecked(_))
    }

    /// The text of a misfit says where and how, and starts with `at`.
    pub(crate) fn check(&self, value: &Value) -> Fit {
        let plain = match &self.plain {
            Ok(plain) => plain,
            Err(why) => return Fit::Unchecked(format!("the schema is not valid: {why}")),
        };
        let strict = self.has_formats.then(|| {
            self.with_formats.get_or_init(|| compile(&self.schema, Formats::Checked, &self.gap))
        });
        let strict = strict.and_then(|compiled| compiled.as_ref().ok());
        self.take_gap();
        // Formats go first, since they may be all that tells the branches of a `oneOf` apart.
        let (passed, fit) = match strict.map(|strict| (strict, mismatch(strict, value))) {
            Some((strict, None)) => (strict, Fit::Fits),
            tried => match mismatch(plain, value) {
                None => (plain, tried.and_then(|it| it.1).map_or(Fit::Fits, Fit::BadFormat)),
                Some(how) => {
                    let gap = self.take_gap().filter(|_| self.is_upset_by_gaps);
                    return gap.map_or(Fit::Misfit(how), Fit::Unchecked);
                }
            },
        };
        let gap = self.take_gap();
        match self.has_secrets.then(|| secret_in(passed, value)).flatten() {
            Some(place) => Fit::Misfit(format!("at {place}: the field is writeOnly")),
            None => gap.map_or(fit, Fit::Unchecked),
        }
    }

    /// Why no value can be held against it.
    #[cfg(feature = "mcp")]
    pub(crate) fn problem(&self) -> Option<&str> {
        self.plain.as_ref().err().map(String::as_str)
    }

    fn take_gap(&self) -> Option<String> {
        self.gap.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn compile(schema: &Value, formats: Formats, met: &Arc<Mutex<Option<String>>>) -> Compiled {
    let met = met.clone();
    let within = |low: f64, high: f64| {
        move |number: &Number| number.as_f64().is_some_and(|it| (low..=high).contains(&it))
    };
    let options = jsonschema::options()
        .offline()
        .should_validate_formats(formats == Formats::Checked)
        .with_number_format("int32", within(i32::MIN.into(), i32::MAX.into()))
        .with_number_format("int64", within(i64::MIN as f64, i64::MAX as f64))
        .with_keyword(GAP, move |_, why, _| {
            Ok(Box::new(Gap { why: why.as_str().unwrap_or_default().into(), met: met.clone() }))
        });
    options.build(schema).map_err(|error| excerpt(&error.to_string(), 200))
}

/// Accepts any value, and notes that it was asked.
struct Gap {
    why: String,
    met: Arc<Mutex<Option<String>>>,
}

impl<'i> Keyword<'i> for Gap {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(value);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        let mut met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
        met.get_or_insert_with(|| self.why.clone());
        true
    }
}

fn mismatch(validator: &jsonschema::Validator, value: &Value) -> Option<String> {
    let error = validator.validate(value).err()?;
    let error = nearest_miss(&error);
    let place = error.instance_path().to_string();
    let place = if place.is_empty() { "the top" } else { &place };
    Some(excerpt(&format!("at {place}: {}", error.masked()), 300))
}

/// Where no branch of a choice fits, the error of the branch that the value was meant for, if one
/// stands out: the others are for another type, or have another constant in some field.
fn nearest_miss<'e, 'v>(error: &'e ValidationError<'v>) -> &'e ValidationError<'v> {
    use ValidationErrorKind as Kind;
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return error;
    };
    let depth = |error: &ValidationError| error.instance_path().as_str().matches('/').count();
    let rules_out = |inner: &ValidationError| match inner.kind() {
        Kind::Type { .. } | Kind::Not { .. } => depth(inner) == depth(error),
        Kind::Enum { .. } | Kind::Constant { .. } => depth(inner) == depth(error) + 1,
        _ => false,
    };
    let mut meant = context.iter().filter(|errors| !errors.iter().any(rules_out));
    match (meant.next().and_then(|errors| errors.first()), meant.next()) {
        (Some(only), None) => nearest_miss(only),
        _ => error,
    }
}

/// Where a valid value has a field that may only be sent.
fn secret_in(validator: &jsonschema::Validator, value: &Value) -> Option<String> {
    let evaluation = validator.evaluate(value);
    let mut secrets = evaluation.iter_annotations().filter(|entry| {
        entry.annotations.value()["writeOnly"] == true
            && !entry.instance_location.as_str().is_empty()
    });
    secrets.next().map(|entry| excerpt(entry.instance_location.as_str(), 200))
}

impl fmt::Debug for Validator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validator").finish_non_exhaustive()
    }
}
