//! What a fake will do, before it starts.

mod conditions;
mod conversation;
pub(crate) mod cors;
pub(crate) mod fields;
pub(crate) mod file;
mod limits;
mod matcher;
pub(crate) mod part;
mod pattern;
mod reply;
mod route;
mod server_event;
mod table;
pub(crate) mod url;
mod wildcard;

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use ztrial_schema::{BoxError, BoxFuture, Scope};

pub use self::conversation::Conversation;
#[cfg(feature = "websocket")]
pub(crate) use self::conversation::{MessageKind, Turn};
use self::cors::Cors;
pub(crate) use self::limits::{Ceilings, Chosen, Limits, Setting};
pub(crate) use self::matcher::Matcher;
pub use self::part::Part;
pub(crate) use self::pattern::PathParameters;
pub use self::reply::Reply;
pub(crate) use self::reply::{Chunk, Ending, Failure, forbids_content};
pub use self::route::Route;
pub(crate) use self::route::Step;
pub use self::server_event::ServerEvent;
pub(crate) use self::table::RouteTable;
pub(crate) use self::url::{origin_of, target_of};
pub(crate) use self::wildcard::MASK;
use crate::engine::Delegate;
use crate::{Clock, Error, Exchange, Fake, FakeServer, Random};

pub(crate) const DEFAULT_ORIGIN: &str = "https://fake.test";

/// The routes and settings of a [`Fake`]. A mistake in them is reported by [`Script::start`].
#[must_use = "a script does nothing until it is started"]
#[derive(Default)]
pub struct Script {
    pub(crate) routes: Vec<Route>,
    pub(crate) settings: Settings,
    pub(crate) close_when: Option<BoxFuture<()>>,
}

type Observer = Box<dyn Fn(&Exchange) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) origin: Option<String>,
    /// The origin that its replies name, and that the fake stands in for.
    pub(crate) recorded_from: Option<String>,
    #[cfg(feature = "record")]
    pub(crate) recording: Option<crate::Recording>,
    pub(crate) limits: Chosen,
    pub(crate) cors: Cors,
    pub(crate) capture: bool,
    pub(crate) clock: Option<Box<dyn Clock>>,
    pub(crate) random: Option<Box<dyn Random>>,
    pub(crate) delegate: Option<Delegate>,
    pub(crate) observer: Option<Observer>,
}

impl Script {
    /// A script without routes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts the fake on loopback, with no limits but those that this script sets.
    ///
    /// # Errors
    /// As [`Script::start`], or the system gives no port.
    pub fn serve(self) -> Result<FakeServer, Error> {
        FakeServer::new(self.without_default_limits().start()?)
    }

    /// Starts the fake, and its lifetime. It opens no socket until asked to listen.
    ///
    /// # Errors
    /// [`InvalidScript`](crate::ErrorCode::InvalidScript), with the place and the cause.
    pub fn start(self) -> Result<Fake, Error> {
        Fake::from_script(self)
    }

    /// Starts a fake that belongs to `scope`. It stays open when dropped. The scope's cleanup
    /// closes and checks it, where a failure hides no other, and later cleanups can still use it.
    /// One that a set-up hook starts stays open for that hook's tests.
    ///
    /// # Errors
    /// As [`Script::start`], or the scope has ended.
    pub fn start_in(self, scope: &(impl Scope + ?Sized)) -> Result<Fake, Error> {
        self.start()?.hand_to(scope)
    }

    /// Adds a route. A request goes to the first one that accepts it and has a reply left.
    pub fn route(mut self, route: Route) -> Self {
        self.routes.push(route);
        self
    }

    /// The origin that requests in process must have, if they have one. It is `https://fake.test`
    /// by default.
    pub fn origin(mut self, origin: impl Into<String>) -> Self {
        self.settings.origin = Some(origin.into());
        self
    }

    /// Lets the pages of any origin call the fake: it answers their preflights, which use no reply,
    /// and lets them read its responses. An `OPTIONS` route comes before this.
    pub fn cors(mut self) -> Self {
        self.settings.cors = Cors::AnyOrigin;
        self
    }

    /// As [`Script::cors`], for these origins only.
    pub fn cors_for(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.cors = Cors::Origins(origins.into_iter().map(Into::into).collect());
        self
    }

    /// Has the fake forward every request to a real service, and write a routes file as it closes.
    /// The script has no routes of its own then.
    #[cfg(feature = "record")]
    pub fn record(mut self, recording: crate::Recording) -> Self {
        self.settings.recording = Some(recording);
        self.without_default_limits()
    }

    /// Keeps each request for [`Fake::requests`], up to [`Script::max_calls`] of them.
    pub fn capture(mut self) -> Self {
        self.settings.capture = true;
        self
    }

    /// The clock for scripted delays and [`Call::at`](crate::Call::at). Without one, a delay in
    /// process uses the timer of the caller's tokio runtime, if any, and others use real time.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.settings.clock = Some(Box::new(clock));
        self
    }

    /// A source that each call and each [`Fake::inputs`] draws one value from.
    pub fn random(mut self, random: impl Random) -> Self {
        self.settings.random = Some(Box::new(random));
        self
    }

    /// Calls `observer` as each request ends. It may run on the thread that all fakes share, so it
    /// must be quick and must not close the fake.
    pub fn observe(mut self, observer: impl Fn(&Exchange) + Send + Sync + 'static) -> Self {
        self.settings.observer = Some(Box::new(observer));
        self
    }

    /// Closes the fake when `signal`, or one given earlier, resolves: `Scope::cancelled`, say.
    pub fn close_when(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.close_when = Some(match self.close_when {
            None => Box::pin(signal),
            Some(earlier) => {
                Box::pin(async { tokio::select!(() = earlier => {}, () = signal => {}) })
            }
        });
        self
    }

    /// Gives requests in process for up to 32 other `origins` to `transport`, which must not follow
    /// redirects. A redirect is an error. The fake's limits apply, and dropping the transport's
    /// future cancels it.
    pub fn delegate<F, B, E>(
        mut self,
        origins: impl IntoIterator<Item = impl Into<String>>,
        transport: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        let origins = origins.into_iter().map(Into::into).collect();
        self.settings.delegate = Some(Delegate::new(origins, transport));
        self
    }

    /// Lifts each limit below that the script does not set, and allows for 1 GiB of bodies, 10,000
    /// clients and 10,000 routes.
    pub fn without_default_limits(mut self) -> Self {
        self.settings.limits.has_no_defaults = true;
        self
    }

    /// How long the fake stays open, in real time: 5 s by default. `None` lifts the limit.
    pub fn lifetime(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.limits.lifetime = Some(limit.into());
        self
    }

    /// How long a request and its whole reply may take, in real time: 1 s by default. `None` lifts
    /// the limit.
    pub fn request_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.limits.request_timeout = Some(limit.into());
        self
    }

    /// The longest scripted delay: 10 minutes by default. `None` lifts the limit.
    pub fn max_delay(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.limits.delay = Some(limit.into());
        self
    }

    /// How many calls the fake takes: 4,096 by default. `None` lifts the limit.
    pub fn max_calls(mut self, limit: impl Into<Option<usize>>) -> Self {
        self.settings.limits.calls = Some(limit.into());
        self
    }

    /// The largest request body: 64 KiB by default, and at most 16 MiB.
    pub fn max_body_bytes(mut self, limit: usize) -> Self {
        self.settings.limits.body_bytes = Some(limit);
        self
    }

    /// The largest reply body: 1 MiB by default, and at most 16 MiB.
    pub fn max_response_bytes(mut self, limit: usize) -> Self {
        self.settings.limits.response_bytes = Some(limit);
        self
    }

    /// How many requests, and how many connections, may be open: 32 by default, and at most 128.
    pub fn max_concurrent(mut self, limit: usize) -> Self {
        self.settings.limits.concurrent = Some(limit);
        self
    }
}

impl Settings {
    pub(crate) fn origin(&self) -> &str {
        self.origin.as_deref().unwrap_or(DEFAULT_ORIGIN)
    }

    pub(crate) fn validate(&self, limits: &Limits) -> Result<(), (Setting, String)> {
        limits.validate()?;
        let of_pages = match &self.cors {
            Cors::Origins(origins) => origins.as_slice(),
            Cors::Off | Cors::AnyOrigin => &[],
        };
        for (setting, origins) in [
            (Setting::ORIGIN, self.origin.as_slice()),
            (Setting::RECORDED_FROM, self.recorded_from.as_slice()),
            (Setting::CORS, of_pages),
        ] {
            let checked = origins.iter().try_for_each(|origin| url::check_origin(origin));
            checked.map_err(|cause| (setting, cause))?;
        }
        let delegated = self.delegate.as_ref().map_or(&[][..], Delegate::origins);
        url::check_delegated(delegated, self.origin()).map_err(|cause| (Setting::DELEGATE, cause))
    }
}

impl FromIterator<Route> for Script {
    fn from_iter<I: IntoIterator<Item = Route>>(routes: I) -> Self {
        Self { routes: routes.into_iter().collect(), ..Self::new() }
    }
}

impl<const N: usize> From<[Route; N]> for Script {
    fn from(routes: [Route; N]) -> Self {
        Self::from_iter(routes)
    }
}

impl From<Route> for Script {
    fn from(route: Route) -> Self {
        Self::from([route])
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("routes", &self.routes).finish_non_exhaustive()
    }
}
