//! The parts of a `multipart/form-data` body.

use std::convert::Infallible;

use bytes::Bytes;
use http::Request;
use http::header::CONTENT_TYPE;

use super::wildcard::fits;

/// One part of a `multipart/form-data` body, as a route wants it. What is not set may be anything.
///
/// ```
/// use ztrial_http::{Part, Reply, Route};
///
/// let photo = Part::new("photo").file_name("cat.png").content_type("image/png");
/// let upload = Route::post("/photos")
///     .multipart([Part::new("title").body("Cat"), photo])
///     .reply(Reply::status(201));
/// ```
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub(crate) name: String,
    pub(crate) file_name: Option<String>,
    pub(crate) content_type: Option<String>,
    pub(crate) body: Option<Bytes>,
}

impl Part {
    /// The part for the form's field of this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), file_name: None, content_type: None, body: None }
    }

    /// Requires this file name.
    pub fn file_name(self, file_name: impl Into<String>) -> Self {
        Self { file_name: Some(file_name.into()), ..self }
    }

    /// Requires this media type. Its parameters, such as `charset`, do not count.
    pub fn content_type(self, content_type: impl AsRef<str>) -> Self {
        Self { content_type: Some(essence(content_type.as_ref())), ..self }
    }

    /// Requires exactly this content.
    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub(crate) fn accepts(&self, got: &Self) -> bool {
        self.name == got.name
            && is_met(&self.file_name, &got.file_name)
            && is_met(&self.content_type, &got.content_type)
            && is_met(&self.body, &got.body)
    }

    fn conditions(&self) -> usize {
        let set = [self.file_name.is_some(), self.content_type.is_some(), self.body.is_some()];
        set.into_iter().filter(|is_set| *is_set).count()
    }
}

pub(crate) fn is_met<T: AsRef<[u8]>>(wanted: &Option<T>, got: &Option<T>) -> bool {
    let accepts = |wanted: &T| got.as_ref().is_some_and(|got| fits(wanted.as_ref(), got.as_ref()));
    wanted.as_ref().is_none_or(accepts)
}

/// Takes a part out of `got` for each of `wanted`, and gives those for which there was none.
pub(crate) fn take_parts<'a>(wanted: &'a [Part], got: &mut Vec<Part>) -> Vec<&'a Part> {
    let mut missing: Vec<&Part> = wanted.iter().collect();
    // The choosiest first, so that no other takes the only part that suits it.
    missing.sort_by_key(|part| std::cmp::Reverse(part.conditions()));
    missing.retain(|part| {
        let found = got.iter().position(|got| part.accepts(got));
        found.map(|at| got.remove(at)).is_none()
    });
    missing
}

/// The error says why the body is not multipart.
pub(crate) fn parts_of(request: &Request<Bytes>) -> Result<Vec<Part>, multer::Error> {
    let boundary = multer::parse_boundary(content_type_of(request))?;
    let whole = futures_util::stream::iter([Ok::<_, Infallible>(request.body().clone())]);
    let mut multipart = multer::Multipart::new(whole, boundary);
    // The body is all there, so this never waits.
    pollster::block_on(async {
        let mut parts = Vec::new();
        while let Some(field) = multipart.next_field().await? {
            parts.push(Part {
                name: field.name().unwrap_or_default().into(),
                file_name: field.file_name().map(String::from),
                content_type: field.content_type().map(|it| essence(it.as_ref())),
                body: Some(field.bytes().await?),
            });
        }
        Ok(parts)
    })
}

/// Empty if it has none.
pub(crate) fn content_type_of(request: &Request<Bytes>) -> &str {
    request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

/// A media type without its parameters, in small letters.
pub(crate) fn essence(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
