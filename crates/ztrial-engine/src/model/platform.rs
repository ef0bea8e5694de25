//! Conditions on the platform, and what is known of one.

use std::env::consts::OS;
use std::sync::LazyLock;

use cargo_platform::{Cfg, CfgExpr, Platform};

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

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Platform> {
        self.host.iter().chain(&self.target)
    }

    /// `built_for` is `None` for the host.
    pub(crate) fn holds(&self, platforms: &Platforms, built_for: Option<&str>) -> bool {
        self.host.as_ref().is_none_or(|wanted| platforms.host.is(wanted))
            && self.target.as_ref().is_none_or(|wanted| platforms.of(built_for).is(wanted))
    }
}

impl Platforms {
    /// What is known without rustc: the host has the operating system that this process runs on.
    pub(crate) fn of_this_system() -> &'static Self {
        static KNOWN: LazyLock<Platforms> = LazyLock::new(|| {
            let texts = ["unix", "target_family = \"unix\"", &format!("target_os = \"{OS}\"")];
            let cfgs = texts.iter().filter_map(|text| text.parse().ok()).collect();
            Platforms { host: PlatformFacts { triple: String::new(), cfgs }, others: Vec::new() }
        });
        &KNOWN
    }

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

/// Whether [`Platforms::of_this_system`] is enough to say if the host fits it.
pub(crate) fn is_about_the_system_alone(wanted: &Platform) -> bool {
    fn is_so(expression: &CfgExpr) -> bool {
        match expression {
            CfgExpr::Not(inner) => is_so(inner),
            CfgExpr::All(parts) | CfgExpr::Any(parts) => parts.iter().all(is_so),
            CfgExpr::Value(Cfg::Name(name)) => ["unix", "windows"].contains(&name.as_str()),
            CfgExpr::Value(Cfg::KeyPair(key, _)) => {
                ["target_os", "target_family"].contains(&key.as_str())
            }
            CfgExpr::True | CfgExpr::False => true,
        }
    }
    matches!(wanted, Platform::Cfg(expression) if is_so(expression))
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
