//! How results are kept and reused.

use std::path::PathBuf;

use super::pattern::{Pattern, PatternError};

/// Reuse a pass when nothing that could change it has changed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CacheOptions {
    /// Where results are kept, if not in the workspace's state directory.
    pub directory: Option<PathBuf>,
    /// Variables that no test depends on, beside those that shells and CI systems are known to
    /// change all the time.
    pub ignored_variables: Vec<Pattern>,
}

/// Files that count as a test's inputs, although tracing does not see them.
#[derive(Clone, Debug)]
pub struct DeclaredInput {
    pub(crate) text: String,
    /// The part before the first name with a `*`.
    pub(crate) base: PathBuf,
    /// For the paths below `base`.
    pub(crate) rest: Option<Pattern>,
}

impl DeclaredInput {
    /// A file, a directory with all that it holds, or a pattern as [`Pattern::path`] takes it.
    /// A relative one starts from the workspace's root.
    ///
    /// # Errors
    /// The text is empty or too long.
    pub fn new(text: &str) -> Result<Self, PatternError> {
        Pattern::path(text)?;
        let Some(star) = text.find('*') else {
            return Ok(Self { text: text.to_owned(), base: text.into(), rest: None });
        };
        let (base, rest) = text.split_at(text[..star].rfind('/').map_or(0, |slash| slash + 1));
        Ok(Self { text: text.to_owned(), base: base.into(), rest: Some(Pattern::path(rest)?) })
    }
}
