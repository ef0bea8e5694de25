//! Which browser a case gets, how long it may take, and what it leaves behind.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Browser, ErrorKind, Result};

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
    pub(crate) remote: Option<crate::engine::Remote>,
    pub(crate) borrowed: Option<Browser>,
    pub(crate) viewport: (u32, u32),
    pub(crate) base_url: String,
    pub(crate) timeout: Duration,
    pub(crate) action_timeout: Option<Duration>,
    pub(crate) cleanup_timeout: Duration,
    pub(crate) launch_timeout: Duration,
    pub(crate) artifacts: Option<PathBuf>,
    pub(crate) screenshot: Keep,
    pub(crate) video: Keep,
    pub(crate) trace: Keep,
    pub(crate) coverage: Option<Vec<String>>,
}

impl Options {
    /// Headless Chromium, with 5 s for a case and no recordings.
    pub fn new() -> Self {
        Self {
            engine: Engine::default(),
            executable: None,
            args: Vec::new(),
            headless: true,
            #[cfg(feature = "webdriver")]
            remote: None,
            borrowed: None,
            viewport: (1280, 720),
            base_url: String::new(),
            timeout: Duration::from_secs(5),
            action_timeout: None,
            cleanup_timeout: Duration::from_secs(1),
            launch_timeout: Duration::from_secs(60),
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
        Self { remote: Some(crate::engine::Remote { url: url.into(), capabilities }), ..self }
    }

    /// Runs cases in `browser`, which stays open. Each still gets a context of its own.
    pub fn browser(self, browser: &Browser) -> Self {
        Self { borrowed: Some(browser.clone()), ..self }
    }

    /// Sets the size of a page. The default is 1280 by 720.
    pub fn viewport(self, width: u32, height: u32) -> Self {
        Self { viewport: (width, height), ..self }
    }

    /// Goes before each URL that starts with `/`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: url.into().trim_end_matches('/').into(), ..self }
    }

    /// Limits a case with its `before_each` hooks.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Limits each action and assertion. By default only the case's limit does.
    pub fn action_timeout(self, limit: Duration) -> Self {
        Self { action_timeout: Some(limit), ..self }
    }

    /// Limits each `after_each` hook and cleanup. The default is 1 s.
    pub fn cleanup_timeout(self, cleanup_timeout: Duration) -> Self {
        Self { cleanup_timeout, ..self }
    }

    /// Limits starting the browser, and again opening a case's page. The default is 60 s.
    pub fn launch_timeout(self, launch_timeout: Duration) -> Self {
        Self { launch_timeout, ..self }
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

    pub(crate) fn validate(&self) -> Result {
        let limits = [self.timeout, self.cleanup_timeout, self.launch_timeout];
        let allowed = Duration::from_millis(1)..=Duration::from_secs(600);
        if let Some(limit) =
            limits.iter().chain(&self.action_timeout).find(|it| !allowed.contains(it))
        {
            return Err(ErrorKind::InvalidInput
                .because(format!("a time limit must be from 1 ms to 10 minutes, not {limit:?}")));
        }
        if ![self.viewport.0, self.viewport.1].iter().all(|side| (1..=10_000).contains(side)) {
            return Err(ErrorKind::InvalidInput
                .because("each side of the viewport must be from 1 to 10000"));
        }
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
