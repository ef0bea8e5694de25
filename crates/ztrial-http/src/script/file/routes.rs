//! Reads `routes`. A few bytes of JSON can stand for hundreds in memory, so each piece is measured
//! as text, and held against its limit, before it is parsed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::conditions::Conditions;
use super::reply::{FileReply, FreeParts};
use super::source::{Cursor, Source};
use super::values::present;
use crate::script::{Limits, RouteTable};
use crate::text::count_values;
use crate::{Error, ErrorCode, Reply, Route};

const MAX_REPLIES: usize = 100_000;
/// In all conditions and WebSocket scripts together.
const MAX_VALUES: usize = 1_000_000;
const VALUES_FOR_A_REGEX: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a route")]
struct FileRoute<'a> {
    method: Option<String>,
    path: String,
    #[serde(borrow)]
    responses: &'a RawValue,
    #[serde(default, deserialize_with = "present")]
    expected_calls: Option<Option<usize>>,
    #[serde(default)]
    repeat: bool,
    #[serde(borrow, default, rename = "match", deserialize_with = "present")]
    conditions: Option<&'a RawValue>,
}

/// What has been read so far, in the units of the limits.
#[derive(Default)]
struct Totals {
    replies: usize,
    values: usize,
    bytes: usize,
}

pub(super) struct RouteReader<'a> {
    source: Source<'a>,
    /// Where a `bodyFile` is looked for.
    directory: &'a Path,
    limits: Limits,
    totals: Totals,
}

/// Why a route was refused.
enum Refusal {
    /// It names its place.
    Placed(Error),
    OfTheRoute(String),
}

impl<'a> RouteReader<'a> {
    pub(super) fn new(source: Source<'a>, directory: &'a Path, limits: Limits) -> Self {
        Self { source, directory, limits, totals: Totals::default() }
    }

    pub(super) fn read(mut self, list: &'a RawValue) -> Result<Vec<Route>, Error> {
        let source = self.source;
        let within_limit = self.limits.check_routes(source.length(list)?);
        within_limit.map_err(|cause| source.refuse(list, &cause))?;
        let (mut table, mut cursor) = (RouteTable::default(), Cursor::default());
        for text in source.items(list)? {
            cursor = source.advance(cursor, text.get());
            let keys: FileRoute<'a> = source.parse(text.get())?;
            let method = keys.method.as_deref().unwrap_or("GET");
            let bare = Route::new(method, keys.path.as_str()).declared_at(source.place(cursor));
            let route = self.complete(bare.clone(), &keys).map_err(|refusal| match refusal {
                Refusal::Placed(error) => error,
                Refusal::OfTheRoute(cause) => {
                    ErrorCode::InvalidScript.because(format!("{bare}: {cause}"))
                }
            })?;
            table.add(route, &self.limits)?;
        }
        Ok(table.into_routes())
    }

    fn complete(&mut self, mut route: Route, keys: &FileRoute<'a>) -> Result<Route, Refusal> {
        let replies = self.source.length(keys.responses)?;
        self.limits.check_replies(replies)?;
        self.totals.replies += replies;
        if self.totals.replies > MAX_REPLIES {
            return Err(format!("a file has at most {MAX_REPLIES} responses in all").into());
        }
        for (index, text) in self.source.items(keys.responses)?.into_iter().enumerate() {
            let reply = self.reply(text, &route.method).map_err(|refusal| match refusal {
                Refusal::OfTheRoute(cause) => format!("reply {}: {cause}", index + 1).into(),
                placed => placed,
            })?;
            route = route.reply(reply);
        }
        if let Some(text) = keys.conditions {
            self.totals.add_values(count_values(text.get()))?;
            let conditions: Conditions = self.source.parse(text.get())?;
            route = conditions.apply(route, || self.totals.add_values(VALUES_FOR_A_REGEX))?;
        }
        route = match keys.expected_calls {
            Some(Some(calls)) => route.expect_calls(calls),
            Some(None) => route.expect_calls_in(..),
            None => route,
        };
        Ok(if keys.repeat { route.repeat() } else { route })
    }

    fn reply(&mut self, text: &'a RawValue, method: &str) -> Result<Reply, Refusal> {
        let free: FreeParts<'a> = self.source.parse(text.get())?;
        let count = |part: Option<&RawValue>| part.map_or(0, |part| count_values(part.get()));
        let in_conversation = count(free.web_socket);
        self.totals.add_values(in_conversation)?;
        let ceilings = self.limits.ceilings;
        // An event is an object with four keys, and a header may be a list of one text.
        let most = 5 * ceilings.chunks + 2 * ceilings.reply_headers + 32;
        if count(Some(text)) > most + count(free.json) + in_conversation {
            let (chunks, headers, hint) = (ceilings.chunks, ceilings.reply_headers, ceilings.hint);
            let cause = format!("a reply has at most {chunks} chunks and {headers} headers{hint}");
            return Err(cause.into());
        }

        let keys: FileReply<'a> = self.source.parse(text.get())?;
        self.totals.add_values(keys.regex_count() * VALUES_FOR_A_REGEX)?;
        let from_file = keys.body_file.as_deref().map(|path| self.body_file(path)).transpose()?;
        let reply = keys.build(from_file)?;
        reply.validate(&self.limits, method)?;
        self.totals.bytes += reply.bytes();
        self.limits.check_script_bytes(self.totals.bytes)?;
        Ok(reply)
    }

    fn body_file(&self, path: &Path) -> Result<Bytes, String> {
        let path = self.directory.join(path);
        let unreadable = |error: io::Error| format!("cannot read {}: {error}", path.display());
        let metadata = std::fs::metadata(&path).map_err(unreadable)?;
        // A pipe or a device may never end.
        if !metadata.is_file() {
            return Err(format!("{} is not a file", path.display()));
        }
        let length = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        self.limits.check_response_bytes(length)?;
        self.limits.check_script_bytes(self.totals.bytes + length)?;
        let mut body = Vec::with_capacity(length);
        let file = File::open(&path).map_err(unreadable)?;
        file.take(metadata.len()).read_to_end(&mut body).map_err(unreadable)?;
        Ok(body.into())
    }
}

impl Totals {
    fn add_values(&mut self, values: usize) -> Result<(), String> {
        self.values += values;
        if self.values > MAX_VALUES {
            return Err(format!(
                "the conditions and WebSocket scripts of a file have at most {MAX_VALUES} values, \
                 and a regular expression counts as {VALUES_FOR_A_REGEX}"
            ));
        }
        Ok(())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Placed(error)
    }
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::OfTheRoute(cause)
    }
}
