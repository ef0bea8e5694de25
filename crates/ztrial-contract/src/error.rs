//! Why a sweep cannot start. What a sweep finds is a row, not an error.

/// Bad input to a sweep or a matrix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An inventory, a configuration or a fixtures file is malformed.
    #[error("{0}")]
    Document(String),
    /// A URL, a header, a layer or a selector is not usable.
    #[error("{0}")]
    Setting(String),
    /// The host is not loopback, and [`Target::remote`](crate::Target::remote) was not used.
    #[error("{0} is not a loopback host")]
    NotLoopback(String),
    /// A document could not be downloaded.
    #[error("{0}")]
    Download(String),
    /// An MCP server could not be started or reached, or did not answer.
    #[error("{0}")]
    NoAnswer(String),
}

impl Error {
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Document(detail) => Self::Document(format!("{place}: {detail}")),
            other => other,
        }
    }
}

/// The innermost cause, which says the most.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().unwrap_or(error).to_string()
}
