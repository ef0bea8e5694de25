//! Says how a request fails one condition.

use bytes::Bytes;
use http::{HeaderName, Request};
use serde_json::Value;

use super::diff;
use super::secrets::{Secrets, is_credential};
use crate::Part;
use crate::script::Matcher;
use crate::script::fields::{FORM_TYPE, Fields, Pairs};
use crate::script::part::{content_type_of, is_met, parts_of, take_parts};
use crate::text::as_text;

/// Of the fields or parts that differ.
const MOST_SHOWN: usize = 8;

pub(super) struct Comparison<'a> {
    pub(super) request: &'a Request<Bytes>,
    pub(super) secrets: &'a Secrets,
}

/// What a condition asks of the values under one name.
enum Wanted<'a> {
    Values(Vec<&'a [u8]>),
    Match(&'a str),
}

impl Comparison<'_> {
    /// It may have several lines.
    pub(super) fn difference(&self, matcher: &Matcher) -> String {
        let body = self.request.body();
        match matcher {
            Matcher::PathRegex(regex) => {
                let got = self.quote(self.request.uri().path().as_bytes());
                format!("path: wanted a match for {}, got {got}", self.regex(regex.as_str()))
            }
            Matcher::Header(name, wanted) => self.header(name, Wanted::Values(vec![wanted])),
            Matcher::HeaderRegex(name, regex) => self.header(name, Wanted::Match(regex.as_str())),
            Matcher::NoHeader(name) => self.header(name, Wanted::Values(Vec::new())),
            Matcher::AnyQuery => String::new(),
            Matcher::Fields(fields, wanted) => self.fields(*fields, wanted),
            Matcher::FieldIncluded(fields, name, value) => {
                self.field(*fields, name, Wanted::Values(vec![value.as_bytes()]))
            }
            Matcher::FieldRegex(fields, name, regex) => {
                self.field(*fields, name, Wanted::Match(regex.as_str()))
            }
            Matcher::Parts(wanted) => self.parts(wanted, Others::Refused),
            Matcher::PartIncluded(wanted) => {
                self.parts(std::slice::from_ref(wanted), Others::Allowed)
            }
            Matcher::Body(wanted) => format!("body: {}", self.contents(wanted, body)),
            Matcher::BodyIncludes(wanted) => {
                let (wanted, got) = (self.quote(wanted.as_bytes()), self.quote(body));
                format!("body: wanted it to include {wanted}, got {got}")
            }
            Matcher::BodyRegex(regex) => {
                let (wanted, got) = (self.regex(regex.as_str()), self.quote(body));
                format!("body: wanted a match for {wanted}, got {got}")
            }
            Matcher::Json(wanted) | Matcher::JsonIncludes(wanted) => self.json(matcher, wanted),
            Matcher::Custom(predicate) => format!("not true: {}", predicate.description),
        }
    }

    fn header(&self, name: &HeaderName, wanted: Wanted<'_>) -> String {
        let got = self.request.headers().get_all(name).iter().map(|line| line.as_bytes());
        self.named("header", name.as_str(), wanted, &Vec::from_iter(got))
    }

    fn field(&self, fields: Fields, name: &str, wanted: Wanted<'_>) -> String {
        match fields.of(self.request) {
            Some(got) => self.named(&fields.to_string(), name, wanted, &values_of(name, &got)),
            None => self.not_a_form(),
        }
    }

    fn fields(&self, fields: Fields, wanted: &Pairs) -> String {
        let Some(got) = fields.comparable(self.request, wanted) else { return self.not_a_form() };
        let mut names: Vec<&str> = wanted.iter().chain(&got).map(|(name, _)| &**name).collect();
        names.sort();
        names.dedup();
        let lines = names.into_iter().filter_map(|name| {
            let (wanted, got) = (values_of(name, wanted), values_of(name, &got));
            (wanted != got)
                .then(|| self.named(&fields.to_string(), name, Wanted::Values(wanted), &got))
        });
        lines.take(MOST_SHOWN).collect::<Vec<_>>().join("\n")
    }

    fn not_a_form(&self) -> String {
        let got = self.quote(content_type_of(self.request).as_bytes());
        format!("form: wanted the content type {FORM_TYPE}, got {got}")
    }

    fn named(&self, kind: &str, name: &str, wanted: Wanted<'_>, got: &[&[u8]]) -> String {
        let list = |values: &[&[u8]], hidden: &str| match values {
            [] => "none".into(),
            _ if is_credential(name) => hidden.into(),
            _ => Vec::from_iter(values.iter().take(MOST_SHOWN).map(|it| self.quote(it)))
                .join(" and "),
        };
        let stand_in = match &wanted {
            Wanted::Values(values) if values.is_empty() => "a credential",
            _ => "another value",
        };
        let wanted = match wanted {
            Wanted::Values(values) => list(&values, "a credential"),
            Wanted::Match(_) if is_credential(name) => "a credential".into(),
            Wanted::Match(regex) => format!("a match for {}", self.regex(regex)),
        };
        format!("{kind} {}: wanted {wanted}, got {}", self.name(name), list(got, stand_in))
    }

    fn parts(&self, wanted: &[Part], others: Others) -> String {
        let mut got = match parts_of(self.request) {
            Ok(got) => got,
            Err(error) => return format!("body: not multipart/form-data ({error})"),
        };
        let mut lines = Vec::new();
        for missing in take_parts(wanted, &mut got) {
            let namesake = got.iter().position(|part| part.name == missing.name);
            let difference = match namesake {
                Some(at) => self.part(missing, &got.remove(at)),
                None => "wanted one, got none".into(),
            };
            lines.push(format!("part {}: {difference}", self.name(&missing.name)));
        }
        if others == Others::Refused {
            let extra =
                |part: &Part| format!("part {}: wanted none, got one", self.name(&part.name));
            lines.extend(got.iter().map(extra));
        }
        lines.truncate(MOST_SHOWN);
        lines.join("\n")
    }

    fn part(&self, wanted: &Part, got: &Part) -> String {
        for (what, wanted, got) in [
            ("file name", &wanted.file_name, &got.file_name),
            ("content type", &wanted.content_type, &got.content_type),
        ] {
            if !is_met(wanted, got) {
                let shown = |text: &String| self.quote(text.as_bytes());
                let [wanted, got] =
                    [wanted, got].map(|it| it.as_ref().map_or("none".into(), shown));
                return format!("wanted the {what} {wanted}, got {got}");
            }
        }
        if is_credential(&wanted.name) {
            return "wanted a credential, got another value".into();
        }
        let [wanted, got] = [wanted, got].map(|part| part.body.as_deref().unwrap_or_default());
        self.contents(wanted, got)
    }

    fn json(&self, matcher: &Matcher, wanted: &Value) -> String {
        let body = self.request.body();
        match matcher.comparable_json(wanted, body) {
            Ok(got) => {
                let [wanted, got] = [wanted.clone(), got].map(|mut value| {
                    value.sort_all_objects();
                    self.secrets.scrub(&format!("{value:#}"))
                });
                format!("JSON body: {}", diff::texts(&wanted, &got))
            }
            Err(error) => format!("body: not JSON ({error}): {}", self.quote(body)),
        }
    }

    fn contents(&self, wanted: &[u8], got: &[u8]) -> String {
        match [wanted, got].map(as_text) {
            [Some(wanted), Some(got)] => {
                diff::texts(&self.secrets.scrub(wanted), &self.secrets.scrub(got))
            }
            _ => diff::bytes(&self.secrets.blank(wanted), &self.secrets.blank(got)),
        }
    }

    fn quote(&self, bytes: &[u8]) -> String {
        match str::from_utf8(bytes) {
            Ok(text) => diff::quote(&self.secrets.scrub(text)),
            Err(_) => diff::quote_bytes(&self.secrets.blank(bytes)),
        }
    }

    fn regex(&self, regex: &str) -> String {
        format!("`{}`", diff::window(&self.secrets.scrub(regex), 0))
    }

    fn name(&self, name: &str) -> String {
        diff::window(&self.secrets.scrub(name), 0)
    }
}

#[derive(PartialEq, Eq)]
enum Others {
    Allowed,
    Refused,
}

/// `pairs` are sorted.
fn values_of<'a>(name: &str, pairs: &'a Pairs) -> Vec<&'a [u8]> {
    let from_name = &pairs[pairs.partition_point(|(found, _)| found.as_str() < name)..];
    let named = from_name.iter().take_while(|(found, _)| found == name);
    named.map(|(_, value)| value.as_bytes()).collect()
}
