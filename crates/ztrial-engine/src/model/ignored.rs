//! The ways to treat ignored tests.

/// What becomes of the tests that are marked `#[ignore]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ignored {
    /// They are reported as skipped.
    #[default]
    Skip,
    /// They run with the others.
    Include,
    /// Only they run.
    Only,
}

impl Ignored {
    /// The flag that asks libtest for this.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Skip => None,
            Self::Include => Some("--include-ignored"),
            Self::Only => Some("--ignored"),
        }
    }
}
