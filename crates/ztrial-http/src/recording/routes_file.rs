//! Gathers exchanges into the routes of a file.

use std::collections::{BTreeSet, HashMap};

use ztrial_schema::BoxError;

use super::describe::{reply, wanted};
use super::layout::{AnyNumber, Content, File, Reply, Route, Wanted};
use super::masking::Masker;
use super::names::Names;
use super::tape::Recorded;
use crate::script::cors::is_preflight;
use crate::script::file::VERSION;

pub(super) fn render(
    origin: &str,
    exchanges: &[Recorded],
    names: &Names,
) -> Result<String, BoxError> {
    let mut masker = Masker::new(names);
    // The first pass is only for what the masker learns.
    drop(masked(exchanges, &mut masker));
    masker.begin_second_pass()?;
    let (mut requests, replies): (Vec<_>, Vec<_>) =
        masked(exchanges, &mut masker).into_iter().unzip();
    tell_apart(&mut requests);

    let mut routes: Vec<Route> = Vec::new();
    let mut places = HashMap::new();
    for ((request, reply), exchange) in requests.into_iter().zip(replies).zip(exchanges) {
        let place = *places.entry(serde_json::to_string(&request)?).or_insert(routes.len());
        if place == routes.len() {
            // How many preflights come depends on the browser's cache.
            let any_number = is_preflight(&exchange.request)
                .then_some(AnyNumber { repeat: true, expected_calls: () });
            routes.push(Route { request, any_number, responses: Vec::new() });
        }
        routes[place].responses.push(reply);
    }
    let file = File { version: VERSION, recorded_from: origin, default_limits: false, routes };
    Ok(serde_json::to_string_pretty(&file)? + "\n")
}

fn masked(exchanges: &[Recorded], masker: &mut Masker<'_>) -> Vec<(Wanted, Reply)> {
    exchanges.iter().map(|it| (wanted(&it.request, masker), reply(it, masker))).collect()
}

/// Where some requests to a path had a header or a body, the others must not have one. Otherwise
/// the route of a stranger's request would also take a user's.
fn tell_apart(requests: &mut [Wanted]) {
    #[derive(Default)]
    struct Seen {
        headers: BTreeSet<String>,
        has_content: bool,
    }

    let address = |request: &Wanted| (request.method.clone(), request.path.clone());
    let mut by_address: HashMap<_, Seen> = HashMap::new();
    for request in requests.iter() {
        let seen = by_address.entry(address(request)).or_default();
        seen.headers.extend(request.conditions.headers.0.keys().cloned());
        seen.has_content |= request.conditions.content.is_some();
    }
    for request in requests {
        let seen = &by_address[&address(request)];
        let conditions = &mut request.conditions;
        let absent = seen.headers.iter().filter(|name| !conditions.headers.0.contains_key(*name));
        conditions.without_headers = absent.cloned().collect();
        if seen.has_content || matches!(&*request.method, "POST" | "PUT" | "PATCH") {
            conditions.content.get_or_insert(Content::Body(String::new()));
        }
    }
}
