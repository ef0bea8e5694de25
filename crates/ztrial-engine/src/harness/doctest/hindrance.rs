//! Why a package's doctests are left to rustdoc.

/// Its text completes "because ...".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Hindrance {
    #[error("this toolchain's rustdoc cannot extract them")]
    CannotExtract,
    #[error("this toolchain's rustdoc extracts them in a format that ztrial does not know")]
    UnknownFormat,
    #[error("the project has a rustdoc of its own, which may change how they run")]
    OwnRustdoc,
    #[error("it is given `{0}`, which ztrial cannot act on")]
    Flag(String),
}
