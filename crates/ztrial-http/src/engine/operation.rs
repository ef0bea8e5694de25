//! One request, from its admission to the end of its reply.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use http::request::Parts;
use http::{Method, Uri};
use ztrial_schema::BoxFuture;

use super::{Activity, Engine};
use crate::miss::shown_target;
use crate::{Error, ErrorCode, Exchange, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    InProcess,
    Loopback,
}

/// Dropping it before [`Operation::end`] counts as the caller's cancellation.
pub(crate) struct Operation {
    pub(crate) engine: Arc<Engine>,
    pub(super) transport: Transport,
    /// `None` once it has ended.
    id: Option<u64>,
    deadline: Option<Instant>,
    activity: Activity,
    /// Made when the operation first has to wait.
    alarm: Option<BoxFuture<()>>,
    /// Kept only for an observer.
    pub(super) exchange: Option<Exchange>,
    /// The script means it to run into its deadline.
    stalled: bool,
    /// The method and target, until the routes have been asked.
    pub(super) unrouted: Option<(Method, Uri)>,
}

impl Operation {
    pub(super) fn new(engine: Arc<Engine>, request: &Parts, transport: Transport) -> Self {
        let exchange = engine.settings.observer.as_ref().map(|_| Exchange {
            method: request.method.clone(),
            target: shown_target(&request.uri, &request.headers),
            route: None,
            status: None,
            error: None,
        });
        let timeout = engine.limits().request_timeout;
        Self {
            deadline: timeout.and_then(|limit| Instant::now().checked_add(limit)),
            engine,
            transport,
            id: None,
            activity: Activity::default(),
            alarm: None,
            exchange,
            stalled: false,
            unrouted: Some((request.method.clone(), request.uri.clone())),
        }
    }

    pub(super) fn admit(&mut self) -> Result<(), Error> {
        let mut ledger = self.engine.ledger();
        // Under the lock, so that nothing is let in after a close has swept the ledger.
        self.engine.ensure_open()?;
        self.id = Some(ledger.admit(self.deadline, self.engine.limits())?);
        Ok(())
    }

    pub(crate) fn update(&mut self, change: impl FnOnce(&mut Activity)) {
        change(&mut self.activity);
        if let Some(id) = self.id {
            self.engine.ledger().set_activity(id, self.activity);
        }
    }

    /// The deadline or the fake's end, whichever came first, if either has.
    pub(crate) fn interruption(&self) -> Option<Error> {
        let now = Instant::now();
        let ended = self.engine.ended_by(now);
        if self.deadline.is_some_and(|deadline| deadline <= ended.unwrap_or(now)) {
            return Some(self.engine.limits().timed_out());
        }
        ended.map(|_| self.engine.closed_error())
    }

    /// Polls `work`, unless or until the operation is interrupted.
    pub(crate) fn poll_guarded<T>(
        &mut self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut Self, &mut Context<'_>) -> Poll<Result<T, Error>>,
    ) -> Poll<Result<T, Error>> {
        if let Some(error) = self.interruption() {
            return Poll::Ready(Err(error));
        }
        if let Poll::Ready(done) = work(self, cx) {
            return Poll::Ready(done);
        }
        let alarm = self.alarm.get_or_insert_with(|| self.engine.ends(self.deadline));
        ready!(alarm.as_mut().poll(cx));
        Poll::Ready(Err(self.interruption().unwrap_or_else(|| self.engine.limits().timed_out())))
    }

    pub(super) async fn guard<T>(
        &mut self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut work = pin!(work);
        poll_fn(|cx| self.poll_guarded(cx, |_, cx| work.as_mut().poll(cx))).await
    }

    /// Starts a scripted delay. The caller clears `sleeping` when it is over.
    pub(crate) fn sleep(&mut self, delay: Duration) -> BoxFuture<Result<(), Error>> {
        self.update(|activity| activity.sleeping = true);
        if let Some(clock) = &self.engine.settings.clock {
            let sleep = clock.sleep(delay);
            return Box::pin(async {
                sleep
                    .await
                    .map_err(|it| ErrorCode::InvalidDeterministicInput.because(it.to_string()))
            });
        }
        Box::pin(async move {
            match tokio::runtime::Handle::try_current() {
                Ok(_) => tokio::time::sleep(delay).await,
                Err(_) => io::sleep_until(Instant::now().checked_add(delay)).await,
            }
            Ok(())
        })
    }

    pub(crate) fn stall<T>(&mut self) -> Poll<T> {
        self.stalled = true;
        Poll::Pending
    }

    pub(crate) fn end(&mut self, error: Option<&Error>) {
        use ErrorCode::*;
        let code = error.map(Error::code);
        let mut ledger = self.engine.ledger();
        match (self.id.take(), code) {
            (
                Some(id),
                Some(RequestTimeout | FixtureClosed | ReaderCancelled | ClientDisconnected),
            ) => {
                ledger.cancel(id);
            }
            (Some(id), _) => ledger.complete(id),
            (None, _) => {}
        }
        if let Some(error) = error {
            let is_untold = self.transport == Transport::Loopback && !self.stalled;
            match error.code() {
                UnhandledRequest | InvalidScript | InvalidDeterministicInput => {
                    ledger.record_fault(error);
                }
                // A limit must not hide a request that the script has no place for.
                _ if let Some((method, uri)) = self.unrouted.take()
                    && (error.code() != FixtureClosed || self.engine.has_expired())
                    && !ledger.awaits(&method, &uri) =>
                {
                    let target = shown_target(&uri, &Default::default());
                    let detail = format!(
                        "no route awaits {method} {target}, which ended early: {}",
                        error.detail()
                    );
                    ledger.record_fault(&error.code().because(detail));
                }
                RequestTimeout | ConcurrencyLimit | RequestBodyLimit | RequestHeaderLimit
                | CallRecordLimit
                    if is_untold =>
                {
                    ledger.note(error);
                }
                _ => {}
            }
        }
        drop(ledger);
        if let Some((exchange, observer)) =
            self.exchange.take().zip(self.engine.settings.observer.as_ref())
        {
            observer(&Exchange { error: error.cloned(), ..exchange });
        }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        if self.id.is_some() {
            let error = self.interruption().unwrap_or_else(|| match self.transport {
                Transport::InProcess => ErrorCode::ReaderCancelled.because("the caller dropped it"),
                Transport::Loopback => ErrorCode::ClientDisconnected.because("the client left"),
            });
            self.end(Some(&error));
        }
    }
}
