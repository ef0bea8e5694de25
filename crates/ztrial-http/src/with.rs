//! A fake for the length of one closure.

use std::fmt;

use ztrial_schema::{BoxError, EarlyEnd, Skip, Unavailable};

use crate::{Error, Fake, Script};

/// Starts a fake, awaits `body`, and then closes and checks the fake on every path. At the end of
/// the fake's lifetime, `body` is dropped. If `body` panics, the check's failure is printed.
///
/// # Errors
/// The script is invalid, `body` failed, the fake expired, or the check failed. None hides another.
pub async fn with_fake<T>(
    script: impl Into<Script>,
    body: impl AsyncFnOnce(&Fake) -> Result<T, BoxError>,
) -> Result<T, WithError> {
    let fake = Fake::start(script).map_err(WithError::Fake)?;
    let expiry = crate::io::sleep_until(fake.engine.expires);
    let outcome = tokio::select! {
        biased;
        outcome = body(&fake) => outcome,
        () = expiry => Err(fake.engine.limits().outlived().into()),
    };
    conclude(fake, outcome)
}

/// [`with_fake`] for a test without a runtime. It cannot interrupt `body`.
///
/// # Errors
/// The same.
pub fn with_fake_blocking<T>(
    script: impl Into<Script>,
    body: impl FnOnce(&Fake) -> Result<T, BoxError>,
) -> Result<T, WithError> {
    let fake = Fake::start(script).map_err(WithError::Fake)?;
    let outcome = body(&fake);
    conclude(fake, outcome)
}

fn conclude<T>(fake: Fake, outcome: Result<T, BoxError>) -> Result<T, WithError> {
    fake.close();
    let outcome = match outcome {
        Ok(_) if fake.engine.has_expired() => Err(fake.engine.closed_error().into()),
        other => other,
    };
    let has_faults = fake.engine.ledger().has_faults();
    let ends_early = |it: &BoxError| {
        let (_, shown) = EarlyEnd::shown_by(|| format!("{it} {it:?}"));
        shown.is_some() || Skip::find(&**it).is_some() || Unavailable::find(&**it).is_some()
    };
    match (outcome, fake.finish()) {
        (Ok(value), Ok(())) => Ok(value),
        (Ok(_), Err(check)) => Err(WithError::Fake(check)),
        (Err(body), Ok(())) => Err(WithError::Body(body)),
        // A test that cannot run owes no calls. An unexpected request still fails it, so then the
        // skip is kept only as text, where no runner takes it for one.
        (Err(body), Err(check)) if ends_early(&body) => Err(match has_faults {
            true => WithError::Both(body.to_string().into(), check),
            false => WithError::Body(body),
        }),
        (Err(body), Err(check)) => Err(WithError::Both(body, check)),
    }
}

/// How [`with_fake`] failed.
#[non_exhaustive]
pub enum WithError {
    /// The script was invalid, or the check failed.
    Fake(Error),
    /// The closure failed, or outlived the fake.
    Body(BoxError),
    /// The closure failed, and so did the check.
    Both(BoxError, Error),
}

impl fmt::Display for WithError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fake(error) => write!(f, "{error}"),
            Self::Body(error) => write!(f, "{error}"),
            Self::Both(body, check) => write!(f, "{body}\n{check}"),
        }
    }
}

impl fmt::Debug for WithError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fake(error) => write!(f, "{error:?}"),
            // With the caller's flags: a runner reads `{:#?}` to see whether this is only a skip.
            Self::Body(error) => fmt::Debug::fmt(error, f),
            Self::Both(body, check) => write!(f, "{body:?}\n{check:?}"),
        }
    }
}

impl std::error::Error for WithError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Fake(error) => error.source(),
            Self::Body(error) | Self::Both(error, _) => error.source(),
        }
    }
}
