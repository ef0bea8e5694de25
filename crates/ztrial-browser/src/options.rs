//! Which browser a case gets, how long it may take, and what it leaves behind.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ztrial_schema::Deadline;

use crate::browser::Browser;
use crate::driver::{Launcher, Profile};
#[cfg(feature = "webdriver")]
use crate::engine::classic::Remote;
use crate::engine::program::Launch;
use crate::error::{ErrorKind, Result};
use crate::model::device::{ColorScheme, Device};
use crate::model::network::{Headers, validate_headers};
use crate::model::storage::StorageState;

const CASE_LIMIT: Duration = Duration::from_secs(5);
const CLEANUP_LIMIT: Duration = Duration::from_secs(1);
const LAUNCH_LIMIT: Duration = Duration::from_secs(60);
/// The least that each of the browser's own steps of a teardown gets. On a busy machine they take
/// seconds.
const TEARDOWN_LIMIT: Duration = Duration::from_secs(20);

/// A browser engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Chromium or Chrome, through the DevTools protocol.
    #[default]
    Chromium,
    /// Firefox, through WebDriver BiDi.
    #[cfg(feature = "webdriver")]
    Firefox,
    /// WebKitGTK, through WebDriver.
    #[cfg(feature = "webdriver")]
    WebKit,
}

impl Engine {
    /// Whether its windows take the focus from one another, so that cases at once would disturb
    /// each other in one browser.
    pub(crate) fn has_one_focus(self) -> bool {
        #[cfg(feature = "webdriver")]
        if self == Self::Firefox {
            return true;
        }
        false
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// When a recording is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Keep {
    /// It is not made.
    #[default]
    Never,
    /// If the case fails.
    OnFailure,
    /// Always.
    Always,
}

impl Keep {
    pub(crate) fn applies(self, failed: bool) -> bool {
        self == Self::Always || (self == Self::OnFailure && failed)
    }
}

/// Settings for a browser and its cases. Every time limit is from 1 ms to 10 minutes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) engine: Engine,
    pub(crate) executable: Option<PathBuf>,
    pub(crate) args: Vec<String>,
    pub(crate) headless: bool,
    #[cfg(feature = "webdriver")]
    pub(crate) remote: Option<Remote>,
    pub(crate) borrowed: Option<Browser>,
    pub(crate) launcher: Option<Arc<dyn Launcher>>,
    pub(crate) profile: Profile,
    pub(crate) headers: Headers,
    pub(crate) storage: Option<Arc<StorageState>>,
    pub(crate) base_url: String,
    timeout: Option<Duration>,
    pub(crate) action_timeout: Option<Duration>,
    cleanup_timeout: Option<Duration>,
    launch_timeout: Option<Duration>,
    /// That of the test, once it is known which test that is.
    deadline: Option<Deadline>,
    pub(crate) artifacts: Option<PathBuf>,
    pub(crate) screenshot: Keep,
    pub(crate) video: Keep,
    pub(crate) trace: Keep,
    pub(crate) coverage: Option<Vec<String>>,
}

impl Options {
    /// Headless Chromium, with no recordings.
    pub fn new() -> Self {
        Self {
            engine: Engine::default(),
            executable: None,
            args: Vec::new(),
            headless: true,
            #[cfg(feature = "webdriver")]
            remote: None,
            borrowed: None,
            launcher: None,
            profile: Profile {
                device: Device::new(1280, 720),
                locale: None,
                time_zone: None,
                color_scheme: None,
            },
            headers: Vec::new(),
            storage: None,
            base_url: String::new(),
            timeout: None,
            action_timeout: None,
            cleanup_timeout: None,
            launch_timeout: None,
            deadline: None,
            artifacts: None,
            screenshot: Keep::Never,
            video: Keep::Never,
            trace: Keep::Never,
            coverage: None,
        }
    }

    /// Chooses the engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Names the program: the browser, or for WebKit its driver. Otherwise it is the one in
    /// `ZTRIAL_BROWSER_PATH`, or else is looked for on the path.
    pub fn executable(self, path: impl Into<PathBuf>) -> Self {
        Self { executable: Some(path.into()), ..self }
    }

    /// Adds an argument for that program.
    pub fn arg(mut self, arg: impl Into<String>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Whether the browser has no window.
    pub fn headless(self, headless: bool) -> Self {
        Self { headless, ..self }
    }

    /// Takes each case's browser from a WebDriver server, such as a Selenium Grid. `capabilities`
    /// is a JSON object, such as `{"browserName": "firefox"}`.
    #[cfg(feature = "webdriver")]
    pub fn remote(self, url: impl Into<String>, capabilities: serde_json::Value) -> Self {
        Self { remote: Some(Remote { url: url.into(), capabilities }), ..self }
    }

    /// Runs cases in `browser`, which stays open. Each still gets a context of its own.
    pub fn browser(self, browser: &Browser) -> Self {
        Self { borrowed: Some(browser.clone()), ..self }
    }

    /// Takes browsers from a [driver of your own](crate::driver), whatever the engine.
    pub fn driver(self, launcher: impl Launcher + 'static) -> Self {
        Self { launcher: Some(Arc::new(launcher)), ..self }
    }

    /// Sets the size of a page. The default is 1280 by 720.
    pub fn viewport(mut self, width: u32, height: u32) -> Self {
        self.profile.device = Device { width, height, ..self.profile.device };
        self
    }

    /// Sets the size of a page, and the rest of what makes a device.
    pub fn device(mut self, device: Device) -> Self {
        self.profile.device = device;
        self
    }

    /// Sets the language, such as `de-CH`, for `Accept-Language`, `navigator.language` and `Intl`.
    pub fn locale(mut self, locale: impl Into<String>) -> Self {
        self.profile.locale = Some(locale.into());
        self
    }

    /// Sets the time zone, such as `Europe/Zurich`.
    pub fn time_zone(mut self, zone: impl Into<String>) -> Self {
        self.profile.time_zone = Some(zone.into());
        self
    }

    /// Sets what `prefers-color-scheme` says.
    pub fn color_scheme(mut self, scheme: ColorScheme) -> Self {
        self.profile.color_scheme = Some(scheme);
        self
    }

    /// Adds a header to every request, to any site.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Starts each case with these cookies and this `localStorage`.
    pub fn storage(self, state: &StorageState) -> Self {
        Self { storage: Some(Arc::new(state.clone())), ..self }
    }

    /// Goes before each URL that starts with `/`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: url.into().trim_end_matches('/').into(), ..self }
    }

    /// Limits a case with its `before_each` hooks. By default the test's own limit does, in a
    /// ztrial suite or under `ztrial run --timeout`. Where there is none, the default is 5 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Limits each action and assertion. By default only the case's limit does.
    pub fn action_timeout(self, limit: Duration) -> Self {
        Self { action_timeout: Some(limit), ..self }
    }

    /// Limits each `after_each` hook and cleanup. The default is 1 s, or the test's limit.
    pub fn cleanup_timeout(self, cleanup_timeout: Duration) -> Self {
        Self { cleanup_timeout: Some(cleanup_timeout), ..self }
    }

    /// Limits starting the browser, and again opening a case's page. The default is 60 s, or the
    /// test's limit if that is longer.
    pub fn launch_timeout(self, launch_timeout: Duration) -> Self {
        Self { launch_timeout: Some(launch_timeout), ..self }
    }

    /// Puts recordings in `directory`, which must exist and have no symlink or `..` in its path.
    pub fn artifacts(self, directory: impl Into<PathBuf>) -> Self {
        Self { artifacts: Some(directory.into()), ..self }
    }

    /// Saves `page.png` as the case ends.
    pub fn screenshot(self, screenshot: Keep) -> Self {
        Self { screenshot, ..self }
    }

    /// Records `video.webm`, which needs Chromium and ffmpeg.
    pub fn video(self, video: Keep) -> Self {
        Self { video, ..self }
    }

    /// Records `trace.zip`, for Playwright's trace viewer.
    pub fn trace(self, trace: Keep) -> Self {
        Self { trace, ..self }
    }

    /// Measures the scripts with these URLs in the case's last document.
    pub fn coverage(self, sources: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { coverage: Some(sources.into_iter().map(Into::into).collect()), ..self }
    }

    pub(crate) fn resolve(&self, url: &str) -> String {
        [if url.starts_with('/') { &self.base_url } else { "" }, url].concat()
    }

    pub(crate) fn sources(&self) -> Option<Vec<String>> {
        self.coverage.as_ref().map(|urls| urls.iter().map(|url| self.resolve(url)).collect())
    }

    /// Whether a screenshot, a video or a trace may be kept.
    pub(crate) fn records(&self) -> bool {
        [self.screenshot, self.video, self.trace].iter().any(|&keep| keep != Keep::Never)
    }

    pub(crate) fn launch(&self) -> Launch {
        let (executable, args) = (self.executable.clone(), self.args.clone());
        Launch { executable, args, headless: self.headless, limit: self.launch_limit() }
    }

    /// Ties the limits to `deadline`, or else to that of the test on this thread, so that they are
    /// the same on any other.
    pub(crate) fn under(self, deadline: Option<Deadline>) -> Self {
        Self { deadline: deadline.or(self.deadline()), ..self }
    }

    pub(crate) fn deadline(&self) -> Option<Deadline> {
        self.deadline.clone().or_else(Deadline::current)
    }

    /// `None` if the test's own limit ends the case.
    pub(crate) fn case_limit(&self) -> Option<Duration> {
        let chosen = self.timeout.filter(|_| !Deadline::is_lifted());
        chosen.or(self.deadline().is_none().then_some(CASE_LIMIT))
    }

    pub(crate) fn cleanup_limit(&self) -> Duration {
        self.limit(self.cleanup_timeout, CLEANUP_LIMIT)
    }

    pub(crate) fn launch_limit(&self) -> Duration {
        self.limit(self.launch_timeout, LAUNCH_LIMIT)
    }

    pub(crate) fn teardown_limit(&self) -> Duration {
        self.cleanup_limit().max(self.limit(None, TEARDOWN_LIMIT))
    }

    /// A default never strikes before the test's own limit.
    fn limit(&self, chosen: Option<Duration>, default: Duration) -> Duration {
        let of_test = self.deadline().map(|deadline| deadline.limit()).unwrap_or_default();
        chosen.filter(|_| !Deadline::is_lifted()).unwrap_or(default.max(of_test))
    }

    pub(crate) fn validate(&self) -> Result {
        let limits = [self.timeout, self.action_timeout, self.cleanup_timeout, self.launch_timeout];
        let allowed = Duration::from_millis(1)..=Duration::from_secs(600);
        if let Some(limit) = limits.iter().flatten().find(|limit| !allowed.contains(limit)) {
            return Err(ErrorKind::InvalidInput
                .because(format!("a time limit must be from 1 ms to 10 minutes, not {limit:?}")));
        }
        let device = &self.profile.device;
        if ![device.width, device.height].iter().all(|side| (1..=10_000).contains(side)) {
            return Err(ErrorKind::InvalidInput
                .because("each side of the viewport must be from 1 to 10000"));
        }
        if !(0.1..=10.0).contains(&device.scale) {
            return Err(ErrorKind::InvalidInput.because("a device's scale must be from 0.1 to 10"));
        }
        validate_headers(&self.headers)?;
        let checked =
            ztrial_schema::v8::unsupported(&[], "browser", &self.sources().unwrap_or_default());
        checked.map(drop).map_err(|fault| ErrorKind::InvalidInput.because(fault))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
