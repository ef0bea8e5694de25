//! The engine's patterns, as the configuration file spells them.

use serde::Deserialize;
use ztrial_engine::{DeclaredInput, Pattern, PatternError};

/// Declares a type that is read from a text by `$compiled::$compile`.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident, $compiled:ident, $compile:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(extend("minLength" = 1, "maxLength" = Pattern::MAX_LENGTH))]
        pub(crate) struct $name(#[schemars(with = "String")] $compiled);

        impl $name {
            pub(crate) fn to_pattern(&self) -> $compiled {
                self.0.clone()
            }
        }

        impl TryFrom<String> for $name {
            type Error = PatternError;

            fn try_from(text: String) -> Result<Self, PatternError> {
                $compiled::$compile(&text).map(Self)
            }
        }
    };
}

pattern!(
    /// Fits anywhere in a name. `*` is any text.
    PartPattern,
    Pattern,
    part
);
pattern!(
    /// Fits a whole name. `*` is any text.
    WholePattern,
    Pattern,
    whole
);
pattern!(
    /// Fits a whole path. `**/` is any directories, another `**` any text, and `*` any text
    /// without a slash.
    FilePattern,
    Pattern,
    path
);
pattern!(
    /// A file, a directory with all that it holds, or a pattern for paths. It starts from the
    /// workspace's root.
    InputPattern,
    DeclaredInput,
    new
);
