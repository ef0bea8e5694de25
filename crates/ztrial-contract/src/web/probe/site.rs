//! What all the checks of a running sweep share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use serde_json::Value;
use tokio::time::Instant;

use crate::web::call::Call;
use crate::web::endpoint::Endpoint;
use crate::web::records::Records;
use crate::web::settings::Settings;

pub(in crate::web) struct Site {
    pub(in crate::web) settings: Settings,
    pub(in crate::web) endpoints: Vec<Endpoint>,
    /// For each endpoint.
    states: Vec<Mutex<State>>,
    pub(super) records: Records,
    /// What a parameter's failing value was shrunk to, by the parameter's name and that value.
    shrunk: Mutex<BTreeMap<(String, String), Value>>,
    /// Set once the target cannot be reached, so that no later check waits for it.
    pub(in crate::web) outage: OnceLock<String>,
    /// The first endpoint that took a valid, signed-in request for a stranger's.
    pub(in crate::web) signed_out_at: OnceLock<String>,
}

/// What a sweep remembers of one endpoint.
#[derive(Default)]
pub(in crate::web) struct State {
    /// The checks of other endpoints may send it a valid request. It is so unless the user has left
    /// the endpoint out.
    pub(in crate::web) may_help: bool,
    /// The paths at which its help has given nothing.
    pub(super) fruitless: BTreeSet<String>,
    pub(in crate::web) traffic: Traffic,
    /// Its valid request, before anything learnt is put in.
    pub(super) sample: Option<Call>,
    /// How often that request has been refused as a duplicate.
    pub(super) edition: usize,
    /// That request has been refused as invalid, and other bodies have been tried.
    pub(super) has_tried_other_bodies: bool,
}

/// The requests to an endpoint that no limiter refused.
#[derive(Clone, Copy, Default)]
pub(in crate::web) struct Traffic {
    pub(in crate::web) usual: u32,
    /// Those with the sweep's credentials that were refused, which a limiter may not have counted.
    pub(in crate::web) refused: u32,
    /// Those that left out the sweep's credentials.
    pub(in crate::web) of_strangers: u32,
    pub(in crate::web) since: Option<Instant>,
}

impl Site {
    pub(in crate::web) fn new(settings: Settings, endpoints: Vec<Endpoint>) -> Self {
        Self {
            settings,
            states: endpoints.iter().map(|_| Mutex::default()).collect(),
            endpoints,
            records: Records::default(),
            shrunk: Mutex::default(),
            outage: OnceLock::new(),
            signed_out_at: OnceLock::new(),
        }
    }

    pub(in crate::web) fn shrunk(&self) -> MutexGuard<'_, BTreeMap<(String, String), Value>> {
        self.shrunk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::web) fn state(&self, endpoint: usize) -> MutexGuard<'_, State> {
        self.states[endpoint].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
