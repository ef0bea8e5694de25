//! The two files that say what a server must do.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::output::{Output, require};
use crate::document;
use crate::error::Error;
use crate::verdict::{Passed, Verdict};

/// What to send to each route and what to expect, keyed `tool:NAME`, `prompt:NAME`, `resource:URI`
/// or `template:URI_TEMPLATE`.
#[derive(Clone, Debug)]
pub struct Fixtures {
    pub(super) routes: BTreeMap<Route, Fixture>,
    /// Whether `ui://` resources need a fixture like any other.
    pub(super) explicit_apps: bool,
}

/// What a server is declared to be, for `server-info`, `state-catalog` and `runtime-instance-identity`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) state: Option<Catalog>,
    /// `tool:NAME` or `resource:URI`.
    pub(super) status: Option<Route>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Route {
    pub(super) kind: Kind,
    pub(super) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Prompt,
    Resource,
    /// Of resources.
    Template,
    Tool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Fixture {
    pub(super) kind: Option<Kind>,
    pub(super) skip: Option<String>,
    input: Option<Input>,
    inputs: Vec<Input>,
    /// What the first input's result must contain, and what its text must hold.
    expected: Option<Value>,
    text: Option<String>,
    pub(super) result_compat: Option<Compat>,
    pub(super) previous_results: Vec<Value>,
    pub(super) cancellation: Option<Cancellation>,
    pub(super) lifecycle: Lifecycle,
}

pub(super) type Input = serde_json::Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Compat {
    Additive,
    Closed,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Cancellation {
    pub(super) input: Input,
    pub(super) abort_after_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Lifecycle {
    pub(super) transitions: Option<Vec<Transition>>,
    pub(super) state: State,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Transition {
    pub(super) phase: String,
    #[serde(default)]
    pub(super) input: Input,
    pub(super) expected: Option<Value>,
    pub(super) text: Option<String>,
    #[serde(default)]
    pub(super) progress: usize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct State {
    pub(super) journal: Option<Entry>,
    pub(super) notice: Option<Entry>,
    pub(super) idempotency: Option<Idempotency>,
    pub(super) budget: Option<Budget>,
    pub(super) catalog: Option<Catalog>,
    pub(super) durability: Option<Durability>,
}

/// Every path is a JSON pointer into a result.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub(super) phase: Option<String>,
    pub(super) path: String,
    pub(super) expected: Value,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Idempotency {
    pub(super) phase: String,
    pub(super) revision_path: String,
    pub(super) replayed_path: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Budget {
    pub(super) input: Input,
    pub(super) code_path: String,
    pub(super) expected_code: Value,
    pub(super) revision_path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Catalog {
    pub(super) id: String,
    pub(super) lifetime: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Durability {
    #[serde(default)]
    pub(super) input: Input,
    pub(super) expected: Value,
}

impl Fixtures {
    /// Reads JSON or YAML.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let root = document::parse_strictly(text)?;
        let entries = root
            .as_object()
            .ok_or_else(|| Error::Document("expected an object of routes".into()))?;
        document::check_version(&root["version"])?;
        let explicit_apps = root["apps"] == "explicit";
        if !(explicit_apps || root["apps"] == "auto" || root["apps"].is_null()) {
            return Err(Error::Document("`apps` is auto or explicit".into()));
        }
        let routes = entries.iter().filter(|(key, _)| !matches!(key.as_str(), "version" | "apps"));
        let routes = routes.map(|(key, fixture)| {
            let route = Route::try_from(key.clone()).map_err(Error::Document)?;
            let for_tools = ["cancellation", "lifecycle", "previousResults"];
            let misplaced = for_tools.into_iter().find(|field| fixture.get(field).is_some());
            if let Some(field) = misplaced.filter(|_| route.kind != Kind::Tool) {
                return Err(Error::Document(format!("only a tool can have `{field}`")).at(key));
            }
            let fixture: Fixture = document::typed(fixture).map_err(|error| error.at(key))?;
            if fixture.inputs().is_empty() && (fixture.expected.is_some() || fixture.text.is_some())
            {
                return Err(Error::Document("`expected` and `text` need an `input`".into()).at(key));
            }
            Ok((route, fixture))
        });
        Ok(Self { routes: routes.collect::<Result<_, Error>>()?, explicit_apps })
    }
}

impl Manifest {
    /// Reads JSON or YAML: `name` and `version`, and optionally `state` and `status`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        document::typed(&document::parse(text)?)
    }
}

impl Fixture {
    /// The valid inputs. `{}` would run a tool on its defaults, so it stands in only when the
    /// fixture gives no input of any kind.
    pub(super) fn inputs(&self) -> Vec<Value> {
        let mut all: Vec<Value> =
            self.input.iter().chain(&self.inputs).map(|it| json!(it)).collect();
        all.extend((all.is_empty() && self.lifecycle.transitions.is_none()).then(|| json!({})));
        all
    }

    pub(super) fn require_expected(&self, first: &Output) -> Verdict {
        if let Some(expected) = &self.expected {
            require(&first.value(), expected, "the result")?;
        }
        self.text.as_ref().map_or(Ok(Passed::new()), |text| first.require_text(text, "the result"))
    }
}

impl Kind {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Template => "template",
            Self::Tool => "tool",
        }
    }
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let of_kind = |kind: Kind| {
            let name = key.trim().strip_prefix(kind.word())?.strip_prefix(':')?.trim();
            Some(Self { kind, name: name.into() })
        };
        let found = [Kind::Prompt, Kind::Resource, Kind::Template, Kind::Tool]
            .into_iter()
            .find_map(of_kind);
        found.ok_or_else(|| {
            format!("{key:?} must be tool:NAME, prompt:NAME, resource:URI or template:URI_TEMPLATE")
        })
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.kind.word(), self.name)
    }
}
