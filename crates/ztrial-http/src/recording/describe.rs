//! Describes one exchange as a route would, with its credentials masked.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::Request;
use http::header::{self, HeaderMap};
use serde_json::value::RawValue;

use super::layout::{Chunk, Conditions, Content, Pairs, Part, Reply, Wanted};
use super::masking::{Evidence, Masker};
use super::tape::{Delivery, Recorded};
use crate::script::fields::Fields;
use crate::script::part::parts_of;
use crate::script::{MASK, url};
use crate::text::{as_json, as_text, compact, count_values};

/// The request headers, besides credentials, that decide which response is right.
const DECIDING: [&str; 6] =
    ["if-match", "if-modified-since", "if-none-match", "if-range", "if-unmodified-since", "range"];
/// A larger JSON body is matched as text, since a file's conditions have a limit.
const MOST_JSON_VALUES: usize = 10_000;

pub(super) fn wanted(request: &Request<Bytes>, masker: &mut Masker<'_>) -> Wanted {
    let mut conditions = Conditions::default();
    let mut path = masker.text(request.uri().path(), Evidence::Firm);
    if url::check_path(&path, None).is_err() {
        // Few clients send such a path, and a route's own cannot spell it.
        let literal = regex_lite::escape(&path).replace(MASK, "[^/]+");
        (path, conditions.path_regex) = ("/{*path}".into(), Some(format!("^{literal}$")));
    }
    for (name, value) in Fields::Query.of(request).unwrap_or_default() {
        let value = match masker.names.is_credential_in_head(&name) {
            true => masker.hide(&value, Evidence::Firm),
            false => masker.text(&value, Evidence::Firm),
        };
        conditions.query.add(masker.name(&name), value);
    }
    for (name, value) in request.headers() {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        let value = masker.header(name, &value, Evidence::Firm);
        let reached_the_origin = name != header::PROXY_AUTHORIZATION;
        if (masker.names.is_credential_in_head(name) && reached_the_origin)
            || DECIDING.contains(&name)
        {
            // HTTP/2 may give each cookie a line.
            conditions.headers.0.insert(name.into(), vec![value]);
        }
    }
    conditions.content = (!request.body().is_empty()).then(|| wanted_content(request, masker));
    Wanted { method: request.method().to_string(), path, conditions }
}

fn wanted_content(request: &Request<Bytes>, masker: &mut Masker<'_>) -> Content {
    let body = request.body();
    // `curl -d` calls JSON a form.
    if let Some(json) = as_json(body) {
        let json = masker.json(json, Evidence::Firm);
        let can_be_compared = count_values(&json) <= MOST_JSON_VALUES
            && serde_json::from_str::<serde_json::Value>(&format!("[{json}]")).is_ok();
        return match RawValue::from_string(compact(&json)) {
            Ok(json) if can_be_compared => Content::Json(json),
            _ => Content::Body(json),
        };
    }
    if let Some(fields) = Fields::Form.of(request).filter(|_| as_text(body).is_some()) {
        let mut form = Pairs::default();
        for (name, value) in fields {
            let value = field(&name, &value, masker);
            form.add(masker.name(&name), value);
        }
        return Content::Form(form);
    }
    let Ok(parts) = parts_of(request) else { return opaque(body, Evidence::Firm, masker) };
    let parts = parts.into_iter().map(|part| {
        let body = part.body.unwrap_or_default();
        let content = match as_text(&body) {
            Some(text) => Content::Body(field(&part.name, text, masker)),
            None if masker.names.is_credential(&part.name) => Content::Body(MASK.into()),
            None => opaque(&body, Evidence::Firm, masker),
        };
        let file_name = part.file_name.map(|name| masker.text(&name, Evidence::Firm));
        Part { name: masker.name(&part.name), file_name, content }
    });
    Content::Multipart(parts.collect())
}

fn field(name: &str, value: &str, masker: &mut Masker<'_>) -> String {
    match masker.names.is_credential(name) {
        true => masker.hide(value, Evidence::Firm),
        false => masker.text_or_json(value, Evidence::Firm),
    }
}

pub(super) fn reply(exchange: &Recorded, masker: &mut Masker<'_>) -> Reply {
    let Recorded { response, delivery, .. } = exchange;
    let (mut headers, mut cookies, mut location) = (Pairs::default(), Vec::new(), None);
    for (name, value) in response.headers() {
        let value = String::from_utf8_lossy(value.as_bytes());
        match *name {
            header::DATE => {}
            header::SET_COOKIE => cookies.push(masker.set_cookie(&value)),
            header::LOCATION => location = Some(masker.text(&value, Evidence::Weak)),
            header::CONTENT_LENGTH => headers.add(name.to_string(), value.into()),
            _ => {
                headers.add(name.to_string(), masker.header(name.as_str(), &value, Evidence::Weak))
            }
        }
    }
    let body = response.body();
    let content = match delivery {
        Delivery::Whole | Delivery::Unanswered => {
            (!body.is_empty()).then(|| whole_body(body, response.headers(), masker))
        }
        _ => Some(Content::Chunks(events(body, masker))),
    };
    let chunks = match &content {
        Some(Content::Chunks(chunks)) => chunks.len(),
        _ => 0,
    };
    Reply {
        status: (*delivery != Delivery::Unanswered).then_some(response.status().as_u16()),
        failure: (*delivery == Delivery::Unanswered).then_some("timeout"),
        headers,
        cookies,
        location,
        content,
        fail_after_chunks: (*delivery == Delivery::CutStream).then_some(chunks),
        stall_after_chunks: (*delivery == Delivery::OpenStream).then_some(chunks),
    }
}

fn whole_body(body: &[u8], headers: &HeaderMap, masker: &mut Masker<'_>) -> Content {
    if let Some(json) = as_json(body) {
        let json = masker.json(json, Evidence::Weak);
        // "json" replays without spaces and with a content type, and the client must get the same.
        let replays_alike = headers.contains_key(header::CONTENT_TYPE) && compact(&json) == json;
        return match RawValue::from_string(json.clone()) {
            Ok(json) if replays_alike => Content::Json(json),
            _ => Content::Body(json),
        };
    }
    opaque(body, Evidence::Weak, masker)
}

/// A chunk for each event.
fn events(stream: &[u8], masker: &mut Masker<'_>) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let mut data = String::new();
    for line in String::from_utf8_lossy(stream).split_inclusive('\n') {
        data += &match line.strip_prefix("data:") {
            Some(value) => format!("data:{}", masker.text_or_json(value, Evidence::Weak)),
            None => masker.text(line, Evidence::Weak),
        };
        if line.trim().is_empty() {
            chunks.push(Chunk { data: std::mem::take(&mut data) });
        }
    }
    chunks.extend((!data.is_empty()).then_some(Chunk { data }));
    chunks
}

/// A body of no kind that has names, unless its lines are JSON.
fn opaque(body: &[u8], evidence: Evidence, masker: &mut Masker<'_>) -> Content {
    match as_text(body) {
        Some(text) => {
            let lines = text.split_inclusive('\n').map(|line| masker.text_or_json(line, evidence));
            let by_line: String = lines.collect();
            // A known value may have several lines.
            Content::Body(masker.text(&by_line, evidence))
        }
        None => Content::BodyBase64(STANDARD.encode(masker.bytes(body))),
    }
}
