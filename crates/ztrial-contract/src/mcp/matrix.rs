//! Takes every route through its checks.

use std::collections::BTreeSet;
use std::fmt;
use std::future::ready;
use std::time::{Duration, Instant};

use ztrial_schema::{RunSummary, TestResult};

use super::fixtures::{Fixture, Kind, Route};
use super::identity::Identity;
use super::session::Session;
use super::surface::{self, Surface};
use super::tool::{CHECKS, Tool};
use super::{Fixtures, Manifest, Server, lifecycle};
use crate::rows::Rows;
use crate::verdict::skip;
use crate::{Passed, Progress, Unmet};

/// Every check of every tool, prompt and resource of one server. Rows are named `ROUTE > CHECK`.
#[must_use]
pub struct Matrix {
    session: Session,
    fixtures: Fixtures,
    manifest: Option<Manifest>,
    rows: Rows,
}

struct Planned<'a> {
    route: &'a Route,
    fixture: Option<&'a Fixture>,
    /// The server has it, and its fixture is in order.
    is_covered: bool,
}

impl Matrix {
    /// What holds until [`timeout`](Self::timeout) is called.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

    /// A matrix that calls only what `fixtures` names.
    pub fn new(server: Server, fixtures: Fixtures) -> Self {
        let rows = Rows::new(server.proof());
        Self { session: Session::new(server), fixtures, manifest: None, rows }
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
        let (started, mut surface) = (Instant::now(), None);
        let handshake = async {
            surface = Some(Surface::read(&mut self.session).await?);
            Ok(Passed::new())
        };
        self.rows.check("server > handshake".into(), handshake).await;
        if let Some(surface) = &surface {
            self.check_routes(surface).await;
        }
        self.session.stop().await;
        let junk = self.session.log.seen().junk.take();
        let framing = match junk {
            Some(line) => Err(Unmet::Failed(format!(
                "its output has a line that is no JSON-RPC message: {line}"
            ))),
            None if surface.is_none() => skip("the handshake did not pass"),
            None => Ok(Passed::new()),
        };
        self.rows.check("server > framing".into(), ready(framing)).await;
        self.rows.finish(started)
    }

    async fn check_routes(&mut self, surface: &Surface) {
        let Self { session, fixtures, manifest, rows, .. } = self;
        let (automatic, mut identity) = (Fixture::default(), Identity::new(manifest.as_ref()));
        let plan = plan(surface, fixtures, &automatic);
        rows.tell(Progress::Planned(3 + plan.iter().map(Planned::row_count).sum::<usize>()));
        rows.unless_interrupted(identity.read(session)).await;
        for planned in &plan {
            let (route, name) =
                (planned.route, |check: &str| format!("{} > {check}", planned.route));
            rows.check(name("coverage"), ready(surface.coverage(route, planned.fixture))).await;
            rows.check(name("surface-completeness"), ready(surface.completeness(route))).await;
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
    automatic: &'a Fixture,
) -> Vec<Planned<'a>> {
    let planned = |route: &'a Route| {
        let is_app = route.kind == Kind::Resource && route.name.starts_with("ui://");
        let fixture =
            fixtures.routes.get(route).or((is_app && !fixtures.explicit_apps).then_some(automatic));
        Planned { route, fixture, is_covered: surface.coverage(route, fixture).is_ok() }
    };
    surface
        .routes
        .keys()
        .chain(fixtures.routes.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(planned)
        .collect()
}

impl<'a> Planned<'a> {
    fn called_tool(&self) -> Option<&'a Fixture> {
        self.fixture
            .filter(|it| self.is_covered && self.route.kind == Kind::Tool && it.skip.is_none())
    }

    fn row_count(&self) -> usize {
        2 + if self.called_tool().is_some() { CHECKS.len() + 1 } else { self.is_covered.into() }
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrix").field("fixtures", &self.fixtures).finish_non_exhaustive()
    }
}
