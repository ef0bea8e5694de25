//! Opens the next case's context while this case runs. Most of a case's time goes into waiting for
//! frames, and most of the rest into starting the process of its page.

use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use tokio_util::task::AbortOnDropHandle;

use super::context::{ChromiumContext, Opener};
use crate::driver::{Context, Event, Listener, Profile, Verdict};
use crate::io::lock;
use crate::model::dialog::Answer;
use crate::model::network::Request;

/// At most one context that no case has had.
#[derive(Default)]
pub(super) struct Spare(Mutex<State>);

#[derive(Default)]
struct State {
    /// That of the latest case. Only a second case like it suggests that there will be a third.
    profile: Option<Profile>,
    ready: Option<Ready>,
}

struct Ready {
    profile: Profile,
    relay: Arc<Relay>,
    opening: AbortOnDropHandle<Option<ChromiumContext>>,
}

/// Stands in for the listener of a case that has not begun. A blank page has nothing to tell.
#[derive(Default)]
struct Relay(OnceLock<Arc<dyn Listener>>);

impl Spare {
    /// Gives the spare context if it fits `profile`, and starts on the next.
    pub(super) async fn take(
        &self,
        opener: &Opener,
        profile: &Profile,
        listener: &Arc<dyn Listener>,
    ) -> Option<ChromiumContext> {
        let ready = {
            let mut state = lock(&self.0);
            let is_repeated = state.profile.replace(profile.clone()).as_ref() == Some(profile);
            let ready = state.ready.take_if(|ready| ready.profile == *profile);
            if is_repeated && state.ready.is_none() {
                state.ready = Some(Ready::start(opener.clone(), profile.clone()));
            }
            ready?
        };
        let context = ready.opening.await.ok()??;
        ready.relay.0.get_or_init(|| Arc::clone(listener));
        Some(context)
    }
}

impl Ready {
    /// If this fails, the case opens a context of its own, and learns the cause from that.
    fn start(opener: Opener, profile: Profile) -> Self {
        let relay = Arc::<Relay>::default();
        let (wanted, listener) = (profile.clone(), Arc::clone(&relay));
        let opening = tokio::spawn(async move {
            let context = opener.open(&wanted, listener).await.ok()?;
            if context.open_tab_ahead().await.is_err() {
                let _ = context.close().await;
                return None;
            }
            Some(context)
        });
        Self { profile, relay, opening: AbortOnDropHandle::new(opening) }
    }
}

#[async_trait]
impl Listener for Relay {
    fn hear(&self, event: Event) {
        if let Some(listener) = self.0.get() {
            listener.hear(event);
        }
    }

    fn answer(&self, message: &str) -> Answer {
        self.0.get().map_or(Answer::Dismiss, |listener| listener.answer(message))
    }

    async fn decide(&self, request: Request) -> Verdict {
        match self.0.get() {
            Some(listener) => listener.decide(request).await,
            None => Verdict::Pass,
        }
    }
}
