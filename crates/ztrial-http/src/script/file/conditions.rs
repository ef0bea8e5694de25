//! A route's `match`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::values::{Base64, Pairs, present};
use crate::{Part, Route};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "an object")]
pub(super) struct Conditions {
    path_regex: Option<String>,
    headers: Pairs,
    header_regex: Pairs,
    without_headers: Vec<String>,
    query: Option<Pairs>,
    query_includes: Pairs,
    query_regex: Pairs,
    any_query: bool,
    form: Option<Pairs>,
    form_includes: Pairs,
    form_regex: Pairs,
    multipart: Option<Vec<FilePart>>,
    multipart_includes: Vec<FilePart>,
    body: Option<String>,
    body_base64: Option<Base64>,
    body_includes: Option<String>,
    body_regex: Option<String>,
    #[serde(deserialize_with = "present")]
    json: Option<Box<RawValue>>,
    #[serde(deserialize_with = "present")]
    json_includes: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(try_from = "PartKeys")]
struct FilePart(Part);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"name\"")]
struct PartKeys {
    name: String,
    file_name: Option<String>,
    content_type: Option<String>,
    body: Option<String>,
    body_base64: Option<Base64>,
}

impl TryFrom<PartKeys> for FilePart {
    type Error = &'static str;

    fn try_from(keys: PartKeys) -> Result<Self, Self::Error> {
        let mut part = Part::new(keys.name);
        part = keys.file_name.into_iter().fold(part, Part::file_name);
        part = keys.content_type.into_iter().fold(part, Part::content_type);
        Ok(Self(match (keys.body, keys.body_base64) {
            (Some(_), Some(_)) => return Err("a part has \"body\" or \"bodyBase64\", not both"),
            (Some(text), None) => part.body(text),
            (None, Some(Base64(bytes))) => part.body(bytes),
            (None, None) => part,
        }))
    }
}

impl Conditions {
    /// `compiling` is asked before each regular expression is compiled.
    pub(super) fn apply(
        self,
        mut route: Route,
        mut compiling: impl FnMut() -> Result<(), String>,
    ) -> Result<Route, String> {
        for (name, value) in self.headers.flatten() {
            route = route.header(name, value);
        }
        route = self.without_headers.into_iter().fold(route, Route::without_header);

        route = self.query.into_iter().map(Pairs::flatten).fold(route, Route::query);
        for (name, value) in self.query_includes.flatten() {
            route = route.query_includes(name, value);
        }
        if self.any_query {
            route = route.any_query();
        }

        route = self.form.into_iter().map(Pairs::flatten).fold(route, Route::form);
        for (name, value) in self.form_includes.flatten() {
            route = route.form_includes(name, value);
        }
        if let Some(parts) = self.multipart {
            route = route.multipart(parts.into_iter().map(|FilePart(part)| part));
        }
        for FilePart(part) in self.multipart_includes {
            route = route.multipart_includes(part);
        }

        route = self.body.into_iter().fold(route, Route::body);
        route = self.body_base64.into_iter().map(|Base64(bytes)| bytes).fold(route, Route::body);
        route = self.body_includes.into_iter().fold(route, Route::body_includes);
        route = self.json.into_iter().fold(route, Route::json);
        route = self.json_includes.into_iter().fold(route, Route::json_includes);

        type Require = fn(Route, String, &str) -> Route;
        let unnamed = |regex: Option<String>| Vec::from_iter(regex.map(|it| (String::new(), it)));
        let regexes: [(Vec<_>, Require); 5] = [
            (unnamed(self.path_regex), |route, _, regex| route.path_regex(regex)),
            (self.header_regex.flatten().collect(), Route::header_regex),
            (self.query_regex.flatten().collect(), Route::query_regex),
            (self.form_regex.flatten().collect(), Route::form_regex),
            (unnamed(self.body_regex), |route, _, regex| route.body_regex(regex)),
        ];
        for (pairs, require) in regexes {
            for (name, regex) in pairs {
                compiling()?;
                route = require(route, name, &regex);
            }
        }
        Ok(route)
    }
}
