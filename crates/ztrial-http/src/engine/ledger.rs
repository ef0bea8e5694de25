//! What a fake has seen, and whether that is what its script expects.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::{Method, Request, Uri};

use crate::script::{Limits, RouteTable};
use crate::{Call, Diagnostics, Error, ErrorCode, Route};

const MAX_FAULTS_KEPT: usize = 16;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Shared, so that matchers run without the lock.
    pub(super) routes: Arc<RouteTable>,
    pub(super) calls_by_route: Vec<usize>,
    /// The calls that `max_calls` turned away, or that went on to a catch-all. They meet no
    /// expectation, but can exceed one.
    refused_by_route: Vec<usize>,
    pub(crate) calls: Vec<Call>,
    pub(crate) captured: Vec<Request<Bytes>>,
    pub(crate) sockets: usize,
    #[cfg(feature = "websocket")]
    pub(super) talks: slab::Slab<super::talk::Progress>,
    open: Vec<Open>,
    admitted: u64,
    completed: usize,
    cancelled: usize,
    unexpected: usize,
    /// The first of the errors that fail the check, and how many there were.
    faults: Vec<Error>,
    fault_count: usize,
    /// The default limits that have failed the check. Each does so once.
    defaults_hit: Vec<ErrorCode>,
    /// The script's own limits that a client on loopback ran into, and could not be told about. One of each kind.
    notes: Vec<Error>,
    /// Whether anything that bears on the check has happened since the last one.
    pub(crate) checked: bool,
}

pub(crate) struct Open {
    id: u64,
    deadline: Option<Instant>,
    activity: Activity,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    pub(crate) streaming: bool,
    pub(crate) sleeping: bool,
}

impl Ledger {
    pub(crate) fn add_route(&mut self, route: Route, limits: &Limits) -> Result<(), Error> {
        Arc::make_mut(&mut self.routes).add(route, limits)?;
        self.calls_by_route.push(0);
        self.refused_by_route.push(0);
        self.checked = false;
        Ok(())
    }

    pub(super) fn admit(
        &mut self,
        deadline: Option<Instant>,
        limits: &Limits,
    ) -> Result<u64, Error> {
        if self.open.len() >= limits.concurrent {
            self.abandon_overdue();
        }
        if self.open.len() >= limits.concurrent {
            return Err(limits.too_many_open("requests"));
        }
        self.admitted += 1;
        self.open.push(Open { id: self.admitted, deadline, activity: Activity::default() });
        Ok(self.admitted)
    }

    pub(super) fn set_activity(&mut self, id: u64, activity: Activity) {
        if let Some(open) = self.open.iter_mut().find(|open| open.id == id) {
            open.activity = activity;
        }
    }

    /// Ends a request that ran its course, even to a scripted failure.
    pub(super) fn complete(&mut self, id: u64) {
        let before = self.open.len();
        self.open.retain(|open| open.id != id);
        self.completed += before - self.open.len();
    }

    pub(super) fn cancel(&mut self, id: u64) {
        self.abandon(|open| open.id == id);
    }

    pub(super) fn abandon(&mut self, mut is_over: impl FnMut(&Open) -> bool) {
        for open in self.open.extract_if(.., |open| is_over(open)) {
            self.completed += 1;
            self.cancelled += usize::from(open.activity.streaming);
        }
    }

    fn abandon_overdue(&mut self) {
        let now = Instant::now();
        self.abandon(|open| open.deadline.is_some_and(|deadline| deadline <= now));
    }

    /// Whether some route could still take a request with this method and target.
    pub(super) fn awaits(&self, method: &Method, uri: &Uri) -> bool {
        self.routes.iter().zip(&self.calls_by_route).any(|(route, &calls)| {
            let has_room = route.step(calls).is_some() && calls < *route.expected_calls().end();
            has_room && route.is_addressed_by(method, uri)
        })
    }

    pub(super) fn record_call(&mut self, call: Call) {
        self.calls_by_route[call.route] += 1;
        self.calls.push(call);
        self.checked = false;
    }

    pub(super) fn record_refusal(&mut self, route: usize) {
        self.refused_by_route[route] += 1;
        self.checked = false;
    }

    pub(crate) fn record_fault(&mut self, error: &Error) {
        self.unexpected += usize::from(error.code() == ErrorCode::UnhandledRequest);
        self.fault_count += 1;
        if self.faults.len() < MAX_FAULTS_KEPT {
            self.faults.push(error.clone());
        }
        self.checked = false;
    }

    /// A client has run into a limit. One that the script has set is part of that script.
    pub(crate) fn record_limit(&mut self, error: &Error, victim: &str, limits: &Limits) {
        let code = error.code();
        if !limits.is_default(code) {
            return self.note(error);
        }
        self.checked = false;
        if !self.defaults_hit.contains(&code) {
            self.defaults_hit.push(code);
            let detail = format!("{victim} ran into a default limit ({code}): {}", error.detail());
            self.record_fault(&code.because(detail));
        }
    }

    pub(crate) fn note(&mut self, error: &Error) {
        if self.notes.iter().all(|note| note.code() != error.code()) {
            self.notes.push(error.clone());
        }
    }

    pub(crate) fn take_notes(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.notes)
    }

    /// Whether something happened that should not have, as against a call that is still owed.
    pub(crate) fn has_faults(&self) -> bool {
        self.fault_count > 0 || self.counts().any(|(route, n)| n > *route.expected_calls().end())
    }

    /// Each route, and the count that its expectation is held against.
    fn counts(&self) -> impl Iterator<Item = (&Route, usize)> {
        self.routes.iter().enumerate().map(|(at, route)| {
            let (served, refused) = (self.calls_by_route[at], self.refused_by_route[at]);
            let is_excess = served + refused > *route.expected_calls().end();
            (&**route, if is_excess { served + refused } else { served })
        })
    }

    /// Passes if the outcome of the last check still stands, since its caller has had that.
    pub(crate) fn check_if_changed(&mut self) -> Result<(), Error> {
        if self.checked { Ok(()) } else { self.check() }
    }

    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.checked = true;
        let mut problems: Vec<String> = self.faults.iter().map(|it| it.detail().into()).collect();
        if self.fault_count > self.faults.len() {
            problems.push(format!("{} more like these", self.fault_count - self.faults.len()));
        }
        for (route, calls) in self.counts() {
            let wanted = match route.expected_calls().into_inner() {
                (least, most) if (least..=most).contains(&calls) => continue,
                (least, usize::MAX) => format!("at least {least}"),
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("{least} to {most}"),
            };
            problems.push(format!("calls to {route}: wanted {wanted}, got {calls}"));
        }
        #[cfg(feature = "websocket")]
        problems
            .extend(self.talks.iter().filter_map(|(_, it)| it.shortfall()).take(MAX_FAULTS_KEPT));
        if problems.is_empty() {
            return Ok(());
        }
        problems.extend(self.take_notes().iter().map(|note| format!("note: {}", note.detail())));
        let list = problems.join("\n").replace('\n', "\n  ");
        Err(ErrorCode::ExpectationFailed.because(format!("the script was not followed\n  {list}")))
    }

    pub(crate) fn diagnostics(&mut self) -> Diagnostics {
        self.abandon_overdue();
        let count =
            |is: fn(Activity) -> bool| self.open.iter().filter(|it| is(it.activity)).count();
        Diagnostics {
            active_requests: self.open.len(),
            active_streams: count(|activity| activity.streaming),
            waiting: count(|activity| activity.sleeping),
            sockets: self.sockets,
            completed: self.completed,
            cancelled: self.cancelled,
            unexpected: self.unexpected,
            ..Diagnostics::default()
        }
    }
}
