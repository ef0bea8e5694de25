//! What a step is waiting for, in words.

use std::panic::Location;
use std::sync::{Arc, Mutex};

use crate::driver::{Frame, Tab};
use crate::io::lock;

pub(super) struct Wait {
    /// Completes "waiting ...".
    pub(super) goal: String,
    pub(super) location: &'static Location<'static>,
    tab: Arc<dyn Tab>,
    /// Why the step could not go on when it last looked.
    seen: Mutex<Option<String>>,
}

impl Wait {
    #[track_caller]
    pub(super) fn new(goal: String, tab: Arc<dyn Tab>) -> Self {
        Self { goal, location: Location::caller(), tab, seen: Mutex::default() }
    }

    pub(super) fn note(&self, seen: &str) {
        *lock(&self.seen) = Some(seen.into());
    }

    /// Starts with "waiting".
    pub(super) fn describe(&self) -> String {
        // A browser may hold scripts back during a navigation, so that the step sees nothing.
        let navigation = self.tab.pending_navigation(&Frame::Main).map(|url| still_loading(&url));
        match navigation.or(lock(&self.seen).clone()) {
            Some(seen) => format!("waiting {}; last seen: {seen}", self.goal),
            None => format!("waiting {}; the page did not answer", self.goal),
        }
    }
}

pub(super) fn still_loading(url: &str) -> String {
    format!("the navigation to {url} has had no answer")
}
