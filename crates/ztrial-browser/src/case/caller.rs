//! The caller's half of a case: it runs the user's code under its deadlines.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::sync::oneshot;
use ztrial_schema::{BoxError, BoxFuture, Cleanup, Scope};

use super::keeper::{Company, Keeper, Outcome};
use crate::error::{Error, ErrorKind};
use crate::io;
use crate::options::Options;
use crate::outcome::{Evidence, Failure, Finished};
use crate::panicked::Panicked;
use crate::session::Session;

pub(crate) struct Case {
    options: Arc<Options>,
    cancelled: Shared<BoxFuture<()>>,
    session: oneshot::Receiver<Session>,
    /// Sending the errors so far, or dropping this, starts the teardown.
    end: oneshot::Sender<Vec<BoxError>>,
    outcome: oneshot::Receiver<Outcome>,
    errors: Vec<BoxError>,
    panic: Option<Box<dyn Any + Send>>,
}

impl Case {
    pub(crate) fn new(
        options: Options,
        company: Option<Company>,
        scope: Option<&dyn Scope>,
    ) -> Self {
        let ((opened, session), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let ((deliver, outcome), (abandon, abandoned)) =
            (oneshot::channel(), oneshot::channel::<Failure>());
        let cancelled =
            scope.map_or_else(|| std::future::pending().boxed(), Scope::cancelled).shared();
        let options = Arc::new(options.under(scope.and_then(Scope::deadline)));
        let mut case = Self {
            options: Arc::clone(&options),
            cancelled,
            session,
            end,
            outcome,
            errors: Vec::new(),
            panic: None,
        };

        let awaits_teardown =
            Cleanup::new(|| async { abandoned.await.map_or(Ok(()), |it| Err(it.into())) });
        let registered = scope.map_or(Ok(()), |scope| scope.register(awaits_teardown));
        match registered.map_err(|closed| ErrorKind::Cancelled.because(closed)).and(io::runtime()) {
            Err(error) => case.errors.push(error.into()),
            Ok(runtime) => {
                let keeper = Keeper { options, company, test: scope.and_then(Scope::test_name) };
                runtime.spawn(async move {
                    if let Err(Err(failure)) = deliver.send(keeper.keep(opened, ended).await)
                        && !failure.is_only_cancelled()
                    {
                        let _ = abandon.send(failure);
                    }
                });
            }
        }
        case
    }

    /// `None` if there is no session, for a reason that [`Self::close`] gives.
    pub(crate) async fn open(&mut self) -> Option<Session> {
        let deadline = self.options.deadline();
        let _note = deadline.map(|it| it.note(|| "waiting for the browser and its page".into()));
        tokio::select! {
            biased;
            () = self.cancelled.clone() => {
                self.errors.push(cancellation().into());
                None
            }
            session = &mut self.session => session.ok(),
        }
    }

    /// Runs the body with its `before_each` hooks.
    pub(crate) async fn run<T>(
        &mut self,
        session: &Session,
        body: impl Future<Output = Result<T, BoxError>>,
    ) -> Option<T> {
        let (limit, cancelled) = (self.options.case_limit(), self.cancelled.clone());
        let body = async {
            // It outlives the choice, so that the step which it is in can still be named.
            let mut body = pin!(body);
            tokio::select! {
                done = &mut body => done,
                () = cancelled => Err(session.page.interrupted(cancellation()).into()),
            }
        };
        let value = self.guard(session, "the case", limit, body).await;
        session.cancellation.cancel();
        value
    }

    pub(crate) async fn run_after(
        &mut self,
        session: &Session,
        hook: impl Future<Output = Result<(), BoxError>>,
    ) {
        self.guard(session, "after_each", Some(self.options.cleanup_limit()), hook).await;
    }

    async fn guard<T>(
        &mut self,
        session: &Session,
        what: &str,
        limit: Option<Duration>,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Option<T> {
        let mut work = pin!(AssertUnwindSafe(work).catch_unwind());
        self.errors.push(match io::within_any(limit, &mut work).await {
            Some(Ok(Ok(value))) => return Some(value),
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => Panicked::new(&**self.panic.insert(panic)).into(),
            None => {
                let millis = limit.unwrap_or_default().as_millis();
                let late =
                    ErrorKind::Timeout.because(format!("{what} timed out after {millis} ms"));
                session.page.interrupted(late).into()
            }
        });
        None
    }

    pub(crate) fn take_panic(&mut self) -> Option<Box<dyn Any + Send>> {
        self.panic.take()
    }

    pub(crate) async fn close<T>(self, value: Option<T>) -> Result<Finished<T>, Failure> {
        let unsent = self.end.send(self.errors).err();
        let lost = |_| {
            let errors = unsent.filter(|errors| !errors.is_empty());
            let errors = errors.unwrap_or_else(|| {
                vec![ErrorKind::Closed.because("the teardown broke off").into()]
            });
            Err(Failure::new(errors, Evidence::default()))
        };
        let evidence = self.outcome.await.unwrap_or_else(lost)?;
        match value {
            Some(value) => Ok(Finished { value, evidence }),
            None => Err(Failure::new(vec![cancellation().into()], evidence)),
        }
    }
}

fn cancellation() -> Error {
    ErrorKind::Cancelled.because("the case was cancelled")
}
