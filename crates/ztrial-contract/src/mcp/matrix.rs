//! Takes every route through its checks.

use std::collections::BTreeSet;
use std::fmt;
use std::future::ready;
use std::time::{Duration, Instant};

use serde_json::Value;
use ztrial_schema::{RunSummary, TestResult};

use super::fixtures::{Fixture, Fixtures, Kind, Manifest, Route};
use super::handshake::Greeting;
use super::identity::{self, Identity};
use super::lifecycle;
use super::schema::check_input_schema;
use super::server::Server;
use super::session::{self, Session};
use super::surface::{self, Surface};
use super::tool::{CHECKS, Tool};
use crate::rows::{Progress, Rows};
use crate::schema::Formats;
use crate::verdict::{Passed, Unmet, skip};

/// Every check of every tool, prompt and resource of one server. Rows are named `ROUTE > CHECK`.
#[must_use]
pub struct Matrix {
    session: Session,
    fixtures: Fixtures,
    manifest: Option<Manifest>,
    filters: Vec<String>,
    formats: Formats,
    rows: Rows,
}

struct Planned<'a> {
    route: &'a Route,
    fixture: Option<&'a Fixture>,
    /// Its entry in the server's listing, if it is a tool that is listed.
    listed_tool: Option<&'a Value>,
    /// The server has it, and its fixture is in order.
    is_covered: bool,
}

impl Matrix {
    /// What holds until [`timeout`](Self::timeout) is called.
    pub const DEFAULT_TIMEOUT: Duration = session::DEFAULT_TIMEOUT;

    /// A matrix that calls only what `fixtures` names.
    pub fn new(server: Server, fixtures: Fixtures) -> Self {
        let (mut rows, headers) = (Rows::new(server.proof()), server.headers.clone());
        rows.mask_with(move |text| headers.mask(text));
        let (session, filters) = (Session::new(server), Vec::new());
        Self { session, fixtures, manifest: None, filters, formats: Formats::Noted, rows }
    }

    /// What the server is declared to be.
    pub fn manifest(self, manifest: Manifest) -> Self {
        Self { manifest: Some(manifest), ..self }
    }

    /// How long the handshake and each request may take, by default 10 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.session.timeout = timeout;
        self
    }

    /// Leaves out the routes whose name, such as `tool:search`, holds none of the texts given this
    /// way. If that leaves none, the handshake's row is unavailable.
    pub fn matching(mut self, text: &str) -> Self {
        self.filters.push(text.into());
        self
    }

    /// Fails a result with a wrong `format`. By default the row passes with a note.
    pub fn check_formats(self, check: bool) -> Self {
        Self { formats: if check { Formats::Checked } else { Formats::Noted }, ..self }
    }

    /// Calls `callback` with each row as it is settled. A panic in it changes no verdict.
    pub fn on_result(mut self, callback: impl FnMut(&TestResult) + Send + 'static) -> Self {
        self.rows.on_result(callback);
        self
    }

    /// The same, with the plan too.
    pub fn on_progress(mut self, callback: impl FnMut(Progress<'_>) + Send + 'static) -> Self {
        self.rows.observe(callback);
        self
    }

    /// Stops when `signal` resolves. The checks that are left are unavailable, as `cancelled`.
    pub fn until(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.rows.interrupt_on(signal);
        self
    }

    /// Starts the server, checks the routes in the order of their names, and ends the server. It
    /// needs a tokio runtime.
    pub async fn run(mut self) -> RunSummary {
        let (started, mut found) = (Instant::now(), None);
        let handshake = async {
            let greeting = self.session.connect().await?;
            let surface = Surface::read(&mut self.session).await?;
            if !self.filters.is_empty()
                && routes(&surface, &self.fixtures, &self.filters).is_empty()
            {
                return Err(Unmet::Unavailable("no route matches".into()));
            }
            let note = format!("protocol version {}", greeting.version);
            found = Some((greeting, surface));
            Ok(Passed::noting(note))
        };
        self.rows.check("server > handshake".into(), handshake).await;
        if let Some((greeting, surface)) = &found {
            self.check_routes(greeting, surface).await;
        }
        self.session.stop().await;
        let junk = self.session.junk.take();
        let framing = match junk {
            Some(line) => Err(Unmet::Failed(format!(
                "its output has a line that is no JSON-RPC message: {line}"
            ))),
            None if found.is_none() => skip("the handshake did not pass"),
            None => Ok(Passed::new()),
        };
        self.rows.check("server > framing".into(), ready(framing)).await;
        self.rows.finish(started)
    }

    async fn check_routes(&mut self, greeting: &Greeting, surface: &Surface) {
        let Self { session, fixtures, manifest, filters, formats, rows } = self;
        let (automatic, mut identity) = (Fixture::default(), Identity::new(manifest.as_ref()));
        let chosen = routes(surface, fixtures, filters);
        let plan = plan(surface, fixtures, &chosen, &automatic);
        rows.tell(Progress::Planned(4 + plan.iter().map(Planned::row_count).sum::<usize>()));
        let server_info = identity::server_info(greeting, manifest.as_ref());
        rows.check("server > server-info".into(), ready(server_info)).await;
        rows.unless_interrupted(identity.read(session)).await;
        for planned in &plan {
            let (route, name) =
                (planned.route, |check: &str| format!("{} > {check}", planned.route));
            rows.check(name("coverage"), ready(surface.coverage(route, planned.fixture, &chosen)))
                .await;
            rows.check(name("surface-completeness"), ready(surface.completeness(route))).await;
            if let Some(listed) = planned.listed_tool {
                rows.check(name("input-schema"), ready(check_input_schema(listed))).await;
            }
            let Some(fixture) = planned.fixture.filter(|_| planned.is_covered) else { continue };
            if let Some(reason) = &fixture.skip {
                rows.check(name("sweep"), ready(skip(reason))).await;
                continue;
            }
            if planned.called_tool().is_some() {
                let mut tool = Tool {
                    session,
                    identity: &mut identity,
                    manifest: manifest.as_ref(),
                    formats: *formats,
                    name: &route.name,
                    listed: &surface.routes[route],
                    fixture,
                    outputs: Vec::new(),
                    phases: Vec::new(),
                };
                for (label, check) in CHECKS {
                    rows.check(name(label), tool.check(check)).await;
                }
            } else {
                rows.check(name("sweep"), surface::sweep(session, route, fixture)).await;
            }
            rows.unless_interrupted(identity.read(session)).await;
        }
        rows.check("server > runtime-instance-identity".into(), ready(identity.verdict())).await;
        let mut restart = None;
        for (route, fixture) in plan.iter().filter_map(|it| Some((it.route, it.called_tool()?))) {
            let check = lifecycle::durability(session, &mut restart, &route.name, fixture);
            rows.check(format!("{route} > restart-durability"), check).await;
        }
    }
}

fn plan<'a>(
    surface: &'a Surface,
    fixtures: &'a Fixtures,
    chosen: &BTreeSet<&'a Route>,
    automatic: &'a Fixture,
) -> Vec<Planned<'a>> {
    let planned = |route: &'a Route| {
        let is_app = route.kind == Kind::Resource && route.name.starts_with("ui://");
        let fixture =
            fixtures.routes.get(route).or((is_app && !fixtures.explicit_apps).then_some(automatic));
        let is_covered = fixture.is_some() && surface.coverage(route, fixture, chosen).is_ok();
        let listed_tool = surface.routes.get(route).filter(|_| route.kind == Kind::Tool);
        Planned { route, fixture, listed_tool, is_covered }
    };
    chosen.iter().copied().map(planned).collect()
}

/// Those that the server lists or a fixture names, and that the user has not left out.
fn routes<'a>(
    surface: &'a Surface,
    fixtures: &'a Fixtures,
    filters: &[String],
) -> BTreeSet<&'a Route> {
    let is_chosen = |route: &&Route| {
        filters.is_empty() || filters.iter().any(|text| route.to_string().contains(text))
    };
    surface.routes.keys().chain(fixtures.routes.keys()).filter(is_chosen).collect()
}

impl<'a> Planned<'a> {
    fn called_tool(&self) -> Option<&'a Fixture> {
        self.fixture
            .filter(|it| self.is_covered && self.route.kind == Kind::Tool && it.skip.is_none())
    }

    fn row_count(&self) -> usize {
        let calls =
            if self.called_tool().is_some() { CHECKS.len() + 1 } else { self.is_covered.into() };
        2 + usize::from(self.listed_tool.is_some()) + calls
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrix").field("fixtures", &self.fixtures).finish_non_exhaustive()
    }
}
