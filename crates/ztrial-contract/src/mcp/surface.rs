//! What a server lists, and how that compares with the fixtures.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::connection::{METHOD_NOT_FOUND, Refusal};
use super::fixtures::{Fixture, Kind, Route};
use super::output::{Output, well_formed};
use super::session::Session;
use super::template;
use crate::document::{excerpt, items, typed};
use crate::verdict::{Passed, Unmet, Verdict};

const MAX_ROUTES: usize = 10_000;

/// For each kind: its capability, the method that lists it, the list's key, and an entry's.
const LISTINGS: [(Kind, &str, &str, &str, &str); 4] = [
    (Kind::Tool, "tools", "tools/list", "tools", "name"),
    (Kind::Prompt, "prompts", "prompts/list", "prompts", "name"),
    (Kind::Resource, "resources", "resources/list", "resources", "uri"),
    (Kind::Template, "resources", "resources/templates/list", "resourceTemplates", "uriTemplate"),
];

#[derive(Default)]
pub(super) struct Surface {
    pub(super) routes: BTreeMap<Route, Value>,
}

impl Surface {
    /// Lists only the kinds that the server has declared as capabilities.
    pub(super) async fn read(session: &mut Session) -> Result<Self, Unmet> {
        let (mut surface, capabilities) = (Self::default(), session.connect().await?.capabilities);
        for (kind, capability, method, plural, key) in LISTINGS {
            if capabilities[capability].is_null() {
                continue;
            }
            let entries = match pages(session, method, plural).await? {
                Ok(entries) => entries,
                // A server with resources need not have templates, nor know the method.
                Err(refusal) if kind == Kind::Template && refusal.code == METHOD_NOT_FOUND => {
                    continue;
                }
                Err(refusal) => return Err(Unmet::Failed(format!("{method} gave {refusal}"))),
            };
            for entry in entries {
                let unnamed = || Unmet::Failed(format!("one of the {plural} has no `{key}`"));
                let route = Route { kind, name: entry[key].as_str().ok_or_else(unnamed)?.into() };
                if kind == Kind::Tool {
                    session.input_schemas.insert(route.name.clone(), entry["inputSchema"].clone());
                }
                if surface.routes.insert(route.clone(), entry).is_some() {
                    return Err(Unmet::Failed(format!("{route} is listed twice")));
                }
            }
        }
        Ok(surface)
    }

    pub(super) fn has(&self, route: &Route) -> bool {
        self.routes.contains_key(route)
            || self.routes.keys().any(|listed| self.serves(listed, route))
    }

    /// `chosen` are the routes of this run. One that is not listed is there by its fixture.
    pub(super) fn coverage(
        &self,
        route: &Route,
        fixture: Option<&Fixture>,
        chosen: &BTreeSet<&Route>,
    ) -> Verdict {
        let problem = match fixture {
            None => match chosen.iter().find(|other| self.serves(route, other)) {
                Some(resource) => return Ok(Passed::noting(format!("by {resource}"))),
                None => "it has no fixture, so it was not called",
            },
            Some(_) if !self.has(route) => {
                "the fixture is for a route that the server does not have"
            }
            Some(fixture) if fixture.kind.is_some_and(|kind| kind != route.kind) => {
                "the fixture's `kind` is not the route's"
            }
            Some(_) => return Ok(Passed::new()),
        };
        Err(Unmet::Failed(problem.into()))
    }

    pub(super) fn completeness(&self, route: &Route) -> Verdict {
        if !self.has(route) {
            return Err(Unmet::Failed("the server does not list it".into()));
        }
        if route.kind == Kind::Template {
            template::expand(&route.name, &Value::Null)?;
        }
        let Some(entry) = self.routes.get(route) else { return Ok(Passed::new()) };
        let lapse = match route.kind {
            Kind::Tool => typed::<rmcp::model::Tool>(entry).err(),
            Kind::Prompt => typed::<rmcp::model::Prompt>(entry).err(),
            Kind::Resource => typed::<rmcp::model::Resource>(entry).err(),
            Kind::Template => typed::<rmcp::model::ResourceTemplate>(entry).err(),
        };
        Ok(Passed(
            lapse.map(|lapse| excerpt(&format!("a strict client refuses its entry: {lapse}"), 300)),
        ))
    }

    /// Whether `template` is one, and what answers for `resource`.
    fn serves(&self, template: &Route, resource: &Route) -> bool {
        (template.kind, resource.kind) == (Kind::Template, Kind::Resource)
            && !self.routes.contains_key(resource)
            && template::covers(&template.name, &resource.name)
    }
}

/// Every page of a listing, or the server's refusal. All of them share one deadline.
async fn pages(
    session: &mut Session,
    method: &str,
    key: &str,
) -> Result<Result<Vec<Value>, Refusal>, Unmet> {
    let (mut entries, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
    let started = tokio::time::Instant::now();
    loop {
        let page = match session.request(method, params, session.timeout).await?.0 {
            Ok(page) if page[key].is_array() => page,
            Ok(_) => return Err(Unmet::Failed(format!("the result of {method} has no `{key}`"))),
            Err(refusal) => return Ok(Err(refusal)),
        };
        entries.extend_from_slice(items(&page[key]));
        let Some(cursor) = page["nextCursor"].as_str() else { return Ok(Ok(entries)) };
        let is_endless =
            entries.len().max(cursors.len()) > MAX_ROUTES || started.elapsed() > session.timeout;
        if is_endless || !cursors.insert(cursor.to_owned()) {
            return Err(Unmet::Failed(format!("the pages of {method} do not end")));
        }
        params = json!({"cursor": cursor});
    }
}

/// The `sweep` of a prompt, a resource or a template.
pub(super) async fn sweep(session: &mut Session, route: &Route, fixture: &Fixture) -> Verdict {
    let inputs = if route.kind == Kind::Resource { vec![Value::Null] } else { fixture.inputs() };
    for (position, input) in inputs.iter().enumerate() {
        let (method, key, params) = match route.kind {
            Kind::Resource => ("resources/read", "contents", json!({"uri": route.name})),
            Kind::Template => (
                "resources/read",
                "contents",
                json!({"uri": template::expand(&route.name, input)?}),
            ),
            _ => ("prompts/get", "messages", json!({"name": route.name, "arguments": input})),
        };
        let result = session.result(method, params).await?;
        match route.kind {
            Kind::Prompt => well_formed::<rmcp::model::GetPromptResult>(&result)?,
            _ => well_formed::<rmcp::model::ReadResourceResult>(&result)?,
        }
        if items(&result[key]).is_empty() {
            return Err(Unmet::Failed(format!("{method} gave no `{key}`")));
        }
        if position == 0 {
            fixture.require_expected(&Output::of(&result, 0))?;
        }
    }
    Ok(Passed::new())
}
