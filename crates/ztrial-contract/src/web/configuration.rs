//! A sweep's settings as a file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::envelope::Envelope;
use super::rule::Rule;
use super::sweep::Sweep;
use crate::document;
use crate::error::Error;
use crate::schema::Fixture;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Configuration {
    #[serde(rename = "version")]
    _version: Option<f64>,
    envelope: Option<Envelope>,
    skip: Vec<String>,
    endpoints: BTreeMap<String, Rule>,
    fixtures: BTreeMap<String, Fixture>,
    csrf_header: Option<String>,
    csrf_status: Option<u16>,
    max_rate_limit: Option<u32>,
    strict: Option<bool>,
    check_formats: Option<bool>,
}

impl Sweep {
    /// Applies a configuration file, in JSON or YAML. Of its `endpoints`, those with `*` apply first,
    /// the shortest first, and those with a method last.
    pub fn configure(mut self, text: &str) -> Result<Self, Error> {
        let value = document::parse_strictly(text)?;
        document::check_version(&value["version"])?;
        let file = document::typed::<Option<Configuration>>(&value)?.unwrap_or_default();
        self = file.strict.into_iter().fold(self, Self::strict);
        self = file.check_formats.into_iter().fold(self, Self::check_formats);
        let settings = &mut self.settings;
        settings.envelope = file.envelope.unwrap_or(settings.envelope);
        settings.csrf_status = file.csrf_status.unwrap_or(settings.csrf_status);
        settings.max_rate_limit = file.max_rate_limit.unwrap_or(settings.max_rate_limit);
        settings.fixtures.extend(file.fixtures);
        if let Some(name) = file.csrf_header {
            settings.csrf_header = name.to_lowercase();
        }
        let mut rules = Vec::from_iter(file.endpoints);
        rules.sort_by_key(|(selector, _)| {
            (!selector.ends_with('*'), selector.contains(' '), selector.len())
        });
        let sweep =
            rules.into_iter().fold(self, |sweep, (selector, rule)| sweep.endpoint(&selector, rule));
        Ok(file.skip.iter().fold(sweep, |sweep, entry| sweep.skip(entry)))
    }
}
