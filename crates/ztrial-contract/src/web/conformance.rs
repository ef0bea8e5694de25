//! Holds an answer against what the inventory says of its status.

use http::Method;
use serde_json::Value;

use super::endpoint::{Content, Parameter, Response};
use super::media::{self, Layout, Sequence, Syntax, charset_of, essence, parameters_of};
use super::transport::Reply;
use crate::document;
use crate::schema::{Direction, Fit, Kind, Schemas, Shape};

/// Its texts are whole sentences about the answer.
pub(super) fn check(response: &Response, method: &Method, reply: &Reply, schemas: &Schemas) -> Fit {
    let judge = Judge { reply, schemas };
    let unread = response.unread.clone().map_or(Fit::Fits, Fit::Unchecked);
    let is_bodiless = method == Method::HEAD || matches!(reply.status().as_u16(), 204 | 205 | 304);
    let body =
        if response.content.is_empty() || is_bodiless { Fit::Fits } else { judge.body(response) };
    let headers = response.headers.iter().map(|header| judge.header(header));
    headers.chain([body]).fold(unread, Fit::and)
}

/// What `response` says of the answer's media type. There are several if only parameters differ.
pub(super) fn descriptions<'a>(response: &'a Response, reply: &Reply) -> Vec<&'a Content> {
    let found = reply.media_type();
    let family = found.split('/').next().unwrap_or_default();
    let suffix = if Syntax::of(&found) == Syntax::Json {
        "json"
    } else {
        found.rsplit('+').next().unwrap_or_default()
    };
    let of_range = |range: String| -> Vec<_> {
        response.content.iter().filter(|content| essence(&content.media_type) == range).collect()
    };
    let ranges =
        [found.clone(), format!("{family}/*+{suffix}"), format!("{family}/*"), "*/*".into()];
    let all = ranges.into_iter().map(of_range).find(|all| !all.is_empty()).unwrap_or_default();
    let parameters = parameters_of(reply.header("content-type").unwrap_or_default());
    let exact = all.iter().find(|content| parameters_of(&content.media_type) == parameters);
    exact.copied().map_or(all, |exact| vec![exact])
}

/// Whether a stream of events must be read for `content` to be checked.
pub(super) fn describes_items(content: &Content, schemas: &Schemas) -> bool {
    let whole = content.schema.as_ref().map(|schema| schemas.any_shape(&[schema]));
    content.item_schema.is_some() || whole.is_some_and(|shape| !shape.kind().is_scalar())
}

struct Judge<'a> {
    reply: &'a Reply,
    schemas: &'a Schemas,
}

impl Judge<'_> {
    fn header(&self, header: &Parameter) -> Fit {
        let name = &header.name;
        let lines = self.reply.headers().get_all(name).iter();
        let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        if lines.is_empty() && header.required {
            return Fit::Misfit(format!("the required header {name} is missing"));
        }
        // A cookie's lines are no list, and OpenAPI gives no one way to describe them.
        if lines.is_empty() || name.eq_ignore_ascii_case("set-cookie") {
            return Fit::Fits;
        }
        let text = lines.join(", ");
        let value = match header.style.layout {
            Layout::Json => document::json_or_string(&text),
            _ => media::simple_value(&text, &header.schema, self.schemas),
        };
        self.fit(&value, &header.schema, &format!("the header {name}"))
    }

    fn body(&self, response: &Response) -> Fit {
        let fits =
            descriptions(response, self.reply).into_iter().map(|content| self.content(content));
        fits.reduce(Fit::or).unwrap_or_else(|| {
            let listed: Vec<_> =
                response.content.iter().map(|it| essence(&it.media_type)).collect();
            let found = self.reply.media_type();
            Fit::Misfit(format!("the content type is {found:?}, not {}", listed.join(" or ")))
        })
    }

    fn content(&self, content: &Content) -> Fit {
        let (syntax, bytes) = (Syntax::of(&self.reply.media_type()), self.reply.body());
        let schema = content.schema.as_ref().unwrap_or(&Value::Bool(true));
        let shape = self.schemas.any_shape(&[schema]);
        if shape.is_file() {
            // One character for each byte, so that a length counts bytes.
            return self.fit(
                &bytes.iter().copied().map(char::from).collect::<String>().into(),
                schema,
                BODY,
            );
        }
        let content_type = self.reply.header("content-type").unwrap_or_default();
        let (text, ..) = charset_of(content_type).decode(bytes);
        let has_structure = shape.stated_kind().is_some_and(|kind| !kind.is_scalar());
        let value = match syntax {
            Syntax::Json => self.reply.json().ok_or("the body is not JSON".into()),
            Syntax::Sequence(sequence) => return self.sequence(sequence, content, &text),
            _ if !has_structure => return self.plain(&text, schema, &shape),
            Syntax::Xml => media::read_xml(&text, schema, self.schemas),
            Syntax::Yaml => document::parse(&text).map_err(|_| "the body is not YAML".into()),
            Syntax::Form => Ok(media::form_value(bytes, schema, self.schemas)),
            Syntax::Multipart | Syntax::Opaque => match self.reply.json() {
                // Some frameworks send JSON as plain text.
                Some(value) => Ok(value),
                None if shape.names(Kind::Text) => Ok(text.into()),
                None => {
                    let found = self.reply.media_type();
                    return Fit::Unchecked(format!(
                        "a body of type {found:?} cannot be held against a schema"
                    ));
                }
            },
        };
        value.map_or_else(Fit::Misfit, |value| self.fit(&value, schema, BODY))
    }

    /// A body that is one text, number or flag.
    fn plain(&self, text: &str, schema: &Value, shape: &Shape) -> Fit {
        // A final line end frames the value, and is no part of it.
        let line = text.strip_suffix('\n').map_or(text, |line| line.trim_end_matches('\r'));
        let fit = |text| self.fit(&media::scalar(text, shape), schema, BODY);
        fit(text).or(fit(line))
    }

    fn sequence(&self, sequence: Sequence, content: &Content, text: &str) -> Fit {
        if !describes_items(content, self.schemas) {
            return Fit::Fits;
        }
        let items = match sequence.read(text, self.reply.is_cut()) {
            Ok(items) if items.is_empty() && self.reply.is_cut() => {
                return Fit::Unchecked("its stream sent nothing to check".into());
            }
            Ok(items) => items,
            Err(problem) => return Fit::Misfit(problem),
        };
        let mut of_each = Vec::from_iter(&content.item_schema);
        let mut fit = Fit::Fits;
        if let Some(schema) = &content.schema {
            let shape = self.schemas.any_shape(&[schema]);
            match shape.kind() {
                Kind::Array if sequence != Sequence::Events && !self.reply.is_cut() => {
                    fit = self.fit(&items.clone().into(), schema, BODY);
                }
                Kind::Array => of_each.extend(self.schemas.shape(&[schema]).items()),
                // Before `itemSchema`, documents described one item in place of the whole.
                Kind::Object => of_each.push(schema),
                _ => {}
            }
        }
        for (item, number) in items.iter().zip(1..) {
            let subject = format!("item {number} of the body");
            for schema in &of_each {
                fit = fit.and(match sequence {
                    Sequence::Events => self.event(item, schema, &subject),
                    _ => self.fit(item, schema, &subject),
                });
            }
        }
        fit
    }

    /// A schema describes either an event's fields, or only the JSON in its data.
    fn event(&self, event: &Value, schema: &Value, subject: &str) -> Fit {
        let text = event["data"].as_str().unwrap_or_default();
        let data = document::json_or_string(text);
        let fields = self.schemas.any_shape(&[schema]).properties();
        let is_of_events = |name: &&str| ["data", "event", "id", "retry"].contains(name);
        let has_own_field = fields.contains_key("data") || fields.contains_key("event");
        if !(has_own_field && fields.keys().all(is_of_events)) {
            return self.fit(&data, schema, subject);
        }
        let of_data = self.schemas.any_shape(fields.get("data").map_or(&[], Vec::as_slice));
        let mut typed = event.clone();
        if !of_data.kind().is_scalar() {
            typed["data"] = data.clone();
        }
        let within = of_data.all("contentSchema").map(|content| self.fit(&data, content, subject));
        self.fit(&typed, schema, subject).and(within.reduce(Fit::or).unwrap_or(Fit::Fits))
    }

    fn fit(&self, value: &Value, schema: &Value, subject: &str) -> Fit {
        match self.schemas.validator(&[schema], Direction::Response).check(value) {
            Fit::Misfit(how) => Fit::Misfit(format!("{subject} does not fit its schema {how}")),
            Fit::BadFormat(how) => {
                Fit::BadFormat(format!("{subject} does not fit its format {how}"))
            }
            other => other,
        }
    }
}

const BODY: &str = "the body";
