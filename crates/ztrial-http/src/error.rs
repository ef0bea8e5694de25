//! What goes wrong in a fake.

use std::fmt;
use std::sync::Arc;

use ztrial_schema::BoxError;

/// A failure of a fake, or one that its script asked for.
#[derive(Clone)]
pub struct Error {
    code: ErrorCode,
    detail: Arc<str>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// No route accepted the request, its replies were used up, or its origin is not allowed.
    UnhandledRequest,
    /// A request was unhandled, a route was not called as often as expected, or a client ran into
    /// a limit that the script has not set.
    ExpectationFailed,
    /// The fake was closed, or outlived its lifetime.
    FixtureClosed,
    /// Too many requests or connections were open at once.
    ConcurrencyLimit,
    /// A request and its reply took too long in real time.
    RequestTimeout,
    /// A request's body was too large. It used no reply.
    RequestBodyLimit,
    /// A request on loopback had too many or too large headers.
    RequestHeaderLimit,
    /// A request's own body gave an error.
    RequestBodyFailed,
    /// A delegated response was too large.
    ResponseBodyLimit,
    /// The script asked for a network failure.
    ScriptedNetworkFailure,
    /// The script asked for the body to be cut.
    ScriptedStreamFailure,
    /// The clock or the random source failed, or gave a value outside `[0, 1)`.
    InvalidDeterministicInput,
    /// The fake has recorded as many calls as it may.
    CallRecordLimit,
    /// The caller dropped the request's future or the reply's body.
    ReaderCancelled,
    /// The peer on loopback left.
    ClientDisconnected,
    /// The server could not start. The source is the system's error.
    ListenFailed,
    /// The transport for another origin failed, or answered with a redirect.
    DelegationFailed,
    /// A route, a reply or a setting is invalid, or a closure of the script panicked.
    InvalidScript,
    /// A request could not be forwarded or recorded, or the recording could not be written.
    RecordingFailed,
}

impl ErrorCode {
    /// The code as messages spell it, such as `UNHANDLED_REQUEST`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnhandledRequest => "UNHANDLED_REQUEST",
            Self::ExpectationFailed => "EXPECTATION_FAILED",
            Self::FixtureClosed => "FIXTURE_CLOSED",
            Self::ConcurrencyLimit => "CONCURRENCY_LIMIT",
            Self::RequestTimeout => "REQUEST_TIMEOUT",
            Self::RequestBodyLimit => "REQUEST_BODY_LIMIT",
            Self::RequestHeaderLimit => "REQUEST_HEADER_LIMIT",
            Self::RequestBodyFailed => "REQUEST_BODY_FAILED",
            Self::ResponseBodyLimit => "RESPONSE_BODY_LIMIT",
            Self::ScriptedNetworkFailure => "SCRIPTED_NETWORK_FAILURE",
            Self::ScriptedStreamFailure => "SCRIPTED_STREAM_FAILURE",
            Self::InvalidDeterministicInput => "INVALID_DETERMINISTIC_INPUT",
            Self::CallRecordLimit => "CALL_RECORD_LIMIT",
            Self::ReaderCancelled => "READER_CANCELLED",
            Self::ClientDisconnected => "CLIENT_DISCONNECTED",
            Self::ListenFailed => "LISTEN_FAILED",
            Self::DelegationFailed => "DELEGATION_FAILED",
            Self::InvalidScript => "INVALID_SCRIPT",
            Self::RecordingFailed => "RECORDING_FAILED",
        }
    }

    pub(crate) fn because(self, detail: impl Into<Arc<str>>) -> Error {
        Error { code: self, detail: detail.into(), source: None }
    }
}

impl Error {
    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// What happened and what to do about it, without the code.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn caused_by(self, source: impl Into<BoxError>) -> Self {
        Self { source: Some(source.into().into()), ..self }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP fake failed ({}): {}", self.code, self.detail)
    }
}

/// As `Display`, since `unwrap` and a test's `Err` show this form, and a diff must stay readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        self.source.iter().try_for_each(|source| write!(f, ": {source}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
