//! The routes of a fake, each checked by itself and against the others.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use super::{Limits, Route};
use crate::{Error, ErrorCode};

#[derive(Clone, Default)]
pub(crate) struct RouteTable {
    routes: Vec<Arc<Route>>,
    /// The places of the routes that have no matcher, by method and path.
    unconditional: HashMap<(String, String), usize>,
    bytes: usize,
    has_closures: bool,
}

impl RouteTable {
    pub(crate) fn add(&mut self, route: Route, limits: &Limits) -> Result<(), Error> {
        let address = route.matchers.is_empty().then(|| (route.method.clone(), route.path.clone()));
        let check = || {
            limits.check_routes(self.routes.len() + 1)?;
            route.validate(limits)?;
            if let Some(&twin) = address.as_ref().and_then(|it| self.unconditional.get(it)) {
                return Err(format!("it repeats {}; give that route more replies", self[twin]));
            }
            limits.check_script_bytes(self.bytes + route.bytes())
        };
        check().map_err(|cause| ErrorCode::InvalidScript.because(format!("{route}: {cause}")))?;
        self.unconditional.extend(address.map(|address| (address, self.routes.len())));
        self.bytes += route.bytes();
        self.has_closures |= route.has_closures();
        self.routes.push(Arc::new(route));
        Ok(())
    }

    pub(crate) fn has_closures(&self) -> bool {
        self.has_closures
    }

    pub(super) fn into_routes(self) -> Vec<Route> {
        self.routes.into_iter().map(Arc::unwrap_or_clone).collect()
    }
}

impl Deref for RouteTable {
    type Target = [Arc<Route>];

    fn deref(&self) -> &[Arc<Route>] {
        &self.routes
    }
}
