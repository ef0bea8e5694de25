//! What can go wrong, under the codes that the JavaScript package uses.

use std::fmt;

/// Any error of a resolver, a store or a recorder.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $text:literal,)*) => {
        /// The kind of an [`Error`]. It prints as the JavaScript package spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode { $($(#[$doc])* $variant,)* }

        impl ErrorCode {
            /// The code in capitals, such as `INVALID_NAME`.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

codes! {
    /// An experiment, variant or environment is not a [`Name`](crate::Name).
    InvalidName = "INVALID_NAME",
    /// A tenant, subject or salt is not a [`Token`](crate::Token).
    InvalidIdentity = "INVALID_IDENTITY",
    /// JSON is malformed, is not an object, or has an unknown key.
    InvalidOptions = "INVALID_OPTIONS",
    /// JSON is not the list that it should be.
    InvalidList = "INVALID_LIST",
    /// A number is not whole, or is out of range.
    InvalidLimit = "INVALID_LIMIT",
    /// A catalog is empty or too large.
    CatalogLimit = "CATALOG_LIMIT",
    /// A definition has too few or too many variants or environments, or an unknown migration.
    InvalidDefinition = "INVALID_DEFINITION",
    /// Weights do not total 10,000, or a name repeats.
    InvalidWeightsOrNames = "INVALID_WEIGHTS_OR_NAMES",
    /// Versions do not run from an initial version 1 without a gap.
    MigrationRequired = "MIGRATION_REQUIRED",
    /// A `preserve` version lacks a variant of the version before it.
    PreservedVariantRemoved = "PRESERVED_VARIANT_REMOVED",
    /// An evolution has no changes, or more than 32.
    InvalidCatalog = "INVALID_CATALOG",
    /// The analytics schema would have more than 256 variant names.
    AnalyticsCardinalityLimit = "ANALYTICS_CARDINALITY_LIMIT",
    /// The secret is not 32 bytes, or settings contradict one another.
    InvalidConfiguration = "INVALID_CONFIGURATION",
    /// A database cannot serve as a store, for instance because its schema is newer.
    InvalidStore = "INVALID_STORE",
    /// The catalog has a `preserve` version, and there is no store.
    PreserveRequiresDurableStore = "PRESERVE_REQUIRES_DURABLE_STORE",
    /// There are more than 1,024 overrides.
    OverrideLimit = "OVERRIDE_LIMIT",
    /// An override names something that the catalog lacks.
    InvalidOverride = "INVALID_OVERRIDE",
    /// Two overrides are for one subject and version.
    DuplicateOverride = "DUPLICATE_OVERRIDE",
    /// The evaluator was closed before the call.
    Closed = "CLOSED",
    /// Too many evaluations are under way.
    Overload = "OVERLOAD",
    /// The catalog has no such experiment.
    UnknownExperiment = "UNKNOWN_EXPERIMENT",
    /// Consent is not `granted`, `denied` or `unknown`.
    InvalidContext = "INVALID_CONTEXT",
    /// The evaluation ran out of time.
    Deadline = "DEADLINE",
    /// The evaluator was closed during the call.
    Cancelled = "CANCELLED",
    /// A version was edited, or the secret changed.
    VersionConflict = "VERSION_CONFLICT",
    /// A version that was in use is not in the catalog.
    RollbackOrUnknownVersion = "ROLLBACK_OR_UNKNOWN_VERSION",
    /// A stored assignment does not fit its version.
    CorruptAssignment = "CORRUPT_ASSIGNMENT",
    /// Three writes in a row lost to another writer.
    AssignmentConflict = "ASSIGNMENT_CONFLICT",
    /// A store or recorder broke its contract.
    InvalidStoreResult = "INVALID_STORE_RESULT",
    /// Too many exposures are being recorded.
    RecordingOverload = "RECORDING_OVERLOAD",
    /// The version has as many exposures as it may.
    RecordingCapacity = "RECORDING_CAPACITY",
    /// The recorder failed; the exposure may or may not be recorded.
    RecordingUncertain = "RECORDING_UNCERTAIN",
    /// The resolver or the store failed.
    DependencyUnavailable = "DEPENDENCY_UNAVAILABLE",
}

impl ErrorCode {
    pub(crate) fn because(self, detail: impl Into<String>) -> Error {
        Error { code: self, detail: detail.into(), cause: None }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A code, and which experiment and field it is about. Neither its text, its `Debug` form nor its
/// chain of sources holds a subject or the secret.
pub struct Error {
    code: ErrorCode,
    detail: String,
    cause: Option<Cause>,
}

enum Cause {
    /// Stores and recorders never see a subject.
    Public(BoxError),
    /// A resolver's error may quote the credentials that it was given.
    Private(BoxError),
}

impl Error {
    /// The kind of error.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// What is wrong and where, without the code.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The resolver's own error. It is kept out of `source()`, since it may name a person.
    pub fn resolver_error(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        match &self.cause {
            Some(Cause::Private(cause)) => Some(&**cause),
            _ => None,
        }
    }

    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.detail = format!("{place}: {}", self.detail);
        self
    }

    pub(crate) fn caused_by(self, cause: impl Into<BoxError>) -> Self {
        Self { cause: Some(Cause::Public(cause.into())), ..self }
    }

    pub(crate) fn of_resolver(cause: BoxError) -> Self {
        let error = ErrorCode::DependencyUnavailable.because("the context resolver failed");
        Self { cause: Some(Cause::Private(cause)), ..error }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.detail, self.code)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = std::error::Error::source(self);
        let mut fields = f.debug_struct("Error");
        fields.field("code", &self.code).field("detail", &self.detail);
        fields.field("source", &source).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.cause {
            Some(Cause::Public(cause)) => Some(&**cause),
            _ => None,
        }
    }
}

/// Refuses a count or a setting outside `range`.
pub(crate) fn within(
    value: u64,
    range: std::ops::RangeInclusive<u64>,
    code: ErrorCode,
    what: &str,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(code.because(format!("{what} must be {} to {}, not {value}", range.start(), range.end())))
}
