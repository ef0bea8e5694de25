//! Gets a valid request through to its handler: makes what its path names, and mends what is stale.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::Method;

use super::inputs::Origin;
use super::{NoAnswer, Probe};
use crate::web::call::Call;
use crate::web::endpoint::{Endpoint, Parameter, Place};
use crate::web::envelope::Meaning;
use crate::web::records::{Exchange, Standing, collection_of, is_same_template};
use crate::web::transport::{Reply, Streaming};

/// How many endpoints may wait for one another's help.
const MAX_CHAIN: usize = 8;
/// How often a valid request is changed and sent again when it is refused as a duplicate.
const MAX_DUPLICATES: usize = 3;
/// How many other bodies are tried when it is refused as invalid.
const MAX_OTHER_BODIES: usize = 3;

/// A valid request, and what came of it.
pub(in crate::web) struct Attempt {
    pub(in crate::web) call: Call,
    pub(in crate::web) origins: Vec<Origin>,
    pub(in crate::web) reply: Result<Reply, NoAnswer>,
}

impl<'a> Probe<'a> {
    /// Has other endpoints make or list what this one's path names, unless that is known already.
    pub(in crate::web) async fn prepare(&self) {
        self.prepare_for(&[]).await;
    }

    /// Sends the valid request, and learns from its answer. If that says that the request is a
    /// duplicate, is invalid, or names something that is gone, it sends a better one.
    pub(in crate::web) async fn send_valid(&self, streaming: Streaming) -> Attempt {
        self.send_valid_for(&[], streaming).await
    }

    /// Gets new values in place of those that were learnt, and says whether it could.
    pub(in crate::web) async fn renew(&self) -> bool {
        self.renew_for(&[]).await
    }

    /// The endpoint that has this one's path and `method`, aimed at the same thing as `call`.
    pub(in crate::web) fn sibling(&self, method: &Method, call: &Call) -> Option<Probe<'a>> {
        let is_it =
            |it: &Endpoint| it.method == method && is_same_template(&it.path, &self.endpoint.path);
        let number = self.site.endpoints.iter().position(is_it)?;
        Some(self.helper(number, call, usize::MAX))
    }

    pub(in crate::web) fn may_help(&self) -> bool {
        self.site.state(self.number).may_help
    }

    /// `waiting` are the endpoints that need this one's answer.
    fn send_valid_for<'f>(
        &'f self,
        waiting: &'f [usize],
        streaming: Streaming,
    ) -> BoxFuture<'f, Attempt> {
        let attempts = async move {
            let (mut duplicates, mut has_renewed) = (0, false);
            loop {
                let (mut call, origins) = self.sample_with_origins();
                call.streaming = streaming;
                let reply = self.try_send(&call).await;
                match &reply {
                    Ok(reply) if self.meaning(reply) == Meaning::Success => {
                        self.learn(&call, reply)
                    }
                    Ok(reply)
                        if reply.status() == 409
                            && duplicates < MAX_DUPLICATES
                            && self.next_edition() =>
                    {
                        duplicates += 1;
                        continue;
                    }
                    // Another request may have used it up, as one that cancels an order does.
                    Ok(reply)
                        if matches!(reply.status().as_u16(), 404 | 409 | 410) && !has_renewed =>
                    {
                        has_renewed = true;
                        if self.renew_for(waiting).await {
                            continue;
                        }
                    }
                    // A document often leaves out that one of the optional fields must be there.
                    Ok(reply) if matches!(reply.status().as_u16(), 400 | 422) => {
                        if let Some((call, reply)) = self.try_other_bodies(&call).await {
                            return Attempt { call, origins, reply: Ok(reply) };
                        }
                    }
                    _ => {}
                }
                return Attempt { call, origins, reply };
            }
        };
        attempts.boxed()
    }

    /// The first success with another valid body, which later samples then have.
    async fn try_other_bodies(&self, refused: &Call) -> Option<(Call, Reply)> {
        for body in self.untried_bodies().into_iter().take(MAX_OTHER_BODIES) {
            let call = refused.clone().with_data(Some(body.clone()));
            let reply = self.try_send(&call).await.ok()?;
            if self.meaning(&reply) == Meaning::Success {
                self.adopt_body(body);
                self.learn(&call, &reply);
                return Some((call, reply));
            }
        }
        None
    }

    async fn renew_for(&self, waiting: &[usize]) -> bool {
        let (_, origins) = self.sample_with_origins();
        let is_learnt = |origin: &Origin| matches!(origin, Origin::Learnt(..));
        for origin in &origins {
            if let Origin::Learnt(_, record) = origin {
                self.site.records.forget(record);
            }
        }
        self.prepare_for(waiting).await;
        let (_, renewed) = self.sample_with_origins();
        origins.iter().any(is_learnt)
            && origins.iter().map(is_learnt).eq(renewed.iter().map(is_learnt))
    }

    fn prepare_for<'f>(&'f self, waiting: &'f [usize]) -> BoxFuture<'f, ()> {
        self.fill_path(waiting).boxed()
    }

    async fn fill_path(&self, waiting: &[usize]) {
        let waiting = [waiting, &[self.number]].concat();
        if waiting.len() > MAX_CHAIN {
            return;
        }
        let is_missing =
            |position: usize| matches!(self.sample_with_origins().1[position], Origin::Invented);
        for (position, parameter) in self.endpoint.path_parameters().enumerate() {
            if !is_missing(position) {
                continue;
            }
            for helper in self.helpers(position, parameter) {
                if waiting.contains(&helper.number) || !helper.may_help() {
                    continue;
                }
                helper.prepare_for(&waiting).await;
                let path = helper.sample().path().unwrap_or_default();
                if self.site.state(helper.number).fruitless.contains(&path) {
                    continue;
                }
                let _ = helper.send_valid_for(&waiting, Streaming::HeadOnly).await;
                if !is_missing(position) {
                    break;
                }
                self.site.state(helper.number).fruitless.insert(path);
            }
        }
    }

    /// The endpoints whose answer may give a value for `parameter`, the likeliest first.
    fn helpers(&self, position: usize, parameter: &Parameter) -> Vec<Probe<'a>> {
        let ((call, origins), own_name) = (self.sample_with_origins(), self.endpoint.to_string());
        let endpoints = || self.site.endpoints.iter().enumerate();
        let links_here = |endpoint: &Endpoint| {
            let mut links = endpoint.responses.iter().flat_map(|response| &response.links);
            endpoint.method != Method::DELETE && links.any(|link| link.target == own_name)
        };
        let by_link = endpoints().filter(|(_, endpoint)| links_here(endpoint));
        let mut helpers: Vec<_> =
            by_link.map(|(number, _)| Probe::new(self.site, number)).collect();

        let collection = collection_of(&self.endpoint.path, &parameter.name);
        let member = format!("{collection}/{{}}");
        // Nothing is made within a thing that is not the sweep's own.
        let is_seen = |origin: &Origin| matches!(origin, Origin::Learnt(_, record) if record.standing == Standing::Seen);
        let mut by_path = Vec::new();
        if !origins.iter().any(is_seen) {
            by_path.extend([(Method::POST, collection), (Method::PUT, &member)]);
        }
        by_path.extend((!self.endpoint.is_mutating()).then_some((Method::GET, collection)));
        for (method, template) in by_path {
            let found = endpoints()
                .find(|(_, it)| it.method == method && is_same_template(&it.path, template));
            // A PUT is to make the very thing that the sample names.
            let shared = if method == Method::PUT { position + 1 } else { position };
            helpers.extend(found.map(|(number, _)| self.helper(number, &call, shared)));
        }

        let earlier = self
            .keys(parameter, &call)
            .into_iter()
            .filter_map(|key| self.site.records.source(&key));
        helpers.extend(earlier.map(|number| Probe::new(self.site, number)));
        helpers
    }

    /// Another endpoint, whose path starts with the first `shared` parameters of `call`.
    fn helper(&self, number: usize, call: &Call, shared: usize) -> Probe<'a> {
        let values =
            self.endpoint.path_parameters().filter_map(|it| call.input(Place::Path, &it.name));
        Probe {
            given_path: values.take(shared).cloned().collect(),
            ..Probe::new(self.site, number)
        }
    }

    fn learn(&self, call: &Call, reply: &Reply) {
        let target = call.target().unwrap_or_default();
        let url = format!("{}{}{target}", self.settings.target.origin(), self.settings.base_path);
        let exchange = Exchange { call, reply, url, answer: reply.json().unwrap_or_default() };
        self.site.records.learn(&self.site.endpoints, self.number, &exchange);
    }
}
