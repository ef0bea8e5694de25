//! Which requests a route takes, what it answers, and how often it must be called.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::panic::Location;
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Uri};

use super::pattern::PathPattern;
use super::{Limits, Matcher, Reply, target_of, url};
use crate::miss::mask_target;

const ANY_METHOD: &str = "*";

/// A method and a path with its query, and the replies to give in order.
///
/// The path is exact, but for parameters: `{id}` stands for one segment or a part of one, and a last
/// `{*rest}` for the rest of the path and any query.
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
    pattern: Option<PathPattern>,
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
        let path: String = path.into();
        let (pattern, mistake) = match PathPattern::parse(split_query(&path).0) {
            Ok(pattern) => (pattern, None),
            Err(mistake) => (None, Some(mistake)),
        };
        Self {
            method: method.as_ref().into(),
            path,
            pattern,
            matchers: Vec::new(),
            steps: Vec::new(),
            repeats_last: false,
            expected: None,
            declared: Place::Code(Location::caller()),
            mistake,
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

    /// A `HEAD` route. Its reply's body is not sent, but gives the `Content-Length`.
    #[track_caller]
    pub fn head(path: impl Into<String>) -> Self {
        Self::new("HEAD", path)
    }

    /// A route for every method.
    #[track_caller]
    pub fn any(path: impl Into<String>) -> Self {
        Self::new(ANY_METHOD, path)
    }

    /// Adds the next reply.
    pub fn reply(mut self, reply: Reply) -> Self {
        self.steps.push(Step::Fixed(Arc::new(reply)));
        self
    }

    /// Adds each of these as the next reply. A number stands for a reply with that status.
    pub fn replies(self, replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        replies.into_iter().map(Into::into).fold(self, Self::reply)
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

    /// Expects exactly this many calls, and not one for each reply. A call too many fails the check
    /// even if a later route that takes more kinds of request answers it.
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

    pub(super) fn mistaken(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }

    pub(super) fn declared_at(self, place: String) -> Self {
        Self { declared: Place::File(place), ..self }
    }

    /// The part of a URI that this route's path is compared with.
    pub(crate) fn compared<'a>(&self, uri: &'a Uri) -> &'a str {
        if self.leaves_the_query_open() { uri.path() } else { target_of(uri) }
    }

    pub(crate) fn is_addressed_by(&self, method: &Method, uri: &Uri) -> bool {
        self.has_method(method) && self.has_target(uri)
    }

    pub(crate) fn has_method(&self, method: &Method) -> bool {
        self.method == method.as_str() || self.method == ANY_METHOD
    }

    /// Its query aside.
    pub(crate) fn has_path(&self, uri: &Uri) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.accepts(uri.path()),
            None => split_query(&self.path).0 == uri.path(),
        }
    }

    pub(crate) fn has_target(&self, uri: &Uri) -> bool {
        self.has_path(uri) && split_query(&self.path).1 == split_query(self.compared(uri)).1
    }

    fn has_query_matcher(&self) -> bool {
        self.matchers.iter().any(Matcher::is_about_the_query)
    }

    fn leaves_the_query_open(&self) -> bool {
        let takes_the_rest = self.pattern.as_ref().is_some_and(PathPattern::takes_the_rest);
        self.has_query_matcher() || (takes_the_rest && !self.path.contains('?'))
    }

    /// The request as this route's closures see it.
    pub(crate) fn with_parameters<'a>(
        &self,
        request: &'a Request<Bytes>,
    ) -> Cow<'a, Request<Bytes>> {
        let mut request = Cow::Borrowed(request);
        if let Some(pattern) = &self.pattern
            && let Some(parameters) = pattern.parameters(request.uri().path())
        {
            request.to_mut().extensions_mut().insert(parameters);
        }
        request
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

    /// Whether a call that this route had no reply for, and that `later` took, is one too many.
    /// `later` had taken `calls` before.
    pub(crate) fn is_exceeded_by_a_call_to(&self, later: &Self, calls: usize) -> bool {
        let has_same_address = (&self.method, &self.path) == (&later.method, &later.path);
        let has_no_wider_address = (later.method != ANY_METHOD || self.method == ANY_METHOD)
            && (later.pattern.is_none() || self.path == later.path)
            && (!later.matchers.contains(&Matcher::AnyQuery)
                || self.matchers.contains(&Matcher::AnyQuery));
        let keeps_every_condition = self.matchers.iter().all(|it| later.matchers.contains(it));
        let adds_a_condition = later.matchers.iter().any(|it| !self.matchers.contains(it))
            || (self.pattern.is_some() && later.pattern.is_none());
        let owed = *later.expected_calls().start();

        // Such as the route for a second try, which has a token.
        let is_narrower = keeps_every_condition && adds_a_condition;
        let goes_on_with_the_replies = has_same_address && keeps_every_condition && owed > 0;
        let waits_for_this_call = adds_a_condition && !later.repeats_last && calls < owed;
        let is_meant_for_it = is_narrower || goes_on_with_the_replies || waits_for_this_call;
        self.expected.is_some() && !(has_no_wider_address && is_meant_for_it)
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
        let is_a_word = (1..=16).contains(&self.method.len())
            && self.method.bytes().all(|byte| byte.is_ascii_uppercase());
        if !is_a_word && self.method != ANY_METHOD {
            return Err("a method is 1 to 16 capital letters, or `*` for any".into());
        }
        let (longest, hint) = (limits.ceilings.path_bytes, limits.ceilings.hint);
        if self.path.len() > longest {
            return Err(format!("a path has at most {longest} bytes{hint}"));
        }
        let (path, query) = split_query(&self.path);
        let example = self.pattern.as_ref().map(PathPattern::example);
        url::check_path(example.as_deref().unwrap_or(path), query)?;
        if self.path.contains('?') && self.has_query_matcher() {
            return Err("give the query in the path or as a matcher, not both".into());
        }
        limits.check_replies(self.steps.len())?;
        let most = limits.ceilings.replies;
        if !self.repeats_last && *self.expected_calls().start() > most {
            return Err(format!(
                "only a route that repeats can expect over {most} calls; \
                 see `Route::repeat` (\"repeat\" in a file)"
            ));
        }
        self.fixed_replies().try_for_each(|(index, reply)| {
            reply
                .validate(limits, &self.method)
                .map_err(|cause| format!("reply {}: {cause}", index + 1))
        })
    }
}

fn split_query(target: &str) -> (&str, Option<&str>) {
    target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)))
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
