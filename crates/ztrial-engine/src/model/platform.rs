//! Conditions on the platform, and what is known of one.

use cargo_platform::{Cfg, Platform};

/// The platforms on which a setting holds. The default is all of them.
///
/// ```
/// use ztrial_engine::PlatformCondition;
///
/// let cross = PlatformCondition::default().host("cfg(unix)")?.target("aarch64-linux-android")?;
/// # Ok::<(), ztrial_engine::PlatformError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct PlatformCondition {
    host: Option<Platform>,
    target: Option<Platform>,
}

/// A text is neither a platform's triple nor a `cfg(...)` expression.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlatformError(String);

/// A platform, as rustc describes it.
#[derive(Clone, Debug)]
pub(crate) struct PlatformFacts {
    pub(crate) triple: String,
    pub(crate) cfgs: Vec<Cfg>,
}

/// The platforms of one build.
#[derive(Clone, Debug)]
pub(crate) struct Platforms {
    pub(crate) host: PlatformFacts,
    pub(crate) others: Vec<PlatformFacts>,
}

impl PlatformCondition {
    /// Only where the tests were built on this platform.
    ///
    /// # Errors
    /// The text is neither a triple nor a `cfg(...)` expression, as Cargo reads those.
    pub fn host(self, text: &str) -> Result<Self, PlatformError> {
        Ok(Self { host: Some(parse(text)?), ..self })
    }

    /// Only for the tests that were built for this platform.
    ///
    /// # Errors
    /// As for [`Self::host`].
    pub fn target(self, text: &str) -> Result<Self, PlatformError> {
        Ok(Self { target: Some(parse(text)?), ..self })
    }

    pub(crate) fn always_holds(&self) -> bool {
        self.host.is_none() && self.target.is_none()
    }

    /// `built_for` is `None` for the host.
    pub(crate) fn holds(&self, platforms: &Platforms, built_for: Option<&str>) -> bool {
        self.host.as_ref().is_none_or(|wanted| platforms.host.is(wanted))
            && self.target.as_ref().is_none_or(|wanted| platforms.of(built_for).is(wanted))
    }
}

impl Platforms {
    /// `triple` is `None` for the host.
    pub(crate) fn of(&self, triple: Option<&str>) -> &PlatformFacts {
        let other = self.others.iter().find(|other| Some(other.triple.as_str()) == triple);
        other.unwrap_or(&self.host)
    }
}

impl PlatformFacts {
    pub(crate) fn is(&self, wanted: &Platform) -> bool {
        wanted.matches(&self.triple, &self.cfgs)
    }
}

fn parse(text: &str) -> Result<Platform, PlatformError> {
    match text.trim().parse() {
        // Such a name would never fit, and nobody would notice.
        Ok(Platform::Name(name)) if !name.contains('-') => Err(PlatformError(format!(
            "`{name}` is not a platform's triple; a condition is written as `cfg(unix)` or \
             `cfg(target_os = \"linux\")`"
        ))),
        parsed => parsed.map_err(|error| PlatformError(error.to_string())),
    }
}
