//! The engine's patterns, as the configuration file spells them.

use serde::Deserialize;
use ztrial_engine::{Pattern, PatternError};

/// Declares a type that is read from a text by `$compile`.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident, $compile:path) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(extend("minLength" = 1, "maxLength" = Pattern::MAX_LENGTH))]
        pub(crate) struct $name(#[schemars(with = "String")] Pattern);

        impl $name {
            pub(crate) fn to_pattern(&self) -> Pattern {
                self.0.clone()
            }
        }

        impl TryFrom<String> for $name {
            type Error = PatternError;

            fn try_from(text: String) -> Result<Self, PatternError> {
                $compile(&text).map(Self)
            }
        }
    };
}

pattern!(
    /// Fits anywhere in a name. `*` is any text.
    PartPattern,
    Pattern::part
);
pattern!(
    /// Fits a whole name. `*` is any text.
    WholePattern,
    Pattern::whole
);
pattern!(
    /// Fits a whole path. `**/` is any directories, another `**` any text, and `*` any text
    /// without a slash.
    FilePattern,
    Pattern::path
);
