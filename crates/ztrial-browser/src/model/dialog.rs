//! What a page says to a person.

/// A call of `console.log` or its like.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsoleMessage {
    /// The method's name, such as `log` or `warn`.
    pub level: String,
    /// Its arguments, with spaces between them.
    pub text: String,
}

/// An `alert`, `confirm` or `prompt`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialog {
    /// What it says.
    pub message: String,
}

/// The answer to a [`Dialog`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Cancel.
    Dismiss,
    /// OK.
    Accept,
    /// OK, with this text in a prompt.
    Type(String),
}

impl Answer {
    /// What a prompt gets, if it `suggests` that.
    pub(crate) fn typed<'a>(&'a self, suggests: &'a str) -> &'a str {
        if let Self::Type(typed) = self { typed } else { suggests }
    }
}
