//! A store and recorder in memory, which notes its calls and can be made to misbehave.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::RwLock;
use ztrial_experiments::BoxError;
use ztrial_experiments::store::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flaw {
    Down,
    LosesEverySwap,
    SwapIsNotAtomic,
    IgnoresRevision,
    ReplacesDefinitions,
    CapacityBeforeDuplicates,
    LimitIsNotAtomic,
    AcceptsOtherData,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) flaw: Option<Flaw>,
    pub(crate) calls: Vec<&'static str>,
    pub(crate) registrations: Vec<Registration>,
    pub(crate) records: HashMap<String, Record>,
    pub(crate) exposures: Vec<(Exposure, String)>,
}

#[derive(Default)]
pub(crate) struct Memory {
    state: Mutex<State>,
    /// Swaps and exposures wait while a test holds this.
    pub(crate) gate: RwLock<()>,
}

impl Memory {
    pub(crate) fn new(flaw: Option<Flaw>) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { flaw, ..State::default() }), ..Self::default() })
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn enter(&self, call: &'static str) -> Result<Option<Flaw>, BoxError> {
        let mut state = self.state();
        state.calls.push(call);
        if state.flaw == Some(Flaw::Down) { Err("the line is down".into()) } else { Ok(state.flaw) }
    }
}

#[async_trait]
impl Store for Memory {
    async fn register(&self, new: &Registration) -> Result<Registered, BoxError> {
        let flaw = self.enter("register")?;
        let all = &mut self.state().registrations;
        let place = |it: &Registration| (it.scope.clone(), it.experiment.clone(), it.version);
        Ok(match all.iter_mut().find(|it| place(it) == place(new)) {
            Some(old) if old == new => Registered::Same,
            Some(old) => {
                if flaw == Some(Flaw::ReplacesDefinitions) {
                    *old = new.clone();
                }
                Registered::Conflict
            }
            None => {
                all.push(new.clone());
                Registered::New
            }
        })
    }

    async fn get(&self, key: &str) -> Result<Option<Record>, BoxError> {
        self.enter("get")?;
        Ok(self.state().records.get(key).cloned())
    }

    async fn compare_and_swap(
        &self,
        expected: Option<u64>,
        next: &Record,
    ) -> Result<bool, BoxError> {
        let flaw = self.enter("swap")?;
        let _open = self.gate.read().await;
        let found = self.state().records.get(&next.key).map(|it| it.revision);
        let wins = match flaw {
            Some(Flaw::LosesEverySwap) => false,
            Some(Flaw::IgnoresRevision) => found.is_some() == expected.is_some(),
            _ => found == expected,
        };
        if flaw == Some(Flaw::SwapIsNotAtomic) {
            tokio::task::yield_now().await;
        }
        self.state().records.extend(wins.then(|| (next.key.clone(), next.clone())));
        Ok(wins)
    }
}

#[async_trait]
impl Recorder for Memory {
    async fn record_once(
        &self,
        new: &Exposure,
        scope: &str,
        limit: u32,
    ) -> Result<Receipt, BoxError> {
        let flaw = self.enter("record")?;
        let _open = self.gate.read().await;
        let is_full =
            self.state().exposures.iter().filter(|it| it.1 == scope).count() >= limit as usize;
        if flaw == Some(Flaw::LimitIsNotAtomic) {
            tokio::task::yield_now().await;
        }
        let all = &mut self.state().exposures;
        match all.iter().find(|it| it.0.id == new.id) {
            _ if is_full && flaw == Some(Flaw::CapacityBeforeDuplicates) => Ok(Receipt::Capacity),
            Some(old) if old.0 == *new || flaw == Some(Flaw::AcceptsOtherData) => {
                Ok(Receipt::Duplicate)
            }
            Some(_) => Err("other data".into()),
            None if is_full => Ok(Receipt::Capacity),
            None => {
                all.push((new.clone(), scope.into()));
                Ok(Receipt::Recorded)
            }
        }
    }
}
