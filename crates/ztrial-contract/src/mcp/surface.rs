//! What a server lists, and how that compares with the fixtures.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::fixtures::{Fixture, Kind, Route};
use super::session::{Session, well_formed};
use crate::document::items;
use crate::{Passed, Unmet, Verdict};

const MAX_ROUTES: usize = 10_000;

#[derive(Default)]
pub(super) struct Surface {
    pub(super) routes: BTreeMap<Route, Value>,
    templates: Vec<String>,
}

impl Surface {
    /// Lists only the kinds that the server has declared as capabilities.
    pub(super) async fn read(session: &mut Session) -> Result<Self, Unmet> {
        session.connect().await?;
        let (mut surface, capabilities) =
            (Self::default(), session.log.seen().capabilities.clone());
        for (kind, plural, key) in [
            (Kind::Tool, "tools", "name"),
            (Kind::Prompt, "prompts", "name"),
            (Kind::Resource, "resources", "uri"),
        ] {
            if capabilities[plural].is_null() {
                continue;
            }
            for entry in
                pages(session, &format!("{plural}/list"), plural).await?.map_err(Unmet::Failed)?
            {
                let name = entry[key]
                    .as_str()
                    .ok_or_else(|| Unmet::Failed(format!("one of the {plural} has no `{key}`")))?;
                let route = Route { kind, name: name.into() };
                if surface.routes.insert(route.clone(), entry).is_some() {
                    return Err(Unmet::Failed(format!("{route} is listed twice")));
                }
            }
        }
        // A server with resources need not have templates, nor know the method.
        if !capabilities["resources"].is_null() {
            let templates = pages(session, "resources/templates/list", "resourceTemplates")
                .await?
                .unwrap_or_default();
            surface.templates.extend(
                templates.iter().filter_map(|it| it["uriTemplate"].as_str().map(String::from)),
            );
        }
        Ok(surface)
    }

    pub(super) fn has(&self, route: &Route) -> bool {
        // The text between a template's expressions must all be there, in order.
        let covers = |template: &String| {
            let mut texts = template.split(['{', '}']).step_by(2);
            let rest = texts.next().and_then(|start| route.name.strip_prefix(start));
            rest.and_then(|rest| texts.try_fold(rest, |rest, text| Some(rest.split_once(text)?.1)))
                .is_some()
        };
        self.routes.contains_key(route)
            || (route.kind == Kind::Resource && self.templates.iter().any(covers))
    }

    pub(super) fn coverage(&self, route: &Route, fixture: Option<&Fixture>) -> Verdict {
        let problem = match fixture {
            None => "it has no fixture, so it was not called",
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
        if self.has(route) {
            Ok(Passed::new())
        } else {
            Err(Unmet::Failed("the server does not list it".into()))
        }
    }
}

/// Every page of a listing, or what is wrong with it. All of them share one deadline.
async fn pages(
    session: &mut Session,
    method: &str,
    key: &str,
) -> Result<Result<Vec<Value>, String>, Unmet> {
    let (mut entries, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
    let started = tokio::time::Instant::now();
    loop {
        let page = match session.request(method, params, session.timeout).await? {
            Ok(page) if page[key].is_array() => page,
            Ok(_) => return Ok(Err(format!("the result of {method} has no `{key}`"))),
            Err(error) => return Ok(Err(format!("{method} gave {error}"))),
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

/// The `sweep` of a prompt or a resource.
pub(super) async fn sweep(session: &mut Session, route: &Route, fixture: &Fixture) -> Verdict {
    let (method, key, requests) = match route.kind {
        Kind::Resource => ("resources/read", "contents", vec![json!({"uri": route.name})]),
        _ => (
            "prompts/get",
            "messages",
            fixture
                .inputs()
                .iter()
                .map(|it| json!({"name": route.name, "arguments": it}))
                .collect(),
        ),
    };
    for params in requests {
        let result = session.result(method, params).await?;
        match route.kind {
            Kind::Resource => well_formed::<rmcp::model::ReadResourceResult>(&result)?,
            _ => well_formed::<rmcp::model::GetPromptResult>(&result)?,
        }
        if items(&result[key]).is_empty() {
            return Err(Unmet::Failed(format!("{method} gave no `{key}`")));
        }
    }
    Ok(Passed::new())
}
