//! Which requests a route takes, what it answers, and how often it must be called.

use std::fmt;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::panic::Location;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Request};
use serde::Serialize;

use super::{Limits, Matcher, Reply, target_of, url};
use crate::miss::mask_target;

const MAX_STEPS: usize = 128;

/// A method and an exact path with its query, and the replies to give in order.
///
/// ```
/// use ztrial_http::{Reply, Route};
///
/// let charge = Route::post("/charges")
///     .header("idempotency-key", "order-7")
///     .reply(Reply::status(500))
///     .reply(Reply::ok().body("paid"));
/// ```
#[must_use = "a route does nothing until a script has it"]
#[derive(Clone)]
pub struct Route {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) matchers: Vec<Matcher>,
    pub(crate) steps: Vec<Step>,
    repeats_last: bool,
    expected: Option<RangeInclusive<usize>>,
    declared: Place,
    mistake: Option<String>,
}

type Compute = dyn Fn(&Request<Bytes>) -> Reply + Send + Sync;

#[derive(Clone)]
pub(crate) enum Step {
    Fixed(Arc<Reply>),
    Computed(Arc<Compute>),
}

#[derive(Clone)]
enum Place {
    Code(&'static Location<'static>),
    File(String),
}

impl Route {
    /// A route for `method`, in capitals, and `path`, spelled as a client sends it.
    #[track_caller]
    pub fn new(method: impl AsRef<str>, path: impl Into<String>) -> Self {
        Self {
            method: method.as_ref().into(),
            path: path.into(),
            matchers: Vec::new(),
            steps: Vec::new(),
            repeats_last: false,
            expected: None,
            declared: Place::Code(Location::caller()),
            mistake: None,
        }
    }

    /// A `GET` route.
    #[track_caller]
    pub fn get(path: impl Into<String>) -> Self {
        Self::new("GET", path)
    }

    /// A `POST` route.
    #[track_caller]
    pub fn post(path: impl Into<String>) -> Self {
        Self::new("POST", path)
    }

    /// A `PUT` route.
    #[track_caller]
    pub fn put(path: impl Into<String>) -> Self {
        Self::new("PUT", path)
    }

    /// A `PATCH` route.
    #[track_caller]
    pub fn patch(path: impl Into<String>) -> Self {
        Self::new("PATCH", path)
    }

    /// A `DELETE` route.
    #[track_caller]
    pub fn delete(path: impl Into<String>) -> Self {
        Self::new("DELETE", path)
    }

    /// Adds the next reply. A route has 1 to 128.
    pub fn reply(mut self, reply: Reply) -> Self {
        self.steps.push(Step::Fixed(Arc::new(reply)));
        self
    }

    /// Adds a reply that is computed from the request. A panic or an invalid reply fails the check.
    pub fn reply_with(
        mut self,
        compute: impl Fn(&Request<Bytes>) -> Reply + Send + Sync + 'static,
    ) -> Self {
        self.steps.push(Step::Computed(Arc::new(compute)));
        self
    }

    /// Gives the last reply again and again. By default each reply must still be used.
    pub fn repeat(self) -> Self {
        Self { repeats_last: true, ..self }
    }

    /// Expects exactly this many calls, and not one for each reply.
    pub fn expect_calls(self, calls: usize) -> Self {
        self.expect_calls_in(calls..=calls)
    }

    /// Expects a number of calls in this range; `..` is any.
    pub fn expect_calls_in(self, calls: impl RangeBounds<usize>) -> Self {
        let least = match calls.start_bound() {
            Bound::Included(&least) => Some(least),
            Bound::Excluded(below) => below.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let most = match calls.end_bound() {
            Bound::Included(&most) => Some(most),
            Bound::Excluded(above) => above.checked_sub(1),
            Bound::Unbounded => Some(usize::MAX),
        };
        match least.zip(most).filter(|(least, most)| least <= most) {
            Some((least, most)) => Self { expected: Some(least..=most), ..self },
            None => self.mistaken("the range of expected calls is empty".into()),
        }
    }

    /// Requires a header line with exactly this value. Commas do not split it.
    pub fn header(self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        match HeaderName::try_from(name.as_ref()) {
            Ok(name) => self.require(Matcher::Header(name, value.as_ref().into())),
            Err(_) => self.mistaken(format!("{:?} is not a header name", name.as_ref())),
        }
    }

    /// Requires exactly these query parameters, decoded, in any order.
    pub fn query(
        self,
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        pairs.sort();
        self.require(Matcher::Query(pairs))
    }

    /// Requires this query parameter, decoded, and allows others.
    pub fn query_includes(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.require(Matcher::QueryIncludes(name.into(), value.into()))
    }

    /// Requires exactly this body.
    pub fn body(self, body: impl Into<Bytes>) -> Self {
        self.require(Matcher::Body(body.into()))
    }

    /// Requires a body that contains this text.
    pub fn body_includes(self, text: impl Into<String>) -> Self {
        self.require(Matcher::BodyIncludes(text.into()))
    }

    /// Requires a body of equal JSON. Spacing, the order of keys and `1` for `1.0` do not matter.
    pub fn json(self, value: impl Serialize) -> Self {
        self.require_json(value, Matcher::Json)
    }

    /// As [`Route::json`], but objects at any depth may have more keys.
    pub fn json_includes(self, value: impl Serialize) -> Self {
        self.require_json(value, Matcher::JsonIncludes)
    }

    /// Requires that `accepts` returns true. A miss quotes `description`.
    pub fn matching(
        self,
        description: impl Into<String>,
        accepts: impl Fn(&Request<Bytes>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.require(Matcher::Custom(description.into(), Arc::new(accepts)))
    }

    fn require_json(
        self,
        value: impl Serialize,
        matcher: fn(serde_json::Value) -> Matcher,
    ) -> Self {
        // Through text, as a client sends it: an `f32` made straight into a value gains digits.
        match serde_json::to_vec(&value).and_then(|text| serde_json::from_slice(&text)) {
            Ok(value) => self.require(matcher(value)),
            Err(error) => self.mistaken(format!("the wanted body is not JSON: {error}")),
        }
    }

    fn require(mut self, matcher: Matcher) -> Self {
        self.matchers.push(matcher);
        self
    }

    fn mistaken(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }

    pub(super) fn declared_at(self, place: String) -> Self {
        Self { declared: Place::File(place), ..self }
    }

    /// The part of the request's URI that this route's path is compared with.
    pub(crate) fn compared<'a>(&self, request: &'a Request<Bytes>) -> &'a str {
        if self.has_query_matcher() { request.uri().path() } else { target_of(request.uri()) }
    }

    pub(crate) fn is_addressed_by(&self, request: &Request<Bytes>) -> bool {
        self.method == request.method().as_str() && self.path == self.compared(request)
    }

    fn has_query_matcher(&self) -> bool {
        self.matchers.iter().any(|it| matches!(it, Matcher::Query(_) | Matcher::QueryIncludes(..)))
    }

    /// The step for the call that follows `calls` others.
    pub(crate) fn step(&self, calls: usize) -> Option<&Step> {
        self.steps.get(calls).or(self.steps.last().filter(|_| self.repeats_last))
    }

    pub(crate) fn expected_calls(&self) -> RangeInclusive<usize> {
        let most = if self.repeats_last { usize::MAX } else { self.steps.len() };
        self.expected.clone().unwrap_or(self.steps.len()..=most)
    }

    pub(crate) fn has_closures(&self) -> bool {
        self.matchers.iter().any(|matcher| matches!(matcher, Matcher::Custom(..)))
            || self.steps.iter().any(|step| matches!(step, Step::Computed(_)))
    }

    pub(super) fn repeats(&self, other: &Self) -> bool {
        (&self.method, &self.path) == (&other.method, &other.path)
            && self.matchers.is_empty()
            && other.matchers.is_empty()
    }

    fn fixed_replies(&self) -> impl Iterator<Item = (usize, &Reply)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| match step {
            Step::Fixed(reply) => Some((index, &**reply)),
            Step::Computed(_) => None,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.fixed_replies().map(|(_, reply)| reply.bytes()).sum()
    }

    pub(super) fn validate(&self, limits: &Limits) -> Result<(), String> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        if !(1..=16).contains(&self.method.len())
            || !self.method.bytes().all(|byte| byte.is_ascii_uppercase())
        {
            return Err("a method is 1 to 16 capital letters".into());
        }
        url::check_path(&self.path)?;
        if self.path.contains('?') && self.has_query_matcher() {
            return Err("give the query in the path or as a matcher, not both".into());
        }
        if !(1..=MAX_STEPS).contains(&self.steps.len()) {
            return Err(format!("a route has 1 to {MAX_STEPS} replies"));
        }
        if !self.repeats_last && *self.expected_calls().start() > MAX_STEPS {
            return Err(format!(
                "only a route that repeats can expect over {MAX_STEPS} calls; \
                 see `Route::repeat` (\"repeat\" in a file)"
            ));
        }
        self.fixed_replies().try_for_each(|(index, reply)| {
            reply.validate(limits).map_err(|cause| format!("reply {}: {cause}", index + 1))
        })
    }
}

/// The method, the path, and where the route was declared.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.method.escape_debug(), mask_target(&self.path))?;
        match &self.declared {
            Place::Code(at) => write!(f, "({}:{})", at.file(), at.line()),
            Place::File(at) => write!(f, "({at})"),
        }
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Route({self})")
    }
}
