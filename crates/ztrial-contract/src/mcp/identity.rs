//! `server-info` and `runtime-instance-identity`: one instance of the declared release serves the whole run.

use std::time::Duration;

use serde_json::{Value, json};

use super::fixtures::{Kind, Manifest, Route};
use super::handshake::Greeting;
use super::output::Output;
use super::session::{Session, call};
use crate::document::{excerpt, text_of};
use crate::verdict::{Passed, Unmet, Verdict, skip};

const LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Identity {
    /// Where the status is, and the `name@version` that it must report.
    expected: Option<(Route, String)>,
    instance: Option<Value>,
    readings: usize,
    problem: Option<String>,
}

impl Identity {
    pub(super) fn new(manifest: Option<&Manifest>) -> Self {
        let expected = manifest
            .and_then(|it| Some((it.status.clone()?, format!("{}@{}", it.name, it.version))));
        Self { expected, instance: None, readings: 0, problem: None }
    }

    pub(super) async fn read(&mut self, session: &mut Session) {
        let Some((route, release)) = self.expected.as_ref().filter(|_| self.problem.is_none())
        else {
            return;
        };
        let answer = match route.kind {
            Kind::Tool => session.request("tools/call", call(&route.name, &json!({})), LIMIT).await,
            _ => session.request("resources/read", json!({"uri": route.name}), LIMIT).await,
        };
        self.readings += 1;
        let status = answer
            .ok()
            .and_then(|(answer, _)| answer.ok())
            .map(|it| Output::of(&it, 0).value())
            .unwrap_or_default();
        let (id, available) = (&status["instanceId"], status.get("availability"));
        self.problem = if id.is_null() || available.is_some_and(|it| it != "available") {
            Some("the status was not available".into())
        } else if status["release"] != *release {
            Some(format!("the release is {}, not {release}", status["release"]))
        } else {
            let first = self.instance.get_or_insert_with(|| id.clone());
            (first != id).then(|| format!("the instance changed from {first} to {id}"))
        };
    }

    pub(super) fn verdict(&self) -> Verdict {
        match &self.problem {
            _ if self.expected.is_none() => skip("no manifest names a status route"),
            Some(problem) => Err(Unmet::Failed(format!("at reading {}, {problem}", self.readings))),
            None if self.readings < 2 => skip("no route was called between two readings"),
            None => Ok(Passed::new()),
        }
    }
}

/// Whether the server calls itself what the manifest does.
pub(super) fn server_info(greeting: &Greeting, manifest: Option<&Manifest>) -> Verdict {
    let Some(Manifest { name, version, .. }) = manifest else {
        return skip("there is no manifest");
    };
    let info = &greeting.server_info;
    if info["name"] == *name && info["version"] == *version {
        return Ok(Passed::new());
    }
    let found = match info {
        Value::Null => "missing".into(),
        _ => excerpt(&format!("{}@{}", text_of(&info["name"]), text_of(&info["version"])), 200),
    };
    Err(Unmet::Failed(format!("its serverInfo is {found}, and the manifest says {name}@{version}")))
}
