//! A test's body or a hook, with its types erased.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use crate::{Context, Result, Returned};

#[derive(Clone)]
pub(crate) struct Callback {
    start: Arc<dyn Fn(&Context) -> Started<'_> + Send + Sync>,
    declared: &'static Location<'static>,
}

pub(super) enum Started<'a> {
    Done(Result),
    Pending(Pin<Box<dyn Future<Output = Result> + 'a>>),
}

impl Callback {
    /// `keep` gets what a call that succeeds returns.
    #[track_caller]
    pub(crate) fn blocking<R: Returned>(
        call: impl Fn(&Context) -> R + Send + Sync + 'static,
        keep: impl Fn(&Context, R::Value) + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |t| Started::Done(call(t).into_result().map(|value| keep(t, value))))
    }

    #[track_caller]
    pub(crate) fn awaited<R: Returned>(
        call: impl AsyncFn(&Context) -> R + Send + Sync + 'static,
        keep: impl Fn(&Context, R::Value) + Copy + Send + Sync + 'static,
    ) -> Self {
        let call = Arc::new(call);
        Self::new(move |t| {
            let call = Arc::clone(&call);
            let finish = async move { call(t).await.into_result().map(|value| keep(t, value)) };
            Started::Pending(Box::pin(finish))
        })
    }

    #[track_caller]
    fn new(start: impl Fn(&Context) -> Started<'_> + Send + Sync + 'static) -> Self {
        Self { start: Arc::new(start), declared: Location::caller() }
    }

    pub(crate) fn declared(&self) -> &'static Location<'static> {
        self.declared
    }

    pub(super) fn start<'a>(&self, context: &'a Context) -> Started<'a> {
        (self.start)(context)
    }
}
