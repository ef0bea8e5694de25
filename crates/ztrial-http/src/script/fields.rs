//! The names and values of a query or of a form, which are spelled alike.

use std::fmt;

use bytes::Bytes;
use http::Request;

use super::part::{content_type_of, essence};
use super::wildcard::{MASK, fits};

pub(crate) const FORM_TYPE: &str = "application/x-www-form-urlencoded";

pub(crate) type Pairs = Vec<(String, String)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fields {
    Query,
    Form,
}

pub(crate) fn is_form(request: &Request<Bytes>) -> bool {
    essence(content_type_of(request)) == FORM_TYPE
}

impl Fields {
    /// Decoded and sorted. `None` for a body that does not say that it is a form.
    pub(crate) fn of(self, request: &Request<Bytes>) -> Option<Pairs> {
        let encoded = match self {
            Self::Query => request.uri().query().unwrap_or_default().as_bytes(),
            Self::Form if is_form(request) => request.body(),
            Self::Form => return None,
        };
        let mut pairs: Pairs = form_urlencoded::parse(encoded).into_owned().collect();
        pairs.sort();
        Some(pairs)
    }

    /// As [`Fields::of`], with each value that fits a masked one of `wanted` replaced by that.
    pub(crate) fn comparable(self, request: &Request<Bytes>, wanted: &Pairs) -> Option<Pairs> {
        let mut got = self.of(request)?;
        for (name, masked) in wanted.iter().filter(|(_, value)| value.contains(MASK)) {
            let stands_for = |pair: &&mut (String, String)| {
                pair.0 == *name
                    && !wanted.contains(pair)
                    && fits(masked.as_bytes(), pair.1.as_bytes())
            };
            if let Some((_, value)) = got.iter_mut().find(stands_for) {
                value.clone_from(masked);
            }
        }
        got.sort();
        Some(got)
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Query => "query",
            Self::Form => "form field",
        })
    }
}
