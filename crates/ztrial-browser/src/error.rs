//! Why a page, a query or a browser did not do what was asked.

use std::fmt;
use std::panic::Location;

use ztrial_schema::Unavailable;

/// A step that failed. It says what it waited for, what it saw, and where it was called.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    unavailable: Option<Unavailable>,
    location: Option<&'static Location<'static>>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A deadline passed.
    Timeout,
    /// An assertion on a [`Dom`](crate::dom::Dom) does not hold.
    Mismatch,
    /// A locator matches several elements where one is needed.
    Ambiguous,
    /// No element matches, in a call that does not wait.
    NotFound,
    /// A script threw, or its value is not of the type asked for.
    Script,
    /// A page could not be loaded.
    Navigation,
    /// The browser or its driver refused a command.
    Protocol,
    /// The page or the browser is gone.
    Closed,
    /// This engine cannot do that.
    Unsupported,
    /// A setting, selector, key or element does not fit the call.
    InvalidInput,
    /// A program is missing or will not start. The error's source is an [`Unavailable`].
    Unavailable,
    /// A screenshot, video or trace could not be saved.
    Capture,
    /// The scope was cancelled.
    Cancelled,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl fmt::Display) -> Error {
        let message = message.to_string();
        let unavailable = (self == Self::Unavailable).then(|| Unavailable::new(&message));
        Error { kind: self, message, unavailable, location: None }
    }
}

impl Error {
    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The call in the test that failed.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.location
    }

    pub(crate) fn at(self, location: &'static Location<'static>) -> Self {
        Self { location: self.location.or(Some(location)), ..self }
    }

    /// The text alone. Unlike `Display`, it does not tell a runner that the test is unavailable.
    #[cfg(feature = "chromium")]
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.unavailable {
            Some(unavailable) => unavailable.fmt(f)?,
            None => f.write_str(&self.message)?,
        }
        self.location.map_or(Ok(()), |location| write!(f, " (at {location})"))
    }
}

/// A failed test prints this form, and the message should be readable there.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.unavailable.as_ref().map(|unavailable| unavailable as _)
    }
}
