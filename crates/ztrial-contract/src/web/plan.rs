//! Which rows a sweep has, and in which order.

use std::cmp::Reverse;

use http::Method;

use super::endpoint::Endpoint;
use super::envelope::Envelope;
use super::layers::{Layer, NO_SUCH_PATH};
use super::probe::{Probe, Site};
use crate::error::Error;

/// What the user has left out.
pub(super) struct Choice {
    pub(super) skips: Vec<String>,
    /// A row's name must hold one of these, if there are any.
    pub(super) filters: Vec<String>,
}

pub(super) struct Planned<'a> {
    pub(super) name: String,
    pub(super) layer: &'a dyn Layer,
    /// Its number in the site.
    pub(super) endpoint: usize,
    pub(super) is_skipped: bool,
}

/// What creates goes first and what deletes last. A list is read before its members.
pub(super) fn in_running_order(
    mut endpoints: Vec<Endpoint>,
    envelope: Envelope,
) -> Result<Vec<Endpoint>, Error> {
    endpoints.sort_by_key(|endpoint| {
        let depth = endpoint.path.trim_end_matches('/').matches('/').count();
        match endpoint.method {
            Method::POST | Method::PUT => (0, depth, Reverse(0)),
            Method::DELETE => (2, 0, Reverse(depth)),
            _ => (1, endpoint.path_parameters().count(), Reverse(0)),
        }
    });
    let takes_any_name = |endpoint: &Endpoint| {
        endpoint.path.starts_with("/{") && endpoint.path.matches('/').count() == 1
    };
    if envelope == Envelope::ZeruxJs && !endpoints.iter().any(takes_any_name) {
        endpoints.push(Endpoint::new(Method::GET, NO_SUCH_PATH)?);
    }
    Ok(endpoints)
}

/// The rows, layer by layer. It also marks the endpoints that may help the checks of others.
pub(super) fn rows<'a>(
    site: &Site,
    layers: &'a [Box<dyn Layer>],
    choice: &Choice,
) -> Result<Vec<Planned<'a>>, Error> {
    let mut plan = Vec::new();
    for layer in layers {
        for (number, endpoint) in site.endpoints.iter().enumerate() {
            let name = format!("{} > {endpoint}", layer.name());
            let is_for_it = endpoint.path != NO_SUCH_PATH || layer.name() == "zeruxjs";
            if is_for_it && choice.has(&name) && layer.applies(&Probe::new(site, number)) {
                let is_skipped = choice.skips(layer.name(), endpoint);
                site.state(number).may_help |= !is_skipped && !choice.skips("contract", endpoint);
                plan.push(Planned { name, layer: layer.as_ref(), endpoint: number, is_skipped });
            }
        }
    }
    if plan.is_empty() {
        return Err(Error::Setting("no check applies to any endpoint that was selected".into()));
    }
    Ok(plan)
}

impl Choice {
    fn has(&self, row: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|text| row.contains(text))
    }

    fn skips(&self, layer: &str, endpoint: &Endpoint) -> bool {
        let mut entries = self.skips.iter().map(|entry| split_entry(entry));
        entries.any(|(only, selector)| {
            only.is_none_or(|only| only == layer) && endpoint.is_selected_by(selector)
        })
    }
}

/// The layer, if any, and the selector of an entry in a skip list.
pub(super) fn split_entry(entry: &str) -> (Option<&str>, &str) {
    match entry.split_once('>') {
        Some((layer, selector)) => (Some(layer.trim()), selector.trim()),
        None => (None, entry.trim()),
    }
}
