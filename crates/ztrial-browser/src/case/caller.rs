//! The caller's half of a case: it runs the user's code under its deadlines.

mod keeper;

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::sync::oneshot;
use ztrial_schema::{BoxError, BoxFuture, Cleanup, Scope};

use self::keeper::{Keeper, Outcome};
use crate::browser::Pool;
use crate::outcome::{Evidence, Panicked};
use crate::{Error, ErrorKind, Failure, Finished, Options, Session, io};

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

/// What a runner's cases have in common. The runner also reports for them.
pub(crate) struct Company {
    pub(crate) pool: Option<Arc<Pool>>,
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
        let options = Arc::new(options);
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
                    if let Err(Err(failure)) = deliver.send(keeper.keep(opened, ended).await) {
                        let _ = abandon.send(failure);
                    }
                });
            }
        }
        case
    }

    /// `None` if there is no session, for a reason that [`Self::close`] gives.
    pub(crate) async fn open(&mut self) -> Option<Session> {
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
        let cancelled = self.cancelled.clone();
        let body = async {
            tokio::select!(done = body => done, () = cancelled => Err(cancellation().into()))
        };
        let value = self.guard(session, "the case", self.options.timeout, body).await;
        session.cancellation.cancel();
        value
    }

    pub(crate) async fn run_after(
        &mut self,
        session: &Session,
        hook: impl Future<Output = Result<(), BoxError>>,
    ) {
        self.guard(session, "after_each", self.options.cleanup_timeout, hook).await;
    }

    async fn guard<T>(
        &mut self,
        session: &Session,
        what: &str,
        limit: Duration,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Option<T> {
        self.errors.push(match io::within(limit, AssertUnwindSafe(work).catch_unwind()).await {
            Some(Ok(Ok(value))) => return Some(value),
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => Panicked::new(&**self.panic.insert(panic)).into(),
            None => session.page.log().timeout(what, limit).into(),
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
