//! Why a page, a query or a browser did not do what was asked.

use std::fmt;
use std::panic::Location;

use ztrial_schema::Unavailable;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// A step that failed. It says what it waited for, what it saw, and where it was called.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    unavailable: Option<Unavailable>,
    location: Option<&'static Location<'static>>,
    /// What went wrong on the page, a line each.
    troubles: Vec<String>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A deadline passed.
    Timeout,
    /// An assertion on a [`Dom`](crate::dom::Dom) does not hold, or a screenshot is not like its
    /// baseline.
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
    /// A request or a download that the test waited for has failed.
    Network,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl fmt::Display) -> Error {
        let message = message.to_string();
        let unavailable = (self == Self::Unavailable).then(|| Unavailable::new(&message));
        Error { kind: self, message, unavailable, location: None, troubles: Vec::new() }
    }
}

impl Error {
    /// An error of a driver that you have written.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        kind.because(message)
    }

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

    #[cfg(feature = "chromium")]
    pub(crate) fn with_troubles(self, troubles: Vec<String>) -> Self {
        Self { troubles, ..self }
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
        if let Some(location) = self.location {
            write!(f, " (at {location})")?;
        }
        self.troubles.iter().try_for_each(|line| write!(f, "\n{line}"))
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
