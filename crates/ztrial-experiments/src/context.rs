//! Who is asking, as the host's authentication says.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorCode};
use crate::json::{self, Fields};

/// Whether the subject agreed to take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Consent {
    /// The only answer that leads to an assignment.
    Granted,
    /// They declined.
    Denied,
    /// They have not answered.
    Unknown,
}

impl FromStr for Consent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "granted" => Ok(Self::Granted),
            "denied" => Ok(Self::Denied),
            "unknown" => Ok(Self::Unknown),
            _ => Err(ErrorCode::InvalidContext.because("must be granted, denied or unknown")),
        }
    }
}

/// An authenticated request. Its text is checked when it is evaluated, so that another tenant's
/// request is denied whatever else is wrong with it. `Debug` hides the tenant and the subject.
#[derive(Clone)]
pub struct Context {
    pub(crate) tenant: String,
    pub(crate) subject: String,
    pub(crate) environment: String,
    /// `None` if JSON held something else.
    pub(crate) consent: Option<Consent>,
}

impl Context {
    /// `subject` is an opaque [`Token`](crate::Token), never an email address or the like.
    pub fn new(
        tenant: impl Into<String>,
        subject: impl Into<String>,
        environment: impl Into<String>,
        consent: Consent,
    ) -> Self {
        let (tenant, subject, environment) = (tenant.into(), subject.into(), environment.into());
        Self { tenant, subject, environment, consent: Some(consent) }
    }

    /// Reads `{tenant, subject, environment, consent}`. Any other key is `INVALID_OPTIONS`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let value = json::parse(text)?;
        let fields = Fields::of(&value, &["tenant", "subject", "environment", "consent"])?;
        Ok(Self {
            tenant: fields.text("tenant").into(),
            subject: fields.text("subject").into(),
            environment: fields.text("environment").into(),
            consent: fields.parsed("consent").ok(),
        })
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Context");
        fields.field("environment", &self.environment).field("consent", &self.consent);
        fields.finish_non_exhaustive()
    }
}
